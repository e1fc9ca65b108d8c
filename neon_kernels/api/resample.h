// Arguments of the kernels that make pictures of another size.
#pragma once

#include "spatial.h"

typedef enum { PIXEL_FLOAT32, PIXEL_UINT8, PIXEL_INT8, PIXEL_INT16 } PixelType;

// Along one axis, each output is a weighted sum of `count` inputs. Both tables are [output][tap].
// An index is from -1 to the input's extent, and those two stand for the border.
typedef struct {
    Address indices, weights;
    int64_t count;
} TapTable;

// Rows are output rows. Scratch holds an input row, two pixels and two vectors, and then an output row, all
// as floats.
typedef struct {
    Image input, output;
    int64_t channels;
    TapTable vertical, horizontal;
    // Only for resize_elements, whose horizontal tables are [vector of a row][tap][lane], and count elements
    // from that vector's origin.
    Address origins;
    int32_t taps_are_near; // each is less than two vectors from its origin
    PixelType type;
    float border;
} ResizeArguments;

// Rows are output rows, and no tap is in the border. Scratch holds an input row of each plane and one more
// pixel, as floats.
typedef struct {
    Image input;
    Image chroma; // if its address is not null, a pair of bytes for each 2x2 pixels of a one-byte input
    Image output;
    int64_t output_channel_pitch;
    TapTable vertical, horizontal;
    // What each of a pixel's three components, and a constant one, adds to each colour. Then each colour's
    // scale and shift. Rows have four floats.
    Address colouring;
} PreprocessArguments;

// For `sample`, rows are output pixels for a grid, and output rows for boxes, which need `tap_limit`
// SampleTaps and an int of scratch for each output column and once more.
typedef struct {
    Image input, output;
    int64_t channels, tap_limit;
    int64_t channel_pitch; // of the input, which only sample_points lets be other than one
    Address sampling;      // a Sampling of cl_kernels/sampling.h
    Address places;        // a point for each output pixel, or a box for each output picture
    Address batches;       // for each box, the int32 index of its picture
} SampleArguments;

// Rows are output pixels. A maximum's index is the sum of its coordinates times these steps.
typedef struct {
    Image input, values;
    Address indices; // int32, laid out as the values are
    Slide vertical, horizontal;
    int64_t channels;
    int32_t batch_step, row_step, column_step, channel_step;
} PoolIndicesArguments;
