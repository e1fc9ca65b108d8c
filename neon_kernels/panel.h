// The product of some rows with one panel of packed weights, which gemm and Winograd both run on.
#pragma once

#include "simd/simd.h"

// outputs[row] = clamp(inputs[...][row] * weights + bias + addends[row]).
// Rows come as pointers, so a convolution's input is never unfolded.
typedef struct {
    int64_t rows, columns;
    int64_t taps, depth;
    const float *const *inputs; // [tap * tap_pitch + row]
    int64_t tap_pitch;
    int64_t input_offset; // added to each input pointer
    const float *weights; // [tap][depth][weight_pitch], readable to the end of the last vector
    int64_t weight_pitch;
    const float *bias;           // or null
    const float *const *addends; // or null
    float *const *outputs;
    int64_t output_offset; // added to each addend and output pointer
    float low, high;
} Panel;

// Also prefetches as many weights again, from after the panel's own.
void multiply_panel(const Panel *panel);
