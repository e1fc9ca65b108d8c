// 3x3 depthwise convolution of bytes, on dot products. Four rows of one column make a word for each channel,
// which serves the three outputs beside it, and at stride 1 those of two rows.
#include "image.h"
#include "requantize.h"

#ifdef HAS_DOT_INT8

#define SIZE 3
#define WORD_ROWS 4
#define BLOCK_VECTORS 4
#define BLOCK (BLOCK_VECTORS * LANES)

// Some neighbouring channels of one or two rows of outputs.
typedef struct {
    int stride, height, vectors;
    int64_t count;
} Shape;

typedef struct {
    const uint8_t *rows[WORD_ROWS], *padding;
    int64_t pitches[WORD_ROWS]; // zero for a row of padding
    int64_t width;
    uint8_t flip; // to the sign that the instruction takes
} Inputs;

typedef struct {
    vec weights[2][SIZE][BLOCK_VECTORS]; // for the upper and the lower output
    vec starts[BLOCK_VECTORS], multipliers[BLOCK_VECTORS];
} Filters;

typedef struct {
    vec words[BLOCK_VECTORS];
} Column;

INLINE Column load_column(const Inputs *inputs, int64_t x, Shape shape) {
    bytevec rows[WORD_ROWS] = {0};
    UNROLL for (int y = 0; y < SIZE + shape.height - 1; y++) {
        const uint8_t *pixel = __builtin_expect(within(x, inputs->width), 1)
                                   ? inputs->rows[y] + x * inputs->pitches[y]
                                   : inputs->padding;
        rows[y] = bytevec_load_up_to(pixel, shape.count) ^ inputs->flip;
    }
    Column column;
    vec_zip_bytes(rows, column.words);
    return column;
}

INLINE void load_filters(Filters *filters, const Convolution *conv, int64_t channel, Shape shape,
                         const Frame *frame) {
    const float *weights = (const float *)resolve(frame, conv->weights) + channel * SIZE;
    const float *bias = resolve(frame, conv->bias),
                *corrections = resolve(frame, conv->requantization.corrections);
    const float *multipliers = resolve(frame, conv->requantization.multipliers);
    UNROLL for (int v = 0; v < shape.vectors; v++) {
        const int64_t first = channel + v * LANES, count = max_i64(shape.count - v * LANES, 0);
        UNROLL for (int x = 0; x < SIZE; x++) {
            filters->weights[0][x][v] = vec_load(weights + x * BLOCK + v * LANES);
            filters->weights[1][x][v] = (vec)((uvec)filters->weights[0][x][v] << 8);
        }
        filters->starts[v] = filters->multipliers[v] = vec_zero();
        if (count > 0) {
            filters->starts[v] = integer_starts(bias, corrections, first, count);
            filters->multipliers[v] = vec_load_up_to(multipliers + first, count);
        }
    }
}

INLINE bytevec convolve_pixel(const Column columns[SIZE], const Filters *filters, int y, Rounding rounding,
                              Shape shape) {
    vec steps[BLOCK_VECTORS];
    UNROLL for (int v = 0; v < shape.vectors; v++) {
        vec sum = filters->starts[v];
        UNROLL for (int x = 0; x < SIZE; x++) sum =
            vec_dot_int8(sum, columns[x].words[v], filters->weights[y][x][v]);
        steps[v] = vec_from_int((ivec)sum) * filters->multipliers[v];
    }
    return pack_steps(steps, shape.vectors, rounding);
}

INLINE void convolve_block(const Convolution *conv, Pixel start, int64_t channel, Shape shape,
                           const Frame *frame) {
    const Pixel corner = first_input(conv, start);
    Inputs inputs = {.padding = resolve(frame, conv->zeros),
                     .width = conv->input.width,
                     .flip =
                         (uint8_t)(conv->requantization.input_format.flip ^ (DOT_INT8_IS_SIGNED ? 128 : 0))};
    const uint8_t *image = (const uint8_t *)resolve(frame, conv->input.data) + channel;
    UNROLL for (int y = 0; y < WORD_ROWS; y++) {
        const bool exists = within(corner.y + y, conv->input.height);
        inputs.rows[y] = exists ? image + pixel_offset(&conv->input, (Pixel){corner.batch, corner.y + y, 0})
                                : inputs.padding;
        inputs.pitches[y] = exists ? conv->input.pixel_pitch : 0;
    }
    Filters filters;
    load_filters(&filters, conv, channel, shape, frame);

    const Image output = conv->output;
    const Rounding rounding = conv->requantization.rounding;
    uint8_t *target = (uint8_t *)resolve(frame, output.data) + pixel_offset(&output, start) + channel;
    const int kept = SIZE - shape.stride;
    Column columns[SIZE];
    UNROLL for (int i = 0; i < kept; i++) columns[i] = load_column(&inputs, corner.x + i, shape);
    for (int64_t x = 0; x < output.width; x++, target += output.pixel_pitch) {
        UNROLL for (int i = kept; i < SIZE; i++) columns[i] =
            load_column(&inputs, corner.x + x * shape.stride + i, shape);
        UNROLL for (int y = 0; y < shape.height; y++)
            bytevec_store_up_to(target + y * output.row_pitch,
                                convolve_pixel(columns, &filters, y, rounding, shape), shape.count);
        UNROLL for (int i = 0; i < kept; i++) columns[i] = columns[i + shape.stride];
    }
}

INLINE void convolve_rows(const Convolution *conv, Pixel start, const Window *window, const Frame *frame,
                          int stride, int height) {
    for (int64_t channel = window->column_begin; channel < window->column_end; channel += BLOCK) {
        const int64_t count = window->column_end - channel;
        if (count >= BLOCK)
            convolve_block(conv, start, channel, (Shape){stride, height, BLOCK_VECTORS, BLOCK}, frame);
        else if (count > BLOCK / 2)
            convolve_block(conv, start, channel, (Shape){stride, height, BLOCK_VECTORS, count}, frame);
        else
            convolve_block(conv, start, channel, (Shape){stride, height, BLOCK_VECTORS / 2, count}, frame);
    }
}

// Rows are output rows, and columns channels, which begin at a block. Weights are [block][column of the
// filter][channel] words.
EXPORT int32_t acl_depthwise_dot(const Convolution *conv, const Window *window, const Frame *frame) {
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Pixel start = pixel_at(row, conv->output.height, 1);
        if (conv->vertical.stride == 2) {
            convolve_rows(conv, start, window, frame, 2, 1);
        } else if (row + 1 < window->row_end && start.y + 1 < conv->output.height) {
            convolve_rows(conv, start, window, frame, 1, 2);
            row++;
        } else {
            convolve_rows(conv, start, window, frame, 1, 1);
        }
    }
    return 0;
}

#endif
