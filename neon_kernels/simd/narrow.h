// The vocabulary for types narrower than a float. Their vectors travel as `vec`, with a word in each lane.
//
// Each instruction set's header supplies:
//   vec_load_bytes(p, count)     a byte in each lane, zero-extended; `count` is how many remain
//   vec_store_bytes(p, v, count) the low byte of each lane
//   vec_round_to_int(x)          to the nearest even int32; x is not NaN, nor far above a byte
//   vec_pack_bytes(words, low)   four vectors of int32, less `low`, as bytes that saturate at 0 and 255
//   vec_dot_int16(sum, a, b)     adds the products of each word's two halves to its int32
// and, where the macro says that it has them:
//   HAS_DOT_INT8     vec_dot_int8, whose `b` is signed, and whose `a` is if DOT_INT8_IS_SIGNED;
//                    and vec_zip_bytes(rows, words), which makes a word of each column of four rows of bytes
//   HAS_DOT_BF16     vec_dot_bf16, with float sums; vec_load_bf16(p, count) and vec_store_bf16(p, v, count);
//                    and vec_round_to_bf16(low, high), which makes one vector of two
//   HAS_FMA_F16      vec_fma_f16_lane, with half sums; and vec_join_halves, which adds two such as floats
//   HAS_MATRIX_INT8  vec_matrix_int8, a 2x8 by 8x2 product
//   HAS_COMPRESS     what zeros_compacted.h needs, which avx512_narrow.h describes
// With GEMM_BY_LANE there is vec_load_first_word, and each dot product has a form that takes `a` from a lane.
#pragma once

#include "simd.h"

typedef uint8_t bytevec __attribute__((vector_size(sizeof(vec))));

// The usual case has a constant size, and so needs no call.
INLINE void copy_up_to(void *target, const void *source, int64_t count, int64_t most) {
    if (__builtin_expect(count >= most, 1))
        memcpy(target, source, (size_t)most);
    else
        memcpy(target, source, (size_t)count);
}

#if defined(SIMD_NEON)
#include "neon_narrow.h"
#elif defined(SIMD_AVX512)
#include "avx512_narrow.h"
#elif defined(SIMD_AVX2)
#include "avx2_narrow.h"
#else
#include "portable_narrow.h"
#endif

#ifndef SIMD_AVX512
// `count` is how many bytes remain, which may be more than a vector.
INLINE bytevec bytevec_load_up_to(const uint8_t *source, int64_t count) {
    bytevec bytes = {0};
    copy_up_to(&bytes, source, count, sizeof bytes);
    return bytes;
}

INLINE void bytevec_store_up_to(uint8_t *target, bytevec bytes, int64_t count) {
    copy_up_to(target, &bytes, count, sizeof bytes);
}
#endif

// From element `first` of a row of floats, or of bfloat16. Python has the second only where there are
// products for it.
INLINE vec load_reals(const void *row, int64_t first, int64_t count, bool is_bf16) {
#ifdef HAS_DOT_BF16
    if (is_bf16)
        return vec_load_bf16((const uint16_t *)row + first, count);
#endif
    (void)is_bf16;
    return vec_load_up_to((const float *)row + first, count);
}

INLINE void store_reals(void *row, int64_t first, vec values, int64_t count, bool is_bf16) {
#ifdef HAS_DOT_BF16
    if (is_bf16) {
        vec_store_bf16((uint16_t *)row + first, values, count);
        return;
    }
#endif
    (void)is_bf16;
    vec_store_up_to((float *)row + first, values, count);
}

// Neighbouring vectors, of which the last has `last` elements.
INLINE void store_vectors(void *row, int64_t first, const vec *values, int vectors, int64_t last,
                          bool is_bf16) {
    const int paired = is_bf16 ? vectors - vectors % 2 : 0;
#ifdef HAS_DOT_BF16
    UNROLL for (int v = 0; v < paired; v += 2) {
        const int64_t count = LANES + (v + 2 < vectors ? LANES : last);
        bytevec_store_up_to((uint8_t *)((uint16_t *)row + first + v * LANES),
                            vec_round_to_bf16(values[v], values[v + 1]), count * (int64_t)sizeof(uint16_t));
    }
#endif
    UNROLL for (int v = paired; v < vectors; v++)
        store_reals(row, first + v * LANES, values[v], v + 1 < vectors ? LANES : last, is_bf16);
}

// A constant where it cannot be true, so that the code for it is left out.
INLINE bool holds_bf16(int64_t item_size) {
#ifdef HAS_DOT_BF16
    return item_size == sizeof(uint16_t);
#else
    (void)item_size;
    return false;
#endif
}

INLINE vec vec_from_int(ivec x) { return __builtin_convertvector(x, vec); }

// From any address, with no care for what the bits would mean as a float.
INLINE vec vec_splat_word(const void *source) {
    int32_t word;
    memcpy(&word, source, sizeof word);
    return (vec)((ivec){0} + word);
}
