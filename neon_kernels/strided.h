// Walking tensors of any strides, a two-dimensional block at a time.
#pragma once

#include "api/strided.h"
#include "simd/simd.h"

typedef struct {
    char *data;
    int64_t row_stride, column_stride; // in bytes
} Block;

// Where a row of the window lies along each axis but the last.
typedef struct {
    int64_t index[MAX_RANK];
} Position;

INLINE Position position_of(const Space *space, int64_t row) {
    Position position;
    for (int64_t axis = space->rank - 2; axis > 0; axis--) {
        position.index[axis] = row % space->shape[axis];
        row /= space->shape[axis];
    }
    position.index[0] = row;
    return position;
}

// How many rows from here on are evenly spaced.
INLINE int64_t rows_ahead(const Space *space, const Position *position) {
    return space->shape[space->rank - 2] - position->index[space->rank - 2];
}

INLINE Block block_at(const Space *space, const Strided *tensor, const Position *position, int64_t column,
                      const Frame *frame) {
    const int64_t last = space->rank - 1;
    int64_t offset = column * tensor->strides[last];
    for (int64_t axis = 0; axis < last; axis++)
        offset += position->index[axis] * tensor->strides[axis];
    return (Block){(char *)resolve(frame, tensor->data) + offset, tensor->strides[last - 1],
                   tensor->strides[last]};
}

INLINE Block block_from(Block block, int64_t row, int64_t column) {
    block.data += row * block.row_stride + column * block.column_stride;
    return block;
}

INLINE Block transposed(Block block) { return (Block){block.data, block.column_stride, block.row_stride}; }

INLINE bool is_contiguous(Block block, int64_t rows, int64_t columns, int64_t item_size) {
    return block.column_stride == item_size && (rows == 1 || block.row_stride == columns * item_size);
}

void copy_block(Block target, Block source, int64_t rows, int64_t columns, int64_t item_size);
