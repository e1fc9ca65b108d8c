// Addressing pixels, and the epilogue that the convolution kernels share.
#pragma once

#include "api/spatial.h"
#include "simd/simd.h"

typedef struct {
    int64_t batch, y, x;
} Pixel;

INLINE Pixel pixel_at(int64_t index, int64_t height, int64_t width) {
    return (Pixel){index / width / height, index / width % height, index % width};
}

INLINE int64_t pixel_offset(const Image *image, Pixel pixel) {
    return pixel.batch * image->batch_pitch + pixel.y * image->row_pitch + pixel.x * image->pixel_pitch;
}

INLINE bool within(int64_t index, int64_t size) { return (uint64_t)index < (uint64_t)size; }

INLINE int64_t input_index(const Slide *slide, int64_t output, int64_t tap) {
    return output * slide->stride - slide->padding + tap * slide->dilation;
}

typedef struct {
    int64_t first, count;
} Taps;

// The taps of one output that fall in [begin, end).
INLINE Taps taps_within(const Slide *slide, int64_t output, int64_t begin, int64_t end) {
    const int64_t origin = input_index(slide, output, 0);
    if (origin >= begin && input_index(slide, output, slide->taps - 1) < end)
        return (Taps){0, slide->taps};
    const int64_t first = ceil_div(max_i64(begin - origin, 0), slide->dilation);
    const int64_t last = min_i64(ceil_div(max_i64(end - origin, 0), slide->dilation), slide->taps);
    return (Taps){first, max_i64(last - first, 0)};
}

// The pixel that the first tap of an output reads. It may lie in the padding.
INLINE Pixel first_input(const Convolution *convolution, Pixel output) {
    return (Pixel){output.batch, input_index(&convolution->vertical, output.y, 0),
                   input_index(&convolution->horizontal, output.x, 0)};
}

// Points at a block of pixels, row by row. Those outside the image point at `outside`.
INLINE void point_at_block(float **pointers, const Image *image, float *data, Pixel corner, int height,
                           int width, float *outside) {
    const int64_t origin = pixel_offset(image, corner), row_pitch = image->row_pitch,
                  pitch = image->pixel_pitch;
    const int64_t image_height = image->height, image_width = image->width;
    UNROLL for (int y = 0; y < height; y++) {
        const int64_t valid_width = within(corner.y + y, image_height) ? image_width : 0;
        UNROLL for (int x = 0; x < width; x++) pointers[y * width + x] =
            within(corner.x + x, valid_width) ? data + (origin + y * row_pitch + x * pitch) : outside;
    }
}

// Points at `count` pixels of one row, `step` apart.
INLINE void point_along_row(float **pointers, const Image *image, float *data, Pixel first, int64_t step,
                            int64_t count, float *outside) {
    const int64_t width = within(first.y, image->height) ? image->width : 0;
    const int64_t origin = pixel_offset(image, first), pitch = step * image->pixel_pitch;
    for (int64_t i = 0; i < count; i++)
        pointers[i] = within(first.x + i * step, width) ? data + (origin + i * pitch) : outside;
}

// The part of an activation that does not stay in registers, over pixels that were just written.
INLINE void activate_pixels(const Activation *activation, float *const *pixels, int64_t pixel_count,
                            int64_t channel, int64_t channel_count) {
    if (!activation->operation)
        return;
    for (int64_t i = 0; i < pixel_count; i++) {
        const void *values = pixels[i] + channel;
        activation->operation(channel_count, pixels[i] + channel, &values, activation->parameters);
    }
}
