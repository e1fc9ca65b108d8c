#include "sparse.h"

#define MAX_VECTORS (SPARSE_PANELS * GEMM_VECTORS)
#define SAMPLED_TILES 3
#define MAX_DENSITY 0.8f

typedef struct {
    const float *row[SPARSE_ROWS];
} Rows;

// A last tile that is short repeats its last row.
INLINE Rows rows_at(const Panel *panel, int64_t tap, int64_t k, int64_t first) {
    Rows rows;
    UNROLL for (int r = 0; r < SPARSE_ROWS; r++) rows.row[r] =
        (const float *)panel->inputs[tap * panel->tap_pitch + min_i64(first + r, panel->rows - 1)] + k;
    return rows;
}

INLINE uint64_t mask_of(Rows rows, int64_t depth) {
    uint64_t mask = 0;
    for (int64_t k = 0; k < depth; k += LANES) {
        ivec any = {0};
        UNROLL for (int r = 0; r < SPARSE_ROWS; r++) any |= (ivec)vec_load_up_to(rows.row[r] + k, depth - k);
        mask |= (uint64_t)vec_nonzero_lanes(vec_abs((vec)any)) << k;
    }
    return mask;
}

INLINE uint64_t mask_at(const Panel *panel, int64_t tap, int64_t k, int64_t first) {
    const Rows rows = rows_at(panel, tap, k, first);
    return panel->depth - k >= SPARSE_BLOCK ? mask_of(rows, SPARSE_BLOCK) : mask_of(rows, panel->depth - k);
}

bool has_many_zeros(const Panel *panel) {
    int nonzeros = 0;
    for (int64_t sample = 0; sample < SAMPLED_TILES; sample++) {
        const int64_t first = (2 * sample + 1) * panel->rows / (2 * SAMPLED_TILES);
        for (int64_t k = 0; k < panel->depth; k += SPARSE_BLOCK)
            nonzeros += __builtin_popcountll(mask_at(panel, panel->taps / 2, k, first));
    }
    return (float)nonzeros < MAX_DENSITY * (float)(SAMPLED_TILES * panel->depth);
}

void find_nonzeros(const Panel *panel, uint64_t *masks) {
    const int64_t tiles = ceil_div(panel->rows, SPARSE_ROWS);
    for (int64_t tile = 0; tile < tiles; tile++) {
        uint64_t *mask = masks + tile;
        for (int64_t tap = 0; tap < panel->taps; tap++) {
            for (int64_t k = 0; k < panel->depth; k += SPARSE_BLOCK, mask += tiles)
                *mask = mask_at(panel, tap, k, tile * SPARSE_ROWS);
        }
    }
}

// One block of depth.
typedef struct {
    int64_t tap, k;
    const float *weights;
    int64_t panel_size;
    const uint64_t *masks;
    const float *bias; // for the first block only
    bool is_last;
    uintptr_t next_weights;
    uint64_t wanted_next; // the steps of the next block that some tile takes
} Block;

// `vectors` in each of `panels`.
typedef struct {
    int vectors, panels;
} Width;

typedef vec Sums[SPARSE_ROWS][MAX_VECTORS];

INLINE void accumulate(Sums sums, Rows rows, uint64_t mask, const Block *block, int64_t pitch, Width width) {
    for (; mask; mask &= mask - 1) {
        const uint64_t k = (unsigned)__builtin_ctzll(mask);
        vec values[SPARSE_ROWS];
        UNROLL for (int r = 0; r < SPARSE_ROWS; r++) values[r] = vec_splat(rows.row[r][k]);
        const float *weights = block->weights + k * (width.panels > 1 ? width.vectors * LANES : pitch);
        UNROLL for (int p = 0; p < width.panels; p++, weights += block->panel_size) {
            UNROLL for (int v = 0; v < width.vectors; v++) {
                const vec weight = vec_load_once(weights + v * LANES);
                UNROLL for (int r = 0; r < SPARSE_ROWS; r++) {
                    vec *sum = &sums[r][p * width.vectors + v];
                    *sum = vec_fma(values[r], weight, *sum);
                }
            }
        }
    }
}

INLINE void finish_row(const Panel *panel, int64_t row, const vec *sums, int vectors, int64_t columns) {
    const float *addend = panel->addends ? (const float *)panel->addends[row] + panel->output_offset : NULL;
    float *output = (float *)panel->outputs[row] + panel->output_offset;
    const float low = panel->low, high = panel->high;
    UNROLL for (int v = 0; v < vectors; v++) {
        const int64_t count = columns - v * LANES;
        if (count > 0) {
            const vec total = addend ? sums[v] + vec_load_up_to(addend + v * LANES, count) : sums[v];
            vec_store_up_to(output + v * LANES, vec_clamp(total, low, high), count);
        }
    }
}

INLINE void finish_tile(const Panel *panel, int64_t first, Sums sums, int vectors) {
    UNROLL for (int r = 0; r < SPARSE_ROWS; r++) {
        if (first + r >= panel->rows)
            return;
        if (panel->columns == vectors * LANES)
            finish_row(panel, first + r, sums[r], vectors, vectors * LANES);
        else
            finish_row(panel, first + r, sums[r], vectors, panel->columns);
    }
}

INLINE void prefetch_step(const Block *block, int64_t offset, Width width) {
    UNROLL for (int p = 0; p < width.panels; p++) {
        const uintptr_t first =
            block->next_weights + (uintptr_t)(offset + p * block->panel_size) * sizeof(float);
        UNROLL for (size_t byte = 0; byte < width.vectors * sizeof(vec); byte += CACHE_LINE)
            __builtin_prefetch((const void *)(first + byte), 0, 2);
    }
}

INLINE void multiply_block(const Panel *panel, Block block, float *partials, Width width) {
    const int vectors = width.panels * width.vectors;
    const int64_t pitch = panel->weight_pitch, tiles = ceil_div(panel->rows, SPARSE_ROWS);
    const int64_t rows_ahead = ceil_div(__builtin_popcountll(block.wanted_next), tiles);

    for (int64_t tile = 0; tile < tiles; tile++, partials += SPARSE_ROWS * vectors * LANES) {
        for (int64_t i = 0; i < rows_ahead && block.wanted_next;
             i++, block.wanted_next &= block.wanted_next - 1)
            prefetch_step(&block, __builtin_ctzll(block.wanted_next) * pitch, width);
        Sums sums;
        UNROLL for (int r = 0; r < SPARSE_ROWS; r++) {
            const float *start = block.bias ? block.bias : partials + r * vectors * LANES;
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_load(start + v * LANES);
        }
        accumulate(sums, rows_at(panel, block.tap, block.k, tile * SPARSE_ROWS), block.masks[tile], &block,
                   pitch, width);
        if (block.is_last) {
            finish_tile(panel, tile * SPARSE_ROWS, sums, vectors);
        } else {
            UNROLL for (int i = 0; i < SPARSE_ROWS * vectors; i++)
                vec_store(partials + i * LANES, sums[i / vectors][i % vectors]);
        }
    }
}

typedef void BlockProduct(const Panel *panel, const Block *block, float *partials);

// A function for each width, so that each gets all the registers.
#define DEFINE_WIDTH(vectors, panels)                                                                        \
    static void multiply_##vectors##x##panels(const Panel *panel, const Block *block, float *partials) {     \
        if (vectors <= GEMM_VECTORS)                                                                         \
            multiply_block(panel, *block, partials, (Width){vectors, panels});                               \
    }
#define NAME_WIDTH(vectors, panels) multiply_##vectors##x##panels,
#define EACH_WIDTH(F) F(1, 1) F(1, 2) F(2, 1) F(2, 2) F(3, 1) F(3, 2) F(4, 1) F(4, 2)

EACH_WIDTH(DEFINE_WIDTH)

static BlockProduct *block_product(const Panel *panel) {
    static BlockProduct *const products[] = {EACH_WIDTH(NAME_WIDTH)};
    const int64_t vectors = ceil_div(min_i64(panel->columns, panel->weight_pitch), LANES);
    return products[(vectors - 1) * SPARSE_PANELS + (panel->columns > panel->weight_pitch)];
}

void multiply_sparse(const Panel *panel, const uint64_t *masks, float *partials) {
    _Alignas(CACHE_LINE) float bias[MAX_VECTORS * LANES] = {0};
    if (panel->bias)
        memcpy(bias, panel->bias, (size_t)panel->columns * sizeof(float));
    const int64_t tiles = ceil_div(panel->rows, SPARSE_ROWS);
    Block block = {.weights = panel->weights,
                   .panel_size = panel->taps * panel->depth * panel->weight_pitch,
                   .masks = masks,
                   .bias = bias};
    for (block.tap = 0; block.tap < panel->taps; block.tap++) {
        for (block.k = 0; block.k < panel->depth; block.k += SPARSE_BLOCK) {
            block.is_last = block.tap == panel->taps - 1 && block.k + SPARSE_BLOCK >= panel->depth;
            const float *following =
                block.weights + min_i64(SPARSE_BLOCK, panel->depth - block.k) * panel->weight_pitch;
            // After the last block come the first blocks of the next panels.
            const uint64_t *next_masks = block.is_last ? masks : block.masks + tiles;
            block.next_weights = (uintptr_t)following +
                                 (block.is_last ? (SPARSE_PANELS - 1) * block.panel_size * sizeof(float) : 0);
            block.wanted_next = 0;
            for (int64_t tile = 0; tile < tiles; tile++)
                block.wanted_next |= next_masks[tile];
            block_product(panel)(panel, &block, partials);
            block.weights = following;
            block.masks = next_masks;
            block.bias = NULL;
        }
    }
}
