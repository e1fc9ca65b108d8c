// One pass of Stockham's FFT, which joins transforms of length `done` into ones that are `radix` times as
// long. An item computes one complex element. The last axis of `shape` runs along the lines, and strides
// count floats.
#include "strided.h"

INLINE float2 multiply(float2 a, float2 b) {
    return (float2)(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

__kernel void fft_pass(int items, Axes shape, int done, int radix, float scale, __global const float *roots,
                       long roots_offset, __global const float *input, long input_offset, Axes input_strides,
                       __global float *output, long output_offset, Axes output_strides,
                       __global const float *factor, long factor_offset, Axes factor_strides) {
    if (get_global_id(0) >= items)
        return;
    const Axes position = position_of(get_global_id(0), shape);
    const int length = shape.axis[RANK - 1], joined = done * radix, place = position.axis[RANK - 1] % joined;

    Axes source = position;
    source.axis[RANK - 1] = position.axis[RANK - 1] / joined * done + place % done;
    float2 sum = vload2(0, input + input_offset + offset_of(source, input_strides));
    for (int t = 1; t < radix; t++) {
        source.axis[RANK - 1] += length / radix;
        const float2 root = vload2(t * place % joined * (length / joined), roots + roots_offset);
        sum += multiply(vload2(0, input + input_offset + offset_of(source, input_strides)), root);
    }
    if (factor)
        sum = multiply(sum, vload2(0, factor + factor_offset + offset_of(position, factor_strides)));
    vstore2(sum * scale, 0, output + output_offset + offset_of(position, output_strides));
}
