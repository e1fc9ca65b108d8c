// Convolution and matrix multiplication as a product of input rows and packed weights.
#include <math.h>

#include "image.h"
#include "panel.h"

// The rows in hand: one pointer for each, and for each tap of the input.
typedef struct {
    int64_t group, rows;
    void **inputs, **outputs, **residuals, **partials;
    void *prepared; // what is worked out once for all panels
} RowBlock;

static void point_at_rows(const GemmArguments *args, const RowBlock *block, int64_t first_pixel,
                          const Frame *frame) {
    const Convolution *conv = &args->convolution;
    const int64_t group = block->group;
    const Canvas input =
        canvas_of(&conv->input, group * conv->input.group_pitch, resolve(frame, conv->zeros), frame);
    const Canvas output = canvas_of(&conv->output, group * conv->output.group_pitch, NULL, frame);
    const Canvas residual = canvas_of(&conv->residual, group * conv->residual.group_pitch, NULL, frame);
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

// The whole sum for some columns.
static Panel panel_at(const GemmArguments *args, const RowBlock *block, int64_t column, int64_t columns,
                      const Frame *frame) {
    const Convolution *conv = &args->convolution;
    const int64_t taps = conv->vertical.taps * conv->horizontal.taps,
                  channel = block->group * conv->channels + column;
    return (Panel){
        .rows = block->rows,
        .columns = columns,
        .taps = taps,
        .depth = conv->depth,
        .inputs = block->inputs,
        .tap_pitch = block->rows,
        .weights = words_from(conv->weights,
                              block->group * args->weights_group_pitch + column * taps * conv->depth, frame),
        .weight_pitch = args->panel_width,
        .bias = words_from(conv->bias, channel, frame),
        .addends = resolve(frame, conv->residual.data) ? block->residuals : NULL,
        .outputs = block->outputs,
        .output_offset = column,
        .input_size = conv->input.item_size,
        .addend_size = conv->residual.item_size,
        .output_size = conv->output.item_size,
        .low = conv->activation.low,
        .high = conv->activation.high,
        .prepared = block->prepared,
        .prepared_pitch = args->prepared_pitch,
        .weight_size = args->weight_size,
        .requantization = &conv->requantization,
        .multipliers = words_from(conv->requantization.multipliers, channel, frame),
        .corrections = words_from(conv->requantization.corrections, channel, frame),
    };
}

// A long sum goes block by block, so that the weights stay in cache.
static void in_blocks(PanelProduct *multiply, const GemmArguments *args, const RowBlock *block,
                      const Panel *whole) {
    Panel part = *whole;
    for (int64_t tap = 0; tap < whole->taps; tap += args->tap_block) {
        for (int64_t k = 0; k < whole->depth; k += args->depth_block) {
            part.inputs = block->inputs + tap * block->rows;
            part.input_offset = k;
            part.taps = min_i64(args->tap_block, whole->taps - tap);
            part.depth = min_i64(args->depth_block, whole->depth - k);
            const bool last = tap + part.taps == whole->taps && k + part.depth == whole->depth;
            part.addends = last ? whole->addends : NULL;
            part.outputs = last ? whole->outputs : block->partials;
            part.output_offset = last ? whole->output_offset : 0;
            part.output_size = last ? whole->output_size : (int64_t)sizeof(float);
            part.low = last ? whole->low : -INFINITY;
            part.high = last ? whole->high : INFINITY;
            multiply(&part);
            part.weights += part.taps * part.depth * args->panel_width;
            part.prepared += part.rows * part.prepared_pitch;
            part.partials = block->partials;
        }
    }
}

// Gives the product that takes the rows as they then are.
static PanelProduct *prepare_rows(const GemmArguments *args, const RowBlock *block, const Panel *rows) {
#ifdef HAS_MATRIX_INT8
    if (args->product == PRODUCT_INT8_MATRIX)
        pair_rows(rows, block->inputs, block->prepared);
#endif
    if (!args->prepared_pitch)
        return panel_product(args->product);
#ifdef HAS_COMPRESS
    if (args->product == PRODUCT_FLOAT32_PAIRED) {
        in_blocks(prepare_paired_rows, args, block, rows);
        return multiply_panel_paired;
    }
    if (args->product != PRODUCT_FLOAT32) {
        const bool is_int8 = args->product == PRODUCT_INT8;
        in_blocks(is_int8 ? find_nonzeros_int8 : find_nonzeros_bfloat16, args, block, rows);
        return is_int8 ? multiply_panel_int8_sparse : multiply_panel_bfloat16_sparse;
    }
#endif
    if (!has_many_zeros(rows))
        return multiply_panel;
    in_blocks(find_nonzeros_float32, args, block, rows);
    return multiply_panel_sparse;
}

static void multiply_rows(const GemmArguments *args, const RowBlock *block, const Window *window,
                          const Frame *frame) {
    const Panel rows = panel_at(args, block, 0, 0, frame);
    PanelProduct *multiply = prepare_rows(args, block, &rows);
    for (int64_t column = window->column_begin; column < window->column_end; column += args->panel_width) {
        const Panel panel =
            panel_at(args, block, column, min_i64(args->panel_width, window->column_end - column), frame);
        in_blocks(multiply, args, block, &panel);
        activate_pixels(&args->convolution.activation, block->outputs, block->rows, column, panel.columns);
    }
}

EXPORT int32_t acl_gemm(const GemmArguments *args, const Window *window, const Frame *frame) {
    const uint64_t float_mode = flush_denormals();
    const Image *output = &args->convolution.output;
    const int64_t pixels = output->batches * output->height * output->width, most = args->row_block;
    float *partials = frame->scratch;
    void **pointers = (void **)(partials + most * args->partial_pitch);
    const int64_t taps = args->convolution.vertical.taps * args->convolution.horizontal.taps;
    const uintptr_t end = (uintptr_t)(pointers + (3 + taps) * most);
    RowBlock block = {.prepared = (void *)(end + -end % CACHE_LINE),
                      .outputs = pointers,
                      .residuals = pointers + most,
                      .partials = pointers + 2 * most,
                      .inputs = pointers + 3 * most};
    for (int64_t row = 0; args->partial_pitch && row < most; row++)
        block.partials[row] = partials + row * args->panel_width;

    for (int64_t row = window->row_begin; row < window->row_end; row += block.rows) {
        const int64_t remaining = min_i64(window->row_end - row, pixels - row % pixels);
        block.group = row / pixels;
        block.rows = ceil_div(remaining, ceil_div(remaining, most));
        point_at_rows(args, &block, row % pixels, frame);
        multiply_rows(args, &block, window, frame);
    }
    restore_float_mode(float_mode);
    return 0;
}
