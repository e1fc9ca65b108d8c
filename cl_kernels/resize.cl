// Separable resizing by tables, summed in the CPU's order. TYPE is that of the pixels, and ROUNDED turns a
// float into it.
#include "divisor.h"
#include "image.h"

typedef struct {
    __global const int *indices;
    __global const float *weights;
    int count;
} Blend;

// The arguments that one axis's tables arrive as, and the taps of one output in them.
#define TAP_TABLE(axis)                                                                                      \
    __global const int *axis##_indices, long axis##_indices_offset, __global const float *axis##_weights,    \
        long axis##_weights_offset, int axis##_count
#define TAPS_AT(axis, output)                                                                                \
    {axis##_indices + axis##_indices_offset + (output) * axis##_count,                                       \
     axis##_weights + axis##_weights_offset + (output) * axis##_count, axis##_count}

#if LANES == 1
typedef float Run;
#define RUN_AT(place) *(place)
#else
typedef float4 Run;
#define RUN_AT(place) *(__global float4 *)(place)
#endif

INLINE Run blend_column(__global const TYPE *column, Image image, Blend taps, float border) {
    Run sum = -0.0f;
    for (int tap = 0; tap < (TAPS ? TAPS : taps.count); tap++) {
        const int y = taps.indices[tap];
        sum += taps.weights[tap] *
               (within(y, image.height) ? (Run)RUN_AT(column + y * image.row_pitch) : border);
    }
    return sum;
}

// An item for each run of LANES channels: one, or an aligned quad of floats. Unless it is zero, both axes
// have that many TAPS.
__kernel void resize(__global const TYPE *input, long input_offset, Image in, __global TYPE *output,
                     long output_offset, Image out, Divisor runs, Divisor width, Divisor height,
                     TAP_TABLE(vertical), TAP_TABLE(horizontal), float border) {
    Pixel pixel = {get_global_id(0), 0, 0};
    const int channel = take(&pixel.batch, runs) * LANES;
    pixel.x = take(&pixel.batch, width);
    pixel.y = take(&pixel.batch, height);
    if (pixel.batch >= out.batches)
        return;
    input += input_offset + pixel.batch * in.batch_pitch + channel;
    const Blend rows = TAPS_AT(vertical, pixel.y), columns = TAPS_AT(horizontal, pixel.x);
    Run sum = -0.0f;
    for (int tap = 0; tap < (TAPS ? TAPS : columns.count); tap++) {
        const int x = columns.indices[tap];
        sum += columns.weights[tap] *
               (within(x, in.width) ? blend_column(input + x * in.pixel_pitch, in, rows, border) : border);
    }
    RUN_AT(output + output_offset + (pixel_offset(out, pixel) + channel)) = ROUNDED(sum);
}

// An item for each output pixel. See PreprocessArguments in neon_kernels/api/resample.h.
__kernel void preprocess(__global const uchar *input, long input_offset, Image in,
                         __global const uchar *chroma, long chroma_offset, Image halved,
                         __global float *output, long output_offset, Image out, int channel_pitch,
                         TAP_TABLE(vertical), TAP_TABLE(horizontal), __global const float *colouring,
                         long colouring_offset) {
    const Pixel pixel = pixel_at(get_global_id(0), out);
    if (pixel.batch >= out.batches)
        return;
    const Blend rows = TAPS_AT(vertical, pixel.y), columns = TAPS_AT(horizontal, pixel.x);
    float3 sum = 0.0f;
    for (int i = 0; i < columns.count; i++) {
        float3 column = 0.0f;
        for (int j = 0; j < rows.count; j++) {
            const Pixel tap = {pixel.batch, rows.indices[j], columns.indices[i]};
            const Pixel block = {tap.batch, tap.y / 2, tap.x / 2};
            __global const uchar *bytes = input + input_offset + pixel_offset(in, tap);
            const uchar3 components =
                chroma ? (uchar3)(bytes[0], vload2(0, chroma + chroma_offset + pixel_offset(halved, block)))
                       : (uchar3)(bytes[0], bytes[1], bytes[2]);
            column += rows.weights[j] * convert_float3(components);
        }
        sum += columns.weights[i] * column;
    }
    colouring += colouring_offset;
    float4 colour = vload4(3, colouring) + sum.x * vload4(0, colouring) + sum.y * vload4(1, colouring) +
                    sum.z * vload4(2, colouring);
    colour = clamp(colour, 0.0f, (float)UCHAR_MAX) * vload4(4, colouring) + vload4(5, colouring);
    output += output_offset + pixel_offset(out, pixel);
    output[0] = colour.x;
    output[channel_pitch] = colour.y;
    output[2 * channel_pitch] = colour.z;
}
