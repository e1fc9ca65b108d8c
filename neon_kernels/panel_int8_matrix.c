// Arm's i8mm: two rows of eight bytes times two columns.
#include "panel.h"

#ifdef HAS_MATRIX_INT8

#define PRODUCT PRODUCT_INT8_MATRIX
#define multiply_add vec_matrix_int8
#define BY_MATRIX
#include "tile.h"

void multiply_panel_int8_matrix(const Panel *panel) { multiply_tiles(panel); }

void pair_rows(const Panel *panel, void **inputs, uint64_t *pairs) {
    for (int64_t tap = 0; tap < panel->taps; tap++, inputs += panel->tap_pitch) {
        for (int64_t row = 0; row < panel->rows; row += 2) {
            const char *upper = inputs[row], *lower = inputs[min_i64(row + 1, panel->rows - 1)];
            inputs[row] = pairs;
            for (int64_t k = 0; k < panel->depth; k += 2, pairs += 2) {
                memcpy(pairs, word_at(upper, k), sizeof *pairs);
                memcpy(pairs + 1, word_at(lower, k), sizeof *pairs);
            }
        }
    }
}

#endif
