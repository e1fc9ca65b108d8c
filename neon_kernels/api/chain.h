// Several kernels that one worker runs band by band, so that what passes between them stays in its cache.
#pragma once

#include "call.h"

#define MAX_CHAIN_KERNELS 12
#define MAX_CHAIN_SLOTS 64
// The slots of what a kernel reads from the one before, and of what it writes for the next.
#define SOURCE_SLOT -1
#define RESULT_SLOT -2

typedef struct {
    Kernel kernel;
    const void *arguments;
} Member;

// Offsets are in bytes from the worker's scratch. A tensor's may be negative, since only a band of it is
// there.
typedef struct {
    int64_t member;
    Window window;
    int64_t source_offset, result_offset;
    int64_t kept_from, kept_to, kept_bytes; // lines of the result that are still needed move first
} BandStep;

// A window's rows are the steps that it runs, in order.
typedef struct {
    Address steps;
    int64_t slot_count;
    Member members[MAX_CHAIN_KERNELS];
} ChainArguments;
