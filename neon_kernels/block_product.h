// What the products with narrow weights share.
#pragma once

#include "api/block_product.h"
#include "simd/half.h"
#include "simd/narrow.h"

// How far ahead of a streamed row the weights are fetched, in bytes.
#define STREAM_AHEAD 2048

INLINE void fetch_ahead(const uint8_t *weights, int bytes) {
    UNROLL for (int i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)weights + STREAM_AHEAD + i));
}

// The operands that a sum meets at its end.
typedef struct {
    const float *bias, *residual;
    float *output;
    int64_t residual_pitch, output_pitch, column_end;
} Ends;

INLINE Ends ends_of(const BlockProductArguments *args, const Window *window, const Frame *frame) {
    return (Ends){resolve(frame, args->bias),   resolve(frame, args->residual),
                  resolve(frame, args->output), args->residual_pitch,
                  args->output_pitch,           window->column_end};
}

INLINE void end_sum(const Ends *ends, vec sum, int64_t row, int64_t column) {
    const int64_t count = ends->column_end - column;
    if (count <= 0)
        return;
    if (ends->bias)
        sum += vec_load_up_to(ends->bias + column, count);
    if (ends->residual)
        sum += vec_load_up_to(ends->residual + row * ends->residual_pitch + column, count);
    vec_store_up_to(ends->output + row * ends->output_pitch + column, sum, count);
}

INLINE const void *input_row(const BlockProductArguments *args, int64_t row, const Frame *frame) {
    return (const uint8_t *)resolve(frame, args->input) + row * args->input_pitch;
}

// The strip that lies `index` after that of `column`. Past the window's end, its last one stands in.
INLINE const uint8_t *strip_at(const BlockProductArguments *args, int64_t column, int index,
                               const Window *window, const Frame *frame) {
    const int64_t strip = min_i64(column / LANES + index, (window->column_end - 1) / LANES);
    return (const uint8_t *)resolve(frame, args->weights) + strip * args->strip_pitch;
}
