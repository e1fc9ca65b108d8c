// Pairs of int16, which hold bytes less their zero points. Every instruction set has this.
#include "panel.h"

#define PRODUCT PRODUCT_INT16
#define multiply_add vec_dot_int16
#ifdef GEMM_BY_LANE
#define BY_LANE_OF_INPUT
#define multiply_add_lane vec_dot_int16_lane
#endif
#include "tile.h"

void multiply_panel_int16(const Panel *panel) { multiply_tiles(panel); }
