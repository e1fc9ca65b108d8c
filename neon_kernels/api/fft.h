// Arguments of the discrete Fourier transform. A complex number is two adjacent floats.
#pragma once

#include "strided.h"

#define MAX_FFT_PASSES 16
#define MAX_FFT_RADIX 31

// The first element of each line, and the bytes from one element to the next.
typedef struct {
    Strided first;
    int64_t step;
} Lines;

// output = factor * transform(input). The space counts the lines.
// Needs 4 * length vectors of scratch.
typedef struct {
    Space space;
    Lines input, output;
    Lines factor;  // its address may be null
    Address roots; // `length` roots of unity, in the transform's direction
    int64_t length;
    int64_t pass_count, radices[MAX_FFT_PASSES];
    float scale;
} FftArguments;
