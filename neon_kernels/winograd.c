// Winograd's F(2x2, 3x3), F(3x3, 3x3) and F(4x4, 3x3). A worker transforms a block of tiles, multiplies it
// and transforms it back before it starts the next, so the transformed values stay in its cache.
#include <math.h>

#include "image.h"
#include "panel.h"

#define MAX_TILE 4
#define MAX_PATCH (MAX_TILE + 2)

// F(4, 3) interpolates at 0, +-NEAR, +-FAR and infinity. These round less than the usual 1 and 2.
#define NEAR 0.625f
#define FAR 1.5f

static const double points_of_2[] = {0, 1, -1};
static const double points_of_3[] = {0, 1, -1, 2};
static const double points_of_4[] = {0, NEAR, -NEAR, FAR, -FAR};

// In place, over the tile + 2 values that are `step` apart.
INLINE void transform_input(vec *d, int step, int tile) {
    const vec d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
    if (tile == 2) {
        d[0] = d2 - d0;
        d[step] = d2 + d1;
        d[2 * step] = d2 - d1;
        d[3 * step] = d3 - d1;
        return;
    }
    if (tile == 3) {
        const vec odd = d3 - d1, even = d2 - d0;
        d[0] = vec_scale_add(even, -2, odd);
        d[step] = vec_scale_add(d1, -2, d3 - d2);
        d[2 * step] = vec_scale_add(d1, 2, vec_scale_add(d2, -3, d3));
        d[3 * step] = odd;
        d[4 * step] = vec_scale_add(odd, -2, d[4 * step] - d2);
        return;
    }
    const float near2 = NEAR * NEAR, far2 = FAR * FAR;
    const vec d4 = d[4 * step], d5 = d[5 * step];
    const vec near_even = vec_scale_add(d2, -far2, d4), near_odd = vec_scale_add(d1, -far2, d3);
    const vec far_even = vec_scale_add(d2, -near2, d4), far_odd = vec_scale_add(d1, -near2, d3);
    d[0] = vec_scale_add(d0, near2 * far2, vec_scale_add(d2, -near2, near_even));
    d[step] = vec_scale_add(near_odd, NEAR, near_even);
    d[2 * step] = vec_scale_add(near_odd, -NEAR, near_even);
    d[3 * step] = vec_scale_add(far_odd, FAR, far_even);
    d[4 * step] = vec_scale_add(far_odd, -FAR, far_even);
    d[5 * step] = vec_scale_add(near_odd, -near2, vec_scale_add(d3, -far2, d5));
}

// In place: tile + 2 products become `tile` outputs.
INLINE void transform_output(vec *m, int step, int tile) {
    const vec near_even = m[step] + m[2 * step], near_odd = m[step] - m[2 * step];
    if (tile == 2) {
        m[0] += near_even;
        m[step] = near_odd + m[3 * step];
        return;
    }
    if (tile == 3) {
        m[0] += near_even + m[3 * step];
        m[step] = vec_scale_add(m[3 * step], 2, near_odd);
        m[2 * step] = vec_scale_add(m[3 * step], 4, near_even + m[4 * step]);
        return;
    }
    const vec far_even = m[3 * step] + m[4 * step], far_odd = m[3 * step] - m[4 * step];
    m[0] += near_even + far_even;
    m[step] = vec_scale_add(near_odd, NEAR, far_odd * FAR);
    m[2 * step] = vec_scale_add(near_even, NEAR * NEAR, far_even * (FAR * FAR));
    m[3 * step] =
        vec_scale_add(near_odd, NEAR * NEAR * NEAR, vec_scale_add(far_odd, FAR * FAR * FAR, m[5 * step]));
}

INLINE Pixel tile_corner(const Image *output, int64_t index, int tile) {
    const Pixel cell = pixel_at(index, ceil_div(output->height, tile), ceil_div(output->width, tile));
    return (Pixel){cell.batch, cell.y * tile, cell.x * tile};
}

INLINE void transform_patch_channels(void *const *pixels, int64_t channel, int64_t count, float *target,
                                     int64_t pitch, int tile, bool is_bf16) {
    const int patch = tile + 2;
    vec values[MAX_PATCH * MAX_PATCH];
    UNROLL for (int y = 0; y < patch; y++) {
        UNROLL for (int x = 0; x < patch; x++) values[y * patch + x] =
            load_reals(pixels[y * patch + x], channel, count, is_bf16);
        transform_input(values + y * patch, 1, tile);
    }
    UNROLL for (int x = 0; x < patch; x++) {
        transform_input(values + x, patch, tile);
        UNROLL for (int y = 0; y < patch; y++)
            vec_store(target + (y * patch + x) * pitch + channel, values[y * patch + x]);
    }
}

INLINE void transform_patch(const WinogradArguments *args, int64_t index, float *target, const Frame *frame,
                            int tile) {
    const Convolution *conv = &args->convolution;
    const int64_t depth = conv->depth, pitch = args->input_pitch;
    void *pixels[MAX_PATCH * MAX_PATCH];
    const Canvas input = canvas_of(&conv->input, 0, resolve(frame, conv->zeros), frame);
    point_at_block(pixels, input, first_input(conv, tile_corner(&conv->output, index, tile)), tile + 2,
                   tile + 2, 1);
    const bool is_bf16 = holds_bf16(conv->input.item_size);
    for (int64_t channel = 0; channel < depth; channel += LANES) {
        if (channel + LANES > depth)
            transform_patch_channels(pixels, channel, depth - channel, target, pitch, tile, is_bf16);
        else if (is_bf16)
            transform_patch_channels(pixels, channel, LANES, target, pitch, tile, true);
        else
            transform_patch_channels(pixels, channel, LANES, target, pitch, tile, false);
    }
}

// Where one tile's results go, from the first column of a panel on.
typedef struct {
    void *outputs[MAX_TILE * MAX_TILE], *residuals[MAX_TILE * MAX_TILE];
    const float *bias;
    bool has_residual, residual_is_bf16, output_is_bf16;
    float low, high;
} TileTarget;

INLINE void finish_tile_channels(const TileTarget *target, const float *products, int64_t pitch,
                                 int64_t channel, int64_t count, int tile) {
    const int patch = tile + 2;
    vec values[MAX_PATCH * MAX_PATCH];
    UNROLL for (int x = 0; x < patch; x++) {
        UNROLL for (int y = 0; y < patch; y++) values[y * patch + x] =
            vec_load(products + (y * patch + x) * pitch + channel);
        transform_output(values + x, patch, tile);
    }
    const vec bias = target->bias ? vec_load_up_to(target->bias + channel, count) : vec_zero();
    UNROLL for (int y = 0; y < tile; y++) {
        transform_output(values + y * patch, 1, tile);
        UNROLL for (int x = 0; x < tile; x++) {
            vec sum = values[y * patch + x] + bias;
            if (target->has_residual)
                sum += load_reals(target->residuals[y * tile + x], channel, count, target->residual_is_bf16);
            store_reals(target->outputs[y * tile + x], channel, vec_clamp(sum, target->low, target->high),
                        count, target->output_is_bf16);
        }
    }
}

INLINE void finish_tile(const WinogradArguments *args, int64_t index, const float *products, int64_t column,
                        int64_t columns, float *spare, const Frame *frame, int tile) {
    const Convolution *conv = &args->convolution;
    const Pixel corner = tile_corner(&conv->output, index, tile);
    const Canvas residual = canvas_of(&conv->residual, column, spare, frame);
    const float *bias = resolve(frame, conv->bias);
    TileTarget target;
    target.bias = bias ? bias + column : NULL;
    target.has_residual = residual.data != NULL;
    target.residual_is_bf16 = holds_bf16(conv->residual.item_size);
    target.output_is_bf16 = holds_bf16(conv->output.item_size);
    target.low = conv->activation.low;
    target.high = conv->activation.high;
    point_at_block(target.outputs, canvas_of(&conv->output, column, spare, frame), corner, tile, tile, 1);
    if (residual.data)
        point_at_block(target.residuals, residual, corner, tile, tile, 1);

    int64_t channel = 0;
    for (; channel + LANES <= columns; channel += LANES)
        finish_tile_channels(&target, products, args->product_pitch, channel, LANES, tile);
    if (channel < columns)
        finish_tile_channels(&target, products, args->product_pitch, channel, columns - channel, tile);
    activate_pixels(&conv->activation, target.outputs, tile * tile, 0, columns);
}

INLINE void convolve(const WinogradArguments *args, const Window *window, const Frame *frame, int tile) {
    const Convolution *conv = &args->convolution;
    const int64_t positions = (tile + 2) * (tile + 2), width = args->panel_width;
    float *inputs = frame->scratch;
    float *products = inputs + positions * args->input_pitch;
    float *spare = products + positions * args->product_pitch;
    void **input_rows = (void **)(spare + width), **product_rows = input_rows + args->tile_block;
    for (int64_t t = 0; t < args->tile_block; t++) {
        input_rows[t] = inputs + t * ceil_div(conv->depth, LANES) * LANES;
        product_rows[t] = products + t * width;
    }

    Panel panel = {.taps = 1,
                   .depth = conv->depth,
                   .inputs = input_rows,
                   .weight_pitch = width,
                   .outputs = product_rows,
                   .low = -INFINITY,
                   .high = INFINITY};
    for (int64_t first = window->row_begin; first < window->row_end; first += panel.rows) {
        const int64_t remaining = window->row_end - first;
        panel.rows = ceil_div(remaining, ceil_div(remaining, args->tile_block));
        for (int64_t t = 0; t < panel.rows; t++)
            transform_patch(args, first + t, input_rows[t], frame, tile);

        for (int64_t column = window->column_begin; column < window->column_end; column += width) {
            const int64_t columns = min_i64(width, window->column_end - column);
            panel.columns = ceil_div(columns, LANES) * LANES;
            panel.weights = (const float *)resolve(frame, conv->weights) + column * positions * conv->depth;
            for (int64_t position = 0; position < positions;
                 position++, panel.weights += conv->depth * width) {
                panel.input_offset = position * args->input_pitch;
                panel.output_offset = position * args->product_pitch;
                multiply_panel(&panel);
            }
            for (int64_t t = 0; t < panel.rows; t++)
                finish_tile(args, first + t, product_rows[t], column, columns, spare, frame, tile);
        }
    }
}

EXPORT int32_t acl_winograd(const WinogradArguments *args, const Window *window, const Frame *frame) {
    const uint64_t float_mode = flush_denormals();
    if (args->tile_size == 2)
        convolve(args, window, frame, 2);
    else if (args->tile_size == 3)
        convolve(args, window, frame, 3);
    else
        convolve(args, window, frame, 4);
    restore_float_mode(float_mode);
    return 0;
}

// Row i evaluates a filter at point i, over that point's Lagrange denominator. The last row is for infinity.
static void filter_transform(float matrix[MAX_PATCH][3], int64_t tile) {
    const double *points = tile == 2 ? points_of_2 : tile == 3 ? points_of_3 : points_of_4;
    for (int64_t i = 0; i <= tile; i++) {
        double term = 1;
        for (int64_t j = 0; j <= tile; j++)
            term /= i == j ? 1 : points[i] - points[j];
        for (int tap = 0; tap < 3; tap++, term *= points[i])
            matrix[i][tap] = (float)term;
    }
    for (int tap = 0; tap < 3; tap++)
        matrix[tile + 1][tap] = tap == 2;
}

INLINE vec combine(const float factors[3], vec a, vec b, vec c) {
    return vec_scale_add(a, factors[0], vec_scale_add(b, factors[1], c * factors[2]));
}

EXPORT int32_t acl_winograd_weights(const WinogradWeightsArguments *args, const Window *window,
                                    const Frame *frame) {
    const int64_t patch = args->tile_size + 2, size = args->panel_size;
    float matrix[MAX_PATCH][3];
    filter_transform(matrix, args->tile_size);
    for (int64_t panel = window->row_begin; panel < window->row_end; panel++) {
        const float *taps = (const float *)resolve(frame, args->input) + panel * 9 * size;
        float *transformed = (float *)resolve(frame, args->output) + panel * patch * patch * size;
        for (int64_t y = 0; y < patch; y++) {
            for (int64_t i = window->column_begin; i < window->column_end; i += LANES) {
                vec row[3];
                for (int x = 0; x < 3; x++)
                    row[x] =
                        combine(matrix[y], vec_load(taps + x * size + i), vec_load(taps + (3 + x) * size + i),
                                vec_load(taps + (6 + x) * size + i));
                for (int64_t x = 0; x < patch; x++)
                    vec_store(transformed + (y * patch + x) * size + i,
                              combine(matrix[x], row[0], row[1], row[2]));
            }
        }
    }
    return 0;
}
