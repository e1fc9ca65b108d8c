// What the integer convolutions share: their arguments, and how int32 sums become outputs.
//
// The arithmetic is that of neon_kernels/requantize.h, bit for bit. OUTPUT_KIND is one of these.
#include "convolution.h"

enum { OUTPUT_BYTES, OUTPUT_BYTES_AFTER_ADD, OUTPUT_FLOAT32, OUTPUT_INT32 };

// A byte stands for the signed (byte ^ flip), less the zero point.
typedef struct {
    int flip, zero_point;
} ByteFormat;

// A number of steps is clamped to [low, high] and rounded to nearest even. Then the zero point is added.
typedef struct {
    float low, high;
    int zero_point;
} Rounding;

typedef struct {
    ByteFormat input, residual;
    Rounding rounding, total_rounding;
    float scale, residual_scale, total_multiplier;
} Requantization;

// The residual may be the output's own memory. The bias and the multipliers have an element for each output
// channel of each group. Any of the three may be null.
#define INTEGER_PARAMETERS                                                                                   \
    Convolution c, Requantization rule, __global const uchar *input, long input_offset,                      \
        __global OUTPUT_TYPE *output, long output_offset, __global const uchar *residual,                    \
        long residual_offset, __global const int *bias, long bias_offset, __global const float *multipliers, \
        long multipliers_offset

// Four neighbours, of which only the first `count` need exist. The rest repeat the last.
#define FOUR_OF(type, source, count)                                                                         \
    (type)((source)[0], (source)[min(1, (count) - 1)], (source)[min(2, (count) - 1)],                        \
           (source)[min(3, (count) - 1)])

// What four channels' sums begin with, and what they are multiplied by.
#define SHIFTS_AT(index, count)                                                                              \
    ((bias ? FOUR_OF(int4, bias + bias_offset + (index), count) : 0) +                                       \
     (corrections ? FOUR_OF(int4, corrections + corrections_offset + (index), count) : 0))
#define FACTORS_AT(index, count)                                                                             \
    (multipliers ? FOUR_OF(float4, multipliers + multipliers_offset + (index), count) : 0.0f)

// Zeros, unless they exist.
INLINE int4 load_steps(bool exists, __global const uchar *source, int count, ByteFormat format,
                       bool aligned) {
    uint word = ((uchar)format.zero_point ^ format.flip) * ONES;
    if (exists)
        word = aligned ? *(__global const uint *)source : as_uint(FOUR_OF(uchar4, source, count));
    return convert_int4(as_char4(word ^ format.flip * ONES)) - format.zero_point;
}

INLINE float4 rounded(float4 steps, Rounding rounding) {
    return rint(fmin(fmax(steps, rounding.low), rounding.high));
}

// Where one output pixel's channels go, and those of its residual.
typedef struct {
    __global OUTPUT_TYPE *output;
    __global const uchar *residual;
    int count;
} Place;

#define PLACE_OF(pixel, group, channel, count)                                                               \
    {output + output_offset + ((group) * c.out.group_pitch + pixel_offset(c.out, pixel) + (channel)),        \
     residual + residual_offset +                                                                            \
         ((group) * c.added.group_pitch + pixel_offset(c.added, pixel) + (channel)),                         \
     count}

// Floats travel as their bits, and a byte is the low part of an int.
INLINE int4 requantized(int4 sums, float4 multipliers, Requantization rule, Place place) {
    if (OUTPUT_KIND == OUTPUT_INT32)
        return sums;
    const float4 steps = convert_float4(sums) * multipliers;
    if (OUTPUT_KIND == OUTPUT_FLOAT32) {
        const float4 raised = steps < rule.rounding.low ? rule.rounding.low : steps;
        return as_int4(raised > rule.rounding.high ? rule.rounding.high : raised);
    }
    const float4 own = rounded(steps, rule.rounding);
    if (OUTPUT_KIND == OUTPUT_BYTES)
        return convert_int4(own) + rule.rounding.zero_point;
    const float4 other =
        convert_float4(load_steps(true, place.residual, place.count, rule.residual, ALIGNED_OUTPUT));
    const float4 total = (own * rule.scale + other * rule.residual_scale) * rule.total_multiplier;
    return convert_int4(rounded(total, rule.total_rounding)) + rule.total_rounding.zero_point;
}

INLINE void finish_integers(int4 sums, float4 multipliers, Requantization rule, Place place) {
    const int4 values = requantized(sums, multipliers, rule, place);
    if (ALIGNED_OUTPUT) {
        *(__global VECTOR(OUTPUT_TYPE, 4) *)place.output =
            VECTOR(VECTOR(convert_, OUTPUT_TYPE), 4)(as_uint4(values));
        return;
    }
    const int lanes[4] = {values.x, values.y, values.z, values.w};
    UNROLL for (int i = 0; i < 4; i++) {
        if (i < place.count)
            place.output[i] = lanes[i];
    }
}
