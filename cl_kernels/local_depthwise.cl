// Depthwise convolution through local memory, for a square filter of TAPS and STRIDE with no dilation.
//
// A work-group computes QUADS quads of channels of SIDE by SIDE pixels, from a patch of the input that it
// reads once. Each item keeps ROWS pixels of one column.
#include "convolution.h"

#define PATCH ((SIDE - 1) * STRIDE + TAPS)
#define ITEMS_PER_QUAD (SIDE * SIDE / ROWS)
#define TURNS ((PATCH * PATCH + ITEMS_PER_QUAD - 1) / ITEMS_PER_QUAD)

__kernel __attribute__((reqd_work_group_size(QUADS, ITEMS_PER_QUAD, 1))) void
local_depthwise(CONVOLUTION_PARAMETERS, WEIGHT_PARAMETERS, Divisor panels, Divisor tiles_across,
                Divisor tiles_down) {
    __local float4 patch[PATCH * PATCH][QUADS], filter[TAPS * TAPS][QUADS];
    const uint quad = get_local_id(0), item = get_local_id(1);
    Pixel first = {get_group_id(0), 0, 0};
    const int channel = (take(&first.batch, panels) * QUADS + quad) * 4;
    first.x = take(&first.batch, tiles_across) * SIDE;
    first.y = take(&first.batch, tiles_down) * SIDE;
    input += input_offset + channel;
    weights += weights_offset + channel;

    const Corner corner = corner_of(first, c);
    float4 values[TURNS];
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
        const uint place = turn * ITEMS_PER_QUAD + item;
        const int down = place / PATCH, across = place % PATCH;
        const bool exists = down < PATCH && channel < c.channels && is_inside(corner, down, across, c);
        const int offset = corner.offset + distance_to(down, across, c);
        values[turn] = load_quad_if(exists, input + offset, c.channels - channel, ALIGNED_INPUT);
    }
    for (uint tap = item; tap < TAPS * TAPS && channel < c.channels; tap += ITEMS_PER_QUAD)
        filter[tap][quad] = load_aligned(weights + tap * weights_pitch);
    UNROLL for (int turn = 0; turn < TURNS; turn++) {
        if (turn * ITEMS_PER_QUAD + item < PATCH * PATCH)
            patch[turn * ITEMS_PER_QUAD + item][quad] = values[turn];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int top = item / SIDE * ROWS, column = item % SIDE;
    if (channel >= c.channels || first.x + column >= c.out.width)
        return;
    const Ends ends = ENDS_OF(0);
    const float4 shift = bias_at(channel, c, ends);
    float4 sums[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) {
        const Pixel pixel = {first.batch, first.y + top + row, first.x + column};
        sums[row] = pixel.y < c.out.height ? residual_at(pixel, channel, c, ends) : 0.0f;
    }
    for (int kx = 0; kx < TAPS; kx++) {
        UNROLL for (int ky = 0; ky < TAPS; ky++) {
            const float4 weight = filter[ky * TAPS + kx][quad];
            UNROLL for (int row = 0; row < ROWS; row++) {
                const int place = ((top + row) * STRIDE + ky) * PATCH + column * STRIDE + kx;
                sums[row] = fma(patch[place][quad], weight, sums[row]);
            }
        }
    }
    UNROLL for (int row = 0; row < ROWS; row++) {
        const Pixel pixel = {first.batch, first.y + top + row, first.x + column};
        if (pixel.y < c.out.height)
            end_sums(sums[row], shift, pixel, channel, c, ends);
    }
}
