// Depthwise convolution. A tile of output pixels shares its input loads, and sweeps the channels in order.
#include "image.h"

#define TILE_WIDTH 4
#define MAX_TILE_HEIGHT 2
#define MAX_TILE_PIXELS (MAX_TILE_HEIGHT * TILE_WIDTH)
#define MAX_PATCH_PIXELS (7 * 11) // what a 5x5 filter reads at stride 2

// A square filter that has code of its own. Size zero stands for any other.
typedef struct {
    int size, stride;
} Filter;

typedef struct {
    float **inputs;
    float *outputs[MAX_TILE_PIXELS], *residuals[MAX_TILE_PIXELS];
    const float *weights, *bias;
    int64_t taps;
    bool has_residual;
    float low, high;
} Tile;

INLINE int patch_extent(Filter filter, int outputs) { return (outputs - 1) * filter.stride + filter.size; }

// Loads each pixel of the patch once, and adds it to every output that it reaches.
INLINE void accumulate_patch(vec *sums, const Tile *tile, int64_t channel, int64_t count, Filter filter,
                             int height) {
    const float *weights = tile->weights + channel * filter.size * filter.size;
    const int patch_width = patch_extent(filter, TILE_WIDTH);
    UNROLL for (int y = 0; y < patch_extent(filter, height); y++) {
        UNROLL for (int x = 0; x < patch_width; x++) {
            const vec value = vec_load_up_to(tile->inputs[y * patch_width + x] + channel, count);
            UNROLL for (int i = 0; i < height * TILE_WIDTH; i++) {
                const int ky = y - i / TILE_WIDTH * filter.stride, kx = x - i % TILE_WIDTH * filter.stride;
                if (within(ky, filter.size) && within(kx, filter.size))
                    sums[i] = vec_fma(value, vec_load(weights + (ky * filter.size + kx) * LANES), sums[i]);
            }
        }
    }
}

INLINE void accumulate_taps(vec *sums, const Tile *tile, int64_t channel, int64_t count) {
    const float *weights = tile->weights + channel * tile->taps;
    for (int64_t tap = 0; tap < tile->taps; tap++) {
        const vec weight = vec_load(weights + tap * LANES);
        UNROLL for (int i = 0; i < TILE_WIDTH; i++) sums[i] =
            vec_fma(vec_load_up_to(tile->inputs[tap * TILE_WIDTH + i] + channel, count), weight, sums[i]);
    }
}

INLINE void convolve_channels(const Tile *tile, int64_t channel, int64_t count, Filter filter, int height) {
    const int pixels = height * TILE_WIDTH;
    const vec bias = tile->bias ? vec_load_up_to(tile->bias + channel, count) : vec_zero();
    vec sums[MAX_TILE_PIXELS];
    UNROLL for (int i = 0; i < pixels; i++) sums[i] = bias;
    if (filter.size)
        accumulate_patch(sums, tile, channel, count, filter, height);
    else
        accumulate_taps(sums, tile, channel, count);
    if (tile->has_residual) {
        UNROLL for (int i = 0; i < pixels; i++) sums[i] +=
            vec_load_up_to(tile->residuals[i] + channel, count);
    }
    UNROLL for (int i = 0; i < pixels; i++)
        vec_store_up_to(tile->outputs[i] + channel, vec_clamp(sums[i], tile->low, tile->high), count);
}

static void point_at_taps(float **pointers, const Convolution *conv, float *input, Pixel corner,
                          float *zeros) {
    for (int64_t ky = 0; ky < conv->vertical.taps; ky++) {
        for (int64_t kx = 0; kx < conv->horizontal.taps; kx++, pointers += TILE_WIDTH) {
            const Pixel source = {corner.batch, input_index(&conv->vertical, corner.y, ky),
                                  input_index(&conv->horizontal, corner.x, kx)};
            point_along_row(pointers, &conv->input, input, source, conv->horizontal.stride, TILE_WIDTH,
                            zeros);
        }
    }
}

INLINE void convolve_band(const Convolution *conv, Pixel corner, const Window *window, const Frame *frame,
                          Filter filter, int height) {
    float *input = resolve(frame, conv->input.data), *zeros = resolve(frame, conv->zeros);
    float *output = resolve(frame, conv->output.data), *residual = resolve(frame, conv->residual.data);
    const int64_t begin = window->column_begin, end = window->column_end;
    float *patch[MAX_PATCH_PIXELS];
    Tile tile;
    tile.inputs = filter.size ? patch : frame->scratch;
    tile.weights = resolve(frame, conv->weights);
    tile.bias = resolve(frame, conv->bias);
    tile.taps = conv->vertical.taps * conv->horizontal.taps;
    tile.has_residual = residual != NULL;
    tile.low = conv->activation.low;
    tile.high = conv->activation.high;
    float *spare = (float *)((float **)frame->scratch + tile.taps * TILE_WIDTH);

    for (; corner.x < conv->output.width; corner.x += TILE_WIDTH) {
        if (filter.size)
            point_at_block(patch, &conv->input, input, first_input(conv, corner),
                           patch_extent(filter, height), patch_extent(filter, TILE_WIDTH), zeros);
        else
            point_at_taps(tile.inputs, conv, input, corner, zeros);
        point_at_block(tile.outputs, &conv->output, output, corner, height, TILE_WIDTH, spare);
        if (residual)
            point_at_block(tile.residuals, &conv->residual, residual, corner, height, TILE_WIDTH, spare);

        int64_t channel = begin;
        for (; channel + LANES <= end; channel += LANES)
            convolve_channels(&tile, channel, LANES, filter, height);
        if (channel < end)
            convolve_channels(&tile, channel, end - channel, filter, height);
        activate_pixels(&conv->activation, tile.outputs, height * TILE_WIDTH, begin, end - begin);
    }
}

INLINE int32_t convolve(const Convolution *conv, const Window *window, const Frame *frame, Filter filter) {
    const uint64_t float_mode = flush_denormals();
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Pixel corner = pixel_at(row, conv->output.height, 1);
        if (filter.size && row + 1 < window->row_end && corner.y + 1 < conv->output.height) {
            convolve_band(conv, corner, window, frame, filter, 2);
            row++;
        } else {
            convolve_band(conv, corner, window, frame, filter, 1);
        }
    }
    restore_float_mode(float_mode);
    return 0;
}

EXPORT int32_t acl_depthwise(const Convolution *conv, const Window *window, const Frame *frame) {
    return convolve(conv, window, frame, (Filter){0, 0});
}

EXPORT int32_t acl_depthwise_3x3_s1(const Convolution *conv, const Window *window, const Frame *frame) {
    return convolve(conv, window, frame, (Filter){3, 1});
}

EXPORT int32_t acl_depthwise_3x3_s2(const Convolution *conv, const Window *window, const Frame *frame) {
    return convolve(conv, window, frame, (Filter){3, 2});
}

EXPORT int32_t acl_depthwise_5x5_s1(const Convolution *conv, const Window *window, const Frame *frame) {
    return convolve(conv, window, frame, (Filter){5, 1});
}

EXPORT int32_t acl_depthwise_5x5_s2(const Convolution *conv, const Window *window, const Frame *frame) {
    return convolve(conv, window, frame, (Filter){5, 2});
}
