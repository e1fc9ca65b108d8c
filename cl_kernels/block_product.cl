// output = input * weights + bias + residual, where the weights stay narrow: blocks of FORMAT, which meet
// runs of bytes, or else 16-bit floats, which meet floats.
//
// An item keeps four columns of ROWS rows in registers. With MOST_SLICES above one, a work-group is a strip's
// quads by some slices, which share out the depth.
#include "block_strips.h"
#include "byte_dots.h"
#include "quad.h"

#ifdef FORMAT

INLINE uint4 four_weights(BlockLayout layout, Strip blocks, int first) {
    const uint4 codes = four_codes(layout, blocks, first);
    return layout.has_levels ? as_uint4(shuffle((char16)(LEVELS), as_uchar16(codes))) : codes;
}

// One run of the depth. The input's rows begin at `starts`.
INLINE void add_run(float4 sums[ROWS], Strip blocks, __global const uchar *input, const int starts[ROWS],
                    int run, int depth) {
    const BlockLayout layout = LAYOUT_OF(FORMAT);
    const int runs_in_block = layout.length / RUN_LENGTH, parts = RUN_LENGTH / layout.group;
    const int within = (uint)run % runs_in_block;
    blocks.start += (uint)run / runs_in_block * (layout.size * STRIP_ROWS);

    uint4 weights[RUN_LENGTH / 4];
    UNROLL for (int step = 0; step < RUN_LENGTH / 4; step++) weights[step] =
        four_weights(layout, blocks, within * RUN_LENGTH + 4 * step);
    float4 scales[2], minimums[2];
    UNROLL for (int part = 0; part < parts; part++) {
        scales[part] = group_scale(layout, blocks, within * parts + part);
        minimums[part] = layout.has_minimum ? group_minimum(layout, blocks, within * parts + part) : 0.0f;
    }
    UNROLL for (int row = 0; row < ROWS; row++) {
        const Run x = ((__global const Run *)(input + starts[row]))[run];
        int4 dots[2];
        UNROLL for (int i = 0; i < 2; i++) {
            dots[i] = i > 0 && parts == 1 ? dots[0] : (int4)0;
            dots[i] = add_dots(dots[i], x.values[i].x, weights[4 * i]);
            dots[i] = add_dots(dots[i], x.values[i].y, weights[4 * i + 1]);
            dots[i] = add_dots(dots[i], x.values[i].z, weights[4 * i + 2]);
            dots[i] = add_dots(dots[i], x.values[i].w, weights[4 * i + 3]);
        }
        UNROLL for (int part = 0; part < parts; part++) {
            const int total = x.sums[parts == 1 ? 2 : part];
            float4 term =
                convert_float4(dots[parts == 1 ? 1 : part] - total * layout.codes.zero) * scales[part];
            if (layout.has_minimum)
                term = fma((float4)total, minimums[part], term);
            sums[row] = fma(term, (float4)x.scale, sums[row]);
        }
    }
}

// An item for each row of weights and each block. Rows past the last are zeros.
__kernel void interleave(int rows, int blocks, long input_pitch, __global const uchar *input,
                         long input_offset, __global uchar *output, long output_offset) {
    const BlockLayout layout = LAYOUT_OF(FORMAT);
    const int lane = get_global_id(0) % STRIP_ROWS, index = get_global_id(0) / STRIP_ROWS;
    const int first_row = index / blocks * STRIP_ROWS, row = first_row + lane;
    if (first_row >= rows)
        return;
    __global const ushort *source =
        (__global const ushort *)(input + input_offset + row * input_pitch + index % blocks * layout.size);
    output += output_offset + (long)index * (layout.size * STRIP_ROWS);
    for (int offset = 0; offset < layout.size; offset += is_in_halves(layout, offset) ? 2 : 4) {
        const uint low = row < rows ? source[offset / 2] : 0;
        if (is_in_halves(layout, offset)) {
            ((__global ushort *)(output + offset * STRIP_ROWS))[lane] = low;
        } else {
            const uint word = low | (row < rows ? (uint)source[offset / 2 + 1] << 16 : 0);
            ((__global uint *)(output + offset * STRIP_ROWS))[lane] = interleaved_word(layout, offset, word);
        }
    }
}

#else

#define IN_FLIGHT 8

INLINE float4 weights_at(Strip strip, int k) {
    return IS_BFLOAT16 ? as_float4(half_bits_at(strip, 2 * k) << 16) : halves_at(strip, 2 * k);
}

INLINE void add_step(float4 sums[ROWS], float4 weights, __global const uchar *input, const int starts[ROWS],
                     int k) {
    UNROLL for (int row = 0; row < ROWS; row++) {
        const float x = ((__global const float *)(input + starts[row]))[k];
        sums[row] = fma((float4)x, weights, sums[row]);
    }
}

// The last run may be short.
INLINE void add_run(float4 sums[ROWS], Strip strip, __global const uchar *input, const int starts[ROWS],
                    int run, int depth) {
    const int end = min((run + 1) * RUN_LENGTH, depth);
    int k = run * RUN_LENGTH;
    for (; k + IN_FLIGHT <= end; k += IN_FLIGHT) {
        float4 weights[IN_FLIGHT];
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) weights[i] = weights_at(strip, k + i);
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) add_step(sums, weights[i], input, starts, k + i);
    }
    for (; k < end; k++)
        add_step(sums, weights_at(strip, k), input, starts, k);
}

#endif

// The pitches of the input and of the strips count bytes.
typedef struct {
    int rows, columns, depth;
    int input_pitch, strip_pitch, output_pitch, residual_pitch;
} Product;

// The residual may be the output's own memory. It and the bias may be null.
#define END_PARAMETERS                                                                                       \
    __global float *output, long output_offset, __global const float *bias, long bias_offset,                \
        __global const float *residual, long residual_offset

INLINE void end_sums(float4 sums, int row, int column, Product p, END_PARAMETERS) {
    const int count = p.columns - column;
    if (row >= p.rows || count <= 0)
        return;
    if (bias)
        sums += gather_quad(bias + bias_offset + column, 1, count);
    if (residual)
        sums += gather_quad(residual + residual_offset + (row * p.residual_pitch + column), 1, count);
    store_quad(sums, output + output_offset + (row * p.output_pitch + column), count, false);
}

// The grid is (quad, slice, tile of rows).
__kernel void block_product(Product p, __global const uchar *input, long input_offset,
                            __global const uchar *weights, long weights_offset, END_PARAMETERS) {
    const int quad = get_global_id(0), column = 4 * quad, first_row = get_global_id(2) * ROWS;
    const int slice = get_local_id(1), slices = get_local_size(1);
#if MOST_SLICES == 1
    if (column >= p.columns)
        return;
#endif
    const Strip strip = {weights + weights_offset + (long)(quad / STRIP_QUADS) * p.strip_pitch,
                         quad % STRIP_QUADS};
    float4 sums[ROWS];
    int starts[ROWS];
    UNROLL for (int row = 0; row < ROWS; row++) {
        sums[row] = 0.0f;
        starts[row] = min(first_row + row, p.rows - 1) * p.input_pitch;
    }
    for (int run = slice; run * RUN_LENGTH < p.depth; run += slices)
        add_run(sums, strip, input + input_offset, starts, run, p.depth);

#if MOST_SLICES == 1
    UNROLL for (int row = 0; row < ROWS; row++)
        end_sums(sums[row], first_row + row, column, p, output, output_offset, bias, bias_offset, residual,
                 residual_offset);
#else
    __local float4 shared[MOST_SLICES][ROWS][STRIP_QUADS];
    UNROLL for (int row = 0; row < ROWS; row++) shared[slice][row][strip.quad] = sums[row];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = slice; row < ROWS; row += slices) {
        float4 total = 0.0f;
        for (int other = 0; other < slices; other++)
            total += shared[other][row][strip.quad];
        end_sums(total, first_row + row, column, p, output, output_offset, bias, bias_offset, residual,
                 residual_offset);
    }
#endif
}
