// How replay calls a CPU kernel. Python reads the headers in this folder through cffi, so they hold
// plain declarations and integer constants only.
#pragma once

#include <stdint.h>

// The rectangle of the output that one call computes. Each kernel says what its rows and columns are.
typedef struct {
    int64_t row_begin, row_end;
    int64_t column_begin, column_end;
} Window;

// What a call brings to an immutable plan.
typedef struct {
    const uintptr_t *slots; // the first is zero, so that its offsets are absolute addresses
    void *scratch;          // this worker's own, aligned to 64 bytes
} Frame;

typedef struct {
    int64_t slot;
    int64_t offset; // in bytes
} Address;

// Returns zero, or another status to stop the replay.
typedef int32_t (*Kernel)(const void *arguments, const Window *window, const Frame *frame);

// An elementwise operation on `count` adjacent elements. The output may be one of the inputs.
typedef void (*Span)(int64_t count, void *output, const void *const *inputs, const float *parameters);
