// Dot products of the next four bytes that are not zero.
#include "panel.h"

#ifdef HAS_COMPRESS

#define PRODUCT PRODUCT_INT8
#define multiply_add vec_dot_int8
#define SKIPS_ZEROS
#define ITEM 1
#include "tile.h"

void find_nonzeros_int8(const Panel *panel) { find_nonzeros_of_tiles(panel); }
void multiply_panel_int8_sparse(const Panel *panel) { multiply_tiles(panel); }

#endif
