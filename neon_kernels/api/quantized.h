// How integer sums become outputs. The arithmetic is spelled out, so that every back end gives the same bits.
#pragma once

#include "call.h"

// A byte stands for (byte ^ flip) - zero_point. A signed one has a flip of 128, and 128 added to its zero
// point.
typedef struct {
    int32_t flip, zero_point;
} ByteFormat;

// A real number of steps is clamped to [low, high] and rounded to nearest even. Then the zero point is added.
typedef struct {
    float low, high;
    int32_t zero_point;
} Rounding;

typedef enum {
    OUTPUT_BYTES,           // rounding(sum * multiplier)
    OUTPUT_BYTES_AFTER_ADD, // total_rounding((those steps * scale + residual * residual_scale) *
                            // total_multiplier)
    OUTPUT_FLOAT32,         // sum * multiplier, clamped as by `rounding`
    OUTPUT_INT32            // the sum
} OutputKind;

typedef struct {
    OutputKind kind;
    ByteFormat input_format, residual_format;
    Address multipliers; // a float for each channel
    Address corrections; // an int32 for each channel, added like a bias, unless the address is null
    Rounding rounding, total_rounding;
    float scale, residual_scale, total_multiplier;
} Requantization;
