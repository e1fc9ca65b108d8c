// Pairs of float16. The sums are halves within one short block of depth, and float32 from block to block.
#include "panel.h"

#ifdef HAS_FMA_F16

#define PRODUCT PRODUCT_FLOAT16
#define BY_LANE_OF_INPUT
#define multiply_add_lane vec_fma_f16_lane
#include "tile.h"

void multiply_panel_float16(const Panel *panel) { multiply_tiles(panel); }

#endif
