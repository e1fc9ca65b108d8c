// The softmax of one row, which attention uses too.
#pragma once

#include "vector_math.h"

INLINE vec load_scaled(const float *input, int64_t count, float scale) {
    return vec_select(vec_first_lanes(count), vec_load_up_to(input, count) * scale, vec_splat(-INFINITY));
}

// Gives the largest scaled input, which is -infinity if every one is masked out.
INLINE float softmax_row(float *output, const float *input, int64_t count, float scale, bool logarithm) {
    vec largest = vec_splat(-INFINITY);
    for (int64_t i = 0; i < count; i += LANES)
        largest = vec_at_least(largest, load_scaled(input + i, count - i, scale));
    const float shift = vec_max_lanes(largest);

    // For the logarithm the ones are summed apart, since beside them small terms would be rounded away.
    vec totals = vec_zero(), ones = vec_zero();
    for (int64_t i = 0; i < count; i += LANES) {
        const vec shifted = load_scaled(input + i, count - i, scale) - shift, power = vec_exp(shifted);
        const vec one = logarithm ? vec_select(shifted == 0.0f, power, vec_zero()) : vec_zero();
        totals += power - one;
        ones += one;
        vec_store_up_to(output + i, logarithm ? shifted : power, count - i);
    }

    const float total = vec_sum_lanes(totals);
    const vec factor = vec_splat(logarithm ? 1.0f : 1.0f / total),
              term = vec_splat(logarithm ? -log1pf(total + (vec_sum_lanes(ones) - 1.0f)) : 0.0f);
    for (int64_t i = 0; i < count; i += LANES)
        vec_store_up_to(output + i, vec_fma(vec_load_up_to(output + i, count - i), factor, term), count - i);
    return shift;
}
