// float16, held as its bits, to and from floats. Floats round to the nearest, and from a tie to the even one.
#pragma once

#include <math.h>

#include "simd.h"

typedef union {
    float value;
    uint32_t bits;
} Float;

#ifdef __aarch64__
typedef union {
    __fp16 value;
    uint16_t bits;
} Half;

INLINE float from_half(uint16_t bits) { return (Half){.bits = bits}.value; }
INLINE uint16_t to_half(float value) { return (Half){.value = (__fp16)value}.bits; }
#else
#define HALF_INFINITY 0x7c00u
#define HALF_NAN 0x7e00u
// A float has 13 more bits of mantissa, and 112 more in its exponent's bias.
#define EXTRA_BITS 13
#define EXTRA_BIAS (112u << 23)

INLINE float from_half(uint16_t half) {
    const uint32_t size = half & 0x7fffu, sign = (half & 0x8000u) << 16;
    const uint32_t normal = (size << EXTRA_BITS) + (size >= HALF_INFINITY ? 2 * EXTRA_BIAS : EXTRA_BIAS);
    const uint32_t denormal = (Float){(float)(int32_t)size * 0x1p-24f}.bits;
    return (Float){.bits = sign | (size < 0x400u ? denormal : normal)}.value;
}

INLINE uint16_t to_half(float value) {
    const float size = fabsf(value);
    const uint32_t bits = (Float){size}.bits, sign = (Float){value}.bits >> 16 & 0x8000u;
    const uint32_t normal = (bits - EXTRA_BIAS + 0xfffu + (bits >> EXTRA_BITS & 1)) >> EXTRA_BITS;
    // The last place of 0.5 is that of a denormal half, so the sum rounds to it.
    const uint32_t denormal = (Float){size + 0.5f}.bits - (Float){0.5f}.bits;
    const uint32_t finite = size < 0x1p-14f ? denormal : normal;
    const uint32_t special = isnan(size) ? HALF_NAN : HALF_INFINITY;
    return (uint16_t)(sign | (size < 0x1p16f ? finite : special));
}
#endif

// LANES of them.
INLINE vec vec_load_halves(const uint16_t *source) {
#if defined(SIMD_NEON)
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(source)));
#elif defined(SIMD_AVX512)
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)source));
#elif defined(SIMD_AVX2)
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)source));
#else
    return (vec){from_half(source[0]), from_half(source[1]), from_half(source[2]), from_half(source[3])};
#endif
}

INLINE void vec_store_halves(uint16_t *target, vec value) {
#if defined(SIMD_NEON)
    vst1_u16(target, vreinterpret_u16_f16(vcvt_f16_f32(value)));
#elif defined(SIMD_AVX512)
    _mm256_storeu_si256((void *)target, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#elif defined(SIMD_AVX2)
    _mm_storeu_si128((void *)target, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#else
    for (int i = 0; i < LANES; i++)
        target[i] = to_half(value[i]);
#endif
}

// `count` is how many remain, which may be more than a vector.
INLINE vec vec_load_halves_up_to(const uint16_t *source, int64_t count) {
    if (__builtin_expect(count >= LANES, 1))
        return vec_load_halves(source);
    uint16_t padded[LANES] = {0};
    memcpy(padded, source, (size_t)count * sizeof *source);
    return vec_load_halves(padded);
}

// LANES of them, as integers.
INLINE uvec vec_load_uint16(const uint16_t *source) {
#if defined(SIMD_NEON)
    return vmovl_u16(vld1_u16(source));
#elif defined(SIMD_AVX512)
    return (uvec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)source));
#elif defined(SIMD_AVX2)
    return (uvec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)source));
#else
    return (uvec){source[0], source[1], source[2], source[3]};
#endif
}
