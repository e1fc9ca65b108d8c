// Arguments of the matrix products whose weights stay narrow: in blocks, or as 16-bit floats.
//
// A row of weights belongs to a column of the output. A strip is as many such rows as a vector has lanes,
// interleaved. Pitches count bytes for weights and for the input of a product, and otherwise floats.
#pragma once

#include "call.h"

#define RUN_LENGTH 32
// Up to this many rows read the weights as they lie. More repay unpacking them.
#define MOST_STREAMED_ROWS 2
// The tile for blocks is this many strips wide, and its height divides the second. That for 16-bit floats is
// as large as the gemm's.
#define BLOCK_TILE_STRIPS 2
#define BLOCK_TILE_ROWS_MULTIPLE 12
#define UNPACKED_BYTES 40960

// Neighbouring inputs as bytes. The sums are of the first half of them, of the second half, and of all.
typedef struct {
    int8_t values[RUN_LENGTH];
    float scale;
    int32_t sums[3];
} Run;

// Rows are rows, and columns are runs.
typedef struct {
    Address input, output;
    int64_t input_pitch, runs;
} QuantizeRunsArguments;

// Rows are strips. Rows of weights past the last are zeros.
typedef struct {
    Address input, output;
    int64_t input_pitch, rows, blocks;
} InterleaveArguments;

// output = input * weights + bias + residual. The input is runs for blocks, and floats for 16-bit weights.
// Columns begin at a strip. For many rows, scratch holds UNPACKED_BYTES and then the sums of row_block rows
// of a tile's width.
typedef struct {
    Address input, weights, output;
    Address bias, residual; // either may be null
    int64_t input_pitch, strip_pitch, output_pitch, residual_pitch;
    int64_t rows, blocks;
    int64_t row_block; // a multiple of the tile's height
} BlockProductArguments;
