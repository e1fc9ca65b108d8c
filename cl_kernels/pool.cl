// Max, average and L2 pooling. Each item computes one output element, which CONVERT makes a TYPE.
#include "image.h"

enum { POOL_MAX, POOL_AVERAGE, POOL_L2 };

INLINE float absorb(float total, float value) {
    return KIND == POOL_MAX  ? max_or_nan(total, value)
           : KIND == POOL_L2 ? fma(value, value, total)
                             : total + value;
}

__kernel void pool(__global const TYPE *input, long input_offset, Image in, __global TYPE *output,
                   long output_offset, Image out, int channels, Slide vertical, Slide horizontal,
                   int2 counted_rows, int2 counted_columns) {
    const int channel = get_global_id(0) % channels;
    const Pixel pixel = pixel_at(get_global_id(0) / channels, out);
    if (pixel.batch >= out.batches)
        return;
    input += input_offset + pixel.batch * in.batch_pitch + channel;
    const int2 rows = taps_within(vertical, pixel.y, (int2)(0, in.height));
    const int2 columns = taps_within(horizontal, pixel.x, (int2)(0, in.width));

    float total = KIND == POOL_MAX ? -INFINITY : 0.0f;
    for (int ky = rows.x; ky < rows.y; ky++) {
        // Summing row by row keeps the rounding error of a large window small.
        float row = KIND == POOL_MAX ? total : 0.0f;
        const int start = input_index(vertical, pixel.y, ky) * in.row_pitch;
        for (int kx = columns.x; kx < columns.y; kx++)
            row = absorb(row, input[start + input_index(horizontal, pixel.x, kx) * in.pixel_pitch]);
        total = KIND == POOL_MAX ? row : total + row;
    }
    if (KIND != POOL_MAX) {
        const int2 high = taps_within(vertical, pixel.y, counted_rows),
                   wide = taps_within(horizontal, pixel.x, counted_columns);
        total /= fmax((float)(high.y - high.x) * (wide.y - wide.x), 1.0f);
    }
    output[output_offset + pixel_offset(out, pixel) + channel] =
        CONVERT(KIND == POOL_L2 ? sqrt(total) : total);
}
