// One vocabulary over every instruction set. `vec` holds LANES floats and takes C's arithmetic operators.
// A comparison gives an `ivec` with all bits set where it holds.
//
// Each instruction set's header supplies:
//   vec_splat(x)                 x in every lane
//   vec_load_part(p, n)          the first n < LANES floats and zeros, touching no memory after them
//   vec_store_part(p, v, n)
//   vec_fma(a, b, c)             a * b + c
//   vec_at_least(x, bound)       and vec_at_most: a NaN in x stays
//   vec_max(a, b)                and vec_min: a NaN in either stays
//   vec_sqrt(x)
//   vec_round(x)                 to the nearest whole number, and from a tie to the even one
//   vec_floor(x)                 and vec_ceil
//   vec_any_above(x, bound)      whether some lane of x is greater
//   vec_nonzero_lanes(x)         a bit for each lane that has any bit set
//   vec_zip_low(a, b)            and vec_zip_high: a0 b0 a1 b1 ... from one half of each
//   flush_denormals()            until restore_float_mode() is given its result
// and GEMM_VECTORS and gemm_rows(vectors), the gemm tiles that fill its registers.
#pragma once

#include <string.h>

#include "../kernel.h"

#if defined(SIMD_NEON)
#include "neon.h"
#elif defined(SIMD_AVX512)
#include "avx512.h"
#elif defined(SIMD_AVX2)
#include "avx2.h"
#else
#include "portable.h"
#endif

typedef int32_t ivec __attribute__((vector_size(sizeof(vec))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));
typedef uint64_t lane_pairs __attribute__((vector_size(sizeof(vec))));

INLINE vec vec_load(const float *source) {
    vec value;
    memcpy(&value, source, sizeof value);
    return value;
}

INLINE void vec_store(float *target, vec value) { memcpy(target, &value, sizeof value); }

// `count` is how many floats remain, which may be more than a vector.
INLINE vec vec_load_up_to(const float *source, int64_t count) {
    return __builtin_expect(count >= LANES, 1) ? vec_load(source) : vec_load_part(source, count);
}

INLINE void vec_store_up_to(float *target, vec value, int64_t count) {
    if (__builtin_expect(count >= LANES, 1))
        vec_store(target, value);
    else
        vec_store_part(target, value, count);
}

// Hides where the value came from, so that GCC for x86 neither loads it again nor shares its register.
INLINE vec vec_in_register(vec value) {
#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
    __asm__("" : "+v"(value));
#endif
    return value;
}

INLINE vec vec_load_once(const float *source) { return vec_in_register(vec_load(source)); }

INLINE vec vec_zero(void) { return vec_splat(0.0f); }
INLINE vec vec_scale_add(vec a, float scale, vec c) { return vec_fma(a, vec_splat(scale), c); }
INLINE vec vec_abs(vec x) { return (vec)((ivec)x & INT32_MAX); }
INLINE vec vec_copysign(vec x, vec sign) { return (vec)((ivec)vec_abs(x) | ((ivec)sign & INT32_MIN)); }
INLINE vec vec_select(ivec mask, vec yes, vec no) { return (vec)((mask & (ivec)yes) | (~mask & (ivec)no)); }

INLINE vec vec_clamp(vec x, float low, float high) {
    return vec_at_most(vec_at_least(x, vec_splat(low)), vec_splat(high));
}

// Neighbouring lanes are the real and imaginary parts of a number.
INLINE vec vec_times_i(vec x) { return (vec)(((lane_pairs)x << 32 | (lane_pairs)x >> 32) ^ 0x80000000u); }

INLINE ivec vec_lane_numbers(void) {
    ivec numbers = {0};
    UNROLL for (int lane = 0; lane < LANES; lane++) numbers[lane] = lane;
    return numbers;
}

// True in the first `count` lanes.
INLINE ivec vec_first_lanes(int64_t count) { return vec_lane_numbers() < (int32_t)min_i64(count, LANES); }

INLINE float vec_sum_lanes(vec x) {
    UNROLL for (int width = LANES; width > 1; width /= 2) x = vec_zip_low(x, x) + vec_zip_high(x, x);
    return x[0];
}

INLINE float vec_max_lanes(vec x) {
    UNROLL for (int width = LANES; width > 1; width /= 2) x = vec_max(vec_zip_low(x, x), vec_zip_high(x, x));
    return x[0];
}

INLINE void vec_transpose(vec rows[LANES]) {
    UNROLL for (int width = LANES; width > 1; width /= 2) {
        vec zipped[LANES];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = vec_zip_low(rows[i], rows[i + LANES / 2]);
            zipped[2 * i + 1] = vec_zip_high(rows[i], rows[i + LANES / 2]);
        }
        UNROLL for (int i = 0; i < LANES; i++) rows[i] = zipped[i];
    }
}
