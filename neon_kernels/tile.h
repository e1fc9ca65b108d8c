// The register tiles of one kind of product. A file includes this once, after it defines PRODUCT and one of:
//   multiply_add(sum, a, b)              for the words of an input and of the weights
//   multiply_add_lane(sum, a, lane, b)   the same from one lane of `a`, with BY_LANE_OF_INPUT
// Float16 takes its vectors in pairs: the first halves of eight columns, and then their second halves. Its
// lanes count halves.
#include "panel.h"
#include "requantize.h"

#define MAX_TILE_ROWS 8
#define IS_INTEGER (PRODUCT >= PRODUCT_INT16)
// A matrix instruction takes rows in pairs.
#define ROW_STEP (PRODUCT == PRODUCT_INT8_MATRIX ? 2 : 1)
#define VECTOR_STEP (PRODUCT == PRODUCT_FLOAT16 ? 2 : 1)

// Sums that are halves, or scaled, take their bias at the end.
#ifdef IN_PAIRS
#define STARTS_FROM_ZERO true
#define MOST_VECTORS PAIRED_VECTORS
#else
#define STARTS_FROM_ZERO (PRODUCT == PRODUCT_FLOAT16)
#define MOST_VECTORS GEMM_VECTORS
#endif

// Spreads the fetch of the next panel evenly over this one's arithmetic.
typedef struct {
    uintptr_t address;
    uintptr_t step; // for each unit of depth
} Lookahead;

typedef vec Sums[MAX_TILE_ROWS][GEMM_VECTORS];

INLINE int round_to_row_step(int rows) { return (rows + ROW_STEP - 1) / ROW_STEP * ROW_STEP; }
INLINE int tile_width(int vectors) { return (vectors + VECTOR_STEP - 1) / VECTOR_STEP * VECTOR_STEP; }
INLINE int tile_height(int vectors) {
#ifdef SKIPS_ZEROS
    vectors = GEMM_VECTORS; // panels of every width share the compacted tiles
#endif
    return round_to_row_step(gemm_rows(tile_width(vectors)));
}
INLINE const void *word_at(const char *row, int64_t k) { return row + k * sizeof(float); }

#ifdef BY_LANE_OF_INPUT
// LANES steps of depth. Each row is loaded once, and its lanes multiply the weights in turn.
INLINE void accumulate_by_lane(Sums sums, const char *const *inputs, int64_t k, const float *weights,
                               int64_t pitch, int rows, int vectors) {
    vec values[MAX_TILE_ROWS];
    UNROLL for (int r = 0; r < rows; r++) memcpy(&values[r], word_at(inputs[r], k), sizeof(vec));
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            const vec weight = vec_load(weights + lane * pitch + v * LANES);
            UNROLL for (int r = 0; r < rows; r++) sums[r][v] =
                multiply_add_lane(sums[r][v], values[r], lane * VECTOR_STEP + v % VECTOR_STEP, weight);
        }
    }
}
#endif

#ifdef BY_MATRIX
// Two steps of depth, from the rows that `pair_rows` joined. For a pair, sums[r][v] has the first two columns
// of vector v and sums[r + 1][v] the others.
INLINE void accumulate(Sums sums, const char *const *inputs, int64_t k, const float *weights, int rows,
                       int vectors) {
    vec values[MAX_TILE_ROWS];
    UNROLL for (int r = 0; r < rows; r += 2) values[r] = vec_load(word_at(inputs[r], 2 * k));
    UNROLL for (int half = 0; half < 2 * vectors; half++) {
        const vec weight = vec_load(weights + half * LANES);
        UNROLL for (int r = 0; r < rows; r += 2) sums[r + half % 2][half / 2] =
            multiply_add(sums[r + half % 2][half / 2], values[r], weight);
    }
}

INLINE void rearrange(Sums sums, int rows, int vectors) {
    UNROLL for (int r = 0; r < rows; r += 2) {
        UNROLL for (int v = 0; v < vectors; v++) vec_swap_quarters(&sums[r][v], &sums[r + 1][v]);
    }
}
#else
#ifdef BY_LANE_OF_INPUT
#define load_word vec_load_first_word
#else
#define load_word vec_splat_word
#define multiply_add_lane(sum, a, lane, b) multiply_add(sum, a, b)
#endif

// One step of depth.
INLINE void accumulate(Sums sums, const char *const *inputs, int64_t k, const float *weights, int rows,
                       int vectors) {
    vec weight[GEMM_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) weight[v] = vec_load(weights + v * LANES);
    UNROLL for (int r = 0; r < rows; r++) {
        const vec value = load_word(word_at(inputs[r], k));
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
            multiply_add_lane(sums[r][v], value, v % VECTOR_STEP, weight[v]);
    }
}

INLINE void rearrange(Sums sums, int rows, int vectors) { (void)sums, (void)rows, (void)vectors; }
#endif

// Tiles of nearly equal height, since a last one of a row or two would wait on its own sums.
typedef struct {
    int64_t count, height, taller;
} Tiling;

INLINE Tiling tiling_of(const Panel *panel, int vectors) {
    const int64_t count = ceil_div(panel->rows, tile_height(vectors)),
                  units = ceil_div(panel->rows, ROW_STEP);
    return (Tiling){count, units / count, units % count};
}

INLINE int64_t rows_of_tile(const Panel *panel, Tiling tiling, int64_t tile, int64_t first_row) {
    return min_i64((tiling.height + (tile < tiling.taller)) * ROW_STEP, panel->rows - first_row);
}

#ifdef SKIPS_ZEROS
// The same stretch of the next panel, as far as two prefetches a step can cover it.
INLINE Lookahead over_fewer_steps(Lookahead ahead, const Panel *panel, int64_t steps) {
    const int64_t bytes = (int64_t)ahead.step * panel->taps * panel->depth;
    return (Lookahead){ahead.address, (uintptr_t)min_i64(ceil_div(bytes, 2 * steps + 1), CACHE_LINE)};
}

INLINE void look_further(Lookahead *ahead) {
    UNROLL for (int i = 0; i < 2; i++, ahead->address += ahead->step)
        __builtin_prefetch((const void *)ahead->address, 0, 2);
}

#ifdef ITEM
#include "zeros_compacted.h"
#else
#include "zeros_masked.h"
#endif

INLINE void find_nonzeros_of_tiles(const Panel *panel) {
    const Tiling tiling = tiling_of(panel, GEMM_VECTORS);
    for (int64_t tile = 0, row = 0, rows; tile < tiling.count; tile++, row += rows) {
        rows = rows_of_tile(panel, tiling, tile, row);
        UNROLL for (int height = 1; height <= tile_height(GEMM_VECTORS); height++) {
            if (rows == height)
                find_nonzeros(panel, row, height);
        }
    }
}
#elif defined(IN_PAIRS)
#include "pairs.h"
#else
INLINE void accumulate_depth(const Panel *panel, Sums sums, int64_t first_row, Lookahead ahead, int rows,
                             int vectors) {
    const int height = round_to_row_step(rows), width = tile_width(vectors);
    const float *weights = panel->weights;
    const int64_t pitch = panel->weight_pitch, end = panel->input_offset + panel->depth;
    for (int64_t tap = 0; tap < panel->taps; tap++) {
        const char *inputs[MAX_TILE_ROWS];
        UNROLL for (int r = 0; r < height; r++) inputs[r] =
            panel->inputs[tap * panel->tap_pitch + first_row + min_i64(r, rows - 1)];
        int64_t k = panel->input_offset;
#ifdef BY_LANE_OF_INPUT
        for (; k + LANES <= end; k += LANES, weights += LANES * pitch, ahead.address += LANES * ahead.step) {
            __builtin_prefetch((const void *)ahead.address, 0, 2);
            accumulate_by_lane(sums, inputs, k, weights, pitch, rows, width);
        }
#endif
        for (; k < end; k += ROW_STEP, weights += ROW_STEP * pitch, ahead.address += ROW_STEP * ahead.step) {
            __builtin_prefetch((const void *)ahead.address, 0, 2);
            accumulate(sums, inputs, k, weights, height, width);
        }
    }
}
#endif

INLINE vec load_bias(const Panel *panel, int v, int vectors) {
    const int64_t count = v == vectors - 1 ? panel->columns - v * LANES : LANES;
    if (IS_INTEGER)
        return integer_starts(panel->bias, panel->corrections, v * LANES, count);
    return panel->bias ? vec_load_up_to(panel->bias + v * LANES, count) : vec_zero();
}

INLINE void clear_sums(Sums sums, int rows, int vectors) {
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_zero();
    }
}

INLINE void start_sums(const Panel *panel, Sums sums, int64_t first_row, int rows, int vectors) {
    if (!IS_INTEGER && panel->partials) {
        UNROLL for (int r = 0; r < rows; r++) {
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
                vec_load((const float *)panel->partials[first_row + r] + v * LANES);
        }
        return;
    }
    UNROLL for (int v = 0; v < vectors; v++) {
        const vec bias = load_bias(panel, v, vectors);
        UNROLL for (int r = 0; r < rows; r++) sums[r][v] = bias;
    }
}

INLINE bool is_bf16(int64_t item_size) { return PRODUCT == PRODUCT_BFLOAT16 && holds_bf16(item_size); }

// `last` is the number of columns in the last vector.
INLINE void add_addends(const Panel *panel, Sums sums, int64_t first_row, int rows, int vectors, int64_t last,
                        bool are_bf16) {
    const int64_t offset = panel->output_offset;
    UNROLL for (int r = 0; r < rows; r++) {
        const void *addend = panel->addends[first_row + r];
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] +=
            load_reals(addend, offset + v * LANES, v == vectors - 1 ? last : LANES, are_bf16);
    }
}

INLINE void store_clamped(const Panel *panel, Sums sums, int64_t first_row, int rows, int vectors,
                          int64_t last, bool as_bf16) {
    const int64_t offset = panel->output_offset;
    const float low = panel->low, high = panel->high;
    void *const *outputs = panel->outputs + first_row;
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_clamp(sums[r][v], low, high);
        store_vectors(outputs[r], offset, sums[r], vectors, last, as_bf16);
    }
}

INLINE void store_tile(const Panel *panel, Sums sums, int64_t first_row, int rows, int vectors,
                       int64_t last) {
    if (panel->addends && is_bf16(panel->addend_size))
        add_addends(panel, sums, first_row, rows, vectors, last, true);
    else if (panel->addends)
        add_addends(panel, sums, first_row, rows, vectors, last, false);
    if (is_bf16(panel->output_size))
        store_clamped(panel, sums, first_row, rows, vectors, last, true);
    else
        store_clamped(panel, sums, first_row, rows, vectors, last, false);
}

INLINE void store_bytes(const Panel *panel, OutputKind kind, Sums sums, int64_t first_row, int rows,
                        int vectors) {
    const Requantization rule = *panel->requantization;
    const float *multipliers = panel->multipliers;
    const int64_t offset = panel->output_offset;
    void *const *outputs = panel->outputs, *const *residuals = panel->addends;
    UNROLL for (int r = 0; r < rows; r++) {
        vec steps[GEMM_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) {
            steps[v] = vec_from_int((ivec)sums[r][v]) * vec_load(multipliers + v * LANES);
            if (kind == OUTPUT_BYTES_AFTER_ADD)
                steps[v] = add_residual(
                    &rule, steps[v], (const uint8_t *)residuals[first_row + r] + offset + v * LANES, LANES);
        }
        const bytevec bytes =
            pack_steps(steps, vectors, kind == OUTPUT_BYTES ? rule.rounding : rule.total_rounding);
        bytevec_store_up_to((uint8_t *)outputs[first_row + r] + offset, bytes, vectors * LANES);
    }
}

// The usual outputs stay in registers. The rest share one loop.
INLINE void finish_integer_tile(const Panel *panel, Sums sums, int64_t first_row, int rows, int vectors) {
    const OutputKind kind = panel->requantization->kind;
    const bool is_whole = panel->columns == vectors * LANES && rows >= tile_height(vectors) - 2;
    if (is_whole && kind == OUTPUT_BYTES) {
        store_bytes(panel, OUTPUT_BYTES, sums, first_row, rows, vectors);
    } else if (is_whole && kind == OUTPUT_BYTES_AFTER_ADD) {
        store_bytes(panel, OUTPUT_BYTES_AFTER_ADD, sums, first_row, rows, vectors);
    } else {
        Sums spilled;
        UNROLL for (int r = 0; r < rows; r++) {
            UNROLL for (int v = 0; v < vectors; v++) spilled[r][v] = sums[r][v];
        }
        requantize_tile(panel, spilled[0], first_row, rows);
    }
}

INLINE void finish_tile(const Panel *panel, Sums sums, int64_t first_row, int rows, int vectors) {
    if (IS_INTEGER) {
        finish_integer_tile(panel, sums, first_row, rows, vectors);
        return;
    }
    if (STARTS_FROM_ZERO) {
        Sums starts;
        start_sums(panel, starts, first_row, rows, vectors);
        UNROLL for (int r = 0; r < rows; r++) {
#ifdef HAS_FMA_F16
            UNROLL for (int v = 0; v < vectors; v += 2) vec_join_halves(&sums[r][v], &sums[r][v + 1]);
#endif
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] += starts[r][v];
        }
    }
    store_tile(panel, sums, first_row, rows, vectors, panel->columns - (vectors - 1) * LANES);
}

// Another core may hold these lines, and the tile would wait for them at its end.
INLINE void prefetch_residuals(const Panel *panel, int64_t first_row, int rows, int vectors) {
    const int64_t size = IS_INTEGER ? 1 : is_bf16(panel->addend_size) ? 2 : sizeof(float);
    UNROLL for (int r = 0; r < rows; r++) {
        const char *row = (const char *)panel->addends[first_row + r] + panel->output_offset * size;
        for (int64_t byte = 0; byte < vectors * LANES * size; byte += CACHE_LINE)
            __builtin_prefetch(row + byte, 1);
    }
}

// Gives each sum a register of its own on either side of the loop, so that none is moved within it.
INLINE void settle(Sums sums, int rows, int vectors) {
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_in_register(sums[r][v]);
    }
}

INLINE void multiply_tile(const Panel *panel, int64_t first_row, Lookahead ahead, int rows, int vectors) {
    const int height = round_to_row_step(rows);
    Sums sums;
    if (STARTS_FROM_ZERO)
        clear_sums(sums, height, tile_width(vectors));
    else
        start_sums(panel, sums, first_row, height, vectors);
    rearrange(sums, height, vectors);
    if (panel->addends)
        prefetch_residuals(panel, first_row, rows, vectors);

    settle(sums, height, vectors);
    accumulate_depth(panel, sums, first_row, ahead, rows, vectors);
    settle(sums, height, vectors);
    rearrange(sums, height, vectors);
    finish_tile(panel, sums, first_row, rows, vectors);
}

typedef void (*Tile)(const Panel *, int64_t first_row, Lookahead);

// A function for each shape of tile, so that each gets all the registers.
#define DEFINE_TILE(rows, vectors)                                                                           \
    static void tile_##rows##x##vectors(const Panel *panel, int64_t first_row, Lookahead ahead) {            \
        if (vectors <= MOST_VECTORS && rows <= tile_height(vectors))                                         \
            multiply_tile(panel, first_row, ahead, rows, vectors);                                           \
    }
#define NAME_TILE(rows, vectors) tile_##rows##x##vectors,
#define EACH_HEIGHT(F, v) F(1, v) F(2, v) F(3, v) F(4, v) F(5, v) F(6, v) F(7, v) F(8, v)
#define EACH_TILE(F) EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2) EACH_HEIGHT(F, 3) EACH_HEIGHT(F, 4)

EACH_TILE(DEFINE_TILE)

static const Tile tiles[] = {EACH_TILE(NAME_TILE)};

INLINE void multiply_tiles(const Panel *panel) {
    const int vectors = (int)ceil_div(panel->columns, LANES);
    const Tile *by_height = tiles + (vectors - 1) * MAX_TILE_ROWS;
    const Tiling tiling = tiling_of(panel, vectors);

    const int64_t steps = panel->taps * panel->depth;
    Lookahead ahead = {(uintptr_t)(panel->weights + steps * panel->weight_pitch),
                       (uintptr_t)ceil_div(panel->weight_pitch * (int64_t)sizeof(float), tiling.count)};
    for (int64_t tile = 0, row = 0; tile < tiling.count; tile++) {
        const int64_t rows = rows_of_tile(panel, tiling, tile, row);
        by_height[rows - 1](panel, row, ahead);
        row += rows;
        ahead.address += (uintptr_t)steps * ahead.step;
    }
}
