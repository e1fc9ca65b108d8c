// Winograd's inner product of 1968: a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1. The last two terms
// are summed once for a row and once for a column, so two multiplies become one and two additions. Two thirds
// of the depth go so, which keeps a core's adders and multipliers equally busy.
//
// The sums round as if inputs and weights were of one size, so each row is first scaled to that of the
// weights.
//
// tile.h includes this, for a file that defines IN_PAIRS.
#include <math.h>

#define WIDTH (PAIRED_VECTORS * LANES)
#define CHAINS (2 * PAIRED_VECTORS)
#define THIRD (MAX_PAIRED_DEPTH / 3)

// The last part also has what the division by three leaves.
typedef struct {
    _Alignas(CACHE_LINE) float first[THIRD];
    float second[THIRD], rest[THIRD + 2];
    float own_products, inverse_scale;
    bool is_finite;
} PairedRow;

_Static_assert(sizeof(PairedRow) == PAIRED_ROW_BYTES, "Python sizes the scratch");

// For each of a few vectors in turn, the sum of its products. Separate sums hide the latency.
INLINE void add_products(vec sums[CHAINS], const float *a, const float *b, int64_t count, float scale) {
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES) {
        UNROLL for (int v = 0; v < CHAINS; v++) sums[v] =
            vec_fma(vec_load(a + i + v * LANES) * scale, vec_load(b + i + v * LANES) * scale, sums[v]);
    }
    UNROLL for (int v = 0; v < CHAINS; v++, i += LANES) {
        if (i < count)
            sums[v] = vec_fma(vec_load_up_to(a + i, count - i) * scale,
                              vec_load_up_to(b + i, count - i) * scale, sums[v]);
    }
}

INLINE float sum_of_products(const float *a, const float *b, int64_t count, float scale) {
    vec sums[CHAINS] = {0};
    add_products(sums, a, b, count, scale);
    return vec_sum_lanes(sums[0] + sums[1] + (sums[2] + sums[3]));
}

// Among those whose inverse is normal too. Scaling by it is exact.
INLINE float nearest_power_of_two(float x) {
    return ((vec)((ivec)vec_clamp(vec_splat(1.5f * x), 0x1p-126f, 0x1p126f) & 0x7F800000))[0];
}

INLINE void copy_scaled(float *target, const float *source, int64_t count, float scale) {
    for (int64_t i = 0; i < count; i += LANES)
        vec_store_up_to(target + i, vec_load_up_to(source + i, count - i) * scale, count - i);
}

INLINE void prepare_row(PairedRow *row, const float *input, int64_t depth, float weight_size) {
    // Squares that overflow or vanish are summed again in another unit.
    const float squares = sum_of_products(input, input, depth, 1.0f);
    const float unit = squares > 0x1p120f ? 0x1p-70f : squares < 0x1p-80f ? 0x1p70f : 1.0f;
    const float size =
        sqrtf((unit == 1.0f ? squares : sum_of_products(input, input, depth, unit)) / (float)depth);
    const float scale = nearest_power_of_two(unit * (weight_size / size));
    const int64_t third = depth / 3;
    copy_scaled(row->first, input, third, scale);
    copy_scaled(row->second, input + third, third, scale);
    copy_scaled(row->rest, input + 2 * third, depth - 2 * third, scale);
    row->is_finite = isfinite(size);
    row->own_products = sum_of_products(input, input + third, third, scale);
    row->inverse_scale = size == 0.0f ? 0.0f : 1.0f / scale;
}

// For each column of the panel.
INLINE void sum_own_products(const Panel *panel, vec sums[CHAINS]) {
    const int64_t third = panel->depth / 3 * WIDTH;
    add_products(sums, panel->weights, panel->weights + third, third, 1.0f);
    UNROLL for (int v = 0; v < PAIRED_VECTORS; v++) sums[v] += sums[PAIRED_VECTORS + v];
}

INLINE void add_single(Sums sums, const PairedRow *inputs, int64_t k, const float *weights, int rows,
                       int vectors) {
    vec weight[PAIRED_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) weight[v] = vec_load_once(weights + v * LANES);
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
            vec_fma(vec_splat(inputs[r].rest[k]), weight[v], sums[r][v]);
    }
}

// The single term goes between the pairs, so that the scheduler always sees work for both kinds of pipe.
INLINE void add_triple(Sums sums, const PairedRow *inputs, int64_t k, const float *weights, int64_t third,
                       int rows, int vectors) {
    vec weight[3][PAIRED_VECTORS];
    UNROLL for (int i = 0; i < 3 * vectors; i++) weight[i / vectors][i % vectors] =
        vec_load_once(weights + i / vectors * third + i % vectors * LANES);
    UNROLL for (int r = 0; r < rows; r++) {
        const vec first = vec_in_register(vec_splat(inputs[r].first[k])),
                  second = vec_in_register(vec_splat(inputs[r].second[k]));
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
            vec_fma(first + weight[1][v], second + weight[0][v], sums[r][v]);
        const vec single = vec_in_register(vec_splat(inputs[r].rest[k]));
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = vec_fma(single, weight[2][v], sums[r][v]);
    }
}

// The panel's corrections are its columns' own products.
INLINE void accumulate_depth(const Panel *panel, Sums sums, int64_t first_row, Lookahead ahead, int rows,
                             int vectors) {
    const PairedRow *inputs = (const PairedRow *)panel->prepared + first_row;
    const int64_t third = panel->depth / 3;
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] =
            -inputs[r].own_products - vec_load(panel->corrections + v * LANES);
    }
    const float *weights = panel->weights;
    for (int64_t k = 0; k < third; k++, weights += WIDTH, ahead.address += 3 * ahead.step) {
        __builtin_prefetch((const void *)ahead.address, 0, 2);
        add_triple(sums, inputs, k, weights, third * WIDTH, rows, vectors);
    }
    for (int64_t k = third; k < panel->depth - 2 * third; k++, weights += WIDTH)
        add_single(sums, inputs, k, weights + 2 * third * WIDTH, rows, vectors);
    UNROLL for (int r = 0; r < rows; r++) {
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] *= inputs[r].inverse_scale;
    }
}
