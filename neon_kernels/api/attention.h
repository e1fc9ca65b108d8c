// Arguments of fused attention.
#pragma once

#include "call.h"

#define MAX_QUERY_BLOCK 48

// Pitches are in elements.
typedef struct {
    Address data;
    int64_t batch_pitch, head_pitch, row_pitch;
} Heads;

// Window rows count through (batch, head, query). Keys and values are packed in panels, one matrix for each
// batch and shared head. Needs row_block rows of score_pitch floats, and 3 * row_block pointers, of scratch.
typedef struct {
    Heads queries, output;
    Heads mask; // added to the scaled scores, unless its address is null
    Address keys, values;
    int64_t keys_pitch, values_pitch; // from one matrix to the next
    int64_t keys_panel_width, values_panel_width;
    int64_t head_count, heads_per_key, query_count, key_count, depth, value_depth;
    int64_t last_key_offset; // query i sees the keys up to i + last_key_offset
    int64_t row_block, score_pitch;
    float scale;
} AttentionArguments;
