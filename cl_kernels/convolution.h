// What the convolution kernels share: their arguments, and the way from a sum to an output.
//
// ACTIVATION names a row of operations.h. With ALIGNED_OUTPUT, the output, the residual and the bias are made
// of whole, aligned float4s, and ALIGNED_INPUT says the same of the input.
#include "image.h"
#include "operations.h"

typedef struct {
    Image in, out, added;
    Slide vertical, horizontal;
    int groups, pixels;
    int depth, channels; // of one group's input and output
    int bias_pitch;
} Convolution;

// The residual may be the output's own memory. It and the bias may be null.
#define CONVOLUTION_PARAMETERS                                                                               \
    Convolution c, __global const float *restrict input, long input_offset, __global float *output,          \
        long output_offset, __global const float *residual, long residual_offset,                            \
        __global const float *restrict bias, long bias_offset, float alpha, float beta

// Where one group's results go.
typedef struct {
    __global float *output;
    __global const float *residual, *bias;
    float alpha, beta;
} Epilogue;

#define EPILOGUE_OF(group)                                                                                   \
    {output + output_offset + (group) * c.out.group_pitch,                                                   \
     residual ? residual + residual_offset + (group) * c.added.group_pitch : 0,                              \
     bias ? bias + bias_offset + (group) * c.bias_pitch : 0, alpha, beta}

// Four neighbours, of which only the first `count` need exist. The rest read as zero.
INLINE float4 load_quad(__global const float *source, int count, bool aligned) {
    if (aligned)
        return *(__global const float4 *)source;
    return (float4)(source[0], count > 1 ? source[1] : 0.0f, count > 2 ? source[2] : 0.0f,
                    count > 3 ? source[3] : 0.0f);
}

INLINE void store_quad(float4 values, __global float *target, int count, bool aligned) {
    if (aligned) {
        *(__global float4 *)target = values;
        return;
    }
    target[0] = values.x;
    if (count > 1)
        target[1] = values.y;
    if (count > 2)
        target[2] = values.z;
    if (count > 3)
        target[3] = values.w;
}

INLINE float activate(float x, Epilogue e) { return ACTIVATION(x, 0.0f, 0.0f, e.alpha, e.beta); }

// Turns the sums of four channels of a pixel into outputs.
INLINE void finish(float4 sums, Pixel pixel, int channel, Convolution c, Epilogue e) {
    const int count = c.channels - channel;
    if (e.bias)
        sums += load_quad(e.bias + channel, count, ALIGNED_OUTPUT);
    if (e.residual)
        sums += load_quad(e.residual + pixel_offset(c.added, pixel) + channel, count, ALIGNED_OUTPUT);
    sums = (float4)(activate(sums.x, e), activate(sums.y, e), activate(sums.z, e), activate(sums.w, e));
    store_quad(sums, e.output + pixel_offset(c.out, pixel) + channel, count, ALIGNED_OUTPUT);
}
