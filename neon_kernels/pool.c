// Max, average and L2 pooling.
#include <math.h>

#include "pool.h"

#define BLOCK_VECTORS 4

INLINE vec absorb(vec total, vec value, PoolKind kind) {
    return kind == POOL_MAX  ? vec_max(total, value)
           : kind == POOL_L2 ? vec_fma(value, value, total)
                             : total + value;
}

// Which sides hold bfloat16.
typedef struct {
    bool input, output;
} Narrow;

INLINE void pool_channels(const Region *region, void *output, int64_t channel, int vectors, int64_t count,
                          PoolKind kind, Narrow narrow) {
    const vec identity = vec_splat(kind == POOL_MAX ? -INFINITY : 0.0f);
    vec totals[BLOCK_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) totals[v] = identity;
    for (int64_t y = 0; y < region->rows; y++) {
        // Summing row by row keeps the rounding error of a large window small.
        vec row[BLOCK_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) row[v] = kind == POOL_MAX ? totals[v] : identity;
        for (int64_t x = 0; x < region->columns; x++) {
            const int64_t first = region->offset + y * region->row_pitch + x * region->pixel_pitch + channel;
            UNROLL for (int v = 0; v < vectors; v++) row[v] =
                absorb(row[v], load_reals(region->data, first + v * LANES, count, narrow.input), kind);
        }
        UNROLL for (int v = 0; v < vectors; v++) totals[v] = kind == POOL_MAX ? row[v] : totals[v] + row[v];
    }
    UNROLL for (int v = 0; v < vectors; v++) {
        const vec result = kind == POOL_MAX ? totals[v] : totals[v] / region->divisor;
        store_reals(output, channel + v * LANES, kind == POOL_L2 ? vec_sqrt(result) : result, count,
                    narrow.output);
    }
}

INLINE void pool(const PoolArguments *args, const Window *window, const Frame *frame, PoolKind kind,
                 bool from_bf16) {
    const Narrow narrow = {from_bf16, holds_bf16(args->output.item_size)};
    const void *input = resolve(frame, args->input.data);
    char *data = resolve(frame, args->output.data);
    const int64_t end = window->column_end;
    Pixel pixel = pixel_at(window->row_begin, args->output.height, args->output.width);
    for (int64_t row = window->row_begin; row < window->row_end;
         row++, pixel = next_pixel(&args->output, pixel)) {
        const Region region = region_of(args, input, pixel, kind);
        void *output = data + pixel_offset(&args->output, pixel) * args->output.item_size;
        int64_t channel = window->column_begin;
        for (; channel + BLOCK_VECTORS * LANES <= end; channel += BLOCK_VECTORS * LANES)
            pool_channels(&region, output, channel, BLOCK_VECTORS, LANES, kind, narrow);
        for (; channel < end; channel += LANES)
            pool_channels(&region, output, channel, 1, end - channel, kind, narrow);
    }
}

INLINE void pool_any(const PoolArguments *args, const Window *window, const Frame *frame, bool from_bf16) {
    switch (args->kind) {
    case POOL_MAX: pool(args, window, frame, POOL_MAX, from_bf16); break;
    case POOL_AVERAGE: pool(args, window, frame, POOL_AVERAGE, from_bf16); break;
    case POOL_L2: pool(args, window, frame, POOL_L2, from_bf16); break;
    }
}

EXPORT int32_t acl_pool(const PoolArguments *args, const Window *window, const Frame *frame) {
    if (holds_bf16(args->input.item_size))
        pool_any(args, window, frame, true);
    else
        pool_any(args, window, frame, false);
    return 0;
}
