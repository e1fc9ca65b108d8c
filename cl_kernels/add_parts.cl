// Ends a convolution whose sums were cut into parts, by adding them in order. Its input is the parts'
// outputs. Each item takes one channel, since the outputs are few.
#include "convolution.h"

#define IN_FLIGHT 8

__kernel void add_parts(CONVOLUTION_PARAMETERS, Parts parts, Divisor channels, Divisor pixels) {
    int group = get_global_id(0);
    const int channel = take(&group, channels);
    const Pixel pixel = output_pixel(take(&group, pixels), c);
    if (group >= c.groups || channel >= c.channels)
        return;
    input += input_offset + get_global_id(0);
    const Ends ends = ENDS_OF(group);

    const float4 shift = bias_at(channel, c, ends);
    float4 sums = residual_at(pixel, channel, c, ends);
    for (int first = 0; first < parts.count.value; first += IN_FLIGHT) {
        float values[IN_FLIGHT];
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) {
            values[i] = first + i < parts.count.value ? input[(first + i) * parts.pitch] : 0.0f;
        }
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) sums += values[i];
    }
    end_sums(sums, shift, pixel, channel, c, ends);
}
