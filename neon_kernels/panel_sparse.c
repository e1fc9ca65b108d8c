// The float32 product that skips zeros.
#include "panel.h"

#define SKIPS_ZEROS
#include "float_product.h"
#include "tile.h"

#define SAMPLED_TILES 3
#define MAX_DENSITY 0.92f

bool has_many_zeros(const Panel *panel) {
    const int rows = tile_height(GEMM_VECTORS);
    if (panel->rows < rows)
        return true;
    int64_t steps = 0;
    for (int64_t sample = 0; sample < SAMPLED_TILES; sample++) {
        const int64_t first_row = (2 * sample + 1) * (panel->rows - rows) / (2 * SAMPLED_TILES);
        steps += survey_tap(panel, panel->taps / 2, first_row, rows, NULL);
    }
    return (float)steps < MAX_DENSITY * (float)(SAMPLED_TILES * panel->depth);
}

void find_nonzeros_float32(const Panel *panel) { find_nonzeros_of_tiles(panel); }
void multiply_panel_sparse(const Panel *panel) { multiply_tiles(panel); }
