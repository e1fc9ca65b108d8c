// Sampling pictures at places that the data gives, and finding where pooled maxima lie.
#include "image.h"
#include "sampling.h"
#include "status.h"

// An item for each output element. `places` has an (x, y) for each output pixel, or an (x, y, x, y) for each
// output picture.
__kernel void sample(__global const float *input, long input_offset, Image in, __global float *output,
                     long output_offset, Image out, int channels, Sampling sampling,
                     __global const float *places, long places_offset, __global const int *batches,
                     long batches_offset, STATUS) {
    const int channel = get_global_id(0) % channels, index = get_global_id(0) / channels;
    const Pixel pixel = pixel_at(index, out);
    if (pixel.batch >= out.batches)
        return;
    places += places_offset;
    const float4 box = sampling.kind == GRID ? vload2(index, places).xyxy : vload4(pixel.batch, places);
    const int batch = sampling.kind == GRID ? pixel.batch : batches[batches_offset + pixel.batch];
    if (!within(batch, in.batches)) {
        REPORT_FAILURE();
        return;
    }
    const Place place = {{box.x, box.y}, {box.z, box.w}};
    const Samples rows = samples_of(sampling, place, Y, pixel.y, out.height, in.height);
    const Samples columns = samples_of(sampling, place, X, pixel.x, out.width, in.width);

    const int taps = taps_per_sample(sampling);
    const float identity = sampling.takes_maximum && rows.count && columns.count ? -INFINITY : 0.0f;
    float total = identity;
    for (int i = 0; i < rows.count * taps; i++) {
        const SampleTap y = tap_of(sampling, rows, i / taps, i % taps, in.height);
        float row = identity;
        for (int j = 0; j < columns.count * taps; j++) {
            const SampleTap x = tap_of(sampling, columns, j / taps, j % taps, in.width);
            const Pixel tap = {batch, y.index, x.index};
            const bool is_inside = y.index != OUTSIDE && x.index != OUTSIDE;
            const float value =
                is_inside ? input[input_offset + pixel_offset(in, tap) + channel] : sampling.fill;
            const float term = y.weight * x.weight * value;
            row = sampling.takes_maximum ? max_or_nan(row, term) : row + term;
        }
        total = sampling.takes_maximum ? max_or_nan(total, row) : total + row;
    }
    output[output_offset + pixel_offset(out, pixel) + channel] = total;
}

// An item for each output element. `steps` has what a batch, a row, a column and a channel add to an index.
__kernel void pool_indices(__global const float *input, long input_offset, Image in, __global float *values,
                           long values_offset, Image out, __global int *indices, long indices_offset,
                           int channels, Slide vertical, Slide horizontal, int4 steps) {
    const int channel = get_global_id(0) % channels;
    const Pixel pixel = pixel_at(get_global_id(0) / channels, out);
    if (pixel.batch >= out.batches)
        return;
    const int2 rows = taps_within(vertical, pixel.y, (int2)(0, in.height));
    const int2 columns = taps_within(horizontal, pixel.x, (int2)(0, in.width));
    float best = -INFINITY;
    int place = -1;
    for (int ky = rows.x; ky < rows.y; ky++) {
        for (int kx = columns.x; kx < columns.y; kx++) {
            const Pixel tap = {pixel.batch, input_index(vertical, pixel.y, ky),
                               input_index(horizontal, pixel.x, kx)};
            const float value = input[input_offset + pixel_offset(in, tap) + channel];
            if (place < 0 || (!(value <= best) && !isnan(best))) {
                best = value;
                place = tap.batch * steps.x + tap.y * steps.y + tap.x * steps.z + channel * steps.w;
            }
        }
    }
    values[values_offset + pixel_offset(out, pixel) + channel] = best;
    indices[indices_offset + pixel_offset(out, pixel) + channel] = place;
}
