// Convolution of bytes with one channel in each group, and adjacent groups. Each item takes four groups of a
// pixel.
#include "integer_convolution.h"

// The weights are (tap, quad of groups), with their zero points taken off.
__kernel void integer_depthwise(INTEGER_PARAMETERS, __global const int *packed, long packed_offset,
                                Divisor quads) {
    int index = get_global_id(0);
    const int channel = take(&index, quads) * 4, count = c.groups - channel;
    if (index >= c.pixels)
        return;
    const Pixel pixel = output_pixel(index, c);
    __global const int4 *weights = (__global const int4 *)(packed + packed_offset + channel);
    input += input_offset + pixel.batch * c.in.batch_pitch + channel;

    const int2 rows = taps_within(c.vertical, pixel.y, (int2)(0, c.in.height));
    const int2 columns = taps_within(c.horizontal, pixel.x, (int2)(0, c.in.width));
    int4 sums = bias ? FOUR_OF(int4, bias + bias_offset + channel, count) : 0;
    for (int ky = rows.x; ky < rows.y; ky++) {
        const int start = input_index(c.vertical, pixel.y, ky) * c.in.row_pitch;
        for (int kx = columns.x; kx < columns.y; kx++) {
            const int offset = start + input_index(c.horizontal, pixel.x, kx) * c.in.pixel_pitch;
            const int4 steps = load_steps(input + offset, count, rule.input, ALIGNED_INPUT);
            sums += mul24(steps, weights[(ky * c.horizontal.taps + kx) * quads.value]);
        }
    }
    const float4 factors =
        multipliers ? FOUR_OF(float4, multipliers + multipliers_offset + channel, count) : 0.0f;
    const Place place = PLACE_OF(pixel, 0, channel, count);
    finish_integers(sums, factors, rule, place);
}
