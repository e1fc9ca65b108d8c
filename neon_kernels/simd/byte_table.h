// Looking bytes up in a table of 256, LOOKUP_BYTES at a time.
#pragma once

#include "simd.h"

#if defined(SIMD_NEON)

#define LOOKUP_BYTES 16

typedef struct {
    uint8x16x4_t quarters[4];
} ByteTable;

INLINE ByteTable table_load(const uint8_t *entries) {
    ByteTable table;
    UNROLL for (int i = 0; i < 4; i++) table.quarters[i] = vld1q_u8_x4(entries + 64 * i);
    return table;
}

// An index past a quarter's end leaves the result as it was.
INLINE void table_look_up(const ByteTable *table, uint8_t *target, const uint8_t *source) {
    const uint8x16_t indices = vld1q_u8(source);
    uint8x16_t found = vqtbl4q_u8(table->quarters[0], indices);
    UNROLL for (int i = 1; i < 4; i++) found =
        vqtbx4q_u8(found, table->quarters[i], indices - (uint8_t)(64 * i));
    vst1q_u8(target, found);
}

#elif defined(SIMD_AVX512)

#define LOOKUP_BYTES 32

typedef struct {
    __m512i quarters[4];
} ByteTable;

INLINE ByteTable table_load(const uint8_t *entries) {
    ByteTable table;
    memcpy(&table, entries, sizeof table);
    return table;
}

// Only pairs of entries can be permuted, so an index's lowest bit then picks one of its pair.
INLINE void table_look_up(const ByteTable *table, uint8_t *target, const uint8_t *source) {
    const __m256i bytes = _mm256_loadu_si256((const void *)source);
    const __m512i indices = _mm512_cvtepu8_epi16(bytes), pair = _mm512_srli_epi16(indices, 1);
    const __m512i lower = _mm512_permutex2var_epi16(table->quarters[0], pair, table->quarters[1]);
    const __m512i upper = _mm512_permutex2var_epi16(table->quarters[2], pair, table->quarters[3]);
    const __m512i pairs = _mm512_mask_blend_epi16(_mm256_movepi8_mask(bytes), lower, upper);
    const __mmask32 odd = _mm512_test_epi16_mask(indices, _mm512_set1_epi16(1));
    _mm256_storeu_si256((void *)target, _mm512_cvtepi16_epi8(_mm512_mask_srli_epi16(pairs, odd, pairs, 8)));
}

#else

#define LOOKUP_BYTES 8

typedef const uint8_t *ByteTable;

INLINE ByteTable table_load(const uint8_t *entries) { return entries; }

INLINE void table_look_up(const ByteTable *table, uint8_t *target, const uint8_t *source) {
    UNROLL for (int i = 0; i < LOOKUP_BYTES; i++) target[i] = (*table)[source[i]];
}

#endif
