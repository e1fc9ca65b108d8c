// Attention, a block of queries at a time, so that the scores never leave the cache.
#include "api/attention.h"

#include "panel.h"
#include "softmax.h"

// Queries of one head.
typedef struct {
    int64_t batch, head, first, count;
    void **queries, **scores, **outputs;
} QueryBlock;

INLINE float *row_of(const Heads *heads, const QueryBlock *block, int64_t row, const Frame *frame) {
    float *data = resolve(frame, heads->data);
    return data ? data + block->batch * heads->batch_pitch + block->head * heads->head_pitch +
                      (block->first + row) * heads->row_pitch
                : NULL;
}

INLINE int64_t visible_keys(const AttentionArguments *args, int64_t query) {
    return min_i64(max_i64(query + args->last_key_offset + 1, 0), args->key_count);
}

// outputs = inputs times the first `depth` rows and `columns` columns of a packed matrix of `full_depth`
// rows.
static void multiply(void **outputs, void **inputs, int64_t rows, const float *matrix, int64_t width,
                     int64_t depth, int64_t full_depth, int64_t columns) {
    Panel panel = {.rows = rows,
                   .taps = 1,
                   .depth = depth,
                   .inputs = inputs,
                   .weight_pitch = width,
                   .outputs = outputs,
                   .low = -INFINITY,
                   .high = INFINITY};
    for (int64_t column = 0; column < columns; column += width) {
        panel.columns = min_i64(width, columns - column);
        panel.weights = matrix + column * full_depth;
        panel.output_offset = column;
        multiply_panel(&panel);
    }
}

INLINE void add_mask(float *scores, const float *mask, int64_t count, float scale) {
    for (int64_t i = 0; i < count; i += LANES) {
        const vec masked =
            vec_scale_add(vec_load_up_to(scores + i, count - i), scale, vec_load_up_to(mask + i, count - i));
        vec_store_up_to(scores + i, masked, count - i);
    }
}

// Turns `count` scores a row into weights, and gives their sums. A query that sees no key gets weights of
// zero. Each stage passes over all the rows, so that one row's long waits overlap the next's.
static void weigh(const AttentionArguments *args, const QueryBlock *block, int64_t count, float *totals,
                  const Frame *frame) {
    const bool has_mask = resolve(frame, args->mask.data) != NULL;
    const float scale = has_mask ? 1.0f : args->scale;
    float largest[MAX_QUERY_BLOCK];
    for (int64_t row = 0; row < block->count; row++) {
        const int64_t visible = visible_keys(args, block->first + row);
        if (has_mask)
            add_mask(block->scores[row], row_of(&args->mask, block, row, frame), visible, args->scale);
        largest[row] = largest_scaled(block->scores[row], visible, scale);
    }
    for (int64_t row = 0; row < block->count; row++) {
        float *scores = block->scores[row];
        const int64_t visible = largest[row] == -INFINITY ? 0 : visible_keys(args, block->first + row);
        const Powers powers = write_powers(scores, scores, visible, scale, largest[row], false);
        totals[row] = visible ? vec_sum_lanes(powers.all) : 1.0f;
        if (visible < count)
            memset(scores + visible, 0, (size_t)(count - visible) * sizeof(float));
    }
}

// The outputs are fewer than the weights, so they are what is divided by the sums.
static void divide_outputs(const QueryBlock *block, int64_t count, const float *totals) {
    for (int64_t row = 0; row < block->count; row++) {
        float *output = block->outputs[row];
        const float factor = 1.0f / totals[row];
        for (int64_t i = 0; i < count; i += LANES)
            normalize_powers(output + i, count - i, factor, false);
    }
}

static void attend(const AttentionArguments *args, const QueryBlock *block, const Frame *frame) {
    const int64_t matrix = (block->batch * args->head_count + block->head) / args->heads_per_key;
    const float *keys = (const float *)resolve(frame, args->keys) + matrix * args->keys_pitch;
    const float *values = (const float *)resolve(frame, args->values) + matrix * args->values_pitch;
    const int64_t seen = visible_keys(args, block->first + block->count - 1);
    for (int64_t row = 0; row < block->count; row++) {
        block->queries[row] = row_of(&args->queries, block, row, frame);
        block->outputs[row] = row_of(&args->output, block, row, frame);
    }
    multiply(block->scores, block->queries, block->count, keys, args->keys_panel_width, args->depth,
             args->depth, seen);
    float totals[MAX_QUERY_BLOCK];
    weigh(args, block, seen, totals, frame);
    multiply(block->outputs, block->scores, block->count, values, args->values_panel_width, seen,
             args->key_count, args->value_depth);
    divide_outputs(block, args->value_depth, totals);
}

EXPORT int32_t acl_attention(const AttentionArguments *args, const Window *window, const Frame *frame) {
    const uint64_t float_mode = flush_denormals();
    float *scores = frame->scratch;
    void **pointers = (void **)(scores + args->row_block * args->score_pitch);
    QueryBlock block = {
        .queries = pointers, .scores = pointers + args->row_block, .outputs = pointers + 2 * args->row_block};
    for (int64_t row = 0; row < args->row_block; row++)
        block.scores[row] = scores + row * args->score_pitch;

    for (int64_t row = window->row_begin; row < window->row_end; row += block.count) {
        block.batch = row / args->query_count / args->head_count;
        block.head = row / args->query_count % args->head_count;
        block.first = row % args->query_count;
        const int64_t remaining = min_i64(window->row_end - row, args->query_count - block.first);
        block.count = ceil_div(remaining, ceil_div(remaining, args->row_block));
        attend(args, &block, frame);
    }
    restore_float_mode(float_mode);
    return 0;
}
