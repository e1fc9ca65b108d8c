// Convolution as a product of input rows and a matrix of weights, with no local memory.
// Each item keeps four channels of ROWS pixels in registers. Neighbouring items take neighbouring channels.
#include "convolution.h"

__kernel void register_gemm(CONVOLUTION_PARAMETERS, __global const float *restrict weights,
                            long weights_offset, int weights_group_pitch, int weights_pitch) {
    const int quads = ceil_div(c.channels, 4), tiles = ceil_div(c.pixels, ROWS);
    const int item = get_global_id(0);
    const int channel = item % quads * 4, first = item / quads % tiles * ROWS, group = item / quads / tiles;
    if (group >= c.groups)
        return;
    input += input_offset + group * c.in.group_pitch;
    weights += weights_offset + group * weights_group_pitch + channel;

    float4 sums[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) sums[row] = 0.0f;
    for (int tap = 0; tap < c.vertical.taps * c.horizontal.taps; tap++) {
        int starts[ROWS];
        bool inside[ROWS];
        UNROLL for (int row = 0; row < ROWS; row++) {
            Pixel pixel = pixel_at(min(first + row, c.pixels - 1), c.out);
            pixel.y = input_index(c.vertical, pixel.y, tap / c.horizontal.taps);
            pixel.x = input_index(c.horizontal, pixel.x, tap % c.horizontal.taps);
            inside[row] = within(pixel.y, c.in.height) && within(pixel.x, c.in.width);
            starts[row] = pixel_offset(c.in, pixel);
        }
        for (int k = 0; k < c.depth; k += 4) {
            const int count = c.depth - k;
            float4 w[4];
            UNROLL for (int i = 0; i < 4; i++) {
                const int start = (tap * c.depth + k + i) * weights_pitch;
                w[i] = ALIGNED_INPUT || i < count ? *(__global const float4 *)(weights + start) : 0.0f;
            }
            UNROLL for (int row = 0; row < ROWS; row++) {
                const float4 x =
                    inside[row] ? load_quad(input + starts[row] + k, count, ALIGNED_INPUT) : 0.0f;
                sums[row] = fma((float4)x.x, w[0], sums[row]);
                sums[row] = fma((float4)x.y, w[1], sums[row]);
                sums[row] = fma((float4)x.z, w[2], sums[row]);
                sums[row] = fma((float4)x.w, w[3], sums[row]);
            }
        }
    }

    const Epilogue epilogue = EPILOGUE_OF(group);
    UNROLL for (int row = 0; row < ROWS; row++) {
        if (first + row < c.pixels)
            finish(sums[row], pixel_at(first + row, c.out), channel, c, epilogue);
    }
}
