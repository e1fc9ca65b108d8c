#pragma once

#include "x86.h"

#define LANES 8
typedef float vec __attribute__((vector_size(32)));

#define GEMM_VECTORS 2
INLINE int gemm_rows(int vectors) { return vectors == 2 ? 6 : 8; }

INLINE __m256i first_lanes(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vec vec_splat(float x) { return _mm256_set1_ps(x); }
INLINE vec vec_load_part(const float *p, int64_t n) { return _mm256_maskload_ps(p, first_lanes(n)); }
INLINE void vec_store_part(float *p, vec v, int64_t n) { _mm256_maskstore_ps(p, first_lanes(n), v); }
INLINE vec vec_fma(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vec vec_sqrt(vec x) { return _mm256_sqrt_ps(x); }
INLINE vec vec_round(vec x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }
INLINE vec vec_floor(vec x) { return _mm256_floor_ps(x); }
INLINE vec vec_ceil(vec x) { return _mm256_ceil_ps(x); }
INLINE bool vec_any_above(vec x, float bound) { return _mm256_movemask_ps((vec)(x > bound)); }

// These instructions give their second operand when either is NaN.
INLINE vec vec_at_least(vec x, vec bound) { return _mm256_max_ps(bound, x); }
INLINE vec vec_at_most(vec x, vec bound) { return _mm256_min_ps(bound, x); }
INLINE vec vec_max(vec a, vec b) {
    return _mm256_or_ps(_mm256_max_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}
INLINE vec vec_min(vec a, vec b) {
    return _mm256_or_ps(_mm256_min_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

INLINE vec vec_zip_low(vec a, vec b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

INLINE vec vec_zip_high(vec a, vec b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

INLINE unsigned vec_nonzero_lanes(vec x) {
    return ~(unsigned)_mm256_movemask_ps((vec)_mm256_cmpeq_epi32((__m256i)x, _mm256_setzero_si256())) & 0xFF;
}
