// Short sums of products of bytes: the four weights in each lane, times four inputs that all lanes share.
//
// dots_add(dots, weights, inputs, step, steps, largest) takes the inputs of that step, which are signed and
// never -128. It is called for each of `steps` in order. `largest` bounds the size of a weight. Below 128,
// weights may be negative only with DOTS_TAKE_SIGNED_WEIGHTS. From there on they are signed, unless
// DOTS_WANT_UNSIGNED_BYTES.
#pragma once

#include "narrow.h"

typedef int16_t svec __attribute__((vector_size(sizeof(vec))));

#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
#define DOTS_TAKE_SIGNED_WEIGHTS false
#else
#define DOTS_TAKE_SIGNED_WEIGHTS true
#endif

#if defined(HAS_DOT_INT8) && !DOT_INT8_IS_SIGNED
#define DOTS_WANT_UNSIGNED_BYTES true
#else
#define DOTS_WANT_UNSIGNED_BYTES false
#endif

// Without an instruction for the whole job, sums stay 16 bits wide for as long as they must fit.
typedef struct {
    ivec total;
    svec pending[2];
} Dots;

// Arm's conversion is slow, so there a sum starts as a float whose last place is one, and a subtraction ends
// it.
#if defined(SIMD_NEON) && defined(HAS_DOT_INT8)
#define WHOLE_FLOAT 0x1.8p23f
INLINE Dots dots_start(void) { return (Dots){.total = (ivec)vec_splat(WHOLE_FLOAT)}; }
INLINE vec dots_end(ivec total) { return (vec)total - WHOLE_FLOAT; }
#else
INLINE Dots dots_start(void) { return (Dots){0}; }
INLINE vec dots_end(ivec total) { return vec_from_int(total); }
#endif

#if defined(SIMD_AVX512)
INLINE bytevec look_up_nibbles(const int8_t table[16], bytevec indices) {
    return (bytevec)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)),
                                        (__m512i)indices);
}
#elif defined(SIMD_AVX2)
INLINE bytevec look_up_nibbles(const int8_t table[16], bytevec indices) {
    return (bytevec)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                                        (__m256i)indices);
}
#elif defined(SIMD_NEON)
INLINE bytevec look_up_nibbles(const int8_t table[16], bytevec indices) {
    return (bytevec)vqtbl1q_s8(vld1q_s8(table), indices);
}
#else
INLINE bytevec look_up_nibbles(const int8_t table[16], bytevec indices) {
    for (int i = 0; i < (int)sizeof indices; i++)
        indices[i] = (uint8_t)table[indices[i]];
    return indices;
}
#endif

#ifdef HAS_DOT_INT8

INLINE void dots_add(Dots *dots, vec weights, const int8_t *inputs, int step, int steps, int largest) {
    (void)steps, (void)largest;
#ifdef SIMD_NEON
    const vec sixteen = (vec)vld1q_s8(inputs + step / 4 * 16);
    dots->total = (ivec)vec_dot_int8_lane((vec)dots->total, sixteen, step % 4, weights);
#else
    dots->total = (ivec)vec_dot_int8((vec)dots->total, weights, vec_splat_word(inputs + 4 * step));
#endif
}

#else

#if defined(SIMD_NEON)

#define PRODUCTS_IN_A_STEP 1

INLINE void add_products(svec pending[2], vec weights, vec inputs, int largest) {
    (void)largest;
    pending[0] = vmlal_s8(pending[0], vget_low_s8((int8x16_t)weights), vget_low_s8((int8x16_t)inputs));
    pending[1] = vmlal_high_s8(pending[1], (int8x16_t)weights, (int8x16_t)inputs);
}

INLINE ivec widened(const svec pending[2]) {
    return vpaddq_s32(vpaddlq_s16(pending[0]), vpaddlq_s16(pending[1]));
}

#else

#define PRODUCTS_IN_A_STEP 2

// On x86 one factor is unsigned, so a whole byte of weight hands its sign to the input.
INLINE svec pair_products(vec weights, vec inputs, bool is_whole_byte) {
#if defined(SIMD_AVX512)
    const __m512i w = (__m512i)weights, x = (__m512i)inputs;
    if (!is_whole_byte)
        return (svec)_mm512_maddubs_epi16(w, x);
    const __m512i signed_x = _mm512_mask_sub_epi8(x, _mm512_movepi8_mask(w), _mm512_setzero_si512(), x);
    return (svec)_mm512_maddubs_epi16(_mm512_abs_epi8(w), signed_x);
#elif defined(SIMD_AVX2)
    const __m256i w = (__m256i)weights, x = (__m256i)inputs;
    return (svec)(is_whole_byte ? _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(x, w))
                                : _mm256_maddubs_epi16(w, x));
#else
    (void)is_whole_byte;
    const svec low_weights = (svec)((uvec)weights << 8) >> 8, low_inputs = (svec)((uvec)inputs << 8) >> 8;
    return low_weights * low_inputs + ((svec)weights >> 8) * ((svec)inputs >> 8);
#endif
}

INLINE void add_products(svec pending[2], vec weights, vec inputs, int largest) {
    pending[0] += pair_products(weights, inputs, largest >= 128);
}

INLINE ivec widened(const svec pending[2]) {
    return (ivec)vec_dot_int16(vec_zero(), (vec)pending[0], (vec)((svec){0} + 1));
}

#endif

INLINE void dots_add(Dots *dots, vec weights, const int8_t *inputs, int step, int steps, int largest) {
    const int fitting = INT16_MAX / (PRODUCTS_IN_A_STEP * INT8_MAX * largest);
    add_products(dots->pending, weights, vec_splat_word(inputs + 4 * step), largest);
    if ((step + 1) % fitting == 0 || (step + 1) % steps == 0)
        *dots = (Dots){.total = dots->total + widened(dots->pending)};
#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
    // GCC would otherwise reorder the sums into a tree, which needs more registers than there are.
    else
        __asm__("" : "+v"(dots->pending[0]));
    if ((step + 1) % fitting == 0)
        __asm__("" : "+v"(dots->total));
#endif
}

#endif
