// What tile.h needs for the float32 products.
#pragma once

#include "simd/simd.h"

#define PRODUCT PRODUCT_FLOAT32
#ifdef GEMM_BY_LANE
#define BY_LANE_OF_INPUT
INLINE vec multiply_add_lane(vec sum, vec a, int lane, vec b) { return vec_fma_lane(b, a, lane, sum); }
#else
INLINE vec multiply_add(vec sum, vec a, vec b) { return vec_fma(a, b, sum); }
#endif
