// Kernels that rescale each row by a statistic of that row.
#include "softmax.h"
#include "strided.h"

// A detector has thousands of rows of a few classes. Those are turned, so that each lane takes a row.
#define MAX_SHORT_ROW 32
#define TURNED_ROWS 64

INLINE void softmax_down_lanes(float *columns, int64_t count, int64_t lanes, float scale) {
    vec largest = vec_splat(-INFINITY), total = vec_zero();
    for (int64_t i = 0; i < count; i++) {
        const vec scaled = vec_load_up_to(columns + i * TURNED_ROWS, lanes) * scale;
        vec_store(columns + i * TURNED_ROWS, scaled);
        largest = vec_at_least(largest, scaled);
    }
    for (int64_t i = 0; i < count; i++) {
        const vec power = vec_exp_of_negative(vec_load(columns + i * TURNED_ROWS) - largest);
        vec_store(columns + i * TURNED_ROWS, power);
        total += power;
    }
    const vec factor = 1.0f / total;
    for (int64_t i = 0; i < count; i++)
        vec_store(columns + i * TURNED_ROWS, vec_load(columns + i * TURNED_ROWS) * factor);
}

static void softmax_short_rows(const SoftmaxArguments *args, const Window *window, const Frame *frame) {
    const Space *space = &args->space;
    const int64_t count = window->column_end;
    _Alignas(64) float columns[MAX_SHORT_ROW * TURNED_ROWS];
    const Block turned = {(char *)columns, TURNED_ROWS * sizeof(float), sizeof(float)};
    for (int64_t row = window->row_begin, rows; row < window->row_end; row += rows) {
        const Position position = position_of(space, row);
        rows = min_i64(min_i64(rows_ahead(space, &position), window->row_end - row), TURNED_ROWS);
        const Block input = block_at(space, &args->input, &position, 0, frame);
        copy_block(turned, transposed(input), count, rows, sizeof(float));
        for (int64_t lane = 0; lane < rows; lane += LANES)
            softmax_down_lanes(columns + lane, count, rows - lane, args->scale);
        const Block output = block_at(space, &args->output, &position, 0, frame);
        copy_block(output, transposed(turned), rows, count, sizeof(float));
    }
}

EXPORT int32_t acl_softmax(const SoftmaxArguments *args, const Window *window, const Frame *frame) {
    const Space *space = &args->space;
    if (!args->logarithm && window->column_end <= MAX_SHORT_ROW && space->shape[space->rank - 2] >= LANES) {
        softmax_short_rows(args, window, frame);
        return 0;
    }
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Position position = position_of(space, row);
        float *output = (float *)block_at(space, &args->output, &position, 0, frame).data;
        const float *input = (const float *)block_at(space, &args->input, &position, 0, frame).data;
        if (args->logarithm)
            softmax_row(output, input, window->column_end, args->scale, true);
        else
            softmax_row(output, input, window->column_end, args->scale, false);
    }
    return 0;
}

INLINE vec deviation_power(vec value, float centre, bool squared) {
    const vec deviation = value - centre;
    return squared ? deviation * deviation : deviation;
}

// The mean of the deviations from a centre, or of their squares.
INLINE float moment(const float *input, int64_t count, float centre, bool squared) {
    vec totals[4] = {0};
    int64_t i = 0;
    for (; i + 4 * LANES <= count; i += 4 * LANES) {
        UNROLL for (int v = 0; v < 4; v++) totals[v] +=
            deviation_power(vec_load(input + i + v * LANES), centre, squared);
    }
    for (; i < count; i += LANES) {
        const vec power = deviation_power(vec_load_up_to(input + i, count - i), centre, squared);
        totals[0] += vec_select(vec_first_lanes(count - i), power, vec_zero());
    }
    return vec_sum_lanes(totals[0] + totals[1] + (totals[2] + totals[3])) / (float)count;
}

INLINE vec load_columns(Block row, int64_t column, int64_t count) {
    const float *values = (const float *)row.data;
    return row.column_stride ? vec_load_up_to(values + column, count) : vec_splat(*values);
}

INLINE void rescale(float *output, const float *input, int64_t column, int64_t count, float mean,
                    float factor, Block scale, Block shift) {
    const vec normalized = (vec_load_up_to(input + column, count) - mean) * factor;
    const vec result =
        vec_fma(normalized, load_columns(scale, column, count), load_columns(shift, column, count));
    vec_store_up_to(output + column, result, count);
}

EXPORT int32_t acl_normalize(const NormalizeArguments *args, const Window *window, const Frame *frame) {
    const Space *space = &args->space;
    const int64_t count = window->column_end;
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Position position = position_of(space, row);
        const float *input = (const float *)block_at(space, &args->input, &position, 0, frame).data;
        float *output = (float *)block_at(space, &args->output, &position, 0, frame).data;
        const Block scale = block_at(space, &args->scale, &position, 0, frame);
        const Block shift = block_at(space, &args->shift, &position, 0, frame);

        const float mean = args->centres ? moment(input, count, 0.0f, false) : 0.0f;
        const float spread = moment(input, count, mean, true) * args->factor + args->epsilon;
        const float factor = 1.0f / sqrtf(spread < args->floor ? args->floor : spread);
        int64_t i = 0;
        for (; i + LANES <= count; i += LANES) {
            // The next row usually follows, so the memory reads and writes at once.
            __builtin_prefetch(input + count + i);
            rescale(output, input, i, LANES, mean, factor, scale, shift);
        }
        if (i < count)
            rescale(output, input, i, count - i, mean, factor, scale, shift);
    }
    return 0;
}
