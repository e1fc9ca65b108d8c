// Arguments of the kernels that pick boxes.
#pragma once

#include "spatial.h"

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

// Greedy suppression, best score first, in one piece. Needs a pointer of scratch for each candidate.
typedef struct {
    Address candidates, kept;
    Address kept_count; // an int32
    int64_t candidate_count;
    float score_threshold, overlap_threshold;
} SuppressArguments;
