// Runs a chain of operations over blocks that fit the L1 cache. Operations see adjacent elements only:
// a broadcast or strided operand is gathered into scratch first.
#include "strided.h"

// What an input's scratch holds, so that a broadcast operand is gathered only once.
typedef struct {
    const char *source;
    int64_t rows, columns;
} Gathered;

typedef struct {
    const ElementwiseArguments *args;
    char *scratch;
    Block inputs[MAX_CHAIN_INPUTS], output;
    Gathered gathered[MAX_CHAIN_INPUTS];
} Chain;

INLINE Block scratch_block(const Chain *chain, int64_t index, int64_t columns, int64_t item_size) {
    return (Block){chain->scratch + index * CHAIN_BLOCK_BYTES, columns * item_size, item_size};
}

INLINE const void *adjacent_input(Chain *chain, int64_t index, Block source, int64_t rows, int64_t columns) {
    const int64_t item_size = chain->args->inputs[index].item_size;
    if (is_contiguous(source, rows, columns, item_size))
        return source.data;
    const Block buffer = scratch_block(chain, index, columns, item_size);
    Gathered *held = &chain->gathered[index];
    if (held->source != source.data || held->rows < rows || held->columns != columns) {
        copy_block(buffer, source, rows, columns, item_size);
        *held = (Gathered){source.data, rows, columns};
    }
    return buffer.data;
}

static void run_block(Chain *chain, int64_t row, int64_t column, int64_t rows, int64_t columns) {
    const ElementwiseArguments *args = chain->args;
    const void *values[MAX_CHAIN_INPUTS + MAX_CHAIN_STEPS];
    int64_t count = 0;
    for (; count < args->input_count; count++)
        values[count] =
            adjacent_input(chain, count, block_from(chain->inputs[count], row, column), rows, columns);

    const Block output = block_from(chain->output, row, column);
    const bool writes_directly = is_contiguous(output, rows, columns, args->output.item_size);
    for (int64_t s = 0; s < args->step_count; s++, count++) {
        const ChainStep *step = &args->steps[s];
        const void *operands[MAX_STEP_OPERANDS];
        for (int i = 0; i < MAX_STEP_OPERANDS; i++)
            operands[i] = values[step->operands[i]];
        char *result = writes_directly && s == args->step_count - 1
                           ? output.data
                           : chain->scratch + count * CHAIN_BLOCK_BYTES;
        step->operation(rows * columns, result, operands, step->parameters);
        values[count] = result;
    }
    if (!writes_directly)
        copy_block(output, scratch_block(chain, count - 1, columns, args->output.item_size), rows, columns,
                   args->output.item_size);
}

EXPORT int32_t acl_elementwise(const ElementwiseArguments *args, const Window *window, const Frame *frame) {
    const Space *space = &args->space;
    const int64_t columns = window->column_end - window->column_begin;
    const int64_t block_columns = min_i64(columns, args->block_size),
                  block_rows = args->block_size / block_columns;
    Chain chain = {.args = args, .scratch = frame->scratch};

    for (int64_t first = window->row_begin, rows; first < window->row_end; first += rows) {
        const Position position = position_of(space, first);
        rows = min_i64(rows_ahead(space, &position), window->row_end - first);
        for (int64_t i = 0; i < args->input_count; i++)
            chain.inputs[i] = block_at(space, &args->inputs[i], &position, window->column_begin, frame);
        chain.output = block_at(space, &args->output, &position, window->column_begin, frame);
        for (int64_t row = 0; row < rows; row += block_rows) {
            for (int64_t column = 0; column < columns; column += block_columns)
                run_block(&chain, row, column, min_i64(block_rows, rows - row),
                          min_i64(block_columns, columns - column));
        }
    }
    return 0;
}
