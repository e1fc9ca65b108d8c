// Products of float32 rows and strips of 16-bit floats, which are [depth][lane]. The arithmetic is float32.
#include "simd/half.h"
#include "strips.h"

#define STRIPS GEMM_VECTORS
#define TILE_ROWS gemm_rows(STRIPS)
#define MAX_TILE_ROWS 6
// Widened weights stay in the first-level cache.
#define WIDENED_BYTES 32768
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
        fetch_ahead(strip + k * STEP_BYTES, CHAINS * STEP_BYTES);
        UNROLL for (int i = 0; i < CHAINS; i++) sums[i] =
            vec_scale_add(load_weights(is_bfloat16, strip, k + i), input[k + i], sums[i]);
    }
    for (; k < depth; k++)
        sums[0] = vec_scale_add(load_weights(is_bfloat16, strip, k), input[k], sums[0]);
    UNROLL for (int width = CHAINS / 2; width > 0; width /= 2) {
        UNROLL for (int i = 0; i < width; i++) sums[i] += sums[i + width];
    }
    return sums[0];
}

INLINE void widen_strip(bool is_bfloat16, const uint8_t *strip, int64_t depth, Row *widened,
                        int64_t position) {
    for (int64_t k = 0; k < depth; k++)
        widened[k][position] = load_weights(is_bfloat16, strip, k);
}

static void multiply_widened(const Tile *tile) {
    const Row *weights = tile->weights;
    const float *inputs[MAX_TILE_ROWS];
    Row sums[MAX_TILE_ROWS];
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
        inputs[r] = tile_row(tile, r);
        UNROLL for (int s = 0; s < STRIPS; s++) sums[r][s] = tile->totals[r * STRIPS + s];
    }
    uintptr_t ahead = tile->ahead;
    for (int64_t k = 0; k < tile->blocks; k++, ahead += tile->ahead_step) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        UNROLL for (int r = 0; r < TILE_ROWS; r++) {
            UNROLL for (int s = 0; s < STRIPS; s++) sums[r][s] =
                vec_scale_add(weights[k][s], inputs[r][k], sums[r][s]);
        }
    }
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
        UNROLL for (int s = 0; s < STRIPS; s++) tile->totals[r * STRIPS + s] = sums[r][s];
    }
}

#define DEFINE_PRODUCT(type, is_bfloat16)                                                                    \
    static vec stream_##type(const uint8_t *strip, const void *row, int64_t depth) {                         \
        return stream_strip(is_bfloat16, strip, row, depth);                                                 \
    }                                                                                                        \
    static void widen_##type(const uint8_t *strip, int64_t depth, void *widened, int64_t position) {         \
        widen_strip(is_bfloat16, strip, depth, widened, position);                                           \
    }                                                                                                        \
    EXPORT int32_t acl_multiply_##type##_strips(const BlockProductArguments *args, const Window *window,     \
                                                const Frame *frame) {                                        \
        const Loops loops = {.block_bytes = sizeof(uint16_t),                                                \
                             .input_bytes = sizeof(float),                                                   \
                             .tile_rows = TILE_ROWS,                                                         \
                             .tile_strips = STRIPS,                                                          \
                             .unpacked_blocks = WIDENED_BYTES / sizeof(Row),                                 \
                             .stream = stream_##type,                                                        \
                             .unpack = widen_##type,                                                         \
                             .multiply = multiply_widened};                                                  \
        return multiply_strips(&loops, args, window, frame);                                                 \
    }

DEFINE_PRODUCT(float16, false)
DEFINE_PRODUCT(bfloat16, true)
