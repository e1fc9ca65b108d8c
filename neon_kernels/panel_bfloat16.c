// Pairs of bfloat16, with float32 sums.
#include "panel.h"

#ifdef HAS_DOT_BF16

#define PRODUCT PRODUCT_BFLOAT16
#define multiply_add vec_dot_bf16
#ifdef GEMM_BY_LANE
#define BY_LANE_OF_INPUT
#define multiply_add_lane vec_dot_bf16_lane
#endif
#include "tile.h"

void multiply_panel_bfloat16(const Panel *panel) { multiply_tiles(panel); }

#endif
