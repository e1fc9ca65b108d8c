// Prepares both operands of a product with block weights: the weights once, and the input in every run.
#include <float.h>
#include <math.h>

#include "api/block_product.h"
#include "block_strips.h"

#define RUN_VECTORS (RUN_LENGTH / LANES)

// Sizes order as their bits do, and a NaN's come last.
INLINE ivec larger_size(ivec a, ivec b) {
    UNROLL for (int lane = 0; lane < LANES; lane++) a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    return a;
}

// Lane i of the result is the sum of the lanes of vectors[i], or else the largest.
INLINE ivec reduce_each(ivec vectors[LANES], bool adds) {
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLL for (int i = 0; i < half; i++) {
            const ivec low = (ivec)vec_zip_low((vec)vectors[i], (vec)vectors[i + half]);
            const ivec high = (ivec)vec_zip_high((vec)vectors[i], (vec)vectors[i + half]);
            vectors[i] = adds ? (ivec)((uvec)low + (uvec)high) : larger_size(low, high);
        }
    }
    return vectors[0];
}

INLINE ivec sizes_of(const float *values) {
    ivec largest = (ivec)vec_abs(vec_load(values));
    UNROLL for (int v = 1; v < RUN_VECTORS; v++) largest =
        larger_size(largest, (ivec)vec_abs(vec_load(values + v * LANES)));
    return largest;
}

// The result's lanes add up to the sum of the first half, plus that of the second in the upper 16 bits.
INLINE uvec store_steps(const float *values, float reciprocal, Run *run) {
    uvec sums = {0};
    UNROLL for (int v = 0; v < RUN_VECTORS; v++) {
        // The last place of this sum is one, and its lowest bits are a whole number in two's complement.
        const float shifter = 0x1.8p23f;
        const ivec steps =
            (ivec)(vec_load(values + v * LANES) * reciprocal + shifter) - (ivec)vec_splat(shifter);
        vec_store_bytes((uint8_t *)run->values + v * LANES, steps, LANES);
        sums += (uvec)steps << (v < RUN_VECTORS / 2 ? 0 : 16);
    }
    return sums;
}

// A run for each lane, so that they share the reductions. One that is not all finite gets a NaN as its scale.
INLINE void quantize_runs(const float *const sources[LANES], Run *const runs[LANES]) {
    ivec parts[LANES];
    UNROLL for (int i = 0; i < LANES; i++) parts[i] = sizes_of(sources[i]);
    const vec steps = (vec)reduce_each(parts, false) * (1.0f / INT8_MAX);
    const vec scales = vec_select(steps <= FLT_MAX, steps, vec_splat(NAN));
    const vec reciprocals = vec_select(steps >= FLT_MIN, 1.0f / steps, vec_zero());
    UNROLL for (int i = 0; i < LANES; i++) parts[i] = (ivec)store_steps(sources[i], reciprocals[i], runs[i]);
    const ivec both = reduce_each(parts, true);
    for (int i = 0; i < LANES; i++) {
        const int32_t first = (int16_t)both[i], second = (both[i] >> 16) + (first < 0);
        runs[i]->scale = scales[i];
        runs[i]->sums[0] = first;
        runs[i]->sums[1] = second;
        runs[i]->sums[2] = first + second;
    }
}

EXPORT int32_t acl_quantize_runs(const QuantizeRunsArguments *args, const Window *window,
                                 const Frame *frame) {
    const float *input = resolve(frame, args->input), *sources[LANES];
    Run *output = resolve(frame, args->output), *runs[LANES];
    for (int64_t row = window->row_begin, column = window->column_begin; row < window->row_end;) {
        for (int i = 0; i < LANES; i++) {
            const int64_t existing = min_i64(row, window->row_end - 1); // spare lanes repeat some of its runs
            sources[i] = input + existing * args->input_pitch + column * RUN_LENGTH;
            runs[i] = output + existing * args->runs + column;
            if (++column == window->column_end)
                row++, column = window->column_begin;
        }
        quantize_runs(sources, runs);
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
