#include "strips.h"

// The arguments of one call, with their addresses.
typedef struct {
    const uint8_t *input, *weights;
    const float *bias, *residual;
    float *output;
    BlockProductArguments args;
    Window window;
} Operands;

INLINE void end_sum(const Operands *p, vec sum, int64_t row, int64_t column) {
    const int64_t count = p->window.column_end - column;
    if (p->bias)
        sum += vec_load_up_to(p->bias + column, count);
    if (p->residual)
        sum += vec_load_up_to(p->residual + row * p->args.residual_pitch + column, count);
    vec_store_up_to(p->output + row * p->args.output_pitch + column, sum, count);
}

INLINE void multiply_few_rows(const Loops *loops, const Operands *p) {
    for (int64_t column = p->window.column_begin; column < p->window.column_end; column += LANES) {
        const uint8_t *strip = p->weights + column / LANES * p->args.strip_pitch;
        for (int64_t row = p->window.row_begin; row < p->window.row_end; row++)
            end_sum(p, loops->stream(strip, p->input + row * p->args.input_pitch, p->args.blocks), row,
                    column);
    }
}

// One tile's width of columns. Where there are too few strips for that, the last stands in for the rest.
INLINE void multiply_panel(const Loops *loops, const Operands *p, int64_t first_row, int64_t rows,
                           int64_t column, void *unpacked, vec *totals) {
    const int64_t pitch = p->args.strip_pitch, strip_block_bytes = loops->block_bytes * LANES;
    const int64_t strips = min_i64(loops->tile_strips, ceil_div(p->window.column_end - column, LANES));
    const int64_t tiles = ceil_div(rows, loops->tile_rows);
    const uint8_t *weights = p->weights + column / LANES * pitch;
    Tile tile = {.weights = unpacked,
                 .pitch = p->args.input_pitch,
                 .ahead = (uintptr_t)(weights + strips * pitch),
                 .ahead_step = (uintptr_t)ceil_div(loops->tile_strips * strip_block_bytes, tiles)};
    memset(totals, 0, (size_t)(tiles * loops->tile_rows * loops->tile_strips) * sizeof(vec));
    for (int64_t block = 0; block < p->args.blocks; block += tile.blocks) {
        tile.blocks = min_i64(loops->unpacked_blocks, p->args.blocks - block);
        for (int64_t s = 0; s < loops->tile_strips; s++)
            loops->unpack(weights + min_i64(s, strips - 1) * pitch + block * strip_block_bytes, tile.blocks,
                          unpacked, s);
        for (int64_t row = 0; row < rows; row += loops->tile_rows) {
            tile.input = p->input + (first_row + row) * tile.pitch + block * loops->input_bytes;
            tile.rows = rows - row;
            tile.totals = totals + row * loops->tile_strips;
            loops->multiply(&tile);
            tile.ahead += (uintptr_t)tile.blocks * tile.ahead_step;
        }
    }
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t s = 0; s < strips; s++)
            end_sum(p, totals[row * loops->tile_strips + s], first_row + row, column + s * LANES);
    }
}

INLINE void multiply_many_rows(const Loops *loops, const Operands *p, uint8_t *scratch) {
    const Window window = p->window;
    for (int64_t row = window.row_begin; row < window.row_end; row += p->args.row_block) {
        const int64_t rows = min_i64(p->args.row_block, window.row_end - row);
        for (int64_t column = window.column_begin; column < window.column_end;
             column += loops->tile_strips * LANES)
            multiply_panel(loops, p, row, rows, column, scratch, (vec *)(scratch + UNPACKED_BYTES));
    }
}

int32_t multiply_strips(const Loops *loops, const BlockProductArguments *args, const Window *window,
                        const Frame *frame) {
    const Operands operands = {.input = resolve(frame, args->input),
                               .weights = resolve(frame, args->weights),
                               .bias = resolve(frame, args->bias),
                               .residual = resolve(frame, args->residual),
                               .output = resolve(frame, args->output),
                               .args = *args,
                               .window = *window};
    const uint64_t float_mode = flush_denormals();
    // The two ways may add in different orders, so the choice does not look at the window.
    if (args->rows <= MOST_STREAMED_ROWS)
        multiply_few_rows(loops, &operands);
    else
        multiply_many_rows(loops, &operands, frame->scratch);
    restore_float_mode(float_mode);
    return 0;
}
