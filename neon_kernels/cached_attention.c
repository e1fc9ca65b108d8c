// Attention over a float16 cache, a block of positions at a time, with a running softmax.
#include "api/cached_attention.h"

#include "simd/half.h"
#include "vector_math.h"

#define MAX_ROWS 6
#define TILE_COLUMNS (GEMM_VECTORS * LANES)
#define BLOCK_VECTORS (CACHE_BLOCK / LANES)

typedef CachedAttentionArguments Arguments;

// outputs += inputs * matrix, or without `adds` just the product. Pitches are in elements.
typedef struct {
    const float *inputs;
    const uint16_t *matrix, *next_matrix; // the next is prefetched
    float *outputs;
    int64_t input_pitch, output_pitch, depth, columns;
    bool adds;
} Product;

// `last` is the number of columns in the last vector.
INLINE void multiply_tile(const Product *product, int64_t column, int rows, int vectors, int64_t last) {
    float *outputs = product->outputs + column;
    vec sums[MAX_ROWS][GEMM_VECTORS];
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
            product->adds ? vec_load_up_to(outputs + r * product->output_pitch + v * LANES, last)
                          : vec_zero();
    }
    for (int64_t k = 0; k < product->depth; k++) {
        const int64_t start = k * product->columns + column;
        vec weights[GEMM_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) {
            if (v * LANES * sizeof(uint16_t) % CACHE_LINE == 0)
                __builtin_prefetch(product->next_matrix + start + v * LANES);
            weights[v] = vec_load_halves_up_to(product->matrix + start + v * LANES, last);
        }
        UNROLL for (int r = 0; r < rows; r++) {
            const vec input = vec_splat(product->inputs[r * product->input_pitch + k]);
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_fma(input, weights[v], sums[r][v]);
        }
    }
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++)
            vec_store_up_to(outputs + r * product->output_pitch + v * LANES, sums[r][v], last);
    }
}

INLINE void multiply_rows(const Product *product, int rows) {
    int64_t column = 0;
    for (; column + TILE_COLUMNS <= product->columns; column += TILE_COLUMNS)
        multiply_tile(product, column, rows, GEMM_VECTORS, LANES);
    for (; column < product->columns; column += LANES)
        multiply_tile(product, column, rows, 1, product->columns - column);
}

static void multiply(const Product *product, int64_t rows) {
    switch (rows) {
    case 1: multiply_rows(product, 1); break;
    case 2: multiply_rows(product, 2); break;
    case 3: multiply_rows(product, 3); break;
    case 4: multiply_rows(product, 4); break;
    case 5: multiply_rows(product, 5); break;
    default: multiply_rows(product, MAX_ROWS);
    }
}

INLINE float *head_of(const TokenHeads *heads, int64_t token, int64_t head, const Frame *frame) {
    return (float *)resolve(frame, heads->data) + token * heads->token_pitch + head * heads->head_pitch;
}

INLINE uint16_t *block_of(const Arguments *args, int64_t block, int64_t shared_head, const Frame *frame) {
    return (uint16_t *)resolve(frame, args->cache) + block * args->block_pitch +
           shared_head * args->head_pitch;
}

static void store(const Arguments *args, int64_t token, int64_t shared_head, int64_t position,
                  const Frame *frame) {
    const int64_t depth = args->depth, place = position % CACHE_BLOCK;
    const float *key = head_of(&args->keys, token, shared_head, frame);
    const float *value = head_of(&args->values, token, shared_head, frame);
    uint16_t *keys = block_of(args, position / CACHE_BLOCK, shared_head, frame);
    uint16_t *values = keys + (CACHE_BLOCK + place) * depth;
    for (int64_t i = 0; i < depth; i += LANES) {
        const int64_t count = min_i64(LANES, depth - i);
        uint16_t halves[LANES];
        vec_store_halves(halves, vec_load_up_to(value + i, count));
        memcpy(values + i, halves, count == LANES ? sizeof halves : (size_t)count * sizeof *halves);
        vec_store_halves(halves, vec_load_up_to(key + i, count));
        for (int64_t lane = 0; lane < count; lane++)
            keys[(i + lane) * CACHE_BLOCK + place] = halves[lane];
    }
}

// Queries that share keys, which count through (token, head), and what they have seen so far. Each row of
// `seen` is as in the arguments' `parts`.
typedef struct {
    int64_t shared_head, first, count;
    const int32_t *positions;
    float *queries, *seen;
} Rows;

INLINE int64_t seen_pitch(const Arguments *args) { return args->depth + 2; }

INLINE void scale_row(float *target, const float *source, int64_t count, float factor) {
    for (int64_t i = 0; i < count; i += LANES)
        vec_store_up_to(target + i, vec_load_up_to(source + i, count - i) * factor, count - i);
}

INLINE float exp_of_negative(float x) { return vec_exp_of_negative(vec_splat(x))[0]; }

// Turns a block's scores into weights, relative to the largest score so far.
INLINE void weigh(float *scores, int64_t visible, float *seen, int64_t depth) {
    vec values[BLOCK_VECTORS], peaks = vec_splat(-INFINITY);
    UNROLL for (int v = 0; v < BLOCK_VECTORS; v++) {
        values[v] = vec_load(scores + v * LANES);
        if (visible < CACHE_BLOCK)
            values[v] = vec_select(vec_first_lanes(visible - v * LANES), values[v], vec_splat(-INFINITY));
        peaks = vec_at_least(peaks, values[v]);
    }
    float largest = seen[depth], total = seen[depth + 1];
    if (vec_any_above(peaks, largest)) {
        const float peak = vec_max_lanes(peaks), fading = exp_of_negative(largest - peak);
        scale_row(seen, seen, depth, fading);
        total *= fading;
        seen[depth] = largest = peak;
    }
    vec totals = vec_zero();
    UNROLL for (int v = 0; v < BLOCK_VECTORS; v++) {
        const vec weights = vec_exp_of_negative(values[v] - largest);
        vec_store(scores + v * LANES, weights);
        totals += weights;
    }
    seen[depth + 1] = total + vec_sum_lanes(totals);
}

// Some of the rows, which fill one register tile, see one block.
static void attend_tile(const Arguments *args, const Rows *rows, int64_t row, int64_t count, int64_t block,
                        const uint16_t *keys, const uint16_t *next_keys) {
    const int64_t depth = args->depth, pitch = seen_pitch(args);
    const uint16_t *values = keys + depth * CACHE_BLOCK;
    int64_t visible[MAX_ROWS];
    for (int64_t r = 0; r < count; r++) {
        const int64_t token = (uint32_t)(rows->first + row + r) / (uint32_t)args->heads_per_key;
        visible[r] = rows->positions[token] + 1 - block * CACHE_BLOCK;
    }
    if (visible[count - 1] <= 0)
        return;

    _Alignas(CACHE_LINE) float scores[MAX_ROWS][CACHE_BLOCK];
    float *seen = rows->seen + row * pitch;
    multiply(&(Product){.inputs = rows->queries + row * depth,
                        .input_pitch = depth,
                        .matrix = keys,
                        .next_matrix = values,
                        .outputs = scores[0],
                        .output_pitch = CACHE_BLOCK,
                        .depth = depth,
                        .columns = CACHE_BLOCK},
             count);
    for (int64_t r = 0; r < count; r++)
        weigh(scores[r], visible[r], seen + r * pitch, depth);
    multiply(&(Product){.inputs = scores[0],
                        .input_pitch = CACHE_BLOCK,
                        .matrix = values,
                        .next_matrix = next_keys,
                        .outputs = seen,
                        .output_pitch = pitch,
                        .depth = min_i64(visible[count - 1], CACHE_BLOCK),
                        .columns = depth,
                        .adds = true},
             count);
}

INLINE float *row_of(const Arguments *args, const TokenHeads *heads, const Rows *rows, int64_t row,
                     const Frame *frame) {
    const int64_t group = args->heads_per_key, index = rows->first + row;
    return head_of(heads, index / group, rows->shared_head * group + index % group, frame);
}

static void attend(const Arguments *args, const Rows *rows, int64_t first_block, int64_t end_block,
                   const Frame *frame) {
    const int64_t depth = args->depth, tiles = ceil_div(rows->count, gemm_rows(GEMM_VECTORS));
    const int64_t height = ceil_div(rows->count, tiles);
    for (int64_t row = 0; row < rows->count; row++) {
        float *seen = rows->seen + row * seen_pitch(args);
        scale_row(rows->queries + row * depth, row_of(args, &args->queries, rows, row, frame), depth,
                  args->scale);
        memset(seen, 0, (size_t)seen_pitch(args) * sizeof(float));
        seen[depth] = -INFINITY;
    }
    for (int64_t block = first_block; block < end_block; block++) {
        const uint16_t *keys = block_of(args, block, rows->shared_head, frame);
        const uint16_t *next_keys = block + 1 < end_block ? keys + args->block_pitch : keys;
        for (int64_t row = 0; row < rows->count; row += height)
            attend_tile(args, rows, row, min_i64(height, rows->count - row), block, keys, next_keys);
    }
}

INLINE Rows rows_in_scratch(const Arguments *args, const Frame *frame) {
    float *scratch = frame->scratch;
    return (Rows){.positions = resolve(frame, args->positions),
                  .queries = scratch,
                  .seen = scratch + args->row_block * args->depth};
}

// Of tokens with one position, the last is stored.
EXPORT int32_t acl_cache_tokens(const Arguments *args, const Window *window, const Frame *frame) {
    const int32_t *positions = resolve(frame, args->positions);
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const int64_t token = row % args->token_count, position = positions[token];
        const int64_t next = token + 1 < args->token_count ? positions[token + 1] : args->capacity;
        if (position < 0 || position >= args->capacity || next < position)
            return 1;
        if (next > position)
            store(args, token, row / args->token_count, position, frame);
    }
    return 0;
}

// After acl_cache_tokens.
EXPORT int32_t acl_attend_tokens(const Arguments *args, const Window *window, const Frame *frame) {
    const uint64_t float_mode = flush_denormals();
    const int64_t group = args->heads_per_key, head_rows = args->token_count * group, depth = args->depth;
    Rows rows = rows_in_scratch(args, frame);
    for (int64_t index = window->row_begin * group; index < window->row_end * group; index += rows.count) {
        rows.shared_head = index / head_rows;
        rows.first = index % head_rows;
        rows.count =
            min_i64(args->row_block, min_i64(window->row_end * group - index, head_rows - rows.first));
        attend(args, &rows, 0, rows.positions[(rows.first + rows.count - 1) / group] / CACHE_BLOCK + 1,
               frame);
        for (int64_t row = 0; row < rows.count; row++) {
            const float *seen = rows.seen + row * seen_pitch(args);
            scale_row(row_of(args, &args->output, &rows, row, frame), seen, depth, 1.0f / seen[depth + 1]);
        }
    }
    restore_float_mode(float_mode);
    return 0;
}

// A lone token. The last part, which has its block, also stores it.
EXPORT int32_t acl_attend_parts(const Arguments *args, const Window *window, const Frame *frame) {
    Rows rows = rows_in_scratch(args, frame);
    const int64_t position = rows.positions[0], blocks = position / CACHE_BLOCK + 1;
    const int64_t parts = args->part_count, pitch = seen_pitch(args);
    if (position < 0 || position >= args->capacity)
        return 1;
    rows.count = args->heads_per_key;
    for (rows.shared_head = window->row_begin; rows.shared_head < window->row_end; rows.shared_head++) {
        for (int64_t part = window->column_begin; part < window->column_end; part++) {
            if (part == parts - 1)
                store(args, 0, rows.shared_head, position, frame);
            const uint64_t float_mode = flush_denormals();
            attend(args, &rows, blocks * part / parts, blocks * (part + 1) / parts, frame);
            restore_float_mode(float_mode);
            float *results = resolve(frame, args->parts);
            for (int64_t row = 0; row < rows.count; row++)
                memcpy(results + ((rows.shared_head * rows.count + row) * parts + part) * pitch,
                       rows.seen + row * pitch, (size_t)pitch * sizeof(float));
        }
    }
    return 0;
}

// After acl_attend_parts. Window rows are heads.
EXPORT int32_t acl_join_parts(const Arguments *args, const Window *window, const Frame *frame) {
    const int64_t depth = args->depth, count = args->part_count, pitch = seen_pitch(args);
    for (int64_t head = window->row_begin; head < window->row_end; head++) {
        const float *parts = (const float *)resolve(frame, args->parts) + head * count * pitch;
        float *output = head_of(&args->output, 0, head, frame), largest = -INFINITY, total = 0.0f;
        for (int64_t part = 0; part < count; part++)
            largest = parts[part * pitch + depth] > largest ? parts[part * pitch + depth] : largest;
        for (int64_t part = 0; part < count; part++) {
            const float *seen = parts + part * pitch, weight = exp_of_negative(seen[depth] - largest);
            total += weight * seen[depth + 1];
            for (int64_t i = 0; i < depth; i += LANES) {
                const vec sum = part ? vec_load_up_to(output + i, depth - i) : vec_zero();
                vec_store_up_to(output + i, vec_scale_add(vec_load_up_to(seen + i, depth - i), weight, sum),
                                depth - i);
            }
        }
        scale_row(output, output, depth, 1.0f / total);
    }
    return 0;
}
