// Turns the pairs of each row by angles from two tables.
#include "strided.h"

typedef struct {
    float *output;
    const float *input, *cosines, *sines;
} Row;

INLINE void turn_halves(Row row, int64_t pairs, int64_t i, int64_t count) {
    const vec x = vec_load_up_to(row.input + i, count), y = vec_load_up_to(row.input + pairs + i, count);
    const vec cosine = vec_load_up_to(row.cosines + i, count), sine = vec_load_up_to(row.sines + i, count);
    vec_store_up_to(row.output + i, vec_fma(x, cosine, -(y * sine)), count);
    vec_store_up_to(row.output + pairs + i, vec_fma(x, sine, y * cosine), count);
}

// Each table has its entry twice, once for each member of the pair.
INLINE void turn_neighbours(Row row, int64_t start, int64_t count, vec cosine, vec sine) {
    const vec x = vec_load_up_to(row.input + start, count);
    vec_store_up_to(row.output + start, vec_fma(x, cosine, vec_times_i(x) * sine), count);
}

INLINE void turn_interleaved(Row row, int64_t i, int64_t count) {
    const vec cosine = vec_load_up_to(row.cosines + i, count), sine = vec_load_up_to(row.sines + i, count);
    turn_neighbours(row, 2 * i, 2 * count, vec_zip_low(cosine, cosine), vec_zip_low(sine, sine));
    if (2 * count > LANES)
        turn_neighbours(row, 2 * i + LANES, 2 * count - LANES, vec_zip_high(cosine, cosine),
                        vec_zip_high(sine, sine));
}

INLINE float *row_of(Block block, int64_t row) { return (float *)block_from(block, row, 0).data; }

EXPORT int32_t acl_rotary(const RotaryArguments *args, const Window *window, const Frame *frame) {
    const Space *space = &args->space;
    const int64_t pairs = window->column_end;
    const bool interleaved = args->interleaved;
    for (int64_t first = window->row_begin, rows; first < window->row_end; first += rows) {
        const Position position = position_of(space, first);
        rows = min_i64(rows_ahead(space, &position), window->row_end - first);
        const Block output = block_at(space, &args->output, &position, 0, frame);
        const Block input = block_at(space, &args->input, &position, 0, frame);
        const Block cosines = block_at(space, &args->cosines, &position, 0, frame);
        const Block sines = block_at(space, &args->sines, &position, 0, frame);
        for (int64_t r = 0; r < rows; r++) {
            const Row row = {row_of(output, r), row_of(input, r), row_of(cosines, r), row_of(sines, r)};
            for (int64_t i = 0; i < pairs; i += LANES) {
                if (interleaved)
                    turn_interleaved(row, i, pairs - i);
                else
                    turn_halves(row, pairs, i, pairs - i);
            }
        }
    }
    return 0;
}
