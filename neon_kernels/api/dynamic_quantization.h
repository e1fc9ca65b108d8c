// Quantization to a tensor's own range, in two commands. A window's rows are parts of the input.
#pragma once

#include "call.h"

typedef struct {
    Address input;
    Address extremes; // the lowest and the highest of each part and zero, which the first command writes
    Address output, scale, zero_point;
    int64_t count, part_length;
} DynamicQuantizationArguments;
