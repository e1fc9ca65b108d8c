// Elementwise operations between floats and narrower types. With alpha and beta as the parameters:
//   quantize:    x * alpha, rounded to nearest even, plus beta, clamped to the type. NaN gives the lowest.
//   dequantize:  (x - beta) * alpha
#include "requantize.h"

INLINE void quantize_bytes(int64_t count, uint8_t *output, const float *input, const float *parameters,
                           float lowest) {
    const float multiplier = parameters[0], zero_point = parameters[1];
    const Rounding rounding = {lowest - zero_point, lowest + 255 - zero_point, (int32_t)zero_point};
    for (int64_t i = 0; i < count; i += LANES)
        store_steps(output + i, clamp_or_lowest(vec_load_up_to(input + i, count - i) * multiplier, rounding),
                    count - i, rounding);
}

INLINE void dequantize_bytes(int64_t count, float *output, const uint8_t *input, const float *parameters,
                             int32_t flip) {
    const ByteFormat format = {flip, (int32_t)parameters[1] + flip};
    const float scale = parameters[0];
    for (int64_t i = 0; i < count; i += LANES)
        vec_store_up_to(output + i, load_steps(input + i, count - i, format) * scale, count - i);
}

EXPORT void acl_quantize_uint8_float32(int64_t count, void *output, const void *const *inputs,
                                       const float *parameters) {
    quantize_bytes(count, output, inputs[0], parameters, 0);
}

EXPORT void acl_quantize_int8_float32(int64_t count, void *output, const void *const *inputs,
                                      const float *parameters) {
    quantize_bytes(count, output, inputs[0], parameters, INT8_MIN);
}

EXPORT void acl_dequantize_uint8(int64_t count, void *output, const void *const *inputs,
                                 const float *parameters) {
    dequantize_bytes(count, output, inputs[0], parameters, 0);
}

EXPORT void acl_dequantize_int8(int64_t count, void *output, const void *const *inputs,
                                const float *parameters) {
    dequantize_bytes(count, output, inputs[0], parameters, 128);
}

// The top half of a float, rounded to nearest even. A NaN stays one.
EXPORT void acl_to_bfloat16_float32(int64_t count, void *output, const void *const *inputs,
                                    const float *parameters) {
    (void)parameters;
    const uint32_t *restrict words = inputs[0];
    uint16_t *restrict halves = output;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t word = words[i], rounded = word + 0x7FFF + (word >> 16 & 1);
        halves[i] = (uint16_t)(((word & INT32_MAX) > 0x7F800000 ? word | 0x400000 : rounded) >> 16);
    }
}
