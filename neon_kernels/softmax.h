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

// For the logarithm the ones are summed apart, since beside them small terms would be rounded away.
typedef struct {
    vec totals, ones;
} Powers;

INLINE void add_powers(Powers *powers, float *output, vec shifted, int64_t count, bool logarithm) {
    const vec power = vec_exp_of_negative(shifted);
    const ivec is_one = logarithm ? shifted == 0.0f : (ivec){0};
    powers->totals = vec_select(is_one, powers->totals, powers->totals + power);
    powers->ones = vec_select(is_one, powers->ones + 1.0f, powers->ones);
    vec_store_up_to(output, logarithm ? shifted : power, count);
}

// Gives the largest scaled input, which is -infinity if every one is masked out.
INLINE float softmax_row(float *output, const float *input, int64_t count, float scale, bool logarithm) {
    const float shift = largest_scaled(input, count, scale);
    const int64_t whole = count - count % LANES, rest = count - whole;
    Powers powers = {0};
    for (int64_t i = 0; i < whole; i += LANES) {
        // The next row usually follows, and arrives while this loop is busy with arithmetic.
        __builtin_prefetch(input + count + i);
        add_powers(&powers, output + i, load_scaled(input + i, LANES, scale) - shift, LANES, logarithm);
    }
    if (rest)
        add_powers(&powers, output + whole, load_scaled(input + whole, rest, scale) - shift, rest, logarithm);

    const float total = vec_sum_lanes(powers.totals);
    const float term = logarithm ? log1pf(total + (vec_sum_lanes(powers.ones) - 1.0f)) : 1.0f / total;
    for (int64_t i = 0; i < count; i += LANES) {
        const vec value = vec_load_up_to(output + i, count - i);
        vec_store_up_to(output + i, logarithm ? value - term : value * term, count - i);
    }
    return shift;
}
