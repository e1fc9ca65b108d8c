// Convolution of bytes with one channel in each group, and adjacent groups. Each item takes four groups of
// ROWS pixels of a column. With more than one row, the filter is 3x3 with a STRIDE and no dilation.
#include "integer_convolution.h"

#define SPAN ((ROWS - 1) * STRIDE + 3)

// For the pixels from `first` down, which share their loads.
INLINE void add_column(int4 sums[ROWS], Pixel first, __global const uchar *input, int count,
                       __global const int4 *weights, int pitch, ByteFormat format, Convolution c) {
    const Corner corner = corner_of(first, c);
    UNROLL for (int kx = 0; kx < 3; kx++) {
        int4 x[SPAN];
        UNROLL for (int i = 0; i < SPAN; i++) {
            x[i] = load_steps(is_inside(corner, i, kx, c), input + (corner.offset + distance_to(i, kx, c)),
                              count, format, ALIGNED_INPUT);
        }
        UNROLL for (int ky = 0; ky < 3; ky++) {
            const int4 weight = weights[(ky * 3 + kx) * pitch];
            UNROLL for (int row = 0; row < ROWS; row++) sums[row] += x[row * STRIDE + ky] * weight;
        }
    }
}

INLINE void add_taps(int4 *sums, Pixel pixel, __global const uchar *input, int count,
                     __global const int4 *weights, int pitch, ByteFormat format, Convolution c) {
    const int2 rows = taps_within(c.vertical, pixel.y, (int2)(0, c.in.height));
    const int2 columns = taps_within(c.horizontal, pixel.x, (int2)(0, c.in.width));
    for (int ky = rows.x; ky < rows.y; ky++) {
        const int start =
            pixel.batch * c.in.batch_pitch + input_index(c.vertical, pixel.y, ky) * c.in.row_pitch;
        for (int kx = columns.x; kx < columns.y; kx++) {
            const int offset = start + input_index(c.horizontal, pixel.x, kx) * c.in.pixel_pitch;
            const int4 steps = load_steps(true, input + offset, count, format, ALIGNED_INPUT);
            *sums += mul24(steps, weights[(ky * c.horizontal.taps + kx) * pitch]);
        }
    }
}

// The weights are (tap, quad of groups), with their zero points taken off.
__kernel void integer_depthwise(INTEGER_PARAMETERS, __global const int *packed, long packed_offset,
                                Divisor quads, Divisor tiles_down) {
    Pixel first = {get_global_id(0), 0, 0};
    const int channel = take(&first.batch, quads) * 4,
              count = ALIGNED_INPUT && ALIGNED_OUTPUT ? 4 : c.groups - channel;
    first.x = take(&first.batch, c.width);
    first.y = take(&first.batch, tiles_down) * ROWS;
    if (first.batch >= c.out.batches)
        return;
    __global const int4 *weights = (__global const int4 *)(packed + packed_offset + channel);
    input += input_offset + channel;

    int4 sums[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) sums[row] =
        bias ? FOUR_OF(int4, bias + bias_offset + channel, count) : 0;
    if (ROWS > 1)
        add_column(sums, first, input, count, weights, quads.value, rule.input, c);
    else
        add_taps(sums, first, input, count, weights, quads.value, rule.input, c);

    const float4 factors = FACTORS_AT(channel, count);
    UNROLL for (int row = 0; row < ROWS; row++) {
        const Pixel pixel = {first.batch, first.y + row, first.x};
        const Place place = PLACE_OF(pixel, 0, channel, count);
        if (pixel.y < c.out.height)
            finish_integers(sums[row], factors, rule, place);
    }
}
