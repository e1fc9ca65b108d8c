// The product of one row of input and a matrix of weights, which takes as long as reading the weights.
// A work-group has QUADS quads of channels, and SLICES items for each, which share out the depth.
#include "convolution.h"

#define IN_FLIGHT 8

__kernel __attribute__((reqd_work_group_size(QUADS, SLICES, 1))) void
matrix_vector(CONVOLUTION_PARAMETERS, WEIGHT_PARAMETERS, Divisor panels, Divisor pixels) {
    __local float4 shared[SLICES][QUADS];
    const int quad = get_local_id(0), slice = get_local_id(1);
    int group = get_group_id(0);
    const Pixel pixel = output_pixel(take(&group, pixels), c);
    const int channel = (take(&group, panels) * QUADS + quad) * 4;
    const bool exists = channel < c.channels;
    input += input_offset + group * c.in.group_pitch + pixel_offset(c.in, pixel);
    weights += weights_offset + group * weights_group_pitch + channel;
    const Ends ends = ENDS_OF(group);

    const bool leads = exists && slice == 0;
    const float4 shift = leads ? bias_at(channel, c, ends) : 0.0f;
    float4 sums = leads ? residual_at(pixel, channel, c, ends) : 0.0f;
    for (int first = 0; first < c.depth; first += IN_FLIGHT * SLICES) {
        float x[IN_FLIGHT];
        float4 w[IN_FLIGHT];
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) {
            const int k = first + i * SLICES + slice;
            x[i] = k < c.depth ? load_one(input + k * c.depth_pitch) : 0.0f;
            w[i] = k < c.depth && exists ? load_aligned(weights + k * weights_pitch) : 0.0f;
        }
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) sums = fma((float4)x[i], w[i], sums);
    }
    shared[slice][quad] = sums;
    UNROLL for (int half_count = SLICES / 2; half_count > 0; half_count /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (slice < half_count)
            shared[slice][quad] = sums += shared[slice + half_count][quad];
    }
    if (leads)
        end_sums(sums, shift, pixel, channel, c, ends);
}
