// Depthwise convolution. A tile of output pixels shares its input loads, and sweeps the channels in order.
#pragma once

#include "image.h"
#include "requantize.h"

#define TILE_WIDTH 4
#define MAX_TILE_HEIGHT 2
#define MAX_TILE_PIXELS (MAX_TILE_HEIGHT * TILE_WIDTH)
#define MAX_PATCH_PIXELS (7 * 11) // what a 5x5 filter reads at stride 2

// A square filter that has code of its own. Size zero stands for any other.
// Bytes are summed as floats, which is exact for the few taps that Python allows.
typedef struct {
    int size, stride;
    int input_size; // of a byte, a bfloat16 or a float
} Filter;

typedef struct {
    void **inputs;
    void *outputs[MAX_TILE_PIXELS], *residuals[MAX_TILE_PIXELS];
    const float *weights, *bias, *multipliers;
    int64_t taps;
    int64_t residual_size, output_size; // the first is zero if there is none
    float low, high;
    Requantization requantization;
} Tile;

INLINE bool has_bytes(Filter filter) { return filter.input_size == 1; }
INLINE int patch_extent(Filter filter, int outputs) { return (outputs - 1) * filter.stride + filter.size; }

INLINE vec load_input(const Tile *tile, int64_t index, int64_t channel, int64_t count, Filter filter) {
    if (has_bytes(filter))
        return load_steps((const uint8_t *)tile->inputs[index] + channel, count,
                          tile->requantization.input_format);
    return load_reals(tile->inputs[index], channel, count, holds_bf16(filter.input_size));
}

// Loads each pixel of the patch once, and adds it to every output that it reaches.
INLINE void accumulate_patch(vec *sums, const Tile *tile, int64_t channel, int64_t count, Filter filter,
                             int height) {
    const float *weights = tile->weights + channel * filter.size * filter.size;
    const int patch_width = patch_extent(filter, TILE_WIDTH);
    UNROLL for (int y = 0; y < patch_extent(filter, height); y++) {
        UNROLL for (int x = 0; x < patch_width; x++) {
            const vec value = load_input(tile, y * patch_width + x, channel, count, filter);
            UNROLL for (int i = 0; i < height * TILE_WIDTH; i++) {
                const int ky = y - i / TILE_WIDTH * filter.stride, kx = x - i % TILE_WIDTH * filter.stride;
                if (within(ky, filter.size) && within(kx, filter.size))
                    sums[i] = vec_fma(value, vec_load(weights + (ky * filter.size + kx) * LANES), sums[i]);
            }
        }
    }
}

INLINE void accumulate_taps(vec *sums, const Tile *tile, int64_t channel, int64_t count, Filter filter) {
    const float *weights = tile->weights + channel * tile->taps;
    for (int64_t tap = 0; tap < tile->taps; tap++) {
        const vec weight = vec_load(weights + tap * LANES);
        UNROLL for (int i = 0; i < TILE_WIDTH; i++) sums[i] =
            vec_fma(load_input(tile, tap * TILE_WIDTH + i, channel, count, filter), weight, sums[i]);
    }
}

INLINE void store_bytes(const Tile *tile, const vec *sums, vec bias, int64_t channel, int64_t count,
                        int pixels) {
    const Requantization rule = tile->requantization;
    const vec multipliers = vec_load_up_to(tile->multipliers + channel, count);
    UNROLL for (int i = 0; i < pixels; i++) {
        const uvec total = (uvec) __builtin_convertvector(sums[i], ivec) + (uvec)bias;
        requantize(&rule, OUTPUT_BYTES, (ivec)total, multipliers, tile->outputs[i], NULL, channel, count);
    }
}

INLINE void store_floats(const Tile *tile, vec *sums, int64_t channel, int64_t count, int pixels) {
    const float low = tile->low, high = tile->high;
    if (tile->residual_size) {
        UNROLL for (int i = 0; i < pixels; i++) sums[i] +=
            load_reals(tile->residuals[i], channel, count, holds_bf16(tile->residual_size));
    }
    UNROLL for (int i = 0; i < pixels; i++) sums[i] = vec_clamp(sums[i], low, high);
    if (holds_bf16(tile->output_size)) {
        UNROLL for (int i = 0; i < pixels; i++) store_reals(tile->outputs[i], channel, sums[i], count, true);
    } else {
        UNROLL for (int i = 0; i < pixels; i++) store_reals(tile->outputs[i], channel, sums[i], count, false);
    }
}

INLINE void convolve_channels(const Tile *tile, int64_t channel, int64_t count, Filter filter, int height) {
    const int pixels = height * TILE_WIDTH;
    const vec bias = tile->bias ? vec_load_up_to(tile->bias + channel, count) : vec_zero();
    vec sums[MAX_TILE_PIXELS];
    UNROLL for (int i = 0; i < pixels; i++) sums[i] = has_bytes(filter) ? vec_zero() : bias;
    if (filter.size)
        accumulate_patch(sums, tile, channel, count, filter, height);
    else
        accumulate_taps(sums, tile, channel, count, filter);
    if (has_bytes(filter))
        store_bytes(tile, sums, bias, channel, count, pixels);
    else
        store_floats(tile, sums, channel, count, pixels);
}

// `spacing` tiles interleave, and fill a stretch of the row between them.
INLINE int64_t next_tile(int64_t x, int64_t spacing) {
    return spacing == 1 || (x + 1) % spacing == 0 ? x + 1 + (TILE_WIDTH - 1) * spacing : x + 1;
}

INLINE void convolve_band(const Convolution *conv, Pixel corner, const Window *window, const Frame *frame,
                          Filter filter, int height) {
    const int64_t begin = window->column_begin, end = window->column_end;
    void *patch[MAX_PATCH_PIXELS];
    Tile tile = {
        .inputs = filter.size ? patch : frame->scratch,
        .weights = resolve(frame, conv->weights),
        .bias = resolve(frame, conv->bias),
        .multipliers = resolve(frame, conv->requantization.multipliers),
        .taps = conv->vertical.taps * conv->horizontal.taps,
        .residual_size = conv->residual.item_size,
        .output_size = conv->output.item_size,
        .low = conv->activation.low,
        .high = conv->activation.high,
        .requantization = conv->requantization,
    };
    void *spare = (void **)frame->scratch + tile.taps * TILE_WIDTH;
    const Canvas input = canvas_of(&conv->input, 0, resolve(frame, conv->zeros), frame);
    const Canvas output = canvas_of(&conv->output, 0, spare, frame);
    const Canvas residual = canvas_of(&conv->residual, 0, spare, frame);

    // Outputs share their inputs if they are as far apart as the taps are.
    const int64_t spacing = filter.size ? conv->horizontal.dilation : 1;
    for (; corner.x < conv->output.width; corner.x = next_tile(corner.x, spacing)) {
        if (filter.size)
            point_at_block(patch, input, first_input(conv, corner), patch_extent(filter, height),
                           patch_extent(filter, TILE_WIDTH), spacing);
        else
            point_at_taps(tile.inputs, TILE_WIDTH, conv, input, corner, TILE_WIDTH);
        point_at_block(tile.outputs, output, corner, height, TILE_WIDTH, spacing);
        if (residual.data)
            point_at_block(tile.residuals, residual, corner, height, TILE_WIDTH, spacing);

        int64_t channel = begin;
        for (; channel + LANES <= end; channel += LANES)
            convolve_channels(&tile, channel, LANES, filter, height);
        if (channel < end)
            convolve_channels(&tile, channel, end - channel, filter, height);
    }
    for (int y = 0; conv->activation.operation && y < height; y++)
        activate_row(&conv->activation, output, (Pixel){corner.batch, corner.y + y, 0}, begin, end - begin);
}

INLINE int32_t convolve(const Convolution *conv, const Window *window, const Frame *frame, Filter filter) {
    const uint64_t float_mode = flush_denormals();
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Pixel corner = pixel_at(row, conv->output.height, 1);
        if (filter.size && conv->vertical.dilation == 1 && row + 1 < window->row_end &&
            corner.y + 1 < conv->output.height) {
            convolve_band(conv, corner, window, frame, filter, 2);
            row++;
        } else {
            convolve_band(conv, corner, window, frame, filter, 1);
        }
    }
    restore_float_mode(float_mode);
    return 0;
}

#define EXPORT_DEPTHWISE(name, size, stride, input_size)                                                     \
    EXPORT int32_t acl_##name(const Convolution *conv, const Window *window, const Frame *frame) {           \
        return convolve(conv, window, frame, (Filter){size, stride, input_size});                            \
    }
