// Which pixels an output reads, where that depends on the data. Both back ends compile this file, so it keeps
// to what C and OpenCL C share. Every coordinate is clamped before it becomes an index or a count.

#define COORDINATE_LIMIT 0x1p22f
#define OUTSIDE (-1)
#define MAX_SAMPLE_TAPS 4

// In the order of the tuples in core/kernels/sample.py.
enum { GRID, CROP_WHOLE_PIXELS, CROP_EXACT, ROI_ALIGN, ROI_POOL_FLOOR, ROI_POOL_COVER };
enum { NEAREST, BILINEAR, CUBIC };
enum { PAD_FILL, PAD_BORDER, PAD_REFLECT };

typedef struct {
    int kind, interpolation, padding, aligned, takes_maximum;
    int samples; // along each side of a bin, or zero for one a pixel
    float scale, fill;
} Sampling;

enum { X, Y };

// A box's corners. A grid's point is both.
typedef struct {
    float begin[2], end[2];
} Place;

// Along one axis, an output's samples lie at origin + direction * (start + i * step).
typedef struct {
    float start, step, weight;
    int count, origin, direction;
    int first_pixel, last_pixel; // any other is padding
} Samples;

typedef struct {
    int index; // or OUTSIDE, for the fill
    float weight;
} SampleTap;

INLINE int limited_int(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

// A NaN becomes `low`.
INLINE float limited(float x, float low, float high) { return x > low ? (x < high ? x : high) : low; }
INLINE float coordinate(float x) { return limited(x, -COORDINATE_LIMIT, COORDINATE_LIMIT); }

INLINE Samples one_sample(float position, int extent) {
    const Samples samples = {position, 0.0f, 1.0f, 1, 0, 1, 0, extent - 1};
    return samples;
}

INLINE Samples grid_sample(Sampling sampling, float place, int extent) {
    const float position =
        sampling.aligned ? (place + 1.0f) * 0.5f * (extent - 1) : ((place + 1.0f) * extent - 1.0f) * 0.5f;
    return one_sample(coordinate(position), extent);
}

// The box's ends round to pixels, and the outputs step from the first through what lies between.
INLINE Samples whole_pixel_crop(Sampling sampling, float begin, float end, int output, int outputs,
                                int extent) {
    const int first = (int)floor(coordinate(begin * (extent - 1) + 0.5f));
    const int last = (int)floor(coordinate(end * (extent - 1) + 0.5f));
    const int low = first < last ? first : last, high = first < last ? last : first;
    const long reach = (long)output * (high - low + 1);
    const float fraction = sampling.interpolation == NEAREST ? 0.0f : (float)(reach % outputs) / outputs;
    Samples samples = one_sample(fraction, extent);
    samples.direction = last < first ? -1 : 1;
    samples.origin = first + samples.direction * (int)(reach / outputs);
    samples.first_pixel = limited_int(low, 0, extent);
    samples.last_pixel = limited_int(high, -1, extent - 1);
    return samples;
}

INLINE Samples exact_crop(Sampling sampling, float begin, float end, int output, int outputs, int extent) {
    const float share = outputs > 1 ? (float)output / (outputs - 1) : 0.5f;
    const bool is_last = outputs > 1 && output == outputs - 1;
    const float position = coordinate((is_last ? end : begin + (end - begin) * share) * (extent - 1));
    const bool is_inside = position >= 0.0f && position <= extent - 1;
    const float taken = sampling.interpolation == NEAREST ? floor(position + 0.5f) : position;
    return one_sample(is_inside ? taken : -2.0f, extent);
}

INLINE Samples aligned_bin(Sampling sampling, float begin, float end, int output, int outputs, int extent) {
    const float first = coordinate(begin * sampling.scale), span = coordinate(end * sampling.scale) - first;
    const float size = sampling.aligned || span > 1.0f ? span : 1.0f, bin = size / outputs;
    const int count = sampling.samples ? sampling.samples : ((int)ceil(size) + outputs - 1) / outputs;
    Samples samples = one_sample(0.0f, extent);
    samples.count = count > 0 ? count : 0;
    samples.step = count > 0 ? bin / count : 0.0f;
    samples.weight = sampling.takes_maximum || count <= 0 ? 1.0f : 1.0f / count;
    samples.start = first - (sampling.aligned ? 0.5f : 0.0f) + output * bin + 0.5f * samples.step;
    // These samples are over half a pixel apart, so so many cross the picture with one to spare at each end.
    const int most = 2 * extent + 8;
    if (!sampling.samples && count > most) {
        samples.start +=
            samples.step * floor(limited((-2.0f - samples.start) / samples.step, 0.0f, count - most));
        samples.count = most;
    }
    return samples;
}

INLINE Samples pooled_bin(Sampling sampling, float begin, float end, int output, int outputs, int extent) {
    const bool covers = sampling.kind == ROI_POOL_COVER;
    const int first = (int)round(coordinate(begin * sampling.scale));
    const int span = covers ? (int)round(coordinate(end * sampling.scale)) - first + 1
                            : (int)round(coordinate((end - begin) * sampling.scale));
    const long size = span > 1 ? span : 1;
    const int low = first + (int)(output * size / outputs);
    const int high = first + (int)(((output + 1) * size + (covers ? outputs - 1 : 0)) / outputs);
    Samples samples = one_sample(0.0f, extent);
    samples.origin = limited_int(low, 0, extent);
    samples.count = limited_int(high, 0, extent) - samples.origin;
    samples.step = 1.0f;
    return samples;
}

INLINE Samples samples_of(Sampling sampling, Place place, int axis, int output, int outputs, int extent) {
    const float begin = place.begin[axis], end = place.end[axis];
    if (isnan(place.begin[X]) || isnan(place.begin[Y]) || isnan(place.end[X]) || isnan(place.end[Y])) {
        Samples unknown = one_sample(0.0f, extent);
        unknown.weight = NAN;
        return unknown;
    }
    switch (sampling.kind) {
    case GRID: return grid_sample(sampling, begin, extent);
    case CROP_WHOLE_PIXELS: return whole_pixel_crop(sampling, begin, end, output, outputs, extent);
    case CROP_EXACT: return exact_crop(sampling, coordinate(begin), coordinate(end), output, outputs, extent);
    case ROI_ALIGN: return aligned_bin(sampling, begin, end, output, outputs, extent);
    default: return pooled_bin(sampling, begin, end, output, outputs, extent);
    }
}

INLINE int taps_per_sample(Sampling sampling) { return 1 << sampling.interpolation; }

// Keys's kernel with a = -0.75.
INLINE float cubic_weight(float t) {
    return t < 1.0f ? (t - 1.0f) * (1.25f * t * t - t - 1.0f) : -0.75f * (t - 1.0f) * (t - 2.0f) * (t - 2.0f);
}

// The mirrors are the centres of the end pixels if `aligned`, and otherwise their outer edges.
INLINE int reflected(int index, int extent, int aligned) {
    const int period = 2 * (extent - aligned);
    const int folded = period ? (index < 0 ? -index - !aligned : index) % period : 0;
    return folded < extent ? folded : period - folded - !aligned;
}

INLINE SampleTap tap_of(Sampling sampling, Samples samples, int sample, int tap, int extent) {
    float position = sampling.kind == GRID ? samples.start : samples.start + sample * samples.step;
    const bool is_lost = sampling.kind == ROI_ALIGN && (position < -1.0f || position > extent);
    if (sampling.kind == ROI_ALIGN)
        position = limited(position, 0.0f, extent - 1);

    const float pixel = sampling.interpolation == NEAREST
                            ? rint(position)
                            : floor(position) + (tap - (sampling.interpolation == CUBIC));
    const float distance = fabs(position - pixel);
    const float weight = sampling.interpolation == NEAREST    ? 1.0f
                         : sampling.interpolation == BILINEAR ? 1.0f - distance
                                                              : cubic_weight(distance);
    SampleTap result = {samples.origin + samples.direction * (int)pixel, weight * samples.weight};
    if (result.index < samples.first_pixel || result.index > samples.last_pixel)
        result.index = sampling.padding == PAD_FILL     ? OUTSIDE
                       : sampling.padding == PAD_BORDER ? limited_int(result.index, 0, extent - 1)
                                                        : reflected(result.index, extent, sampling.aligned);
    result.index = is_lost ? OUTSIDE : result.index;
    return result;
}
