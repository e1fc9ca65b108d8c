// Arguments of the kernels between floats and ggml's block formats. Their window's rows are blocks.
#pragma once

#include "call.h"

typedef struct {
    Address layout, search; // of cl_kernels/codec_layout.h; only the encoder searches
    Address numbers, blocks;
} CodecArguments;
