// Arm's i8mm: two rows of eight bytes times two columns.
#include "panel.h"

#ifdef HAS_MATRIX_INT8

#define PRODUCT PRODUCT_INT8_MATRIX
#define multiply_add vec_matrix_int8
#define BY_MATRIX
#include "tile.h"

void multiply_panel_int8_matrix(const Panel *panel) { multiply_tiles(panel); }

#endif
