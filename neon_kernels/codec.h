// What the block codec needs beyond the usual vocabulary. Its source is in cl_kernels, since OpenCL shares
// it.
#pragma once

#include <math.h>

#include "api/codec.h"
#include "simd/half.h"
#include "simd/narrow.h"

#define GLOBAL

INLINE ivec vec_to_int(vec x) { return __builtin_convertvector(x, ivec); }
// Each lane has the bits from its own on.
INLINE ivec vec_bits(int bits) { return ((ivec){0} + bits) >> vec_lane_numbers(); }
INLINE vec vec_quotient(vec a, vec b) { return a / b; }
INLINE float quotient(float a, float b) { return a / b; }

INLINE vec vec_look_up(const float *table, ivec codes) {
#if defined(SIMD_AVX512)
    return _mm512_permutexvar_ps((__m512i)codes, vec_load(table));
#else
    vec levels = {0};
    UNROLL for (int lane = 0; lane < LANES; lane++) levels[lane] = table[codes[lane]];
    return levels;
#endif
}
