// Convolution of bytes as dot products of words, which hold four signed channels each. It uses no local
// memory.
//
// Each item keeps four channels of ROWS pixels in registers, and takes WORDS words of each pixel at a time.
// `corrections` stand in for the input's zero point. With OFFSET_WEIGHTS, the weights' `offsets` are taken
// off at the end, times the sum of the inputs.
#include "byte_dots.h"
#include "integer_convolution.h"

typedef struct __attribute__((aligned(4 * WORDS))) {
    uint word[WORDS];
} Words;

INLINE Words load_words(__global const uchar *source) {
    if (ALIGNED_INPUT)
        return *(__global const Words *)source;
    const Words words = {{as_uint(vload4(0, source))}};
    return words;
}

// The weights are (group, tap, word, quad of channels).
__kernel void integer_gemm(INTEGER_PARAMETERS, __global const int *corrections, long corrections_offset,
                           __global const int *offsets, long offsets_offset, __global const uint *packed,
                           long packed_offset, Divisor quad_count, Divisor tiles, Divisor taps_across) {
    int group = get_global_id(0);
    const int quads = quad_count.value, quad = take(&group, quad_count), first = take(&group, tiles) * ROWS;
    if (group >= c.groups)
        return;
    const int taps = SINGLE_ROW ? 1 : c.vertical.taps * c.horizontal.taps, words = ceil_div(c.depth, 4);
    const uint flips = rule.input.flip * ONES, padding = (uchar)rule.input.zero_point * ONES;
    __global const uint4 *weights =
        (__global const uint4 *)(packed + packed_offset) + (group * taps * words * quads + quad);
    input += input_offset + group * c.in.group_pitch;

    int4 sums[ROWS];
    int totals[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) {
        sums[row] = 0;
        totals[row] = -4 * taps * words * rule.input.zero_point;
    }
    ROLLED for (int tap = 0; tap < taps; tap++) {
        int ky = tap;
        const int across = take(&ky, taps_across) * c.horizontal.dilation, down = ky * c.vertical.dilation;
        int starts[ROWS];
        bool inside[ROWS];
        UNROLL for (int row = 0; row < ROWS; row++) {
            const Corner corner = corner_of(output_pixel(first + row, c), c);
            inside[row] = is_inside(corner, down, across, c);
            starts[row] = inside[row] ? corner.offset + distance_to(down, across, c) : 0;
        }
        ROLLED for (int k = 0; k < words; k += WORDS, weights += WORDS * quads) {
            uint4 w[WORDS];
            UNROLL for (int i = 0; i < WORDS; i++) w[i] = weights[i * quads];
            UNROLL for (int row = 0; row < ROWS; row++) {
                const Words loaded = load_words(input + (starts[row] + 4 * k));
                UNROLL for (int i = 0; i < WORDS; i++) {
                    const uint x = inside[row] ? loaded.word[i] ^ flips : padding;
                    sums[row] = add_dots(sums[row], x, w[i]);
                    if (OFFSET_WEIGHTS)
                        totals[row] = add_dot(totals[row], x, ONES);
                }
            }
        }
    }

    const int channel = 4 * quad, count = c.channels - channel, index = group * c.channels + channel;
    const int4 shift = SHIFTS_AT(index, count);
    const int4 excess = OFFSET_WEIGHTS ? FOUR_OF(int4, offsets + offsets_offset + index, count) : 0;
    const float4 factors = FACTORS_AT(index, count);
    UNROLL for (int row = 0; row < ROWS; row++) {
        if (first + row < c.pixels) {
            const Place place = PLACE_OF(output_pixel(first + row, c), group, channel, count);
            finish_integers(sums[row] + shift - excess * totals[row], factors, rule, place);
        }
    }
}
