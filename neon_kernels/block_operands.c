// Prepares both operands of a product with block weights: the weights once, and the input in every run.
#include <float.h>

#include "api/block_product.h"
#include "block_strips.h"

#define RUN_VECTORS (RUN_LENGTH / LANES)

INLINE int32_t sum_of_lanes(ivec x) {
    UNROLL for (int width = LANES; width > 1; width /= 2) x =
        (ivec)vec_zip_low((vec)x, (vec)x) + (ivec)vec_zip_high((vec)x, (vec)x);
    return x[0];
}

// Sizes order as their bits do, and a NaN's come last.
INLINE vec larger_size(vec a, vec b) { return vec_select((ivec)a > (ivec)b, a, b); }

INLINE float largest_size(const float *values) {
    vec largest = vec_abs(vec_load(values));
    UNROLL for (int v = 1; v < RUN_VECTORS; v++) largest =
        larger_size(largest, vec_abs(vec_load(values + v * LANES)));
    UNROLL for (int width = LANES; width > 1; width /= 2) largest =
        larger_size(vec_zip_low(largest, largest), vec_zip_high(largest, largest));
    return largest[0];
}

// A run with a NaN or an infinity has that as its scale, and zeros as its values.
INLINE void quantize_run(const float *values, Run *run) {
    const float scale = largest_size(values) * (1.0f / INT8_MAX);
    if (!(scale >= FLT_MIN && scale <= FLT_MAX)) {
        *run = (Run){.scale = scale};
        return;
    }
    const float reciprocal = 1.0f / scale;
    ivec sums = {0}; // that of the second half is in the upper 16 bits
    UNROLL for (int v = 0; v < RUN_VECTORS; v++) {
        const ivec steps =
            __builtin_convertvector(vec_round(vec_load(values + v * LANES) * reciprocal), ivec);
        vec_store_bytes((uint8_t *)run->values + v * LANES, steps, LANES);
        sums += v < RUN_VECTORS / 2 ? steps : steps * 0x10000;
    }
    const int32_t both = sum_of_lanes(sums), first = (int16_t)both, second = (both - first) >> 16;
    run->scale = scale;
    run->sums[0] = first;
    run->sums[1] = second;
    run->sums[2] = first + second;
}

EXPORT int32_t acl_quantize_runs(const QuantizeRunsArguments *args, const Window *window,
                                 const Frame *frame) {
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const float *input = (const float *)resolve(frame, args->input) + row * args->input_pitch;
        Run *output = (Run *)resolve(frame, args->output) + row * args->runs;
        for (int64_t run = window->column_begin; run < window->column_end; run++)
            quantize_run(input + run * RUN_LENGTH, output + run);
    }
    return 0;
}

static void interleave_block(BlockLayout layout, const uint8_t *source, int64_t pitch, int64_t rows,
                             uint8_t *target) {
    if (rows < LANES)
        memset(target, 0, (size_t)layout.size * LANES);
    for (int offset = layout.halves; is_in_halves(layout, offset); offset += 2) {
        for (int64_t row = 0; row < rows; row++)
            memcpy(target + offset * LANES + 2 * row, source + row * pitch + offset, 2);
    }
    const int first = layout.halves ? 0 : 2 * layout.half_count,
              end = first + layout.size - 2 * layout.half_count;
    for (int offset = first; offset < end; offset += 4) {
        for (int64_t row = 0; row < rows; row++) {
            uint32_t word;
            memcpy(&word, source + row * pitch + offset, sizeof word);
            word = interleaved_word(layout, offset, word);
            memcpy(target + offset * LANES + 4 * row, &word, sizeof word);
        }
    }
}

static int32_t interleave(BlockLayout layout, const InterleaveArguments *args, const Window *window,
                          const Frame *frame) {
    const uint8_t *input = resolve(frame, args->input);
    uint8_t *output = resolve(frame, args->output);
    for (int64_t strip = window->row_begin; strip < window->row_end; strip++) {
        const int64_t first = strip * LANES, rows = min_i64(args->rows - first, LANES);
        for (int64_t block = 0; block < args->blocks; block++)
            interleave_block(layout, input + first * args->input_pitch + block * layout.size,
                             args->input_pitch, rows,
                             output + (strip * args->blocks + block) * layout.size * LANES);
    }
    return 0;
}

#define DEFINE_INTERLEAVE(format)                                                                            \
    EXPORT int32_t acl_interleave_##format(const InterleaveArguments *args, const Window *window,            \
                                           const Frame *frame) {                                             \
        return interleave(layout_of_##format(), args, window, frame);                                        \
    }

EACH_INTEGER_FORMAT(DEFINE_INTERLEAVE)
