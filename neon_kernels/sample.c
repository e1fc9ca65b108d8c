// Sampling pictures at places that the data gives, and finding where pooled maxima lie.
#include <tgmath.h>

#include "api/resample.h"
#include "image.h"

#include "../cl_kernels/sampling.h"

#define BLOCK_VECTORS 4

// The pixels that one output reads: each row's tap with each column's.
typedef struct {
    const Image *image;
    const float *picture;
    const SampleTap *rows, *columns;
    int row_count, column_count;
} Footprint;

INLINE int list_taps(SampleTap *taps, Sampling sampling, Place place, int axis, int64_t output,
                     int64_t outputs, int64_t extent) {
    const Samples samples = samples_of(sampling, place, axis, (int)output, (int)outputs, (int)extent);
    const int each = taps_per_sample(sampling);
    for (int sample = 0; sample < samples.count; sample++) {
        for (int tap = 0; tap < each; tap++)
            taps[sample * each + tap] = tap_of(sampling, samples, sample, tap, (int)extent);
    }
    return samples.count * each;
}

INLINE void sample_channels(float *output, Footprint footprint, Sampling sampling, int64_t channel,
                            int vectors, int64_t count) {
    const bool largest = sampling.takes_maximum;
    const vec identity =
        vec_splat(largest && footprint.row_count && footprint.column_count ? -INFINITY : 0.0f);
    vec totals[BLOCK_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) totals[v] = identity;
    for (int i = 0; i < footprint.row_count; i++) {
        const SampleTap y = footprint.rows[i];
        vec row[BLOCK_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) row[v] = identity;
        for (int j = 0; j < footprint.column_count; j++) {
            const SampleTap x = footprint.columns[j];
            const bool is_inside = y.index != OUTSIDE && x.index != OUTSIDE;
            const int64_t offset = pixel_offset(footprint.image, (Pixel){0, y.index, x.index}) + channel;
            const float weight = y.weight * x.weight;
            UNROLL for (int v = 0; v < vectors; v++) {
                const vec value = is_inside ? vec_load_up_to(footprint.picture + offset + v * LANES, count)
                                            : vec_splat(sampling.fill);
                row[v] = largest ? vec_max(row[v], value * weight) : vec_scale_add(value, weight, row[v]);
            }
        }
        UNROLL for (int v = 0; v < vectors; v++) totals[v] =
            largest ? vec_max(totals[v], row[v]) : totals[v] + row[v];
    }
    UNROLL for (int v = 0; v < vectors; v++) vec_store_up_to(output + channel + v * LANES, totals[v], count);
}

INLINE void sample_pixel(float *output, Footprint footprint, Sampling sampling, int64_t channels) {
    int64_t channel = 0;
    for (; channel + BLOCK_VECTORS * LANES <= channels; channel += BLOCK_VECTORS * LANES)
        sample_channels(output, footprint, sampling, channel, BLOCK_VECTORS, LANES);
    for (; channel < channels; channel += LANES)
        sample_channels(output, footprint, sampling, channel, 1, channels - channel);
}

INLINE void sample_grid(const SampleArguments *args, const Window *window, const Frame *frame,
                        Sampling sampling, int interpolation) {
    const Image in = args->input, out = args->output;
    const float *input = resolve(frame, in.data), *points = resolve(frame, args->places);
    float *output = resolve(frame, out.data);
    const int64_t channels = args->channels;
    sampling = (Sampling){GRID, interpolation, sampling.padding, sampling.aligned, false, 0, 1.0f, 0.0f};
    Pixel pixel = pixel_at(window->row_begin, out.height, out.width);
    for (int64_t index = window->row_begin; index < window->row_end; index++) {
        const float x = points[2 * index], y = points[2 * index + 1];
        const Place point = {{x, y}, {x, y}};
        SampleTap rows[MAX_SAMPLE_TAPS], columns[MAX_SAMPLE_TAPS];
        const Footprint footprint = {&in,
                                     input + pixel.batch * in.batch_pitch,
                                     rows,
                                     columns,
                                     list_taps(rows, sampling, point, Y, 0, 1, in.height),
                                     list_taps(columns, sampling, point, X, 0, 1, in.width)};
        sample_pixel(output + pixel_offset(&out, pixel), footprint, sampling, channels);
        if (++pixel.x == out.width)
            pixel = pixel_at(index + 1, out.height, out.width);
    }
}

// The outputs of a box share their taps along its rows and its columns, which are listed once.
INLINE int32_t sample_boxes(const SampleArguments *args, const Window *window, const Frame *frame,
                            Sampling sampling, bool takes_maximum) {
    const Image in = args->input, out = args->output;
    const float *input = resolve(frame, in.data);
    const Place *boxes = resolve(frame, args->places);
    const int32_t *batches = resolve(frame, args->batches);
    SampleTap *rows = frame->scratch, *columns = rows + args->tap_limit;
    int *column_counts = (int *)(columns + out.width * args->tap_limit);
    sampling.takes_maximum = takes_maximum;
    for (int64_t index = window->row_begin; index < window->row_end; index++) {
        const Pixel first = pixel_at(index, out.height, 1);
        const Place box = boxes[first.batch];
        const int32_t batch = batches[first.batch];
        if (!within(batch, in.batches))
            return 1;
        for (int64_t x = 0; x < out.width && (first.y == 0 || index == window->row_begin); x++)
            column_counts[x] =
                list_taps(columns + x * args->tap_limit, sampling, box, X, x, out.width, in.width);
        Footprint footprint = {.image = &in,
                               .picture = input + batch * in.batch_pitch,
                               .rows = rows,
                               .row_count =
                                   list_taps(rows, sampling, box, Y, first.y, out.height, in.height)};
        float *output = (float *)resolve(frame, out.data) + pixel_offset(&out, first);
        for (int64_t x = 0; x < out.width; x++) {
            footprint.columns = columns + x * args->tap_limit;
            footprint.column_count = column_counts[x];
            sample_pixel(output + x * out.pixel_pitch, footprint, sampling, args->channels);
        }
    }
    return 0;
}

EXPORT int32_t acl_sample(const SampleArguments *args, const Window *window, const Frame *frame) {
    const Sampling sampling = *(const Sampling *)resolve(frame, args->sampling);
    if (sampling.kind != GRID)
        return sampling.takes_maximum ? sample_boxes(args, window, frame, sampling, true)
                                      : sample_boxes(args, window, frame, sampling, false);
    if (sampling.interpolation == NEAREST)
        sample_grid(args, window, frame, sampling, NEAREST);
    else if (sampling.interpolation == BILINEAR)
        sample_grid(args, window, frame, sampling, BILINEAR);
    else
        sample_grid(args, window, frame, sampling, CUBIC);
    return 0;
}

// Along one axis, the two pixels that a vector of points lie between.
typedef struct {
    ivec offsets[2], are_read[2];
    vec weights[2];
} Neighbours;

INLINE Neighbours neighbours_of(vec places, Sampling sampling, int64_t extent, int64_t pitch) {
    const float last = (float)(extent - 1);
    const vec exact =
        sampling.aligned ? (places + 1.0f) * 0.5f * last : ((places + 1.0f) * (float)extent - 1.0f) * 0.5f;
    const vec position = vec_clamp(exact, -2.0f, last + 2.0f),
              known = vec_select(position == position, position, vec_zero());
    const vec whole = __builtin_convertvector(__builtin_convertvector(known, ivec), vec);
    const vec below = vec_select(whole > known, whole - 1.0f, whole);
    Neighbours neighbours = {.weights = {1.0f - (position - below), position - below}};
    UNROLL for (int i = 0; i < 2; i++) {
        const vec pixel = below + (float)i, nearest = vec_clamp(pixel, 0.0f, last);
        neighbours.offsets[i] = __builtin_convertvector(nearest, ivec) * (int32_t)pitch;
        neighbours.are_read[i] = (pixel == nearest) | -(sampling.padding == PAD_BORDER);
    }
    return neighbours;
}

INLINE vec blend_plane(const float *plane, const Neighbours *rows, const Neighbours *columns) {
    vec sum = vec_zero();
    UNROLL for (int corner = 0; corner < 4; corner++) {
        const int i = corner / 2, j = corner % 2;
        const ivec offsets = rows->offsets[i] + columns->offsets[j];
        vec values = vec_zero();
        UNROLL for (int lane = 0; lane < LANES; lane++) values[lane] = plane[offsets[lane]];
        values = vec_select(rows->are_read[i] & columns->are_read[j], values, vec_zero());
        sum = vec_fma(values, rows->weights[i] * columns->weights[j], sum);
    }
    return sum;
}

// A bilinear grid with no reflection, for pixels of few channels: a vector holds points. Rows are output
// rows.
EXPORT int32_t acl_sample_points(const SampleArguments *args, const Window *window, const Frame *frame) {
    const Sampling sampling = *(const Sampling *)resolve(frame, args->sampling);
    const Image in = args->input, out = args->output;
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Pixel first = pixel_at(row, out.height, 1);
        const float *picture = (const float *)resolve(frame, in.data) + first.batch * in.batch_pitch;
        const float *points = (const float *)resolve(frame, args->places) + 2 * row * out.width;
        float *output = (float *)resolve(frame, out.data) + pixel_offset(&out, first);
        for (int64_t x = 0; x < out.width; x += LANES) {
            const int64_t count = min_i64(out.width - x, LANES);
            vec xs = vec_load_up_to(points + 2 * x, 2 * count);
            vec ys =
                2 * count > LANES ? vec_load_up_to(points + 2 * x + LANES, 2 * count - LANES) : vec_zero();
            // Zipping again and again comes round to unzipping.
            UNROLL for (int width = LANES; width > 1; width /= 2) {
                const vec low = vec_zip_low(xs, ys);
                ys = vec_zip_high(xs, ys);
                xs = low;
            }
            const Neighbours rows = neighbours_of(ys, sampling, in.height, in.row_pitch);
            const Neighbours columns = neighbours_of(xs, sampling, in.width, in.pixel_pitch);
            for (int64_t channel = 0; channel < args->channels; channel++) {
                const vec samples = blend_plane(picture + channel * args->channel_pitch, &rows, &columns);
                for (int64_t lane = 0; lane < count; lane++)
                    output[(x + lane) * out.pixel_pitch + channel] = samples[lane];
            }
        }
    }
    return 0;
}

// The first maximum of a window wins, and a NaN is the largest.
EXPORT int32_t acl_pool_indices(const PoolIndicesArguments *args, const Window *window, const Frame *frame) {
    const Image in = args->input, out = args->values;
    const float *input = resolve(frame, in.data);
    float *values = resolve(frame, out.data), *indices = resolve(frame, args->indices);
    const int64_t down = args->vertical.dilation, across = args->horizontal.dilation;
    const int64_t row_step = args->row_step, column_step = args->column_step;
    uvec lane_steps = {0};
    UNROLL for (int lane = 0; lane < LANES; lane++) lane_steps[lane] = (uint32_t)lane * args->channel_step;
    Pixel pixel = pixel_at(window->row_begin, out.height, out.width);
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Taps rows = taps_within(&args->vertical, pixel.y, 0, in.height);
        const Taps columns = taps_within(&args->horizontal, pixel.x, 0, in.width);
        const Pixel first = {pixel.batch, input_index(&args->vertical, pixel.y, rows.first),
                             input_index(&args->horizontal, pixel.x, columns.first)};
        const int64_t first_offset = pixel_offset(&in, first), output_offset = pixel_offset(&out, pixel);
        const int64_t first_index =
            first.batch * args->batch_step + first.y * row_step + first.x * column_step;
        for (int64_t channel = 0; channel < args->channels; channel += LANES) {
            const int64_t count = args->channels - channel, offset = output_offset + channel;
            const uvec first_indices = lane_steps + (uint32_t)(first_index + channel * args->channel_step);
            vec best = vec_splat(-INFINITY);
            ivec place = rows.count > 0 && columns.count > 0 ? (ivec)first_indices : (ivec){0} - 1;
            for (int64_t y = 0; y < rows.count * down; y += down) {
                for (int64_t x = 0; x < columns.count * across; x += across) {
                    const uint32_t index = (uint32_t)(y * row_step + x * column_step);
                    const vec value = vec_load_up_to(
                        input + first_offset + y * in.row_pitch + x * in.pixel_pitch + channel, count);
                    const ivec wins = ~(value <= best) & (best == best);
                    best = vec_select(wins, value, best);
                    place = (ivec)vec_select(wins, (vec)(first_indices + index), (vec)place);
                }
            }
            vec_store_up_to(values + offset, best, count);
            vec_store_up_to(indices + offset, (vec)place, count);
        }
        if (++pixel.x == out.width)
            pixel = pixel_at(row + 1, out.height, out.width);
    }
    return 0;
}
