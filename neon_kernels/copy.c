// Copies between any strides: transposes, slices, broadcasts and fills.
#include "strided.h"

// Square patches of this side keep both the rows read and the rows written in cache.
#define PATCH 64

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

// With constant sizes the compiler turns this into vector shuffles.
INLINE void interleave_planes(char *restrict target, const char *restrict source, int64_t plane_stride,
                              int64_t rows, int planes, int size) {
    for (int64_t row = 0; row < rows; row++) {
        UNROLL for (int plane = 0; plane < planes; plane++)
            memcpy(target + (row * planes + plane) * size, source + plane * plane_stride + row * size, size);
    }
}

INLINE void copy_row(char *restrict target, int64_t target_stride, const char *restrict source,
                     int64_t source_stride, int64_t count, int size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * target_stride, source + i * source_stride, size);
}

INLINE void copy_rows(Block target, Block source, int64_t rows, int64_t columns, int size) {
    const bool dense = target.column_stride == size;
    for (int64_t row = 0; row < rows; row++) {
        char *to = block_from(target, row, 0).data;
        const char *from = block_from(source, row, 0).data;
        if (dense && source.column_stride == size)
            memcpy(to, from, (size_t)(columns * size));
        else if (dense && source.column_stride == 0)
            copy_row(to, size, from, 0, columns, size);
        else
            copy_row(to, target.column_stride, from, source.column_stride, columns, size);
    }
}

INLINE void copy_items(Block target, Block source, int64_t rows, int64_t columns, int size) {
    const bool transposes = rows > 1 && source.row_stride == size && target.column_stride == size &&
                            source.column_stride != size && source.column_stride != 0;
    if (!transposes) {
        copy_rows(target, source, rows, columns, size);
    } else if (columns == 3 && target.row_stride == 3 * size) {
        interleave_planes(target.data, source.data, source.column_stride, rows, 3, size);
    } else {
        for (int64_t row = 0; row < rows; row += PATCH) {
            for (int64_t column = 0; column < columns; column += PATCH) {
                const Block to = block_from(target, row, column), from = block_from(source, row, column);
                const int64_t height = min_i64(PATCH, rows - row), width = min_i64(PATCH, columns - column);
                if (size == sizeof(float) && min_i64(height, width) > LANES / 4)
                    transpose_words(to, from, height, width);
                else
                    copy_rows(to, from, height, width, size);
            }
        }
    }
}

void copy_block(Block target, Block source, int64_t rows, int64_t columns, int64_t item_size) {
    switch (item_size) {
    case 1: copy_items(target, source, rows, columns, 1); break;
    case 2: copy_items(target, source, rows, columns, 2); break;
    case 4: copy_items(target, source, rows, columns, 4); break;
    default: copy_items(target, source, rows, columns, 8); break;
    }
}

EXPORT int32_t acl_copy(const CopyArguments *args, const Window *window, const Frame *frame) {
    const Space *space = &args->space;
    const int64_t column = window->column_begin;
    for (int64_t row = window->row_begin, rows; row < window->row_end; row += rows) {
        const Position position = position_of(space, row);
        rows = min_i64(rows_ahead(space, &position), window->row_end - row);
        copy_block(block_at(space, &args->output, &position, column, frame),
                   block_at(space, &args->input, &position, column, frame), rows, window->column_end - column,
                   args->input.item_size);
    }
    return 0;
}
