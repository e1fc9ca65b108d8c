// Dot products of four bytes.
#include "panel.h"

#ifdef HAS_DOT_INT8

#define PRODUCT PRODUCT_INT8
#define multiply_add vec_dot_int8
#ifdef GEMM_BY_LANE
#define BY_LANE_OF_INPUT
#define multiply_add_lane vec_dot_int8_lane
#endif
#include "tile.h"

void multiply_panel_int8(const Panel *panel) { multiply_tiles(panel); }

#endif
