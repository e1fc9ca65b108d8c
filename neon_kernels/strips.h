// The walk over a product with narrow weights, which is the same for all their types.
#pragma once

#include "api/block_product.h"
#include "simd/simd.h"

// How far ahead weights are fetched where they are read in order, in bytes.
#define STREAM_AHEAD 3072

INLINE void fetch_ahead(uintptr_t weights, int bytes) {
    UNROLL for (int i = 0; i < bytes; i += CACHE_LINE)
        __builtin_prefetch((const void *)(weights + STREAM_AHEAD + (uintptr_t)i));
}

// Some rows of input and some depth of unpacked weights, whose product is added to `totals`. That has a whole
// tile's rows, though the input may have fewer.
typedef struct {
    const void *weights;
    const uint8_t *input;
    int64_t rows, pitch, blocks;
    vec *totals;
    uintptr_t ahead, ahead_step; // the weights to fetch meanwhile, and how many bytes of them for each block
} Tile;

INLINE const void *tile_row(const Tile *tile, int row) {
    return tile->input + min_i64(row, tile->rows - 1) * tile->pitch;
}

// The inner loops for one type of weights.
typedef struct {
    int64_t block_bytes, input_bytes; // of one block, and of the input that meets it
    int64_t tile_rows, tile_strips;
    int64_t unpacked_blocks; // how many of each strip are unpacked at a time
    vec (*stream)(const uint8_t *strip, const void *row, int64_t blocks);
    void (*unpack)(const uint8_t *strip, int64_t blocks, void *unpacked, int64_t position);
    void (*multiply)(const Tile *tile);
} Loops;

int32_t multiply_strips(const Loops *loops, const BlockProductArguments *args, const Window *window,
                        const Frame *frame);
