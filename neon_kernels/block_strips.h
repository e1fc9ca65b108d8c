// A strip of interleaved blocks as the vectors of this instruction set.
#pragma once

#include "simd/half.h"
#include "simd/narrow.h"

typedef uvec Words;
typedef vec Floats;
typedef const uint8_t *Strip;

INLINE Words words_at(Strip blocks, int offset) {
    Words words;
    memcpy(&words, blocks + offset * LANES, sizeof words);
    return words;
}

INLINE Words half_bits_at(Strip blocks, int offset) {
    return vec_load_uint16((const void *)(blocks + offset * LANES));
}
INLINE Floats halves_at(Strip blocks, int offset) {
    return vec_load_halves((const void *)(blocks + offset * LANES));
}
INLINE Floats floats_of(Words words) { return vec_from_int((ivec)words); }

INLINE Words shift_bytes_down(Words words, int bits) {
#ifdef SIMD_NEON
    return (Words)((uint8x16_t)words >> bits);
#else
    return words >> bits & (0xffu >> bits) * 0x01010101u;
#endif
}

#include "../cl_kernels/block_layouts.h"
