#include "api/dynamic_quantization.h"

#include "requantize.h"
#include "vector_math.h"

#define HIGHEST_BYTE 255.0f

typedef struct {
    float lowest, highest;
} Extremes;

// Both are NaN if any value is.
static Extremes extremes_with_zero(const float *values, int64_t count) {
    vec lowest = vec_zero(), highest = vec_zero(), nans = vec_zero();
    for (int64_t i = 0; i < count; i += LANES) {
        const vec x = vec_load_up_to(values + i, count - i);
        lowest = vec_at_most(x, lowest);
        highest = vec_at_least(x, highest);
        nans = vec_select(x == x, nans, x);
    }
    const float zero_or_nan = vec_sum_lanes(nans);
    return (Extremes){zero_or_nan - vec_max_lanes(-lowest), zero_or_nan + vec_max_lanes(highest)};
}

EXPORT int32_t acl_find_extremes(const DynamicQuantizationArguments *args, const Window *window,
                                 const Frame *frame) {
    const float *input = resolve(frame, args->input);
    Extremes *extremes = resolve(frame, args->extremes);
    for (int64_t part = window->row_begin; part < window->row_end; part++) {
        const int64_t begin = part * args->part_length;
        extremes[part] = extremes_with_zero(input + begin, min_i64(args->part_length, args->count - begin));
    }
    return 0;
}

// Every piece works out the same scale, and the first writes it.
EXPORT int32_t acl_quantize_to_extremes(const DynamicQuantizationArguments *args, const Window *window,
                                        const Frame *frame) {
    const Extremes all =
        extremes_with_zero(resolve(frame, args->extremes), 2 * ceil_div(args->count, args->part_length));
    const float step = (all.highest - all.lowest) / HIGHEST_BYTE, scale = step == 0.0f ? 1.0f : step;
    const float zero_point = rintf(fminf(fmaxf(-all.lowest / scale, 0.0f), HIGHEST_BYTE));
    if (window->row_begin == 0) {
        *(float *)resolve(frame, args->scale) = scale;
        *(uint8_t *)resolve(frame, args->zero_point) = (uint8_t)zero_point;
    }

    const Rounding rounding = {-zero_point, HIGHEST_BYTE - zero_point, (int32_t)zero_point};
    const float *input = resolve(frame, args->input);
    uint8_t *output = resolve(frame, args->output);
    const int64_t end = min_i64(window->row_end * args->part_length, args->count);
    for (int64_t i = window->row_begin * args->part_length; i < end; i += LANES)
        store_steps(output + i, clamp_or_lowest(vec_load_up_to(input + i, end - i) / scale, rounding),
                    end - i, rounding);
    return 0;
}
