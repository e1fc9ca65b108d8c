// No intrinsics: the compiler maps these vectors to whatever the baseline CPU has.
#pragma once

#include <math.h>

#define LANES 4
typedef float vec __attribute__((vector_size(16)));

#define GEMM_VECTORS 2
INLINE int gemm_rows(int vectors) { return vectors == 2 ? 4 : 8; }

INLINE vec vec_splat(float x) { return (vec){x, x, x, x}; }
INLINE vec vec_fma(vec a, vec b, vec c) { return a * b + c; }
INLINE vec vec_sqrt(vec x) { return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }
INLINE vec vec_round(vec x) { return (vec){rintf(x[0]), rintf(x[1]), rintf(x[2]), rintf(x[3])}; }
INLINE vec vec_floor(vec x) { return (vec){floorf(x[0]), floorf(x[1]), floorf(x[2]), floorf(x[3])}; }
INLINE vec vec_ceil(vec x) { return -vec_floor(-x); }
INLINE vec vec_zip_low(vec a, vec b) { return (vec){a[0], b[0], a[1], b[1]}; }
INLINE vec vec_zip_high(vec a, vec b) { return (vec){a[2], b[2], a[3], b[3]}; }

INLINE bool vec_any_above(vec x, float bound) {
    return x[0] > bound || x[1] > bound || x[2] > bound || x[3] > bound;
}

INLINE vec vec_load_part(const float *p, int64_t n) {
    return (vec){p[0], n > 1 ? p[1] : 0.0f, n > 2 ? p[2] : 0.0f, 0.0f};
}

INLINE void vec_store_part(float *p, vec v, int64_t n) {
    p[0] = v[0];
    if (n > 1)
        p[1] = v[1];
    if (n > 2)
        p[2] = v[2];
}

INLINE vec vec_at_least(vec x, vec bound) {
    for (int i = 0; i < LANES; i++)
        x[i] = bound[i] > x[i] ? bound[i] : x[i];
    return x;
}

INLINE vec vec_at_most(vec x, vec bound) {
    for (int i = 0; i < LANES; i++)
        x[i] = bound[i] < x[i] ? bound[i] : x[i];
    return x;
}

INLINE vec vec_max(vec a, vec b) {
    for (int i = 0; i < LANES; i++)
        a[i] = a[i] > b[i] || isnan(a[i]) ? a[i] : b[i];
    return a;
}

INLINE vec vec_min(vec a, vec b) { return -vec_max(-a, -b); }

// C has no portable way to flush denormals.
INLINE uint64_t flush_denormals(void) { return 0; }
INLINE void restore_float_mode(uint64_t mode) { (void)mode; }

INLINE unsigned vec_nonzero_lanes(vec x) {
    uint32_t words[LANES];
    memcpy(words, &x, sizeof words);
    return (words[0] != 0) | (words[1] != 0) << 1 | (words[2] != 0) << 2 | (words[3] != 0) << 3;
}
