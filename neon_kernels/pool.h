// What the pooling kernels share.
#pragma once

#include "image.h"

// The input pixels of one output.
typedef struct {
    const void *data;
    int64_t offset, rows, columns, row_pitch, pixel_pitch;
    float divisor;
} Region;

INLINE Region region_of(const PoolArguments *args, const void *input, Pixel pixel, PoolKind kind) {
    const Slide *vertical = &args->vertical, *horizontal = &args->horizontal;
    const Taps rows = taps_within(vertical, pixel.y, 0, args->input.height);
    const Taps columns = taps_within(horizontal, pixel.x, 0, args->input.width);
    const Pixel first = {pixel.batch, input_index(vertical, pixel.y, rows.first),
                         input_index(horizontal, pixel.x, columns.first)};
    Region region = {input,
                     pixel_offset(&args->input, first),
                     rows.count,
                     columns.count,
                     vertical->dilation * args->input.row_pitch,
                     horizontal->dilation * args->input.pixel_pitch,
                     1.0f};
    if (kind != POOL_MAX) {
        const int64_t counted =
            taps_within(vertical, pixel.y, args->counted_rows.begin, args->counted_rows.end).count *
            taps_within(horizontal, pixel.x, args->counted_columns.begin, args->counted_columns.end).count;
        region.divisor = (float)max_i64(counted, 1);
    }
    return region;
}
