// AVX2's product of bytes saturates at 16 bits, so bytes are widened and only the product of halves is used.
#pragma once

INLINE ivec vec_load_bytes(const uint8_t *p, int64_t count) {
    int64_t bytes = 0;
    memcpy(&bytes, p, (size_t)min_i64(count, LANES));
    return (ivec)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes));
}

INLINE void vec_store_bytes(uint8_t *p, ivec v, int64_t count) {
    const __m256i halves = _mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0C080400));
    const int64_t bytes = _mm_cvtsi128_si64(
        _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
    if (count >= LANES)
        memcpy(p, &bytes, LANES);
    else
        memcpy(p, &bytes, (size_t)count);
}

INLINE ivec vec_round_to_int(vec x) { return (ivec)_mm256_cvtps_epi32(x); }

INLINE bytevec vec_pack_bytes(const ivec words[4], int16_t low) {
    __m256i halves[2];
    UNROLL for (int i = 0; i < 2; i++) halves[i] = _mm256_subs_epi16(
        _mm256_packs_epi32((__m256i)words[2 * i], (__m256i)words[2 * i + 1]), _mm256_set1_epi16(low));
    return (bytevec)_mm256_permutevar8x32_epi32(_mm256_packus_epi16(halves[0], halves[1]),
                                                _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE vec vec_dot_int16(vec sum, vec a, vec b) {
    return (vec)((uvec)sum + (uvec)_mm256_madd_epi16((__m256i)a, (__m256i)b));
}
