// Max pooling of 8-bit integers.
#include "pool.h"

#define BLOCK (int64_t)sizeof(vec)

// With its top bit flipped, a signed byte orders as an unsigned one.
INLINE void pool_channels(const Region *region, uint8_t *output, int64_t channel, size_t count,
                          uint8_t flip) {
    bytevec largest = {0};
    for (int64_t y = 0; y < region->rows; y++) {
        for (int64_t x = 0; x < region->columns; x++) {
            bytevec value = {0};
            memcpy(&value,
                   (const uint8_t *)region->data +
                       (region->offset + y * region->row_pitch + x * region->pixel_pitch + channel),
                   count);
            value ^= flip;
            const bytevec is_larger = (bytevec)(value > largest);
            largest = (value & is_larger) | (largest & ~is_larger);
        }
    }
    largest ^= flip;
    memcpy(output + channel, &largest, count);
}

INLINE int32_t pool(const PoolArguments *args, const Window *window, const Frame *frame, uint8_t flip) {
    const int64_t end = window->column_end;
    Pixel pixel = pixel_at(window->row_begin, args->output.height, args->output.width);
    for (int64_t row = window->row_begin; row < window->row_end;
         row++, pixel = next_pixel(&args->output, pixel)) {
        const Region region = region_of(args, resolve(frame, args->input.data), pixel, POOL_MAX);
        uint8_t *output = (uint8_t *)resolve(frame, args->output.data) + pixel_offset(&args->output, pixel);
        int64_t channel = window->column_begin;
        for (; channel + BLOCK <= end; channel += BLOCK)
            pool_channels(&region, output, channel, BLOCK, flip);
        // A last block overlaps the one before, where there is one.
        if (channel < end && end - window->column_begin >= BLOCK)
            pool_channels(&region, output, end - BLOCK, BLOCK, flip);
        else if (channel < end)
            pool_channels(&region, output, channel, (size_t)(end - channel), flip);
    }
    return 0;
}

EXPORT int32_t acl_pool_uint8(const PoolArguments *args, const Window *window, const Frame *frame) {
    return pool(args, window, frame, 0);
}
EXPORT int32_t acl_pool_int8(const PoolArguments *args, const Window *window, const Frame *frame) {
    return pool(args, window, frame, 128);
}
