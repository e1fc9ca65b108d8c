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

INLINE vec vec_dot_int16(vec sum, vec a, vec b) {
    return (vec)((uvec)sum + (uvec)_mm256_madd_epi16((__m256i)a, (__m256i)b));
}
