// The product of some rows with one panel of packed weights, which gemm, Winograd and attention all run on.
#pragma once

#include "api/quantized.h"
#include "api/tiles.h"
#include "simd/narrow.h"

// outputs[row] = clamp(inputs[...][row] * weights + bias + addends[row]), or for integers as `requantization`
// says. Rows come as pointers, so a convolution's input is never unfolded. Depths, offsets and pitches count
// words.
typedef struct {
    int64_t rows, columns;
    int64_t taps, depth;
    void *const *inputs; // [tap * tap_pitch + row]
    int64_t tap_pitch;
    int64_t input_offset; // added to each input pointer
    const float *weights; // [tap][depth][weight_pitch], readable to the end of the last vector
    int64_t weight_pitch;
    const float *bias;     // or null; int32 for integers
    void *const *partials; // or null; sums so far, which take the place of the bias
    void *const *addends;  // or null
    void *const *outputs;
    int64_t output_offset;                        // in elements, added to each addend and output pointer
    int64_t input_size, addend_size, output_size; // of an element; only the bfloat16 products look
    float low, high;

    char *prepared; // what some products work out about each row, once for all panels
    int64_t prepared_pitch;
    float weight_size; // their root mean square, for the paired product

    const Requantization *requantization;
    const float *multipliers;
    const float *corrections; // int32, or null
} Panel;

// Each also prefetches as many weights again, from after the panel's own.
typedef void PanelProduct(const Panel *panel);
PanelProduct multiply_panel, multiply_panel_bfloat16, multiply_panel_float16;
PanelProduct multiply_panel_int16, multiply_panel_int8, multiply_panel_int8_matrix;

// The products that skip zeros. Those of the rows are found once, for all their panels.
PanelProduct find_nonzeros_float32, find_nonzeros_bfloat16, find_nonzeros_int8;
PanelProduct multiply_panel_sparse, multiply_panel_bfloat16_sparse, multiply_panel_int8_sparse;

PanelProduct prepare_paired_rows, multiply_panel_paired;

// Whether float32 rows repay that, from a sample of them.
bool has_many_zeros(const Panel *panel);

// For the matrix product: copies each two rows into `pairs`, by turns of two words, and points the first of
// the panel's `inputs` there. Joining them in the tile would take the multipliers' pipes, once for every
// panel.
void pair_rows(const Panel *panel, void **inputs, uint64_t *pairs);

// Null if this instruction set has no such product.
PanelProduct *panel_product(Product product);

// The rows of a tile, which are GEMM_VECTORS apart in `sums`.
void requantize_tile(const Panel *panel, const vec *sums, int64_t first_row, int rows);
