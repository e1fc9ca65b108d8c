// Arguments of attention over a cache of keys and values.
#pragma once

#include "call.h"

// How many positions one block of the cache holds.
#define CACHE_BLOCK 64

// Floats of (token, head, depth). Pitches are in elements.
typedef struct {
    Address data;
    int64_t token_pitch, head_pitch;
} TokenHeads;

// For each block and shared head, the cache has float16 keys of (depth, CACHE_BLOCK), and then values of
// (CACHE_BLOCK, depth). Window rows count through (shared head, token).
//
// A lone token's blocks are shared out between `part_count` window columns. Each leaves depth + 2 floats in
// `parts` for each head: the weighted sum of its values, its largest score, and the sum of its weights.
typedef struct {
    TokenHeads queries, keys, values, output;
    Address positions; // int32
    Address cache;
    int64_t block_pitch, head_pitch, capacity;
    Address parts; // (head, part, depth + 2)
    int64_t part_count;
    int64_t token_count, shared_heads, heads_per_key, depth;
    int64_t row_block; // a worker's scratch holds as many rows of 2 * depth + 2 floats
    float scale;
} CachedAttentionArguments;
