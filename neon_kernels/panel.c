#include "panel.h"

#include "api/tiles.h"

#define MAX_TILE_ROWS 8

// Spreads the fetch of the next panel evenly over this one's arithmetic.
typedef struct {
    uintptr_t address;
    uintptr_t step; // for each unit of depth
} Lookahead;

typedef vec Sums[MAX_TILE_ROWS][GEMM_VECTORS];

#ifdef GEMM_BY_LANE
// LANES steps of depth. Each row is loaded once, and its lanes multiply the weights in turn.
INLINE void accumulate_by_lane(Sums sums, const float *const *inputs, int64_t k, const float *weights,
                               int64_t pitch, int rows, int vectors) {
    vec values[MAX_TILE_ROWS];
    UNROLL for (int r = 0; r < rows; r++) values[r] = vec_load(inputs[r] + k);
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            vec weight = vec_load(weights + lane * pitch + v * LANES);
            UNROLL for (int r = 0; r < rows; r++) sums[r][v] =
                vec_fma_lane(weight, values[r], lane, sums[r][v]);
        }
    }
}
#endif

INLINE void accumulate(Sums sums, const float *const *inputs, int64_t k, const float *weights, int rows,
                       int vectors) {
    vec weight[GEMM_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) weight[v] = vec_load(weights + v * LANES);
    UNROLL for (int r = 0; r < rows; r++) {
        vec value = vec_splat(inputs[r][k]);
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_fma(value, weight[v], sums[r][v]);
    }
}

// `last` is the number of columns in the last vector.
INLINE void store_tile(const Panel *panel, Sums sums, int64_t first_row, int rows, int vectors,
                       int64_t last) {
    const int64_t offset = panel->output_offset;
    const float low = panel->low, high = panel->high;
    float *const *outputs = panel->outputs + first_row;
    if (panel->addends) {
        UNROLL for (int r = 0; r < rows; r++) {
            const float *addend = panel->addends[first_row + r] + offset;
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] +=
                vec_load_up_to(addend + v * LANES, v == vectors - 1 ? last : LANES);
        }
    }
    UNROLL for (int r = 0; r < rows; r++) {
        float *output = outputs[r] + offset;
        UNROLL for (int v = 0; v < vectors; v++) vec_store_up_to(
            output + v * LANES, vec_clamp(sums[r][v], low, high), v == vectors - 1 ? last : LANES);
    }
}

INLINE void multiply_tile(const Panel *panel, int64_t first_row, Lookahead ahead, int rows, int vectors) {
    Sums sums;
    UNROLL for (int v = 0; v < vectors; v++) {
        const int64_t count = v == vectors - 1 ? panel->columns - v * LANES : LANES;
        vec bias = panel->bias ? vec_load_up_to(panel->bias + v * LANES, count) : vec_zero();
        UNROLL for (int r = 0; r < rows; r++) sums[r][v] = bias;
    }

    const float *weights = panel->weights;
    const int64_t pitch = panel->weight_pitch, end = panel->input_offset + panel->depth;
    for (int64_t tap = 0; tap < panel->taps; tap++) {
        const float *inputs[MAX_TILE_ROWS];
        UNROLL for (int r = 0; r < rows; r++) inputs[r] =
            panel->inputs[tap * panel->tap_pitch + first_row + r];
        int64_t k = panel->input_offset;
#ifdef GEMM_BY_LANE
        for (; k + LANES <= end; k += LANES, weights += LANES * pitch, ahead.address += LANES * ahead.step) {
            __builtin_prefetch((const void *)ahead.address, 0, 2);
            accumulate_by_lane(sums, inputs, k, weights, pitch, rows, vectors);
        }
#endif
        for (; k < end; k++, weights += pitch, ahead.address += ahead.step) {
            __builtin_prefetch((const void *)ahead.address, 0, 2);
            accumulate(sums, inputs, k, weights, rows, vectors);
        }
    }

    const int64_t last = panel->columns - (vectors - 1) * LANES;
    if (last == LANES)
        store_tile(panel, sums, first_row, rows, vectors, LANES);
    else
        store_tile(panel, sums, first_row, rows, vectors, last);
}

typedef void (*Tile)(const Panel *, int64_t first_row, Lookahead);

// A function for each shape of tile, so that each gets all the registers.
#define DEFINE_TILE(rows, vectors)                                                                           \
    static void tile_##rows##x##vectors(const Panel *panel, int64_t first_row, Lookahead ahead) {            \
        if (vectors <= GEMM_VECTORS && rows <= gemm_rows(vectors))                                           \
            multiply_tile(panel, first_row, ahead, rows, vectors);                                           \
    }
#define NAME_TILE(rows, vectors) tile_##rows##x##vectors,
#define EACH_HEIGHT(F, v) F(1, v) F(2, v) F(3, v) F(4, v) F(5, v) F(6, v) F(7, v) F(8, v)
#define EACH_TILE(F) EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2) EACH_HEIGHT(F, 3) EACH_HEIGHT(F, 4)

EACH_TILE(DEFINE_TILE)

static const Tile tiles[] = {EACH_TILE(NAME_TILE)};

void multiply_panel(const Panel *panel) {
    const int vectors = (int)ceil_div(panel->columns, LANES);
    const Tile *by_height = tiles + (vectors - 1) * MAX_TILE_ROWS;

    // Tiles of nearly equal height, since a last one of a row or two would wait on its own sums.
    const int64_t count = ceil_div(panel->rows, gemm_rows(vectors));
    const int64_t height = panel->rows / count, taller = panel->rows % count;

    const int64_t steps = panel->taps * panel->depth;
    Lookahead ahead = {(uintptr_t)(panel->weights + steps * panel->weight_pitch),
                       (uintptr_t)ceil_div(panel->weight_pitch * (int64_t)sizeof(float), count)};
    for (int64_t tile = 0, row = 0; tile < count; tile++) {
        const int64_t rows = height + (tile < taller);
        by_height[rows - 1](panel, row, ahead);
        row += rows;
        ahead.address += (uintptr_t)steps * ahead.step;
    }
}

EXPORT void acl_tiles(Tiles *result) {
    *result = (Tiles){LANES, GEMM_VECTORS, {gemm_rows(1), gemm_rows(2), gemm_rows(3), gemm_rows(4)}};
}
