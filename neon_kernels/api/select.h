// Arguments of the kernels that rank values and pick boxes.
#pragma once

#include "spatial.h"

// A tensor of three axes, and sometimes a fourth that is adjacent. Pitches are in elements.
typedef struct {
    Address data;
    int64_t pitches[3];
} Lists;

typedef enum { RANK_FLOAT32, RANK_INT32, RANK_UINT32, RANK_INT64, RANK_UINT64 } RankedType;

// Rows are lists, whose inputs are adjacent. Needs four times `capacity` int32s of scratch.
typedef struct {
    Lists input, values, indices;
    int64_t inner, length, k; // `inner` is the extent of the second axis
    int64_t capacity;         // the length, rounded up to whole vectors
    RankedType type;
    int32_t largest;
    int32_t
        has_minimum; // then a smaller float or a NaN is left out, and -1 and NaN fill the places left over
    float minimum;
} TopKArguments;

typedef enum { DECAY_NONE, DECAY_LINEAR, DECAY_GAUSSIAN } Decay;

// See Suppression in core/kernels/select.py.
typedef struct {
    float overlap_threshold, eta, pixel_size, min_size, sigma, min_score;
    int32_t decay, sorts_corners;
} Suppression;

// Rows are the classes of each picture. Needs six times `capacity` floats of scratch.
typedef struct {
    Lists boxes;
    Address ranked, ranked_scores, kept, kept_scores;
    int64_t classes, ranked_count, kept_count;
    int64_t capacity; // the ranked count, rounded up to whole vectors
    Suppression rule;
} SuppressArguments;

// In one piece. See CollectKernel in core/kernels/select.py.
typedef struct {
    Lists boxes;
    Address kept, kept_scores, picks, details; // the last two may be null
    Address detections, origins, count;        // and so may the first two of these
    int64_t pictures, classes, kept_count, pick_count, repeats;
    int64_t padded_rows;
} CollectArguments;

typedef struct {
    float label, score;
    float left, top, right, bottom;
} Detection;

// Writes one Detection for each anchor and cell, in that order. Rows are cells.
typedef struct {
    Image head;
    Address anchors; // a width and a height each, in cells
    Address detections;
    int64_t anchor_count, class_count;
} YoloDecodeArguments;
