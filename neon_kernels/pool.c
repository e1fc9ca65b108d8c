// Max, average and L2 pooling.
#include <math.h>

#include "pool.h"

#define BLOCK_VECTORS 4

INLINE vec absorb(vec total, vec value, PoolKind kind) {
    return kind == POOL_MAX  ? vec_max(total, value)
           : kind == POOL_L2 ? vec_fma(value, value, total)
                             : total + value;
}

INLINE void pool_channels(const Region *region, float *output, int64_t channel, int vectors, int64_t count,
                          PoolKind kind) {
    const vec identity = vec_splat(kind == POOL_MAX ? -INFINITY : 0.0f);
    vec totals[BLOCK_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) totals[v] = identity;
    for (int64_t y = 0; y < region->rows; y++) {
        // Summing row by row keeps the rounding error of a large window small.
        vec row[BLOCK_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) row[v] = kind == POOL_MAX ? totals[v] : identity;
        for (int64_t x = 0; x < region->columns; x++) {
            const float *pixel = (const float *)region->data +
                                 (region->offset + y * region->row_pitch + x * region->pixel_pitch + channel);
            UNROLL for (int v = 0; v < vectors; v++) row[v] =
                absorb(row[v], vec_load_up_to(pixel + v * LANES, count), kind);
        }
        UNROLL for (int v = 0; v < vectors; v++) totals[v] = kind == POOL_MAX ? row[v] : totals[v] + row[v];
    }
    UNROLL for (int v = 0; v < vectors; v++) {
        const vec result = kind == POOL_MAX ? totals[v] : totals[v] / region->divisor;
        vec_store_up_to(output + channel + v * LANES, kind == POOL_L2 ? vec_sqrt(result) : result, count);
    }
}

INLINE void pool(const PoolArguments *args, const Window *window, const Frame *frame, PoolKind kind) {
    const float *input = resolve(frame, args->input.data);
    float *data = resolve(frame, args->output.data);
    const int64_t end = window->column_end;
    Pixel pixel = pixel_at(window->row_begin, args->output.height, args->output.width);
    for (int64_t row = window->row_begin; row < window->row_end;
         row++, pixel = next_pixel(&args->output, pixel)) {
        const Region region = region_of(args, input, pixel, kind);
        float *output = data + pixel_offset(&args->output, pixel);
        int64_t channel = window->column_begin;
        for (; channel + BLOCK_VECTORS * LANES <= end; channel += BLOCK_VECTORS * LANES)
            pool_channels(&region, output, channel, BLOCK_VECTORS, LANES, kind);
        for (; channel < end; channel += LANES)
            pool_channels(&region, output, channel, 1, end - channel, kind);
    }
}

EXPORT int32_t acl_pool(const PoolArguments *args, const Window *window, const Frame *frame) {
    switch (args->kind) {
    case POOL_MAX: pool(args, window, frame, POOL_MAX); break;
    case POOL_AVERAGE: pool(args, window, frame, POOL_AVERAGE); break;
    case POOL_L2: pool(args, window, frame, POOL_L2); break;
    }
    return 0;
}
