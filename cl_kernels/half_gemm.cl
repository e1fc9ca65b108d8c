// Convolution of float16 inputs and weights, with float32 sums. It uses no local memory.
//
// Each item keeps a quad of channels of ROWS pixels in registers. The depth is filled up to whole quads, and
// parts divide it. With HALF_ARITHMETIC, short blocks are summed as halves, and the blocks as floats.
#include "convolution.h"

#if HALF_ARITHMETIC
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half4 Terms;
#define STARTING_FROM(sums) (Terms)0
#define ENDING_WITH(sums, terms) (sums + convert_float4(terms))
INLINE Terms load_terms(__global const half *source) { return *(__global const half4 *)source; }
#else
typedef float4 Terms;
#define STARTING_FROM(sums) sums
#define ENDING_WITH(sums, terms) terms
INLINE Terms load_terms(__global const half *source) { return vloada_half4(0, source); }
#endif

// This bounds the size and the error of a sum of halves.
#define BLOCK 16

// The weights are (group, tap, depth, quad of channels).
__kernel void half_gemm(CONVOLUTION_PARAMETERS, __global const half *weights, long weights_offset, int depth,
                        Parts parts, Divisor quads, Divisor tiles, Divisor taps_across) {
    int group = get_global_id(0);
    const int channel = take(&group, quads) * 4, first = take(&group, tiles) * ROWS;
    const int part = take(&group, parts.count);
    if (group >= c.groups)
        return;
    const int taps = SINGLE_ROW ? 1 : c.vertical.taps * c.horizontal.taps, pitch = 4 * quads.value;
    const int begin = part * parts.length, end = min(begin + parts.length, depth);
    __global const half *halves = (__global const half *)input + input_offset + group * c.in.group_pitch;
    weights += weights_offset + group * taps * depth * pitch + channel;

    float4 sums[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) sums[row] = 0.0f;
    ROLLED for (int tap = 0; tap < taps; tap++, weights += depth * pitch) {
        int ky = tap;
        const int across = take(&ky, taps_across) * c.horizontal.dilation, down = ky * c.vertical.dilation;
        int starts[ROWS];
        bool inside[ROWS];
        UNROLL for (int row = 0; row < ROWS; row++) {
            const Corner corner = corner_of(output_pixel(first + row, c), c);
            inside[row] = is_inside(corner, down, across, c);
            starts[row] = corner.offset + distance_to(down, across, c);
        }
        ROLLED for (int block = begin; block < end; block += BLOCK) {
            Terms partial[ROWS];
            UNROLL for (int row = 0; row < ROWS; row++) partial[row] = STARTING_FROM(sums[row]);
            ROLLED for (int k = block; k < min(block + BLOCK, end); k += 4) {
                Terms w[4];
                UNROLL for (int i = 0; i < 4; i++) w[i] = load_terms(weights + (k + i) * pitch);
                UNROLL for (int row = 0; row < ROWS; row++) {
                    const Terms x = inside[row] ? load_terms(halves + (starts[row] + k)) : (Terms)0;
                    partial[row] = fma(x.yyyy, w[1], fma(x.xxxx, w[0], partial[row]));
                    partial[row] = fma(x.wwww, w[3], fma(x.zzzz, w[2], partial[row]));
                }
            }
            UNROLL for (int row = 0; row < ROWS; row++) sums[row] = ENDING_WITH(sums[row], partial[row]);
        }
    }

    output += part * parts.pitch;
    const Ends ends = ENDS_OF(group);
    const float4 shift = bias_at(channel, c, ends);
    UNROLL for (int row = 0; row < ROWS; row++) {
        const Pixel pixel = output_pixel(first + row, c);
        if (first + row < c.pixels)
            end_sums(sums[row] + residual_at(pixel, channel, c, ends), shift, pixel, channel, c, ends);
    }
}
