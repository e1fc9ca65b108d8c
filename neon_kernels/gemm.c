// Convolution and matrix multiplication as a product of input rows and packed weights.
#include <math.h>

#include "image.h"
#include "panel.h"

// The rows in hand: one pointer for each, and for each tap of the input.
typedef struct {
    int64_t group, rows;
    float **inputs, **outputs, **residuals;
} RowBlock;

INLINE float *group_data(const Image *image, int64_t group, const Frame *frame) {
    float *data = resolve(frame, image->data);
    return data ? data + group * image->group_pitch : NULL;
}

static void point_at_rows(const Convolution *conv, const RowBlock *block, int64_t first_pixel,
                          const Frame *frame) {
    float *input = group_data(&conv->input, block->group, frame), *zeros = resolve(frame, conv->zeros);
    float *output = group_data(&conv->output, block->group, frame);
    float *residual = group_data(&conv->residual, block->group, frame);
    for (int64_t row = 0, run; row < block->rows; row += run) {
        const Pixel pixel = pixel_at(first_pixel + row, conv->output.height, conv->output.width);
        run = min_i64(block->rows - row, conv->output.width - pixel.x);
        point_along_row(block->outputs + row, &conv->output, output, pixel, 1, run, NULL);
        if (residual)
            point_along_row(block->residuals + row, &conv->residual, residual, pixel, 1, run, NULL);
        float **inputs = block->inputs + row;
        for (int64_t ky = 0; ky < conv->vertical.taps; ky++) {
            for (int64_t kx = 0; kx < conv->horizontal.taps; kx++, inputs += block->rows) {
                const Pixel source = {pixel.batch, input_index(&conv->vertical, pixel.y, ky),
                                      input_index(&conv->horizontal, pixel.x, kx)};
                point_along_row(inputs, &conv->input, input, source, conv->horizontal.stride, run, zeros);
            }
        }
    }
}

// Long sums go block by block, so that the weights stay in cache. The output carries the partial sums.
static void multiply_columns(const GemmArguments *args, const RowBlock *block, int64_t column,
                             int64_t columns, const Frame *frame) {
    const Convolution *conv = &args->convolution;
    const int64_t taps = conv->vertical.taps * conv->horizontal.taps;
    const float *weights = resolve(frame, conv->weights), *bias = resolve(frame, conv->bias);
    Panel panel = {
        .rows = block->rows,
        .columns = columns,
        .tap_pitch = block->rows,
        .weights = weights + block->group * args->weights_group_pitch + column * taps * conv->depth,
        .weight_pitch = args->panel_width,
        .bias = bias ? bias + block->group * args->bias_group_pitch + column : NULL,
        .addends = resolve(frame, conv->residual.data) ? (const float *const *)block->residuals : NULL,
        .outputs = block->outputs,
        .output_offset = column,
    };
    for (int64_t tap = 0; tap < taps; tap += args->tap_block) {
        for (int64_t k = 0; k < conv->depth; k += args->depth_block) {
            panel.inputs = (const float *const *)block->inputs + tap * block->rows;
            panel.input_offset = k;
            panel.taps = min_i64(args->tap_block, taps - tap);
            panel.depth = min_i64(args->depth_block, conv->depth - k);
            const bool last = tap + panel.taps == taps && k + panel.depth == conv->depth;
            panel.low = last ? conv->activation.low : -INFINITY;
            panel.high = last ? conv->activation.high : INFINITY;
            multiply_panel(&panel);
            panel.weights += panel.taps * panel.depth * args->panel_width;
            panel.bias = NULL;
            panel.addends = (const float *const *)block->outputs;
        }
    }
    activate_pixels(&conv->activation, block->outputs, block->rows, column, columns);
}

EXPORT int32_t acl_gemm(const GemmArguments *args, const Window *window, const Frame *frame) {
    const uint64_t float_mode = flush_denormals();
    const Convolution *conv = &args->convolution;
    const int64_t pixels = conv->output.batches * conv->output.height * conv->output.width;
    float **pointers = frame->scratch;
    RowBlock block = {.outputs = pointers,
                      .residuals = pointers + args->row_block,
                      .inputs = pointers + 2 * args->row_block};

    for (int64_t row = window->row_begin; row < window->row_end; row += block.rows) {
        const int64_t remaining = min_i64(window->row_end - row, pixels - row % pixels);
        block.group = row / pixels;
        block.rows = ceil_div(remaining, ceil_div(remaining, args->row_block));
        point_at_rows(conv, &block, row % pixels, frame);
        for (int64_t column = window->column_begin; column < window->column_end; column += args->panel_width)
            multiply_columns(args, &block, column, min_i64(args->panel_width, window->column_end - column),
                             frame);
    }
    restore_float_mode(float_mode);
    return 0;
}
