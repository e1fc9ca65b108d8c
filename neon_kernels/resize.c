// Separable resizing by tables. An output row blends input rows into scratch, and then blends along that.
// No multiply-add is fused, so that integers round alike on every back end.
#include "api/resample.h"
#include "image.h"

typedef struct {
    const int32_t *indices;
    const float *weights;
    int64_t count;
} Blend;

INLINE Blend blend_of(const TapTable *table, const Frame *frame) {
    return (Blend){resolve(frame, table->indices), resolve(frame, table->weights), table->count};
}

INLINE Blend blend_at(Blend taps, int64_t output) {
    return (Blend){taps.indices + output * taps.count, taps.weights + output * taps.count, taps.count};
}

INLINE float read_pixel(const void *data, int64_t index, PixelType type) {
    switch (type) {
    case PIXEL_UINT8: return ((const uint8_t *)data)[index];
    case PIXEL_INT8: return ((const int8_t *)data)[index];
    case PIXEL_INT16: return ((const int16_t *)data)[index];
    default: return ((const float *)data)[index];
    }
}

INLINE void add_run(float *restrict sums, const void *restrict data, int64_t start, int64_t count,
                    float weight, bool is_first, PixelType type) {
    if (is_first) {
        for (int64_t i = 0; i < count; i++)
            sums[i] = weight * read_pixel(data, start + i, type);
    } else {
        for (int64_t i = 0; i < count; i++)
            sums[i] += weight * read_pixel(data, start + i, type);
    }
}

// Adds a row, of which `start` is the first element, with no gaps between its pixels.
INLINE void add_row(float *sums, const Image *image, const void *data, int64_t start, int64_t channels,
                    float weight, bool is_first, PixelType type) {
    const int64_t run = image->pixel_pitch == channels ? image->width : 1;
    for (int64_t x = 0; x < image->width; x += run)
        add_run(sums + x * channels, data, start + x * image->pixel_pitch, run * channels, weight, is_first,
                type);
}

static void blend_rows(float *sums, const ResizeArguments *args, const void *data, int64_t batch,
                       Blend taps) {
    const Image *image = &args->input;
    const int64_t channels = args->channels;
    for (int64_t tap = 0; tap < taps.count; tap++) {
        const float weight = taps.weights[tap];
        if (!within(taps.indices[tap], image->height)) {
            for (int64_t i = 0; i < image->width * channels; i++)
                sums[i] = (tap ? sums[i] : 0.0f) + weight * args->border;
            continue;
        }
        const int64_t start = pixel_offset(image, (Pixel){batch, taps.indices[tap], 0});
        switch (args->type) {
        case PIXEL_FLOAT32: add_row(sums, image, data, start, channels, weight, !tap, PIXEL_FLOAT32); break;
        case PIXEL_UINT8: add_row(sums, image, data, start, channels, weight, !tap, PIXEL_UINT8); break;
        case PIXEL_INT8: add_row(sums, image, data, start, channels, weight, !tap, PIXEL_INT8); break;
        case PIXEL_INT16: add_row(sums, image, data, start, channels, weight, !tap, PIXEL_INT16); break;
        }
    }
}

INLINE void blend_pixels(float *output, int64_t pitch, const float *row, int64_t width, int64_t channels,
                         Blend table) {
    for (int64_t x = 0; x < width; x++, output += pitch) {
        const Blend taps = blend_at(table, x);
        for (int64_t channel = 0; channel < channels; channel += LANES) {
            vec sum = taps.weights[0] * vec_load(row + taps.indices[0] * channels + channel);
            for (int64_t tap = 1; tap < taps.count; tap++)
                sum += taps.weights[tap] * vec_load(row + taps.indices[tap] * channels + channel);
            vec_store_up_to(output + channel, sum, channels - channel);
        }
    }
}

// With `are_near`, every index is less than 2 * LANES.
INLINE vec look_up(const float *values, const int32_t *indices, bool are_near) {
#ifndef __clang__
    if (are_near)
        return __builtin_shuffle(vec_load(values), vec_load(values + LANES),
                                 (ivec)vec_load((const float *)indices));
#endif
    (void)are_near;
    vec found = vec_zero();
    UNROLL for (int lane = 0; lane < LANES; lane++) found[lane] = values[indices[lane]];
    return found;
}

INLINE void blend_elements(float *output, const float *row, int64_t count, const int32_t *origins,
                           Blend table, bool are_near) {
    for (int64_t i = 0; i < count; i += LANES) {
        const float *values = row + *origins++;
        const Blend taps = blend_at(table, i);
        vec sum = vec_load(taps.weights) * look_up(values, taps.indices, are_near);
        for (int64_t tap = LANES; tap < taps.count * LANES; tap += LANES)
            sum += vec_load(taps.weights + tap) * look_up(values, taps.indices + tap, are_near);
        vec_store_up_to(output + i, sum, count - i);
    }
}

// To the nearest, and a tie to the even one.
INLINE int32_t saturated(float value, int32_t low, int32_t high) {
    const float rounder = 0x1.8p23f;
    const int32_t rounded = (int32_t)(value + rounder - rounder), raised = rounded < low ? low : rounded;
    return raised > high ? high : raised;
}

static void store_integers(void *restrict data, int64_t start, const float *restrict values, int64_t count,
                           PixelType type) {
    if (type == PIXEL_UINT8) {
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)data)[start + i] = (uint8_t)saturated(values[i], 0, UINT8_MAX);
    } else if (type == PIXEL_INT8) {
        for (int64_t i = 0; i < count; i++)
            ((int8_t *)data)[start + i] = (int8_t)saturated(values[i], INT8_MIN, INT8_MAX);
    } else {
        for (int64_t i = 0; i < count; i++)
            ((int16_t *)data)[start + i] = (int16_t)saturated(values[i], INT16_MIN, INT16_MAX);
    }
}

INLINE void resize(const ResizeArguments *args, const Window *window, const Frame *frame, bool by_elements,
                   int64_t horizontal_taps) {
    const Image *image = &args->output;
    const int64_t channels = args->channels, length = args->input.width * channels;
    const void *input = resolve(frame, args->input.data);
    void *output = resolve(frame, image->data);
    const int32_t *origins = resolve(frame, args->origins);
    const Blend vertical = blend_of(&args->vertical, frame);
    Blend horizontal = blend_of(&args->horizontal, frame);
    horizontal.count = horizontal_taps;

    float *row = (float *)frame->scratch + channels, *unrounded = row + length + channels + 2 * LANES;
    for (int64_t i = 0; i < channels; i++)
        row[i - channels] = row[length + i] = args->border;

    const bool is_float = args->type == PIXEL_FLOAT32;
    Pixel first = pixel_at(window->row_begin, image->height, 1);
    for (int64_t index = window->row_begin; index < window->row_end; index++) {
        const int64_t start = pixel_offset(image, first), count = image->width * channels;
        float *sums = is_float ? (float *)output + start : unrounded;
        const Blend rows = blend_at(vertical, first.y);
        const bool repeats =
            rows.count == 1 && first.y && index > window->row_begin && rows.indices[0] == rows.indices[-1];
        if (!repeats)
            blend_rows(row, args, input, first.batch, rows);
        if (!by_elements)
            blend_pixels(sums, is_float ? image->pixel_pitch : channels, row, image->width, channels,
                         horizontal);
        else if (args->taps_are_near)
            blend_elements(sums, row, count, origins, horizontal, true);
        else
            blend_elements(sums, row, count, origins, horizontal, false);

        const int64_t run = image->pixel_pitch == channels ? image->width : 1;
        for (int64_t x = 0; x < image->width && !is_float; x += run)
            store_integers(output, start + x * image->pixel_pitch, sums + x * channels, run * channels,
                           args->type);
        if (++first.y == image->height)
            first = (Pixel){first.batch + 1, 0, 0};
    }
}

INLINE int32_t resize_unrolled(const ResizeArguments *args, const Window *window, const Frame *frame,
                               bool by_elements) {
    switch (args->horizontal.count) {
    case 1: resize(args, window, frame, by_elements, 1); break;
    case 2: resize(args, window, frame, by_elements, 2); break;
    default: resize(args, window, frame, by_elements, args->horizontal.count);
    }
    return 0;
}

// A vector holds channels of one pixel.
EXPORT int32_t acl_resize_pixels(const ResizeArguments *args, const Window *window, const Frame *frame) {
    return resize_unrolled(args, window, frame, false);
}

// A vector holds neighbouring elements of an output row, which has no gaps.
EXPORT int32_t acl_resize_elements(const ResizeArguments *args, const Window *window, const Frame *frame) {
    return resize_unrolled(args, window, frame, true);
}

// One pixel's three components, and a lane that means nothing.
typedef float Colour __attribute__((vector_size(16)));
typedef int32_t ColourMask __attribute__((vector_size(16)));

typedef struct {
    Colour components[3], constant, scale, shift;
} Colouring;

INLINE Colour colour_at(const float *row, const float *chroma, int64_t x, int64_t pitch, bool has_chroma) {
    if (has_chroma)
        return (Colour){row[x], chroma[x & ~1], chroma[x | 1], 0.0f};
    Colour colour;
    memcpy(&colour, row + x * pitch, sizeof colour);
    return colour;
}

INLINE Colour normalized(Colour pixel, const Colouring *colouring) {
    Colour colour = colouring->constant;
    UNROLL for (int i = 0; i < 3; i++) colour += pixel[i] * colouring->components[i];
    const Colour white = {UINT8_MAX, UINT8_MAX, UINT8_MAX, UINT8_MAX};
    const ColourMask too_bright = colour > white;
    const ColourMask clamped =
        ((ColourMask)colour & (colour > 0.0f) & ~too_bright) | ((ColourMask)white & too_bright);
    return (Colour)clamped * colouring->scale + colouring->shift;
}

// With `shift`, the plane has one row for every two of the picture.
INLINE void blend_bytes(float *sums, const Image *plane, int64_t batch, Blend taps, int shift,
                        const Frame *frame) {
    for (int64_t tap = 0; tap < taps.count; tap++) {
        const int64_t start = pixel_offset(plane, (Pixel){batch, taps.indices[tap] >> shift, 0});
        add_run(sums, resolve(frame, plane->data), start, plane->width * plane->pixel_pitch,
                taps.weights[tap], !tap, PIXEL_UINT8);
    }
}

INLINE void preprocess(const PreprocessArguments *args, const Window *window, const Frame *frame,
                       bool has_chroma) {
    const Image *image = &args->output;
    const int64_t pitch = args->input.pixel_pitch, channel_pitch = args->output_channel_pitch;
    const Blend vertical = blend_of(&args->vertical, frame), horizontal = blend_of(&args->horizontal, frame);
    float *row = frame->scratch, *chroma = row + args->input.width * pitch;
    Colouring colouring;
    memcpy(&colouring, resolve(frame, args->colouring), sizeof colouring);
    for (int64_t index = window->row_begin; index < window->row_end; index++) {
        const Pixel first = pixel_at(index, image->height, 1);
        blend_bytes(row, &args->input, first.batch, blend_at(vertical, first.y), 0, frame);
        if (has_chroma)
            blend_bytes(chroma, &args->chroma, first.batch, blend_at(vertical, first.y), 1, frame);

        float *output = (float *)resolve(frame, image->data) + pixel_offset(image, first);
        for (int64_t x = 0; x < image->width; x++, output += image->pixel_pitch) {
            const Blend taps = blend_at(horizontal, x);
            Colour sum = {0};
            for (int64_t tap = 0; tap < taps.count; tap++)
                sum += taps.weights[tap] * colour_at(row, chroma, taps.indices[tap], pitch, has_chroma);
            const Colour colour = normalized(sum, &colouring);
            UNROLL for (int i = 0; i < 3; i++) output[i * channel_pitch] = colour[i];
        }
    }
}

EXPORT int32_t acl_preprocess(const PreprocessArguments *args, const Window *window, const Frame *frame) {
    if (resolve(frame, args->chroma.data))
        preprocess(args, window, frame, true);
    else
        preprocess(args, window, frame, false);
    return 0;
}
