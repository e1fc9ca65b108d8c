// Arguments of gather and scatter, which move items out of and into a table, at places that indices choose.
// Their window is that of the strided kernels.
#pragma once

#include "strided.h"

// Moves or combines `count` items, each with the element of the table at its offset in bytes.
typedef void (*IndexedSpan)(int64_t count, char *table, const int64_t *offsets, char *items,
                            int64_t item_stride);

// How an item's indices, one for each of `depth` axes of the table, become an offset.
typedef struct {
    int64_t depth;
    int64_t index_step; // in bytes, like the strides
    int64_t extents[MAX_RANK], strides[MAX_RANK];
    int64_t strict; // negative indices count from the end, and one out of range is a failure
} Lookup;

typedef struct {
    Space space;
    Strided table, indices, items; // the table at index zero
    Lookup lookup;
    IndexedSpan span;
    Span combine; // of a scatter that does not just replace, for items that are adjacent in the table
} IndexedArguments;
