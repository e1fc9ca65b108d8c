// The softmax of one row, which attention uses too.
#pragma once

#include "vector_math.h"

INLINE vec load_scaled(const float *input, int64_t count, float scale) {
    return count >= LANES ? vec_load(input) * scale
                          : vec_select(vec_first_lanes(count), vec_load_part(input, count) * scale,
                                       vec_splat(-INFINITY));
}

INLINE float largest_scaled(const float *input, int64_t count, float scale) {
    vec even = vec_splat(-INFINITY), odd = even;
    int64_t i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        even = vec_at_least(even, vec_load(input + i) * scale);
        odd = vec_at_least(odd, vec_load(input + i + LANES) * scale);
    }
    for (; i < count; i += LANES)
        even = vec_at_least(even, load_scaled(input + i, count - i, scale));
    return vec_max_lanes(vec_at_least(even, odd));
}

// The logarithm also needs the sum without the largest term, beside which small ones are rounded away.
typedef struct {
    vec all, lesser;
} Powers;

INLINE void add_powers(Powers *powers, float *output, vec shifted, int64_t count, bool logarithm) {
    const vec power = vec_exp_of_negative(shifted);
    powers->all += power;
    if (logarithm)
        powers->lesser += vec_select(shifted < 0.0f, power, vec_zero());
    vec_store_up_to(output, logarithm ? shifted : power, count);
}

// Under two, only one term can be the largest.
INLINE float log_of_sum(Powers powers) {
    const float total = vec_sum_lanes(powers.all);
    return total < 2.0f ? log1pf(vec_sum_lanes(powers.lesser)) : logf(total);
}

INLINE void normalize_powers(float *output, int64_t count, float term, bool logarithm) {
    const vec value = vec_load_up_to(output, count);
    vec_store_up_to(output, logarithm ? value - term : value * term, count);
}

// Writes e^(input * scale - shift), or for a logarithm its exponent.
INLINE Powers write_powers(float *output, const float *input, int64_t count, float scale, float shift,
                           bool logarithm) {
    const int64_t whole = count - count % LANES, rest = count - whole;
    Powers powers = {0};
    for (int64_t i = 0; i < whole; i += LANES) {
        // The next row usually follows, and arrives while this loop is busy with arithmetic.
        __builtin_prefetch(input + count + i);
        add_powers(&powers, output + i, load_scaled(input + i, LANES, scale) - shift, LANES, logarithm);
    }
    if (rest)
        add_powers(&powers, output + whole, load_scaled(input + whole, rest, scale) - shift, rest, logarithm);
    return powers;
}

INLINE void softmax_row(float *output, const float *input, int64_t count, float scale, bool logarithm) {
    const Powers powers =
        write_powers(output, input, count, scale, largest_scaled(input, count, scale), logarithm);
    const int64_t whole = count - count % LANES, rest = count - whole;
    const float term = logarithm ? log_of_sum(powers) : 1.0f / vec_sum_lanes(powers.all);
    for (int64_t i = 0; i < whole; i += LANES)
        normalize_powers(output + i, LANES, term, logarithm);
    if (rest)
        normalize_powers(output + whole, rest, term, logarithm);
}
