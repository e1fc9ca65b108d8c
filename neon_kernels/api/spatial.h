// Arguments of the kernels that slide a window over channels-last pictures.
#pragma once

#include "quantized.h"
#include "tiles.h"

// Pitches are in elements. The channels of a pixel are adjacent.
typedef struct {
    Address data;
    int64_t batches, height, width;
    int64_t group_pitch, batch_pitch, row_pitch, pixel_pitch;
    int64_t item_size;
} Image;

// Output i reads the inputs i * stride - padding + tap * dilation.
typedef struct {
    int64_t taps, stride, dilation, padding;
} Slide;

// A clamp, which stays in registers, then any other operation, if there is one.
typedef struct {
    float low, high;
    Span operation;
    float parameters[2];
} Activation;

// output = activation(input * weights + bias + residual)
typedef struct {
    Image input, output, residual; // the residual's address may be null
    Address weights, bias;
    Address zeros; // a pixel of padding
    Slide vertical, horizontal;
    int64_t depth, channels; // of one group's input and output
    Activation activation;
    Requantization requantization; // for integers, instead of the activation
} Convolution;

// Rows are output pixels, one group after another. Columns are channels, and begin at a panel. Depths count
// words. Weights are [group][panel][tap][depth][panel_width]. For each of row_block rows, scratch holds
// partial_pitch floats and taps + 3 pointers, and then any masks of zeros, paired rows or compacted ones.
typedef struct {
    Convolution convolution;
    Product product;
    int64_t weights_group_pitch;
    int64_t panel_width;
    int64_t row_block, tap_block, depth_block;
    int64_t partial_pitch;
    int64_t prepared_pitch; // for a row and a block of depth. If there is room, plain products skip zeros
    float weight_size;
} GemmArguments;

// Rows are tiles of output pixels. Columns are channels, and begin at a panel.
// Weights are [panel][position][depth][panel_width]. Scratch holds, for each position in a tile,
// input_pitch and product_pitch floats, and then one panel row and 2 * tile_block pointers.
typedef struct {
    Convolution convolution;
    int64_t tile_size; // 2, 3 or 4
    int64_t panel_width, tile_block;
    int64_t input_pitch, product_pitch;
} WinogradArguments;

// Rows are panels, and columns run over [depth][panel_width].
typedef struct {
    Address input, output;
    int64_t tile_size, panel_size;
} WinogradWeightsArguments;

// Depthwise takes a Convolution. Rows are output rows, and columns channels, which begin at a vector.
// Weights are floats, for bytes too, as [vector][tap][lane]. Needs 4 * taps pointers and a pixel of scratch.

typedef enum { POOL_MAX, POOL_AVERAGE, POOL_L2 } PoolKind;

// A mean divides by the number of taps that fall in [begin, end).
typedef struct {
    int64_t begin, end;
} Counted;

// Rows are output pixels, and columns channels.
typedef struct {
    Image input, output;
    Slide vertical, horizontal;
    Counted counted_rows, counted_columns;
    PoolKind kind;
} PoolArguments;
