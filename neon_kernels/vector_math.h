// Transcendentals, good to a few units in the last place over the whole float32 range.
#pragma once

#include <float.h>
#include <math.h>

#include "simd/simd.h"

#define SQRT_HALF 0.70710678f
#define LOG2_E 1.44269504f
// ln 2 in two parts. The first has few enough bits that its product with an exponent is exact.
#define LN2_HIGH 0.693359375f
#define LN2_LOW -2.12194440e-4f

// Coefficients run from the highest power down.
INLINE vec vec_polynomial(vec x, const float *coefficients, int count) {
    vec result = vec_splat(coefficients[0]);
    UNROLL for (int i = 1; i < count; i++) result = vec_fma(result, x, vec_splat(coefficients[i]));
    return result;
}

INLINE vec vec_power_of_two(ivec exponent) { return (vec)(((uvec)exponent + 127) << 23); }

// Splits e^x into 2^exponent * (1 + result).
INLINE vec vec_reduce_exp(vec x, ivec *exponent) {
    static const float taylor[] = {1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 1.0f / 2};
    const vec rounder = vec_splat(0x1.8p23f); // adding it leaves the nearest integer in the low bits
    const vec rounded = vec_scale_add(x, LOG2_E, rounder), n = rounded - rounder;
    const vec r = vec_scale_add(n, -LN2_LOW, vec_scale_add(n, -LN2_HIGH, x));
    *exponent = (ivec)((uvec)rounded - (uvec)rounder);
    return vec_fma(vec_polynomial(r, taylor, 6), r * r, r);
}

INLINE vec vec_exp(vec x) {
    ivec exponent;
    const vec mantissa = vec_reduce_exp(vec_clamp(x, -104.0f, 89.0f), &exponent) + 1.0f;
    // Two factors reach both the denormals and infinity.
    const ivec half = exponent >> 1;
    return mantissa * vec_power_of_two(half) * vec_power_of_two(exponent - half);
}

// e^x - 1, for x up to 88.
INLINE vec vec_expm1(vec x) {
    ivec exponent;
    const vec fraction = vec_reduce_exp(vec_clamp(x, -20.0f, 88.0f), &exponent),
              scale = vec_power_of_two(exponent);
    return vec_fma(fraction, scale, scale - 1.0f);
}

// ln((1 + s) / (1 - s)), for |s| up to 1/3.
INLINE vec vec_log_ratio(vec s) {
    static const float taylor[] = {2.0f / 13, 2.0f / 11, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2.0f};
    return s * vec_polynomial(s * s, taylor, 7);
}

INLINE vec vec_softplus(vec x) {
    const vec small = vec_exp(-vec_abs(x));
    return vec_at_least(x, vec_zero()) + vec_log_ratio(small / (small + 2.0f));
}

INLINE vec vec_logistic(vec x) {
    const vec small = vec_exp(-vec_abs(x));
    return vec_select(x < 0.0f, small, vec_splat(1.0f)) / (small + 1.0f);
}

INLINE vec vec_tanh(vec x) {
    const vec grown = vec_expm1(vec_at_most(vec_abs(x), vec_splat(10.0f)) * 2.0f);
    return vec_copysign(grown / (grown + 2.0f), x);
}

INLINE vec vec_erfc(vec x) {
    // A least-squares fit of erfc(z) e^(z^2) / t in t - 1/2, where t = 2 / (2 + z), for z up to 10.5.
    static const float fit[] = {-6.233401486e-02f, 4.989216271e-02f,  9.605030385e-02f,
                                -1.033261497e-01f, -1.719235859e-01f, 1.457598542e-01f,
                                5.589408357e-01f,  6.871607114e-01f,  5.107913633e-01f};
    const vec z = vec_abs(x), t = 2.0f / (z + 2.0f);
    const vec tail = t * vec_polynomial(t - 0.5f, fit, 9) * vec_exp(-z * z);
    return vec_select(x < 0.0f, 2.0f - tail, tail);
}
