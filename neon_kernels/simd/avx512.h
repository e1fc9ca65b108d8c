#pragma once

#include "x86.h"

#define LANES 16
typedef float vec __attribute__((vector_size(64)));

#define GEMM_VECTORS 4
INLINE int gemm_rows(int vectors) { return vectors == 4 ? 6 : 8; }

INLINE __mmask16 first_lanes(int64_t count) { return (__mmask16)((1u << count) - 1); }

INLINE vec vec_splat(float x) { return _mm512_set1_ps(x); }
INLINE vec vec_load_part(const float *p, int64_t n) { return _mm512_maskz_loadu_ps(first_lanes(n), p); }
INLINE void vec_store_part(float *p, vec v, int64_t n) { _mm512_mask_storeu_ps(p, first_lanes(n), v); }
INLINE vec vec_fma(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vec vec_sqrt(vec x) { return _mm512_sqrt_ps(x); }
INLINE vec vec_round(vec x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE vec vec_floor(vec x) { return _mm512_floor_ps(x); }
INLINE vec vec_ceil(vec x) { return _mm512_ceil_ps(x); }
INLINE bool vec_any_above(vec x, float bound) { return _mm512_cmp_ps_mask(x, vec_splat(bound), _CMP_GT_OQ); }

// These instructions give their second operand when either is NaN.
INLINE vec vec_at_least(vec x, vec bound) { return _mm512_max_ps(bound, x); }
INLINE vec vec_at_most(vec x, vec bound) { return _mm512_min_ps(bound, x); }
INLINE vec vec_max(vec a, vec b) { return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b); }
INLINE vec vec_min(vec a, vec b) { return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b); }

INLINE vec vec_zip_low(vec a, vec b) {
    return _mm512_permutex2var_ps(
        a, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), b);
}

INLINE vec vec_zip_high(vec a, vec b) {
    return _mm512_permutex2var_ps(
        a, _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), b);
}

INLINE unsigned vec_nonzero_lanes(vec x) { return _mm512_test_epi32_mask((__m512i)x, (__m512i)x); }
