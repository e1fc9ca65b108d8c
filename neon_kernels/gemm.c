// Convolution and matrix multiplication as a product of input rows and packed weights.
#include <math.h>

#include "image.h"
#include "panel.h"

// The rows in hand: one pointer for each, and for each tap of the input.
typedef struct {
    int64_t group, rows;
    void **inputs, **outputs, **residuals;
} RowBlock;

static void point_at_rows(const GemmArguments *args, const RowBlock *block, int64_t first_pixel,
                          const Frame *frame) {
    const Convolution *conv = &args->convolution;
    const int64_t group = block->group;
    const Canvas input = canvas_of(&conv->input, group * conv->input.group_pitch, args->input_size,
                                   resolve(frame, conv->zeros), frame);
    const Canvas output =
        canvas_of(&conv->output, group * conv->output.group_pitch, args->output_size, NULL, frame);
    const Canvas residual =
        canvas_of(&conv->residual, group * conv->residual.group_pitch, args->output_size, NULL, frame);
    for (int64_t row = 0, run; row < block->rows; row += run) {
        const Pixel pixel = pixel_at(first_pixel + row, conv->output.height, conv->output.width);
        run = min_i64(block->rows - row, conv->output.width - pixel.x);
        point_along_row(block->outputs + row, output, pixel, 1, run);
        if (residual.data)
            point_along_row(block->residuals + row, residual, pixel, 1, run);
        point_at_taps(block->inputs + row, block->rows, conv, input, pixel, run);
    }
}

INLINE const float *words_from(Address vector, int64_t first, const Frame *frame) {
    const float *words = resolve(frame, vector);
    return words ? words + first : NULL;
}

// Long float sums go block by block, so that the weights stay in cache. The output carries the partial sums.
static void multiply_columns(const GemmArguments *args, const RowBlock *block, int64_t column,
                             int64_t columns, const Frame *frame) {
    const Convolution *conv = &args->convolution;
    const int64_t taps = conv->vertical.taps * conv->horizontal.taps,
                  channel = block->group * conv->channels + column;
    PanelProduct *multiply = panel_product(args->product);
    Panel panel = {
        .rows = block->rows,
        .columns = columns,
        .tap_pitch = block->rows,
        .weights = words_from(conv->weights,
                              block->group * args->weights_group_pitch + column * taps * conv->depth, frame),
        .weight_pitch = args->panel_width,
        .bias = words_from(conv->bias, channel, frame),
        .addends = resolve(frame, conv->residual.data) ? block->residuals : NULL,
        .outputs = block->outputs,
        .output_offset = column,
        .requantization = &conv->requantization,
        .multipliers = words_from(conv->requantization.multipliers, channel, frame),
        .corrections = words_from(conv->requantization.corrections, channel, frame),
    };
    for (int64_t tap = 0; tap < taps; tap += args->tap_block) {
        for (int64_t k = 0; k < conv->depth; k += args->depth_block) {
            panel.inputs = block->inputs + tap * block->rows;
            panel.input_offset = k;
            panel.taps = min_i64(args->tap_block, taps - tap);
            panel.depth = min_i64(args->depth_block, conv->depth - k);
            const bool last = tap + panel.taps == taps && k + panel.depth == conv->depth;
            panel.low = last ? conv->activation.low : -INFINITY;
            panel.high = last ? conv->activation.high : INFINITY;
            multiply(&panel);
            panel.weights += panel.taps * panel.depth * args->panel_width;
            panel.bias = NULL;
            panel.addends = block->outputs;
        }
    }
    activate_pixels(&conv->activation, block->outputs, block->rows, column, columns);
}

EXPORT int32_t acl_gemm(const GemmArguments *args, const Window *window, const Frame *frame) {
    const uint64_t float_mode = flush_denormals();
    const Convolution *conv = &args->convolution;
    const int64_t pixels = conv->output.batches * conv->output.height * conv->output.width;
    void **pointers = frame->scratch;
    RowBlock block = {.outputs = pointers,
                      .residuals = pointers + args->row_block,
                      .inputs = pointers + 2 * args->row_block};

    for (int64_t row = window->row_begin; row < window->row_end; row += block.rows) {
        const int64_t remaining = min_i64(window->row_end - row, pixels - row % pixels);
        block.group = row / pixels;
        block.rows = ceil_div(remaining, ceil_div(remaining, args->row_block));
        point_at_rows(args, &block, row % pixels, frame);
        for (int64_t column = window->column_begin; column < window->column_end; column += args->panel_width)
            multiply_columns(args, &block, column, min_i64(args->panel_width, window->column_end - column),
                             frame);
    }
    restore_float_mode(float_mode);
    return 0;
}
