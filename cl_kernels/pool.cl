// Max, average and L2 pooling. A quad of channels of one output pixel has one item, or for a large window a
// team of SIDE by SIDE items in the grid's second dimension. With ALIGNED, both images are made of aligned
// quads.
#include "divisor.h"
#include "image.h"
#include "quad.h"

enum { POOL_MAX, POOL_AVERAGE, POOL_L2 };

// Unlike fmax, this keeps a NaN.
INLINE float4 merge(float4 a, float4 b) {
    return KIND == POOL_MAX ? select(b, a, (a > b) | isnan(a)) : a + b;
}

__kernel void pool(__global const INPUT_ELEMENT *input, long input_offset, Image in,
                   __global OUTPUT_ELEMENT *output, long output_offset, Image out, int channels,
                   Slide vertical, Slide horizontal, int2 counted_rows, int2 counted_columns, Divisor quads,
                   Divisor width, Divisor height) {
    Pixel pixel = {get_global_id(0), 0, 0};
    const int channel = take(&pixel.batch, quads) * 4;
    pixel.x = take(&pixel.batch, width);
    pixel.y = take(&pixel.batch, height);
    const bool exists = pixel.batch < out.batches;
    const uint member = SIDE > 1 ? get_local_id(1) : 0;
    const int2 rows = exists ? taps_within(vertical, pixel.y, (int2)(0, in.height)) : 0;
    const int2 columns = taps_within(horizontal, pixel.x, (int2)(0, in.width));

    const float4 nothing = KIND == POOL_MAX ? -INFINITY : 0.0f;
    float4 total = nothing;
    for (int ky = rows.x + member / SIDE; ky < rows.y; ky += SIDE) {
        // Summing row by row keeps the rounding error of a large window small.
        float4 row = nothing;
        for (int kx = columns.x + member % SIDE; kx < columns.y; kx += SIDE) {
            const Pixel tap = {pixel.batch, input_index(vertical, pixel.y, ky),
                               input_index(horizontal, pixel.x, kx)};
            const float4 value = load_quad(input + input_offset + (pixel_offset(in, tap) + channel),
                                           channels - channel, ALIGNED);
            row = KIND == POOL_L2 ? fma(value, value, row) : merge(row, value);
        }
        total = merge(total, row);
    }

#if SIDE > 1
    __local float4 shared[SIDE * SIDE][QUADS];
    const int quad = get_local_id(0);
    shared[member][quad] = total;
    UNROLL for (int half_count = SIDE * SIDE / 2; half_count > 0; half_count /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < half_count)
            shared[member][quad] = total = merge(total, shared[member + half_count][quad]);
    }
#endif

    if (!exists || member > 0)
        return;
    if (KIND != POOL_MAX) {
        const int2 high = taps_within(vertical, pixel.y, counted_rows),
                   wide = taps_within(horizontal, pixel.x, counted_columns);
        total /= fmax((float)(high.y - high.x) * (wide.y - wide.x), 1.0f);
    }
    output += output_offset + pixel_offset(out, pixel) + channel;
    store_quad(KIND == POOL_L2 ? sqrt(total) : total, output, channels - channel, ALIGNED);
}
