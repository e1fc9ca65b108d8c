// Arguments of the kernels that walk tensors of any strides: copy, elementwise and normalize.
// Their window's columns are the last axis, and its rows count through all the others.
#pragma once

#include "call.h"

#define MAX_RANK 8
#define MAX_CHAIN_INPUTS 8
#define MAX_CHAIN_STEPS 16
#define MAX_STEP_OPERANDS 3
#define CHAIN_BLOCK_BYTES 4096

typedef struct {
    int64_t rank; // two or more
    int64_t shape[MAX_RANK];
} Space;

typedef struct {
    Address data;
    int64_t item_size;
    int64_t strides[MAX_RANK]; // in bytes
} Strided;

typedef struct {
    Space space;
    Strided input, output;
} CopyArguments;

// Operands index the inputs, and after them the results of earlier steps.
typedef struct {
    Span operation;
    int64_t operands[MAX_STEP_OPERANDS];
    float parameters[2];
} ChainStep;

// Needs CHAIN_BLOCK_BYTES of scratch for each input and each step.
typedef struct {
    Space space;
    int64_t
        block_size; // elements of the widest type in CHAIN_BLOCK_BYTES, or any if none pass through scratch
    int64_t input_count, step_count;
    Strided inputs[MAX_CHAIN_INPUTS], output;
    ChainStep steps[MAX_CHAIN_STEPS];
} ElementwiseArguments;

// Rows are contiguous, and a window holds whole rows.
typedef struct {
    Space space;
    Strided input, output;
    float scale;
    int32_t logarithm;
} SoftmaxArguments;

// Rows are as for softmax, and the space's columns are the tables'. The input and output have twice as many.
typedef struct {
    Space space;
    Strided input, output, cosines, sines;
    int32_t interleaved; // otherwise a pair has a member in each half of the row
} RotaryArguments;

// output = (input - mean) / sqrt(max(variance * factor + epsilon, floor)) * scale + shift, with rows as for
// softmax. The columns of scale and shift are adjacent, or all one element.
typedef struct {
    Space space;
    Strided input, output, scale, shift;
    float factor, epsilon, floor;
    int32_t centres; // otherwise the mean is taken to be zero
} NormalizeArguments;
