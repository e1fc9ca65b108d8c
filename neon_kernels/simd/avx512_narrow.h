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

INLINE __mmask64 first_bytes(int64_t count) { return count < 64 ? (1ull << count) - 1 : ~0ull; }

INLINE bytevec bytevec_load_up_to(const uint8_t *p, int64_t count) {
    return (bytevec)_mm512_maskz_loadu_epi8(first_bytes(count), p);
}

INLINE void bytevec_store_up_to(uint8_t *p, bytevec bytes, int64_t count) {
    _mm512_mask_storeu_epi8(p, first_bytes(count), (__m512i)bytes);
}

INLINE ivec vec_round_to_int(vec x) { return (ivec)_mm512_cvtps_epi32(x); }

// Packing and unpacking work within quarters of a vector. This makes up for that.
INLINE __m512i transpose_quarters(__m512i words) {
    return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
                                    words);
}

INLINE bytevec vec_pack_bytes(const ivec words[4], int16_t low) {
    __m512i halves[2];
    UNROLL for (int i = 0; i < 2; i++) halves[i] = _mm512_subs_epi16(
        _mm512_packs_epi32((__m512i)words[2 * i], (__m512i)words[2 * i + 1]), _mm512_set1_epi16(low));
    return (bytevec)transpose_quarters(_mm512_packus_epi16(halves[0], halves[1]));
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

INLINE void vec_zip_bytes(const bytevec rows[4], vec words[4]) {
    __m512i low[2], high[2];
    UNROLL for (int i = 0; i < 2; i++) {
        const __m512i a = transpose_quarters((__m512i)rows[2 * i]),
                      b = transpose_quarters((__m512i)rows[2 * i + 1]);
        low[i] = _mm512_unpacklo_epi8(a, b);
        high[i] = _mm512_unpackhi_epi8(a, b);
    }
    words[0] = (vec)_mm512_unpacklo_epi16(low[0], low[1]);
    words[1] = (vec)_mm512_unpackhi_epi16(low[0], low[1]);
    words[2] = (vec)_mm512_unpacklo_epi16(high[0], high[1]);
    words[3] = (vec)_mm512_unpackhi_epi16(high[0], high[1]);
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
