// Channels-last pictures, and windows that slide over them.
#include "common.h"

// Pitches are in elements.
typedef struct {
    int batches, height, width;
    int group_pitch, batch_pitch, row_pitch, pixel_pitch;
} Image;

// Output i reads the inputs i * stride - padding + tap * dilation.
typedef struct {
    int taps, stride, dilation, padding;
} Slide;

typedef struct {
    int batch, y, x;
} Pixel;

INLINE Pixel pixel_at(int index, Image image) {
    const int row = index / image.width;
    const Pixel pixel = {row / image.height, row % image.height, index % image.width};
    return pixel;
}

INLINE int pixel_offset(Image image, Pixel pixel) {
    return pixel.batch * image.batch_pitch + pixel.y * image.row_pitch + pixel.x * image.pixel_pitch;
}

INLINE int input_index(Slide slide, int output, int tap) {
    return output * slide.stride - slide.padding + tap * slide.dilation;
}

// The first tap of one output that falls in [range.x, range.y), and the one after the last.
INLINE int2 taps_within(Slide slide, int output, int2 range) {
    const int origin = input_index(slide, output, 0);
    const int first = ceil_div(max(range.x - origin, 0), slide.dilation);
    return (int2)(first, max(first, min(ceil_div(max(range.y - origin, 0), slide.dilation), slide.taps)));
}
