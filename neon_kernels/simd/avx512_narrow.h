#pragma once

INLINE ivec vec_load_bytes(const uint8_t *p, int64_t count) {
    return (ivec)_mm512_cvtepu8_epi32(count >= LANES ? _mm_loadu_si128((const void *)p)
                                                     : _mm_maskz_loadu_epi8(first_lanes(count), p));
}

INLINE void vec_store_bytes(uint8_t *p, ivec v, int64_t count) {
    const __m128i bytes = _mm512_cvtepi32_epi8((__m512i)v);
    if (count >= LANES)
        _mm_storeu_si128((void *)p, bytes);
    else
        _mm_mask_storeu_epi8(p, first_lanes(count), bytes);
}

#ifdef __AVX512VNNI__

// As assembly, since with the intrinsics GCC copies every sum between registers at every step.
#define ACCUMULATE(instruction, sum, a, b) __asm__(instruction " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))

#define HAS_DOT_INT8
#define DOT_INT8_IS_SIGNED false
#define HAS_DOT_BF16 // Python also asks the CPU, since some have VNNI alone

INLINE vec vec_dot_int16(vec sum, vec a, vec b) {
    ACCUMULATE("vpdpwssd", sum, a, b);
    return sum;
}

INLINE vec vec_dot_int8(vec sum, vec a, vec b) {
    ACCUMULATE("vpdpbusd", sum, a, b);
    return sum;
}

INLINE vec vec_dot_bf16(vec sum, vec a, vec b) {
    ACCUMULATE("vdpbf16ps", sum, a, b);
    return sum;
}

#else

INLINE vec vec_dot_int16(vec sum, vec a, vec b) {
    return (vec)((uvec)sum + (uvec)_mm512_madd_epi16((__m512i)a, (__m512i)b));
}

#endif
