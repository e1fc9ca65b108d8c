// Bytes as numbers, and integer sums as outputs.
#pragma once

#include "api/quantized.h"
#include "simd/narrow.h"

// Adding it to a small number rounds that to the nearest even integer, which is then in the low bits.
#define ROUNDER 0x1.8p23f
#define ROUNDER_BITS 0x4B400000

INLINE vec load_steps(const uint8_t *source, int64_t count, ByteFormat format) {
    return (vec)(vec_load_bytes(source, count) ^ (ROUNDER_BITS | format.flip)) -
           (ROUNDER + (float)format.zero_point);
}

INLINE vec clamp_steps(vec steps, Rounding rounding) { return vec_clamp(steps, rounding.low, rounding.high); }

INLINE void store_steps(uint8_t *target, vec steps, int64_t count, Rounding rounding) {
    vec_store_bytes(target, (ivec)(clamp_steps(steps, rounding) + ROUNDER) + rounding.zero_point, count);
}

// The same as `store_steps`, for up to four vectors at once.
INLINE bytevec pack_steps(const vec *steps, int vectors, Rounding rounding) {
    ivec words[4];
    UNROLL for (int v = 0; v < 4; v++) words[v] =
        vec_round_to_int(vec_at_most(steps[v % vectors], vec_splat(rounding.high)));
    const int16_t low = (int16_t)rounding.low;
    return vec_pack_bytes(words, low) + (uint8_t)(low + rounding.zero_point);
}

// What the sums start from. Both hold int32, and either may be null.
INLINE vec integer_starts(const float *bias, const float *corrections, int64_t first, int64_t count) {
    const uvec starts = bias ? (uvec)vec_load_up_to(bias + first, count) : (uvec){0};
    return (vec)(corrections ? starts + (uvec)vec_load_up_to(corrections + first, count) : starts);
}

// The steps of the sum with a residual, before they are rounded.
INLINE vec add_residual(const Requantization *rule, vec steps, const uint8_t *residual, int64_t count) {
    const vec own = (clamp_steps(steps, rule->rounding) + ROUNDER - ROUNDER) * rule->scale;
    const vec other = load_steps(residual, count, rule->residual_format) * rule->residual_scale;
    return (own + other) * rule->total_multiplier;
}

// `output` and `residual` are rows, and the sums start at that column.
INLINE void requantize(const Requantization *rule, OutputKind kind, ivec sums, vec multipliers, void *output,
                       const uint8_t *residual, int64_t column, int64_t count) {
    const vec steps = vec_from_int(sums) * multipliers;
    if (kind == OUTPUT_BYTES) {
        store_steps((uint8_t *)output + column, steps, count, rule->rounding);
    } else if (kind == OUTPUT_BYTES_AFTER_ADD) {
        store_steps((uint8_t *)output + column, add_residual(rule, steps, residual + column, count), count,
                    rule->total_rounding);
    } else {
        vec_store_up_to((float *)output + column,
                        kind == OUTPUT_INT32 ? (vec)sums : clamp_steps(steps, rule->rounding), count);
    }
}

INLINE vec clamp_or_lowest(vec x, Rounding rounding) {
    return clamp_steps(vec_select(x == x, x, vec_splat(rounding.low)), rounding);
}
