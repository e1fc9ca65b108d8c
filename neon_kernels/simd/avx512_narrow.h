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

#define HAS_COMPRESS // Python also asks the CPU

// A word from each column of two rows of halves, or four of bytes, in an order that keeps within quarters.
INLINE void vec_weave(const bytevec *rows, vec *words, int size) {
    __m512i halves[2][2] = {{(__m512i)rows[0], (__m512i)rows[1]}};
    UNROLL for (int i = 0; size == 1 && i < 2; i++) {
        halves[0][i] = _mm512_unpacklo_epi8((__m512i)rows[2 * i], (__m512i)rows[2 * i + 1]);
        halves[1][i] = _mm512_unpackhi_epi8((__m512i)rows[2 * i], (__m512i)rows[2 * i + 1]);
    }
    UNROLL for (int i = 0; i < 2 / size; i++) {
        words[2 * i] = (vec)_mm512_unpacklo_epi16(halves[i][0], halves[i][1]);
        words[2 * i + 1] = (vec)_mm512_unpackhi_epi16(halves[i][0], halves[i][1]);
    }
}

INLINE void vec_zip_bytes(const bytevec rows[4], vec words[4]) {
    bytevec ordered[4];
    UNROLL for (int i = 0; i < 4; i++) ordered[i] = (bytevec)transpose_quarters((__m512i)rows[i]);
    vec_weave(ordered, words, 1);
}

// A bit for each byte, or each bfloat16, that is not zero.
INLINE uint64_t nonzero_items(bytevec items, int size) {
    return size == 1 ? _mm512_test_epi8_mask((__m512i)items, (__m512i)items)
                     : _mm512_test_epi16_mask((__m512i)items, _mm512_set1_epi16(INT16_MAX));
}

// The rest of a whole vector is written too.
INLINE void store_kept_items(void *target, bytevec items, uint64_t mask, int size) {
    if (size == 1)
        __asm__("vpcompressb %0, %0%{%1%}" : "+v"(items) : "Yk"(mask));
    else
        __asm__("vpcompressw %0, %0%{%1%}" : "+v"(items) : "Yk"((uint32_t)mask));
    memcpy(target, &items, sizeof items);
}

// Those of the `count` numbers from `first` that have their bit in the mask.
INLINE void store_kept_numbers(uint16_t *target, uint16_t first, uint64_t mask, int count) {
    typedef uint16_t Numbers __attribute__((vector_size(sizeof(vec))));
    Numbers numbers = (Numbers)(vec_lane_numbers() * 0x20002 + 0x10000) + first;
    UNROLL for (int done = 0; done < count; done += 32, mask >>= 32, numbers += 32) {
        store_kept_items(target, (bytevec)numbers, (uint32_t)mask, sizeof *target);
        target += __builtin_popcount((uint32_t)mask);
    }
}

INLINE vec vec_load_bf16(const uint16_t *p, int64_t count) {
    const __m256i halves = count >= LANES ? _mm256_loadu_si256((const void *)p)
                                          : _mm256_maskz_loadu_epi16(first_lanes(count), p);
    const __mmask32 upper_halves = 0xAAAAAAAA;
    return (vec)_mm512_maskz_permutexvar_epi16(upper_halves, (__m512i)(vec_lane_numbers() << 16),
                                               _mm512_castsi256_si512(halves));
}

INLINE void vec_store_bf16(uint16_t *p, vec v, int64_t count) {
    __m256i halves;
    __asm__("vcvtneps2bf16 %1, %0" : "=v"(halves) : "v"(v));
    if (count >= LANES)
        _mm256_storeu_si256((void *)p, halves);
    else
        _mm256_mask_storeu_epi16(p, first_lanes(count), halves);
}

INLINE bytevec vec_round_to_bf16(vec low, vec high) {
    bytevec halves;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves) : "v"(low), "v"(high));
    return halves;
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
