// What a library was built with, as `acl_tiles(Tiles *)` reports it.
#pragma once

#include <stdint.h>

// The paired product: the width of its panels, its deepest block, and the room that a row of that needs.
#define PAIRED_VECTORS 2
#define MAX_PAIRED_DEPTH 528
#define PAIRED_ROW_BYTES 2176

// How a gemm multiplies. Each step of depth takes a word of 32 bits from each operand.
typedef enum {
    PRODUCT_FLOAT32,
    PRODUCT_FLOAT32_PAIRED,
    PRODUCT_BFLOAT16,
    PRODUCT_FLOAT16,
    PRODUCT_INT16,
    PRODUCT_INT8,
    PRODUCT_INT8_MATRIX, // takes two words at a time
    PRODUCT_COUNT
} Product;

typedef struct {
    int64_t lanes;        // floats in a vector
    int64_t gemm_vectors; // in the widest gemm tile
    int64_t gemm_rows[4]; // of the tile that is 1, 2, 3 or 4 vectors wide
    int32_t has_product[PRODUCT_COUNT];
    int32_t has_compress;
    int32_t int8_input_is_signed;
    int32_t int16_weights_are_planar; // a vector has its words' first halves, and then their second halves
} Tiles;
