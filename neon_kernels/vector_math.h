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
// Adding it leaves the nearest integer in the low bits.
#define ROUNDER 0x1.8p23f
// Adding this zero changes nothing, not even a zero's sign, so the compiler drops it.
#define NO_EXTRA ((vec){0} * -1.0f)

// For the few steps that need more bits than a float has.
typedef double wide_vec __attribute__((vector_size(2 * sizeof(vec))));
#define WIDEN(x) __builtin_convertvector(x, wide_vec)
#define NARROW(x) __builtin_convertvector(x, vec)

// Coefficients run from the highest power down.
INLINE vec vec_polynomial(vec x, const float *coefficients, int count) {
    vec result = vec_splat(coefficients[0]);
    UNROLL for (int i = 1; i < count; i++) result = vec_fma(result, x, vec_splat(coefficients[i]));
    return result;
}

// These take a whole exponent plus ROUNDER. The first needs a normal result.
INLINE vec vec_power_of_two(vec exponent) { return (vec)(((uvec)exponent + 127) << 23); }

INLINE vec vec_times_power_of_two(vec x, vec exponent) {
#ifdef SIMD_AVX512
    return _mm512_scalef_ps(x, exponent - ROUNDER);
#else
    // Two factors reach both the denormals and infinity.
    const uvec half = (uvec)exponent >> 1;
    return x * vec_power_of_two((vec)half) * vec_power_of_two((vec)((uvec)exponent - half));
#endif
}

INLINE vec vec_sign(vec x) { return vec_select(vec_abs(x) > 0.0f, vec_copysign(vec_splat(1.0f), x), x); }

// The first 12 bits. The product of two such numbers is exact.
INLINE vec vec_head(vec x) { return (vec)((ivec)x & ~0xfff); }

// x * gate, where a closed gate stops an infinity too.
INLINE vec vec_gated(vec x, vec gate) { return vec_select(gate == 0.0f, vec_copysign(gate, x), x * gate); }

// Splits e^(x + extra) into 2^(exponent - ROUNDER) * (1 + result). `extra` has the bits that x cannot hold.
INLINE vec vec_reduce_exp(vec x, vec extra, vec *exponent) {
    static const float taylor[] = {1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 1.0f / 2};
    const vec rounded = vec_scale_add(x + extra, LOG2_E, vec_splat(ROUNDER)), n = rounded - ROUNDER;
    const vec r = vec_scale_add(n, -LN2_LOW, vec_scale_add(n, -LN2_HIGH, x) + extra);
    *exponent = rounded;
    return vec_fma(vec_polynomial(r, taylor, 6), r * r, r);
}

// e^(x + extra), for a sum from -170 to 170.
INLINE vec vec_exp_of_sum(vec x, vec extra) {
    vec exponent;
    const vec mantissa = vec_reduce_exp(x, extra, &exponent) + 1.0f;
    return vec_times_power_of_two(mantissa, exponent);
}

INLINE vec vec_exp(vec x) { return vec_exp_of_sum(vec_clamp(x, -104.0f, 89.0f), NO_EXTRA); }

// e^x - 1, for x from -87 to 88.
INLINE vec vec_expm1_in_range(vec x) {
    vec exponent;
    const vec fraction = vec_reduce_exp(x, NO_EXTRA, &exponent), scale = vec_power_of_two(exponent);
    return vec_fma(fraction, scale, scale - 1.0f);
}

// For x up to 88.
INLINE vec vec_expm1(vec x) { return vec_expm1_in_range(vec_clamp(x, -20.0f, 88.0f)); }

INLINE vec vec_exp_of_negative(vec x) {
    return vec_exp_of_sum(vec_at_least(x, vec_splat(-104.0f)), NO_EXTRA);
}

// ln((1 + s) / (1 - s)), for |s| up to 1/3.
INLINE vec vec_log_ratio(vec s) {
    static const float taylor[] = {2.0f / 13, 2.0f / 11, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2.0f};
    return s * vec_polynomial(s * s, taylor, 7);
}

INLINE vec vec_softplus(vec x) {
    const vec small = vec_exp_of_negative(-vec_abs(x));
    return vec_at_least(x, vec_zero()) + vec_log_ratio(small / (small + 2.0f));
}

INLINE vec vec_logistic(vec x) {
    const vec small = vec_exp_of_negative(-vec_abs(x));
    return vec_select(x < 0.0f, small, vec_splat(1.0f)) / (small + 1.0f);
}

INLINE vec vec_tanh(vec x) {
    const vec grown = vec_expm1_in_range(vec_at_most(vec_abs(x), vec_splat(10.0f)) * 2.0f);
    return vec_copysign(grown / (grown + 2.0f), x);
}

INLINE vec vec_mish(vec x) {
    const vec grown = vec_exp(vec_at_most(x, vec_splat(20.0f))), numerator = grown * (grown + 2.0f);
    return vec_gated(x, numerator / (numerator + 2.0f));
}

INLINE vec vec_erf(vec x) {
    // Least-squares fits: of erf(z) / z - 1 in z^2 up to z = 1, and of ln erfc(z) in z - 1 from there to 4.
    static const float near[] = {7.882497448e-05f, -8.018855006e-04f, 5.189312156e-03f, -2.685432881e-02f,
                                 1.128359735e-01f, -3.761262596e-01f, 1.283791661e-01f};
    static const float far[] = {1.532782771e-04f,  -1.708572614e-03f, 9.741133079e-03f, -4.141922295e-02f,
                                -8.431367278e-01f, -2.638965368e+00f, -1.849605560e+00f};
    const vec z = vec_at_most(vec_abs(x), vec_splat(4.0f));
    vec exponent;
    const vec mantissa = vec_reduce_exp(vec_polynomial(z - 1.0f, far, 7), NO_EXTRA, &exponent) + 1.0f;
    const vec outer = 1.0f - mantissa * vec_power_of_two(exponent);
    return vec_copysign(vec_select(z > 1.0f, outer, vec_fma(vec_polynomial(z * z, near, 7), z, z)), x);
}

INLINE vec vec_gelu(vec x) {
    // A least-squares fit of erfc(z) e^(z^2) / t in t - 1/2, where t = 2 / (2 + z), for z up to 10.5.
    static const float fit[] = {-6.233401486e-02f, 4.989216271e-02f,  9.605030385e-02f,
                                -1.033261497e-01f, -1.719235859e-01f, 1.457598542e-01f,
                                5.589408357e-01f,  6.871607114e-01f,  5.107913633e-01f};
    const vec size = vec_at_most(vec_abs(x), vec_splat(14.8f));
    const vec half_t = 1.0f / vec_scale_add(size, SQRT_HALF, vec_splat(2.0f));
    // Rounding the square would cost as many units in the last place as the square is large.
    const vec head = vec_head(size);
    const vec bell = vec_exp_of_sum(head * head * -0.5f, (head - size) * (head + size) * 0.5f);
    const vec tail =
        size * half_t * vec_polynomial(vec_scale_add(half_t, 2.0f, vec_splat(-0.5f)), fit, 9) * bell;
    return vec_select(x < 0.0f, -tail, x - tail);
}

// (1 + tanh(u)) / 2 is logistic(2u), which does not cancel in the tail.
INLINE vec vec_gelu_tanh(vec x) {
    return vec_gated(x, vec_logistic(x * vec_scale_add(x * x, 0.0713548163f, vec_splat(1.59576912f))));
}

// Splits a positive, finite x into 2^exponent * (1 + result), with 1 + result within a factor sqrt(2) of 1.
INLINE vec vec_reduce_log(vec x, vec *exponent) {
    const ivec is_denormal = x < FLT_MIN;
    const uvec bits = (uvec)vec_select(is_denormal, x * 0x1p23f, x);
    const ivec shift = (ivec)(bits - (uvec)vec_splat(SQRT_HALF)) >> 23;
    *exponent = __builtin_convertvector(shift - (is_denormal & 23), vec);
    return (vec)(bits - ((uvec)shift << 23)) - 1.0f;
}

INLINE vec vec_log(vec x) {
    static const float taylor[] = {2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3};
    vec exponent;
    const vec f = vec_reduce_log(x, &exponent), s = f / (f + 2.0f), square = s * s;
    // The series of vec_log_ratio, with its first term, 2s, written as f - s * f. That keeps f exact.
    const vec rest = s * vec_fma(vec_polynomial(square, taylor, 4), square, -f);
    const vec result = vec_scale_add(exponent, LN2_HIGH, vec_scale_add(exponent, LN2_LOW, rest) + f);
    const vec undefined = vec_select(x == 0.0f, vec_splat(-INFINITY), vec_splat(NAN));
    return vec_select(x > 0.0f, vec_select(x == INFINITY, x, result), undefined);
}

// For an x that is not negative. The exponential magnifies the logarithm's error, so that is carried as a
// head, whose products are exact, and a rest.
INLINE vec vec_power_of_size(vec x, vec y) {
    static const float taylor[] = {2.0f / 11, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3};
    vec exponent;
    const vec f = vec_reduce_log(x, &exponent), divisor = vec_head(f + 2.0f), inverse = 1.0f / (f + 2.0f);
    const vec s = f * inverse, s_head = vec_head(s), square = s * s;
    const vec s_rest = vec_fma(s_head, divisor - 2.0f - f, vec_fma(-s_head, divisor, f)) * inverse;
    const vec first = exponent * LN2_HIGH, second = s_head * 2.0f;
    const vec series = vec_polynomial(square, taylor, 5) * square;
    const vec third = vec_fma(series, s, vec_scale_add(exponent, LN2_LOW, s_rest * 2.0f));
    const vec log_head = vec_head(first + second + third), log_rest = first - log_head + second + third;

    // Beyond this bound, every base but 1 overflows or vanishes.
    const vec bounded = vec_clamp(y, -0x1p32f, 0x1p32f), y_head = vec_head(bounded);
    const vec unbounded_log = vec_select(x == 0.0f, vec_splat(-INFINITY), x);
    const vec product = vec_select(vec_abs(unbounded_log) < INFINITY, y_head * log_head, y * unbounded_log);
    const vec head = vec_clamp(product, -105.0f, 90.0f),
              rest = vec_fma(bounded - y_head, log_head, bounded * log_rest);
    return vec_exp_of_sum(head, vec_select(head == product, rest, vec_zero()));
}

// With the special cases of C's pow.
INLINE vec vec_power(vec x, vec y) {
    const vec size = vec_abs(x), half = y * 0.5f;
    const vec magnitude =
        vec_select((size == 1.0f) | (y == 0.0f), vec_splat(1.0f), vec_power_of_size(size, y));
    if (!vec_any_above(vec_copysign(vec_splat(1.0f), -x), 0.0f))
        return magnitude;
    const ivec is_whole = vec_round(y) == y, is_odd = is_whole & (vec_round(half) != half);
    const vec result = vec_select(is_odd, vec_copysign(magnitude, x), magnitude);
    return vec_select((x < 0.0f) & (x > -INFINITY) & ~is_whole, vec_splat(NAN), result);
}

// sin(x + pi * phase), for a phase of 0 or 1/2. `exact` is the same function in the C library.
INLINE vec vec_wave(vec x, float phase, float (*exact)(float)) {
    // A least-squares fit of (sin(r) - r) / r^3 in r^2, for |r| up to 1.7.
    static const float fit[] = {-2.391741916e-08f, 2.752882665e-06f, -1.984097617e-04f, 8.333331905e-03f,
                                -1.666666716e-01f};
    // Up to the limit, a multiple of the first part of pi is exact.
    const double pi_high = 0x1.921fb544p1, pi_low = 0x1.0b4611a626331p-33;
    const float limit = 0x1p20f;
    const vec rounded = vec_scale_add(x, 0.318309886f, vec_splat(phase)) + ROUNDER;
    const wide_vec half_turns = WIDEN(rounded - ROUNDER - phase);
    const vec r = NARROW(WIDEN(x) - half_turns * pi_high - half_turns * pi_low), square = r * r;
    const vec sine =
        vec_at_most(vec_abs(vec_fma(vec_polynomial(square, fit, 5), square * r, r)), vec_splat(1.0f));
    vec result = vec_copysign(sine, (vec)((uvec)r ^ ((uvec)rounded << 31)));
    // Beyond it, the reduction takes hundreds of bits of pi.
    if (__builtin_expect(vec_any_above(vec_abs(x), limit), 0)) {
        for (int lane = 0; lane < LANES; lane++)
            result[lane] = fabsf(x[lane]) > limit ? exact(x[lane]) : result[lane];
    }
    return result;
}

INLINE vec vec_sin(vec x) { return vec_wave(x, 0.0f, sinf); }
INLINE vec vec_cos(vec x) { return vec_wave(x, 0.5f, cosf); }
