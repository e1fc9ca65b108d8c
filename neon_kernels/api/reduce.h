// Arguments of the kernels that run along one axis of 32-bit floats or integers.
#pragma once

#include "strided.h"

typedef enum {
    REDUCE_SUM,
    REDUCE_SUM_SQUARE,
    REDUCE_PRODUCT,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ARG_MIN,
    REDUCE_ARG_MAX
} ReduceKind;

// The space is the output's. Either `step` is one element, or the columns of every operand are adjacent.
typedef struct {
    Space space;
    Strided input, output;
    Strided centre;       // subtracted before squaring, unless its address is null
    int64_t length, step; // of the reduced axis; the step is in elements
    int64_t divisor;
    ReduceKind kind;
    int32_t is_integer;
} ReduceArguments;

// The space leaves out the summed axis.
typedef struct {
    Space space;
    Strided input, output;
    int64_t length, input_step, output_step;
    int32_t is_integer;
} ScanArguments;
