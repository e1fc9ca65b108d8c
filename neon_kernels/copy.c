// Copies between any strides: transposes, slices, broadcasts and fills.
#include "strided.h"

// Square patches of this side keep both the rows read and the rows written in cache.
#define PATCH 64
// Up to this length, calling memcpy costs more than its cleverness saves.
#define MAX_INLINE_BYTES 512

INLINE void transpose_tile(Block target, Block source, int64_t rows, int64_t columns) {
    vec values[LANES];
    UNROLL for (int i = 0; i < LANES; i++) values[i] =
        i < columns ? vec_load_up_to((const float *)block_from(source, 0, i).data, rows) : vec_zero();
    vec_transpose(values);
    UNROLL for (int i = 0; i < LANES; i++) {
        if (i < rows)
            vec_store_up_to((float *)block_from(target, i, 0).data, values[i], columns);
    }
}

static void transpose_words(Block target, Block source, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row += LANES) {
        for (int64_t column = 0; column < columns; column += LANES) {
            const Block to = block_from(target, row, column), from = block_from(source, row, column);
            if (row + LANES <= rows && column + LANES <= columns)
                transpose_tile(to, from, LANES, LANES);
            else
                transpose_tile(to, from, rows - row, columns - column);
        }
    }
}

// With constant strides and sizes, the compiler turns these loops into vector shuffles.
INLINE void copy_row(char *restrict target, int64_t target_stride, const char *restrict source,
                     int64_t source_stride, int64_t count, int size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * target_stride, source + i * source_stride, size);
}

INLINE void interleave(char *restrict target, const char *restrict source, int64_t plane_stride,
                       int64_t count, int planes, int size) {
    for (int64_t i = 0; i < count; i++) {
        UNROLL for (int plane = 0; plane < planes; plane++)
            memcpy(target + (i * planes + plane) * size, source + plane * plane_stride + i * size, size);
    }
}

INLINE void deinterleave(char *restrict target, const char *restrict source, int64_t plane_stride,
                         int64_t count, int planes, int size) {
    for (int64_t i = 0; i < count; i++) {
        UNROLL for (int plane = 0; plane < planes; plane++)
            memcpy(target + plane * plane_stride + i * size, source + (i * planes + plane) * size, size);
    }
}

// Two moves, which may overlap, cover from `size` to twice as many bytes.
INLINE void copy_short_rows(Block target, Block source, int64_t rows, int64_t bytes, int size) {
    for (int64_t row = 0; row < rows; row++) {
        char *to = block_from(target, row, 0).data;
        const char *from = block_from(source, row, 0).data;
        memcpy(to, from, size);
        memcpy(to + bytes - size, from + bytes - size, size);
    }
}

// Moves of a cache line's size, of which the last may overlap the one before.
INLINE void copy_medium_rows(Block target, Block source, int64_t rows, int64_t bytes) {
    for (int64_t row = 0; row < rows; row++) {
        char *to = block_from(target, row, 0).data;
        const char *from = block_from(source, row, 0).data;
        for (int64_t i = 0; i < bytes - 64; i += 64)
            memcpy(to + i, from + i, 64);
        memcpy(to + bytes - 64, from + bytes - 64, 64);
    }
}

static void copy_adjacent_rows(Block target, Block source, int64_t rows, int64_t bytes) {
    if (bytes > 64 && bytes <= MAX_INLINE_BYTES) {
        copy_medium_rows(target, source, rows, bytes);
    } else if (bytes > 64 || bytes < 2) {
        for (int64_t row = 0; row < rows; row++)
            memcpy(block_from(target, row, 0).data, block_from(source, row, 0).data, (size_t)bytes);
    } else if (bytes > 32) {
        copy_short_rows(target, source, rows, bytes, 32);
    } else if (bytes > 16) {
        copy_short_rows(target, source, rows, bytes, 16);
    } else if (bytes > 8) {
        copy_short_rows(target, source, rows, bytes, 8);
    } else if (bytes > 4) {
        copy_short_rows(target, source, rows, bytes, 4);
    } else {
        copy_short_rows(target, source, rows, bytes, 2);
    }
}

INLINE void copy_rows(Block target, Block source, int64_t rows, int64_t columns, int size) {
    const bool dense = target.column_stride == size;
    for (int64_t row = 0; row < rows; row++) {
        char *to = block_from(target, row, 0).data;
        const char *from = block_from(source, row, 0).data;
        if (dense && source.column_stride == 0)
            copy_row(to, size, from, 0, columns, size);
        else if (dense && source.column_stride == -size)
            copy_row(to, size, from, -size, columns, size);
        else if (dense && source.column_stride == 2 * size)
            copy_row(to, size, from, 2 * size, columns, size);
        else
            copy_row(to, target.column_stride, from, source.column_stride, columns, size);
    }
}

// Transposes, and returns true, if one side is that many planes woven together.
INLINE bool try_weave(Block target, Block source, int64_t rows, int64_t columns, int planes, int size) {
    if (columns == planes && target.row_stride == planes * size)
        interleave(target.data, source.data, source.column_stride, rows, planes, size);
    else if (rows == planes && source.column_stride == planes * size)
        deinterleave(target.data, source.data, target.row_stride, columns, planes, size);
    else
        return false;
    return true;
}

// On a long side the first patch ends at a cache line. Rows that lie far apart evict each other, so a line
// that two tiles shared would be fetched twice.
INLINE int64_t patch_side(const char *data, int64_t start, int64_t extent, int size) {
    const bool aligns = start == 0 && extent >= 4 * PATCH;
    return aligns ? PATCH - (int64_t)((uintptr_t)data % 64) / size : min_i64(PATCH, extent - start);
}

// The source is adjacent down its columns, and the target along its rows.
INLINE void transpose(Block target, Block source, int64_t rows, int64_t columns, int size) {
    if (try_weave(target, source, rows, columns, 2, size) ||
        try_weave(target, source, rows, columns, 3, size) ||
        try_weave(target, source, rows, columns, 4, size))
        return;
    for (int64_t row = 0, height; row < rows; row += height) {
        height = patch_side(source.data, row, rows, size);
        for (int64_t column = 0, width; column < columns; column += width) {
            width = patch_side(target.data, column, columns, size);
            const Block to = block_from(target, row, column), from = block_from(source, row, column);
            if (size == sizeof(float) && min_i64(height, width) > LANES / 4) {
                transpose_words(to, from, height, width);
                continue;
            }
            for (int64_t i = 0; i < height; i++)
                copy_row(block_from(to, i, 0).data, size, block_from(from, i, 0).data, from.column_stride,
                         width, size);
        }
    }
}

INLINE void copy_items(Block target, Block source, int64_t rows, int64_t columns, int size) {
    const bool dense = target.column_stride == size;
    if (dense && source.column_stride == size)
        copy_adjacent_rows(target, source, rows, columns * size);
    else if (dense && rows > 1 && source.row_stride == size && source.column_stride != 0)
        transpose(target, source, rows, columns, size);
    else
        copy_rows(target, source, rows, columns, size);
}

// Blocks of one shape that are evenly spaced. They may be so small that a call for each would show.
typedef struct {
    int64_t count, target_step, source_step;
} Stack;

INLINE void copy_stack_of(Block target, Block source, int64_t rows, int64_t columns, Stack stack, int size) {
    for (int64_t i = 0; i < stack.count; i++) {
        copy_items(target, source, rows, columns, size);
        target.data += stack.target_step;
        source.data += stack.source_step;
    }
}

static void copy_stack(Block target, Block source, int64_t rows, int64_t columns, Stack stack,
                       int64_t item_size) {
    switch (item_size) {
    case 1: copy_stack_of(target, source, rows, columns, stack, 1); break;
    case 2: copy_stack_of(target, source, rows, columns, stack, 2); break;
    case 4: copy_stack_of(target, source, rows, columns, stack, 4); break;
    default: copy_stack_of(target, source, rows, columns, stack, 8); break;
    }
}

void copy_block(Block target, Block source, int64_t rows, int64_t columns, int64_t item_size) {
    copy_stack(target, source, rows, columns, (Stack){.count = 1}, item_size);
}

EXPORT int32_t acl_copy(const CopyArguments *args, const Window *window, const Frame *frame) {
    const Space *space = &args->space;
    const int64_t column = window->column_begin, outer = space->rank - 3;
    for (int64_t row = window->row_begin; row < window->row_end;) {
        const Position position = position_of(space, row);
        const int64_t rows = min_i64(rows_ahead(space, &position), window->row_end - row);
        Stack stack = {.count = 1};
        if (outer >= 0 && rows == space->shape[outer + 1])
            stack =
                (Stack){min_i64(space->shape[outer] - position.index[outer], (window->row_end - row) / rows),
                        args->output.strides[outer], args->input.strides[outer]};
        copy_stack(block_at(space, &args->output, &position, column, frame),
                   block_at(space, &args->input, &position, column, frame), rows, window->column_end - column,
                   stack, args->input.item_size);
        row += stack.count * rows;
    }
    return 0;
}
