// What the convolution kernels share: their arguments, and the way from a sum to an output.
//
// ACTIVATION names a row of operations.h. With ALIGNED_OUTPUT, the output, the residual and the bias are made
// of whole, aligned quads, and ALIGNED_INPUT says the same of the input. With SINGLE_ROW, the filter is 1x1
// and every image is one row of pixels. An item takes LANES channels at a time, four or an unaligned one.
// INPUT_ELEMENT, OUTPUT_ELEMENT and RESIDUAL_ELEMENT are each float, or ushort for the bits of halves.
#include "divisor.h"
#include "image.h"
#include "operations.h"
#include "quad.h"

#define ROLLED _Pragma("unroll 1")
// A byte times this is a word of four such bytes.
#define ONES 0x01010101u

typedef struct {
    Image in, out, added;
    Slide vertical, horizontal;
    Divisor width, height; // of the output
    int groups, pixels;
    int depth, channels; // of one group's input and output
    int depth_pitch, bias_pitch;
} Convolution;

// The residual may be the output's own memory. It and the bias may be null.
#define CONVOLUTION_PARAMETERS                                                                               \
    Convolution c, __global const INPUT_ELEMENT *input, long input_offset, __global OUTPUT_ELEMENT *output,  \
        long output_offset, __global const RESIDUAL_ELEMENT *residual, long residual_offset,                 \
        __global const float *bias, long bias_offset, float alpha, float beta

// For each group, a row of aligned quads of channels for each step of the sum: tap by tap, then by depth.
#define WEIGHT_PARAMETERS                                                                                    \
    __global const float *weights, long weights_offset, int weights_group_pitch, int weights_pitch

// A sum may be cut into parts, each of `length`. Every part has an output of its own, `pitch` after the last.
typedef struct {
    Divisor count;
    int length, pitch;
} Parts;

// What is added to one group's sums, and where they go.
typedef struct {
    __global OUTPUT_ELEMENT *output;
    __global const RESIDUAL_ELEMENT *residual;
    __global const float *bias;
    float alpha, beta;
} Ends;

#define ENDS_OF(group)                                                                                       \
    {output + output_offset + (group) * c.out.group_pitch,                                                   \
     residual ? residual + residual_offset + (group) * c.added.group_pitch : 0,                              \
     bias ? bias + bias_offset + (group) * c.bias_pitch : 0, alpha, beta}

// An index past the last pixel gives the last, so that the edge of a tile can be read without a check.
INLINE Pixel output_pixel(int index, Convolution c) {
    Pixel pixel = {0, 0, min(index, c.pixels - 1)};
    if (!SINGLE_ROW) {
        pixel.batch = pixel.x;
        pixel.x = take(&pixel.batch, c.width);
        pixel.y = take(&pixel.batch, c.height);
    }
    return pixel;
}

// The first tap's place in the input, for one output pixel. It may be in the padding.
typedef struct {
    int y, x, offset;
} Corner;

INLINE Corner corner_of(Pixel pixel, Convolution c) {
    if (!SINGLE_ROW) {
        pixel.y = input_index(c.vertical, pixel.y, 0);
        pixel.x = input_index(c.horizontal, pixel.x, 0);
    }
    const Corner corner = {pixel.y, pixel.x, pixel_offset(c.in, pixel)};
    return corner;
}

INLINE bool is_inside(Corner corner, int down, int across, Convolution c) {
    return SINGLE_ROW || (within(corner.y + down, c.in.height) && within(corner.x + across, c.in.width));
}

INLINE int distance_to(int down, int across, Convolution c) {
    return down * c.in.row_pitch + across * c.in.pixel_pitch;
}

// The place that one step of the sum reads, from any corner. Steps go tap by tap, and then by depth.
typedef struct {
    int down, across, distance;
} Reach;

INLINE Reach reach_of(int step, Divisor depth, Divisor taps_across, Convolution c) {
    Reach reach = {0, 0, 0};
    int channel = step;
    if (!SINGLE_ROW) {
        channel = take(&step, depth);
        reach.across = take(&step, taps_across) * c.horizontal.dilation;
        reach.down = step * c.vertical.dilation;
    }
    reach.distance = distance_to(reach.down, reach.across, c) + channel * (ALIGNED_INPUT ? 1 : c.depth_pitch);
    return reach;
}

// The four steps of a sum that one quad of the input makes.
INLINE float4 add_products(float4 sums, float4 x, const float4 w[4]) {
    sums = fma((float4)x.x, w[0], sums);
    sums = fma((float4)x.y, w[1], sums);
    sums = fma((float4)x.z, w[2], sums);
    return fma((float4)x.w, w[3], sums);
}

// How many channels of a quad exist. Where that is known to be one, the compiler drops the other three.
INLINE int channels_from(int channel, Convolution c) { return LANES == 1 ? 1 : c.channels - channel; }

// Nothing here waits for the load, so that those of a whole tile can be in flight together.
INLINE float4 residual_at(Pixel pixel, int channel, Convolution c, Ends ends) {
    const int offset = pixel_offset(c.added, pixel) + channel;
    return load_quad_if(ends.residual, ends.residual + offset, channels_from(channel, c), ALIGNED_OUTPUT);
}

INLINE float4 bias_at(int channel, Convolution c, Ends ends) {
    return ends.bias ? load_quad(ends.bias + channel, channels_from(channel, c), ALIGNED_OUTPUT) : 0.0f;
}

INLINE float activate(float x, Ends ends) { return ACTIVATION(x, 0.0f, 0.0f, ends.alpha, ends.beta); }

#define ON_LANES(operation, quad, alpha, beta)                                                               \
    (float4)(operation(quad.x, 0.0f, 0.0f, alpha, beta), operation(quad.y, 0.0f, 0.0f, alpha, beta),         \
             operation(quad.z, 0.0f, 0.0f, alpha, beta), operation(quad.w, 0.0f, 0.0f, alpha, beta))

INLINE float4 activate_quad(float4 x, Ends ends) { return ON_LANES(ACTIVATION, x, ends.alpha, ends.beta); }

INLINE void end_sums(float4 sums, float4 bias, Pixel pixel, int channel, Convolution c, Ends ends) {
    store_quad(activate_quad(sums + bias, ends), ends.output + pixel_offset(c.out, pixel) + channel,
               channels_from(channel, c), ALIGNED_OUTPUT);
}
