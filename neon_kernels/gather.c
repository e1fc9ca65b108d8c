// Gather and scatter. Indices become checked offsets a batch at a time, and only those reach memory.
#include <math.h>

#include "api/gather.h"
#include "strided.h"
#include "typed_spans.h"

#define BATCH 1024
#define NOWHERE INT64_MIN
// Rows lie anywhere in the table, so the hardware cannot guess the next.
#define PREFETCH_ROWS 8

// Returns whether every index is in range.
INLINE bool look_up_as(const Lookup *lookup, int64_t *restrict offsets, int64_t count, int64_t table_stride,
                       const char *indices, int64_t index_stride, int64_t index_size, int64_t depth) {
    int64_t misses = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t offset = (uint64_t)(i * table_stride);
        int64_t missed = 0;
        for (int64_t axis = 0; axis < depth; axis++) {
            const void *place = indices + i * index_stride + axis * lookup->index_step;
            const int64_t given = index_size == 4 ? *(const int32_t *)place : *(const int64_t *)place;
            const int64_t extent = lookup->extents[axis], wrap = lookup->strict ? extent : 0;
            const uint64_t index = (uint64_t)(given + (given < 0 ? wrap : 0));
            missed |= index >= (uint64_t)extent;
            offset += index * (uint64_t)lookup->strides[axis];
        }
        offsets[i] = missed ? NOWHERE : (int64_t)offset;
        misses |= missed;
    }
    return !misses;
}

static bool look_up(const IndexedArguments *args, int64_t *restrict offsets, int64_t count,
                    int64_t table_stride, const char *indices, int64_t index_stride) {
    const Lookup *lookup = &args->lookup;
    const int64_t size = args->indices.item_size;
    if (lookup->depth != 1 || index_stride != size)
        return look_up_as(lookup, offsets, count, table_stride, indices, index_stride, size, lookup->depth);
    return size == 4 ? look_up_as(lookup, offsets, count, table_stride, indices, 4, 4, 1)
                     : look_up_as(lookup, offsets, count, table_stride, indices, 8, 8, 1);
}

INLINE void move_row(const IndexedArguments *args, bool scatters, char *table, int64_t offset, char *items,
                     int64_t columns) {
    const size_t bytes = (size_t)(columns * args->items.item_size);
    if (offset == NOWHERE) {
        if (!scatters)
            memset(items, 0, bytes);
    } else if (!scatters) {
        memcpy(items, table + offset, bytes);
    } else if (args->combine) {
        const void *operands[MAX_STEP_OPERANDS] = {table + offset, items, items};
        args->combine(columns, table + offset, operands, (const float[2]){0});
    } else {
        memcpy(table + offset, items, bytes);
    }
}

typedef struct {
    Block table, indices, items;
    int64_t rows, columns;
} Part;

// Each row has one place, and is adjacent on both sides.
INLINE bool move_rows(const IndexedArguments *args, bool scatters, Part part) {
    int64_t offsets[BATCH];
    bool in_range = true;
    for (int64_t first = 0; first < part.rows; first += BATCH) {
        const int64_t count = min_i64(BATCH, part.rows - first);
        char *table = block_from(part.table, first, 0).data;
        in_range &= look_up(args, offsets, count, part.table.row_stride,
                            block_from(part.indices, first, 0).data, part.indices.row_stride);
        for (int64_t i = 0; i < count; i++) {
            if (i + PREFETCH_ROWS < count && offsets[i + PREFETCH_ROWS] != NOWHERE)
                __builtin_prefetch(table + offsets[i + PREFETCH_ROWS]);
            move_row(args, scatters, table, offsets[i], block_from(part.items, first + i, 0).data,
                     part.columns);
        }
    }
    return in_range;
}

// For offsets of which some are NOWHERE.
static void move_with_gaps(const IndexedArguments *args, bool scatters, int64_t count, char *table,
                           const int64_t *offsets, Block items) {
    for (int64_t i = 0; i < count; i++)
        if (offsets[i] != NOWHERE)
            args->span(1, table, &offsets[i], block_from(items, 0, i).data, 0);
        else if (!scatters)
            memset(block_from(items, 0, i).data, 0, (size_t)args->items.item_size);
}

static bool move_elements(const IndexedArguments *args, bool scatters, Part part) {
    int64_t offsets[BATCH];
    bool in_range = true, has_gaps = false;
    const bool rows_are_alike = part.indices.row_stride == 0 && part.columns <= BATCH;
    for (int64_t row = 0; row < part.rows; row++) {
        for (int64_t column = 0; column < part.columns; column += BATCH) {
            const int64_t count = min_i64(BATCH, part.columns - column);
            if (row == 0 || !rows_are_alike)
                has_gaps = !look_up(args, offsets, count, part.table.column_stride,
                                    block_from(part.indices, row, column).data, part.indices.column_stride);
            char *table = block_from(part.table, row, column).data;
            const Block items = block_from(part.items, row, column);
            if (has_gaps)
                move_with_gaps(args, scatters, count, table, offsets, items);
            else
                args->span(count, table, offsets, items.data, items.column_stride);
            in_range &= !has_gaps;
        }
    }
    return in_range;
}

// Goes through the window in order, which decides between items that a scatter sends to one place.
INLINE int32_t walk(const IndexedArguments *args, const Window *window, const Frame *frame, bool scatters) {
    const Space *space = &args->space;
    const int64_t column = window->column_begin, size = args->items.item_size;
    for (int64_t row = window->row_begin, rows; row < window->row_end; row += rows) {
        const Position position = position_of(space, row);
        rows = min_i64(rows_ahead(space, &position), window->row_end - row);
        const Part part = {block_at(space, &args->table, &position, column, frame),
                           block_at(space, &args->indices, &position, column, frame),
                           block_at(space, &args->items, &position, column, frame), rows,
                           window->column_end - column};
        const bool has_rows = part.indices.column_stride == 0 && part.table.column_stride == size &&
                              part.items.column_stride == size;
        const bool in_range =
            has_rows ? move_rows(args, scatters, part) : move_elements(args, scatters, part);
        if (!in_range && args->lookup.strict)
            return 1;
    }
    return 0;
}

EXPORT int32_t acl_gather(const IndexedArguments *args, const Window *window, const Frame *frame) {
    return walk(args, window, frame, false);
}

EXPORT int32_t acl_scatter(const IndexedArguments *args, const Window *window, const Frame *frame) {
    return walk(args, window, frame, true);
}

#define INDEXED_SPAN(name, T, statement)                                                                     \
    EXPORT void acl_##name##_##T(int64_t count, char *table, const int64_t *offsets, char *items,            \
                                 int64_t item_stride) {                                                      \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) {                                        \
            T *x = (T *)(table + offsets[i]), *y = (T *)(items + i * item_stride);                           \
            statement;                                                                                       \
        }                                                                                                    \
    }

// clang-format off
// Each is a statement about the table's element *x and the item *y.
#define MOVES(T)                                                                                             \
    INDEXED_SPAN(gather,           T, *y = *x)                                                               \
    INDEXED_SPAN(scatter_update,   T, *x = *y)

// Arithmetic is in the type U, where integers wrap.
#define REDUCTIONS(T, U)                                                                                     \
    INDEXED_SPAN(scatter_add,      T, *x = (T)((U)*x + (U)*y))                                               \
    INDEXED_SPAN(scatter_subtract, T, *x = (T)((U)*x - (U)*y))                                               \
    INDEXED_SPAN(scatter_multiply, T, *x = (T)((U)*x * (U)*y))                                               \
    INDEXED_SPAN(scatter_maximum,  T, *x = *x > *y || isnan((float)*x) ? *x : *y)                            \
    INDEXED_SPAN(scatter_minimum,  T, *x = *x < *y || isnan((float)*x) ? *x : *y)

MOVES(uint8) MOVES(uint16) MOVES(uint32) MOVES(uint64)
REDUCTIONS(int8,  uint32) REDUCTIONS(uint8,  uint32)
REDUCTIONS(int16, uint32) REDUCTIONS(uint16, uint32)
REDUCTIONS(int32, uint32) REDUCTIONS(uint32, uint32)
REDUCTIONS(int64, uint64) REDUCTIONS(uint64, uint64)
REDUCTIONS(float32, float32)
    // clang-format on
