// Products of float32 rows and strips of 16-bit floats, which are [depth][lane]. Many rows may also come as
// 16-bit floats themselves, with an even depth, for the arithmetic of that type.
#include "api/tiles.h"
#include "simd/half.h"
#include "simd/narrow.h"
#include "strips.h"

#define STRIPS GEMM_VECTORS
#define TILE_ROWS gemm_rows(STRIPS)
#define MAX_TILE_ROWS 6
// Of unpacked weights, which so stay in the first-level cache.
#define CACHED_BYTES 32768
// A float16 sum takes this many terms before it joins a float32 one.
#define FLOAT16_TERMS 32
// Sums over alternate steps, which hide the latency of a multiply-add.
#define CHAINS 8
#define STEP_BYTES (2 * LANES)

typedef vec Row[STRIPS];

INLINE vec load_weights(bool is_bfloat16, const uint8_t *strip, int64_t k) {
    const uint16_t *source = (const uint16_t *)strip + k * LANES;
    return is_bfloat16 ? (vec)(vec_load_uint16(source) << 16) : vec_load_halves(source);
}

INLINE vec stream_strip(bool is_bfloat16, const uint8_t *strip, const float *input, int64_t depth) {
    vec sums[CHAINS];
    UNROLL for (int i = 0; i < CHAINS; i++) sums[i] = vec_zero();
    int64_t k = 0;
    for (; k + CHAINS <= depth; k += CHAINS) {
        fetch_ahead((uintptr_t)(strip + k * STEP_BYTES), CHAINS * STEP_BYTES);
        UNROLL for (int i = 0; i < CHAINS; i++) sums[i] =
            vec_scale_add(load_weights(is_bfloat16, strip, k + i), input[k + i], sums[i]);
    }
    for (; k < depth; k++)
        sums[0] = vec_scale_add(load_weights(is_bfloat16, strip, k), input[k], sums[0]);
    UNROLL for (int i = 1; i < CHAINS; i++) sums[0] += sums[i];
    return sums[0];
}

// To the nearest, in the upper half of each lane.
INLINE uvec round_to_bfloat16(vec x) {
    const uvec bits = (uvec)x;
    return (uvec)vec_select(x == x, (vec)(bits + 0x7fffu + (bits >> 16 & 1u)), vec_splat(NAN)) & 0xffff0000u;
}

// A word is a float or a pair of bfloat16. Float16 takes its vectors in pairs: one step of depth for two
// strips, and then the next step.
INLINE void unpack_strip(Product product, bool is_bfloat16, const uint8_t *strip, int64_t words,
                         Row *unpacked, int64_t position) {
    for (int64_t k = 0; k < words; k++) {
        if (product == PRODUCT_FLOAT32) {
            unpacked[k][position] = load_weights(is_bfloat16, strip, k);
        } else if (product == PRODUCT_BFLOAT16) {
            const uvec first = round_to_bfloat16(load_weights(is_bfloat16, strip, 2 * k));
            const uvec second = round_to_bfloat16(load_weights(is_bfloat16, strip, 2 * k + 1));
            unpacked[k][position] = (vec)(first >> 16 | second);
        } else {
            uint8_t *pair = (uint8_t *)&unpacked[k][position & ~1] + (position & 1) * STEP_BYTES;
            UNROLL for (int i = 0; i < 2; i++)
                memcpy(pair + i * sizeof(vec), strip + (2 * k + i) * STEP_BYTES, STEP_BYTES);
        }
    }
}

INLINE vec multiply_add(Product product, vec sum, const float *word, vec weights, int strip) {
#ifdef HAS_DOT_BF16
    if (product == PRODUCT_BFLOAT16)
        return vec_dot_bf16(sum, vec_splat_word(word), weights);
#endif
#ifdef HAS_FMA_F16
    if (product == PRODUCT_FLOAT16)
        return vec_fma_f16_lane(sum, vec_splat_word(word), strip % 2, weights);
#endif
    (void)product, (void)strip;
    return vec_scale_add(weights, *word, sum);
}

INLINE void multiply_rows(Product product, const Tile *tile, int rows) {
    const Row *weights = tile->weights;
    const float *inputs[MAX_TILE_ROWS];
    Row sums[MAX_TILE_ROWS];
    UNROLL for (int r = 0; r < rows; r++) {
        inputs[r] = tile_row(tile, r);
        UNROLL for (int s = 0; s < STRIPS; s++) sums[r][s] =
            product == PRODUCT_FLOAT16 ? vec_zero() : tile->totals[r * STRIPS + s];
    }
    uintptr_t ahead = tile->ahead;
    for (int64_t k = 0; k < tile->blocks; k++, ahead += tile->ahead_step) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        UNROLL for (int r = 0; r < rows; r++) {
            UNROLL for (int s = 0; s < STRIPS; s++) sums[r][s] =
                multiply_add(product, sums[r][s], inputs[r] + k, weights[k][s], s);
        }
    }
    vec *totals = tile->totals;
    UNROLL for (int r = 0; r < rows; r++) {
#ifdef HAS_FMA_F16
        if (product == PRODUCT_FLOAT16) {
            UNROLL for (int s = 0; s < STRIPS; s += 2) vec_join_halves(&sums[r][s], &sums[r][s + 1]);
        }
#endif
        UNROLL for (int s = 0; s < STRIPS; s++) totals[r * STRIPS + s] =
            product == PRODUCT_FLOAT16 ? totals[r * STRIPS + s] + sums[r][s] : sums[r][s];
    }
}

// The last tile of a band may be short.
INLINE void multiply_tile(Product product, const Tile *tile) {
    if (tile->rows <= 2)
        multiply_rows(product, tile, 2);
    else if (tile->rows <= 4 && TILE_ROWS > 4)
        multiply_rows(product, tile, 4);
    else
        multiply_rows(product, tile, TILE_ROWS);
}

// To the walk, a block is what meets one word of input.
INLINE int32_t multiply_halves(Product product, Loops loops, const BlockProductArguments *args,
                               const Window *window, const Frame *frame) {
    loops.block_bytes = (product == PRODUCT_FLOAT32 ? 1 : 2) * (int64_t)sizeof(uint16_t);
    loops.input_bytes = sizeof(float);
    loops.tile_rows = TILE_ROWS;
    loops.tile_strips = STRIPS;
    loops.unpacked_blocks = product == PRODUCT_FLOAT16 ? FLOAT16_TERMS : CACHED_BYTES / (int64_t)sizeof(Row);
    return multiply_strips(&loops, args, window, frame);
}

#define DEFINE_PRODUCT(name, product, is_bfloat16)                                                           \
    static vec stream_##name(const uint8_t *strip, const void *row, int64_t depth) {                         \
        return stream_strip(is_bfloat16, strip, row, depth);                                                 \
    }                                                                                                        \
    static void unpack_##name(const uint8_t *strip, int64_t words, void *unpacked, int64_t position) {       \
        unpack_strip(product, is_bfloat16, strip, words, unpacked, position);                                \
    }                                                                                                        \
    static void tile_##name(const Tile *tile) { multiply_tile(product, tile); }                              \
    EXPORT int32_t acl_multiply_##name##_strips(const BlockProductArguments *args, const Window *window,     \
                                                const Frame *frame) {                                        \
        const Loops loops = {.stream = product == PRODUCT_FLOAT32 ? stream_##name : NULL,                    \
                             .unpack = unpack_##name,                                                        \
                             .multiply = tile_##name};                                                       \
        return multiply_halves(product, loops, args, window, frame);                                         \
    }

DEFINE_PRODUCT(float16, PRODUCT_FLOAT32, false)
DEFINE_PRODUCT(bfloat16, PRODUCT_FLOAT32, true)
#ifdef HAS_DOT_BF16
DEFINE_PRODUCT(bfloat16_by_float16, PRODUCT_BFLOAT16, false)
DEFINE_PRODUCT(bfloat16_by_bfloat16, PRODUCT_BFLOAT16, true)
#endif
#ifdef HAS_FMA_F16
DEFINE_PRODUCT(float16_by_float16, PRODUCT_FLOAT16, false)
#endif
