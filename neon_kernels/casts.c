// Conversions between element types. Integers wrap. A float becomes an integer toward zero, saturating,
// and NaN becomes 0. Floats round to the nearest, and from a tie to the even one.
#include <math.h>

#include "simd/half.h"
#include "simd/narrow.h"
#include "typed_spans.h"

// Toward zero, with the last bit set if any were lost. Rounding that again is as good as rounding once.
INLINE float round_to_odd(double value) {
    const Float nearest = {(float)value};
    const uint32 truncated = nearest.bits - (fabs(nearest.value) > fabs(value));
    return (Float){.bits = truncated | (nearest.value != value)}.value;
}

#define CLAMPED(low, high) (isnan(x) ? 0 : x<(low) ? (low) : x>(high) ? (high) : x)
// As a float no wider than T, `highest` rounds up to a value that T cannot hold.
#define TRUNCATED(T, F, lowest, highest)                                                                     \
    sizeof(T) >= sizeof(F) && x >= (F)highest ? highest : (T)CLAMPED((F)lowest, (F)highest)

// clang-format off
#define FROM_INTEGERS(T)                                                                                     \
    SPAN(to_##T, int8,  T, x) SPAN(to_##T, uint8,  T, x)                                                     \
    SPAN(to_##T, int16, T, x) SPAN(to_##T, uint16, T, x)                                                     \
    SPAN(to_##T, int32, T, x) SPAN(to_##T, uint32, T, x)                                                     \
    SPAN(to_##T, int64, T, x) SPAN(to_##T, uint64, T, x)

#define FROM_INTEGERS_AND_FLOAT64(T, lowest, highest)                                                        \
    FROM_INTEGERS(T)                                                                                         \
    SPAN(to_##T, float64, T, TRUNCATED(T, float64, lowest, highest))

#define TO_INTEGER(T, lowest, highest)                                                                       \
    FROM_INTEGERS_AND_FLOAT64(T, lowest, highest)                                                            \
    SPAN(to_##T, float32, T, TRUNCATED(T, float32, lowest, highest))

FROM_INTEGERS_AND_FLOAT64(int8,  INT8_MIN, INT8_MAX)
FROM_INTEGERS_AND_FLOAT64(uint8, 0,        UINT8_MAX)
TO_INTEGER(int16,  INT16_MIN, INT16_MAX)
TO_INTEGER(int32,  INT32_MIN, INT32_MAX)
TO_INTEGER(int64,  INT64_MIN, INT64_MAX)
TO_INTEGER(uint16, 0,         UINT16_MAX)
TO_INTEGER(uint32, 0,         UINT32_MAX)
TO_INTEGER(uint64, 0,         UINT64_MAX)
FROM_INTEGERS(float32)
FROM_INTEGERS(float64)
SPAN(to_float32, bfloat16, float32, (Float){.bits = (uint32)x << 16}.value)
SPAN(to_float32, float64, float32, x)
SPAN(to_float64, float32, float64, x)
SPAN(to_float16, float64, float16, to_half(round_to_odd(x)))
// clang-format on

// Compilers make slow work of the commonest casts, so those are written out.
INLINE void truncate_to_bytes(int64_t count, uint8 *output, const float *input, float lowest) {
    for (int64_t i = 0; i < count; i += LANES) {
        const vec x = vec_load_up_to(input + i, count - i);
        const vec clamped = vec_select(x == x, vec_clamp(x, lowest, lowest + UINT8_MAX), vec_zero());
        vec_store_bytes(output + i, __builtin_convertvector(clamped, ivec), count - i);
    }
}

EXPORT void acl_to_uint8_float32(int64_t count, void *output, const void *const *inputs,
                                 const float *parameters) {
    (void)parameters;
    truncate_to_bytes(count, output, inputs[0], 0);
}

EXPORT void acl_to_int8_float32(int64_t count, void *output, const void *const *inputs,
                                const float *parameters) {
    (void)parameters;
    truncate_to_bytes(count, output, inputs[0], INT8_MIN);
}

EXPORT void acl_to_float32_float16(int64_t count, void *output, const void *const *inputs,
                                   const float *parameters) {
    (void)parameters;
    const float16 *halves = inputs[0];
    float *floats = output;
    int64_t i = 0;
#ifdef __F16C__
    for (; i + 8 <= count; i += 8)
        _mm256_storeu_ps(floats + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(halves + i))));
#endif
    INDEPENDENT for (; i < count; i++) floats[i] = from_half(halves[i]);
}

EXPORT void acl_to_float16_float32(int64_t count, void *output, const void *const *inputs,
                                   const float *parameters) {
    (void)parameters;
    const float *floats = inputs[0];
    float16 *halves = output;
    int64_t i = 0;
#ifdef __F16C__
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(halves + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(floats + i), _MM_FROUND_TO_NEAREST_INT));
#endif
    INDEPENDENT for (; i < count; i++) halves[i] = to_half(floats[i]);
}
