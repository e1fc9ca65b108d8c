// Rounds the input of a product with block weights to bytes, as neon_kernels/block_operands.c does.
#include "block_strips.h"

INLINE int sum_of_16(int16 x) {
    const int8 eight = x.lo + x.hi;
    const int4 four = eight.lo + eight.hi;
    return four.x + four.y + four.z + four.w;
}

// Sizes order as their bits do, and a NaN's come last.
INLINE float largest_size(float16 a, float16 b) {
    const uint16 sixteen = max(as_uint16(fabs(a)), as_uint16(fabs(b)));
    const uint8 eight = max(sixteen.lo, sixteen.hi);
    const uint4 four = max(eight.lo, eight.hi);
    return as_float(max(max(four.x, four.y), max(four.z, four.w)));
}

__kernel void quantize_runs(int rows, int runs, int input_pitch, __global const float *input,
                            long input_offset, __global uchar *output, long output_offset) {
    const int index = get_global_id(0), row = index / runs;
    if (row >= rows)
        return;
    input += input_offset + (row * input_pitch + (index - row * runs) * RUN_LENGTH);
    const float16 a = vload16(0, input), b = vload16(1, input);
    const float scale = largest_size(a, b) * (1.0f / 127.0f), reciprocal = 1.0f / scale;
    const bool has_steps = scale >= FLT_MIN && scale <= FLT_MAX;
    const int16 first = has_steps ? convert_int16_rte(a * reciprocal) : (int16)0;
    const int16 second = has_steps ? convert_int16_rte(b * reciprocal) : (int16)0;
    const Run run = {{as_uint4(convert_char16(first)), as_uint4(convert_char16(second))},
                     scale,
                     {sum_of_16(first), sum_of_16(second), sum_of_16(first + second)}};
    ((__global Run *)(output + output_offset))[index] = run;
}
