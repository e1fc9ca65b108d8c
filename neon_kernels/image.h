// Addressing pixels, and the epilogue that the convolution kernels share.
#pragma once

#include "api/spatial.h"
#include "simd/narrow.h"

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

INLINE Pixel next_pixel(const Image *image, Pixel pixel) {
    if (++pixel.x < image->width)
        return pixel;
    return pixel.y + 1 < image->height ? (Pixel){pixel.batch, pixel.y + 1, 0}
                                       : (Pixel){pixel.batch + 1, 0, 0};
}

// An image in this call's memory. Pixels beyond its edges are at `outside`.
typedef struct {
    const Image *image;
    char *data; // null for an image that is left out
    int64_t item_size;
    void *outside;
} Canvas;

// From `offset` elements into the image.
INLINE Canvas canvas_of(const Image *image, int64_t offset, void *outside, const Frame *frame) {
    char *data = resolve(frame, image->data);
    return (Canvas){image, data ? data + offset * image->item_size : NULL, image->item_size, outside};
}

// Points at a block of pixels that are `step` apart both ways, row by row.
INLINE void point_at_block(void **pointers, Canvas canvas, Pixel corner, int height, int width,
                           int64_t step) {
    const Image image = *canvas.image;
    const int64_t origin = pixel_offset(&image, corner);
    UNROLL for (int y = 0; y < height; y++) {
        const int64_t valid_width = within(corner.y + y * step, image.height) ? image.width : 0;
        UNROLL for (int x = 0; x < width; x++) {
            const int64_t offset = origin + (y * image.row_pitch + x * image.pixel_pitch) * step;
            pointers[y * width + x] = within(corner.x + x * step, valid_width)
                                          ? canvas.data + offset * canvas.item_size
                                          : canvas.outside;
        }
    }
}

// Points at `count` pixels of one row, `step` apart.
INLINE void point_along_row(void **pointers, Canvas canvas, Pixel first, int64_t step, int64_t count) {
    const int64_t width = within(first.y, canvas.image->height) ? canvas.image->width : 0;
    const int64_t origin = pixel_offset(canvas.image, first) * canvas.item_size;
    const int64_t pitch = step * canvas.image->pixel_pitch * canvas.item_size;
    for (int64_t i = 0; i < count; i++)
        pointers[i] = within(first.x + i * step, width) ? canvas.data + (origin + i * pitch) : canvas.outside;
}

// Points at what each tap reads for `count` outputs of one row. One tap's pointers are `pitch` after the
// last's.
INLINE void point_at_taps(void **pointers, int64_t pitch, const Convolution *conv, Canvas input, Pixel first,
                          int64_t count) {
    for (int64_t ky = 0; ky < conv->vertical.taps; ky++) {
        for (int64_t kx = 0; kx < conv->horizontal.taps; kx++, pointers += pitch) {
            const Pixel source = {first.batch, input_index(&conv->vertical, first.y, ky),
                                  input_index(&conv->horizontal, first.x, kx)};
            point_along_row(pointers, input, source, conv->horizontal.stride, count);
        }
    }
}

// The part of an activation that does not stay in registers, over values that were just written.
INLINE void activate(const Activation *activation, float *values, int64_t count) {
    activation->operation(count, values, &(const void *){values}, activation->parameters);
}

// Pixels that lie end to end go in one call, which fills the vectors however few channels there are.
INLINE void activate_pixels(const Activation *activation, void *const *pixels, int64_t pixel_count,
                            int64_t channel, int64_t channel_count) {
    for (int64_t i = 0, run; activation->operation && i < pixel_count; i += run) {
        float *first = pixels[i];
        for (run = 1; i + run < pixel_count && pixels[i + run] == first + run * channel_count;)
            run++;
        activate(activation, first + channel, run * channel_count);
    }
}

INLINE void activate_row(const Activation *activation, Canvas output, Pixel start, int64_t channel,
                         int64_t channel_count) {
    const Image *image = output.image;
    float *first = (float *)output.data + pixel_offset(image, start) + channel;
    const int64_t run = image->pixel_pitch == channel_count ? image->width : 1;
    for (int64_t x = 0; x < image->width; x += run)
        activate(activation, first + x * image->pixel_pitch, run * channel_count);
}
