// The next two bfloat16 that are not zero.
#include "panel.h"

#ifdef HAS_COMPRESS

#define PRODUCT PRODUCT_BFLOAT16
#define multiply_add vec_dot_bf16
#define SKIPS_ZEROS
#define ITEM 2
#include "tile.h"

void find_nonzeros_bfloat16(const Panel *panel) { find_nonzeros_of_tiles(panel); }
void multiply_panel_bfloat16_sparse(const Panel *panel) { multiply_tiles(panel); }

#endif
