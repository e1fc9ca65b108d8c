// Any function of one byte, as a table.
#include "api/byte_table.h"

#include "simd/byte_table.h"
#include "strided.h"

EXPORT int32_t acl_byte_table(const ByteTableArguments *args, const Window *window, const Frame *frame) {
    const Space *space = &args->space;
    const uint8_t *entries = resolve(frame, args->table);
    const ByteTable table = table_load(entries);
    const int64_t columns = window->column_end - window->column_begin;
    for (int64_t first = window->row_begin, rows; first < window->row_end; first += rows) {
        const Position position = position_of(space, first);
        rows = min_i64(rows_ahead(space, &position), window->row_end - first);
        const Block inputs = block_at(space, &args->input, &position, window->column_begin, frame);
        const Block outputs = block_at(space, &args->output, &position, window->column_begin, frame);
        for (int64_t row = 0; row < rows; row++) {
            const uint8_t *input = (const uint8_t *)block_from(inputs, row, 0).data;
            uint8_t *output = (uint8_t *)block_from(outputs, row, 0).data;
            int64_t column = 0;
            for (; column + LOOKUP_BYTES <= columns; column += LOOKUP_BYTES)
                table_look_up(&table, output + column, input + column);
            for (; column < columns; column++)
                output[column] = entries[input[column]];
        }
    }
    return 0;
}
