// The inverse and hyperbolic functions, from those of vector_math.h.
#pragma once

#include "vector_math.h"

#define HALF_PI 1.57079633f
#define TAN_EIGHTH_PI 0.41421356f
#define LN2 0.69314718f
// Beyond this, x and sqrt(x^2 + 1) are one float.
#define HUGE_BESIDE_ONE 1e4f

INLINE vec vec_log1p(vec x) {
    return vec_select(vec_abs(x) < 0.5f, vec_log_ratio(x / (x + 2.0f)), vec_log(x + 1.0f));
}

// The angle is the nearest multiple of pi / 4, plus one of at most pi / 8.
INLINE vec vec_atan(vec x) {
    static const float taylor[] = {1.0f / 17, -1.0f / 15, 1.0f / 13, -1.0f / 11, 1.0f / 9,
                                   -1.0f / 7, 1.0f / 5,   -1.0f / 3, 1.0f};
    const vec size = vec_abs(x);
    const ivec is_steep = size > 1.0f / TAN_EIGHTH_PI, is_flat = size < TAN_EIGHTH_PI;
    const vec rest =
        vec_select(is_steep, -1.0f / size, vec_select(is_flat, size, (size - 1.0f) / (size + 1.0f)));
    const vec quarters =
        vec_select(is_steep, vec_splat(2.0f), vec_select(is_flat, vec_zero(), vec_splat(1.0f)));
    return vec_copysign(vec_fma(rest, vec_polynomial(rest * rest, taylor, 9), quarters * (HALF_PI / 2)), x);
}

// e^|x| / 2, which is finite a little further than e^|x|.
INLINE vec vec_half_exp(vec x) { return vec_exp_of_sum(vec_clamp(vec_abs(x), 0.0f, 90.0f), vec_splat(-LN2)); }

INLINE vec vec_cosh(vec x) {
    const vec half = vec_half_exp(x);
    return half + 0.25f / half;
}

INLINE vec vec_sinh(vec x) {
    const vec size = vec_abs(x), grown = vec_expm1(size);
    return vec_copysign(vec_select(size > 20.0f, vec_half_exp(x), (grown + grown / (grown + 1.0f)) * 0.5f),
                        x);
}

// ln(1 + moderate), or where the size is too large for that, ln(2 size).
INLINE vec vec_log_of_either(vec size, vec moderate) {
    const ivec is_huge = size > HUGE_BESIDE_ONE;
    return vec_log1p(vec_select(is_huge, size - 1.0f, moderate)) +
           vec_select(is_huge, vec_splat(LN2), vec_zero());
}

INLINE vec vec_asinh(vec x) {
    const vec size = vec_abs(x);
    return vec_copysign(vec_log_of_either(size, size + x * x / (vec_sqrt(x * x + 1.0f) + 1.0f)), x);
}

INLINE vec vec_acosh(vec x) {
    return vec_log_of_either(x, x - 1.0f + vec_sqrt(x - 1.0f) * vec_sqrt(x + 1.0f));
}

INLINE vec vec_atanh(vec x) {
    const vec size = vec_abs(x);
    return vec_copysign(vec_log1p(2.0f * size / (1.0f - size)) * 0.5f, x);
}
