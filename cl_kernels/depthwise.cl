// Depthwise convolution, with no local memory. Each item keeps LANES channels, one or an aligned quad, of
// ROWS pixels of a column in registers. It takes the filter a column at a time, and reads each input under
// that once.
//
// TAPS and STRIDE describe a square filter with no dilation. With TAPS 0 the filter is any, and ROWS is 1.
// With UNROLLED, all the columns' loads are in flight together.
#include "convolution.h"

// The taps that are taken at once, and the inputs under them.
#define STRIP (TAPS ? TAPS : 1)
#define SPAN ((ROWS - 1) * STRIDE + STRIP)

// Adds the products of the strip of taps that begins at (ky, kx).
INLINE void add_strip(float4 sums[ROWS], int ky, int kx, Corner corner, __global const INPUT_ELEMENT *input,
                      __global const float *weights, int weights_pitch, Convolution c) {
    float4 w[STRIP], x[SPAN];
    UNROLL for (int i = 0; i < STRIP; i++) {
        w[i] = load_quad(weights + ((ky + i) * c.horizontal.taps + kx) * weights_pitch, 1, LANES > 1);
    }
    UNROLL for (int i = 0; i < SPAN; i++) {
        const int down = ky * c.vertical.dilation + i, across = kx * c.horizontal.dilation;
        __global const INPUT_ELEMENT *place = input + (corner.offset + distance_to(down, across, c));
        x[i] = load_quad_if(is_inside(corner, down, across, c), place, 1, LANES > 1);
    }
    UNROLL for (int row = 0; row < ROWS; row++) {
        UNROLL for (int i = 0; i < STRIP; i++) sums[row] = fma(x[row * STRIDE + i], w[i], sums[row]);
    }
}

__kernel void depthwise(CONVOLUTION_PARAMETERS, WEIGHT_PARAMETERS, Divisor runs, Divisor tiles_across,
                        Divisor tiles_down) {
    Pixel first = {get_global_id(0), 0, 0};
    const int channel = take(&first.batch, runs) * LANES;
    first.x = take(&first.batch, tiles_across);
    first.y = take(&first.batch, tiles_down) * ROWS;
    if (first.batch >= c.out.batches)
        return;
    input += input_offset + channel;
    weights += weights_offset + channel;
    const Ends ends = ENDS_OF(0);

    const float4 shift = bias_at(channel, c, ends);
    float4 sums[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) {
        const Pixel pixel = {first.batch, first.y + row, first.x};
        sums[row] = row == 0 || pixel.y < c.out.height ? residual_at(pixel, channel, c, ends) : 0.0f;
    }

    const Corner corner = corner_of(first, c);
#if UNROLLED
    UNROLL for (int kx = 0; kx < TAPS; kx++) add_strip(sums, 0, kx, corner, input, weights, weights_pitch, c);
#elif TAPS
    // Unrolling would take more registers than a Mali has.
    ROLLED for (int kx = 0; kx < TAPS; kx++) add_strip(sums, 0, kx, corner, input, weights, weights_pitch, c);
#else
    for (int ky = 0; ky < c.vertical.taps; ky++) {
        for (int kx = 0; kx < c.horizontal.taps; kx++)
            add_strip(sums, ky, kx, corner, input, weights, weights_pitch, c);
    }
#endif

    UNROLL for (int row = 0; row < ROWS; row++) {
        const Pixel pixel = {first.batch, first.y + row, first.x};
        if (row == 0 || pixel.y < c.out.height)
            end_sums(sums[row], shift, pixel, channel, c, ends);
    }
}
