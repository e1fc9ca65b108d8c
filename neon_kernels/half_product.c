// Products of float32 rows and strips of 16-bit floats, which are [depth][lane]. The arithmetic is float32.
#include <math.h>

#include "block_product.h"
#include "panel.h"

#define HALF_VECTOR_BYTES (2 * LANES)
#define PANEL_WIDTH (GEMM_VECTORS * LANES)
// Sums over alternate steps, which hide the latency of a multiply-add.
#define CHAINS 8

INLINE vec load_weights(bool is_bfloat16, const uint8_t *strip, int64_t k) {
    const uint16_t *source = (const uint16_t *)strip + k * LANES;
    return is_bfloat16 ? (vec)(vec_load_uint16(source) << 16) : vec_load_halves(source);
}

INLINE vec stream_strip(bool is_bfloat16, const uint8_t *strip, const float *input, int64_t depth) {
    vec sums[CHAINS] = {0};
    int64_t k = 0;
    for (; k + CHAINS <= depth; k += CHAINS) {
        fetch_ahead(strip + k * HALF_VECTOR_BYTES, CHAINS * HALF_VECTOR_BYTES);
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

INLINE void multiply_few_rows(bool is_bfloat16, const BlockProductArguments *args, const Window *window,
                              const Frame *frame) {
    const Ends ends = ends_of(args, window, frame);
    for (int64_t column = window->column_begin; column < window->column_end; column += LANES) {
        const uint8_t *strip = strip_at(args, column, 0, window, frame);
        for (int64_t row = window->row_begin; row < window->row_end; row++)
            end_sum(&ends, stream_strip(is_bfloat16, strip, input_row(args, row, frame), args->depth), row,
                    column);
    }
}

// The float32 tiles run on a widened piece of the weights, and leave their sums in the panel's outputs.
INLINE void multiply_widened(bool is_bfloat16, const BlockProductArguments *args, Panel panel,
                             const uint8_t *const strips[GEMM_VECTORS], float *widened) {
    for (int64_t k = 0; k < args->depth; k += UNPACKED_DEPTH) {
        panel.input_offset = k;
        panel.depth = min_i64(UNPACKED_DEPTH, args->depth - k);
        for (int64_t i = 0; i < panel.depth; i++) {
            UNROLL for (int v = 0; v < GEMM_VECTORS; v++)
                vec_store(widened + i * PANEL_WIDTH + v * LANES, load_weights(is_bfloat16, strips[v], k + i));
        }
        multiply_panel(&panel);
        panel.partials = panel.outputs;
    }
}

INLINE void multiply_many_rows(bool is_bfloat16, const BlockProductArguments *args, const Window *window,
                               const Frame *frame) {
    const Ends ends = ends_of(args, window, frame);
    float *widened = frame->scratch, *totals = widened + UNPACKED_DEPTH * PANEL_WIDTH;
    void **inputs = (void **)(totals + args->row_block * PANEL_WIDTH), **outputs = inputs + args->row_block;
    Panel panel = {.taps = 1,
                   .inputs = inputs,
                   .weights = widened,
                   .weight_pitch = PANEL_WIDTH,
                   .outputs = outputs,
                   .low = -INFINITY,
                   .high = INFINITY};
    for (int64_t first = window->row_begin; first < window->row_end; first += args->row_block) {
        panel.rows = min_i64(args->row_block, window->row_end - first);
        for (int64_t row = 0; row < panel.rows; row++) {
            inputs[row] = (void *)input_row(args, first + row, frame);
            outputs[row] = totals + row * PANEL_WIDTH;
        }
        for (int64_t column = window->column_begin; column < window->column_end; column += PANEL_WIDTH) {
            const uint8_t *strips[GEMM_VECTORS];
            UNROLL for (int v = 0; v < GEMM_VECTORS; v++) strips[v] =
                strip_at(args, column, v, window, frame);
            panel.columns = min_i64(PANEL_WIDTH, ceil_div(window->column_end - column, LANES) * LANES);
            multiply_widened(is_bfloat16, args, panel, strips, widened);
            for (int64_t row = 0; row < panel.rows; row++) {
                for (int64_t i = 0; i < panel.columns; i += LANES)
                    end_sum(&ends, vec_load(totals + row * PANEL_WIDTH + i), first + row, column + i);
            }
        }
    }
}

// The two ways add in different orders, so the choice must not depend on the window.
INLINE int32_t multiply(bool is_bfloat16, const BlockProductArguments *args, const Window *window,
                        const Frame *frame) {
    const uint64_t float_mode = flush_denormals();
    if (args->rows <= MOST_STREAMED_ROWS)
        multiply_few_rows(is_bfloat16, args, window, frame);
    else
        multiply_many_rows(is_bfloat16, args, window, frame);
    restore_float_mode(float_mode);
    return 0;
}

EXPORT int32_t acl_multiply_float16_strips(const BlockProductArguments *args, const Window *window,
                                           const Frame *frame) {
    return multiply(false, args, window, frame);
}

EXPORT int32_t acl_multiply_bfloat16_strips(const BlockProductArguments *args, const Window *window,
                                            const Frame *frame) {
    return multiply(true, args, window, frame);
}
