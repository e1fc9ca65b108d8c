#pragma once

// The lane of an intrinsic must be a literal.
#define BY_LANE(intrinsic, sum, b, a, lane, first, step)                                                     \
    ((lane) == 0   ? intrinsic(sum, b, a, first)                                                             \
     : (lane) == 1 ? intrinsic(sum, b, a, first + step)                                                      \
     : (lane) == 2 ? intrinsic(sum, b, a, first + 2 * step)                                                  \
                   : intrinsic(sum, b, a, first + 3 * step))

// Into the first lane. Any way to say that in C costs a turn of the pipes that multiply.
INLINE vec vec_load_first_word(const void *source) {
    vec word;
    __asm__("ldr %s0, %1" : "=w"(word) : "m"(*(const char (*)[sizeof(float)])source));
    return word;
}

INLINE ivec vec_load_bytes(const uint8_t *p, int64_t count) {
    uint32_t bytes = 0;
    memcpy(&bytes, p, (size_t)min_i64(count, LANES));
    const uint8x16_t spread = {0, 255, 255, 255, 1, 255, 255, 255, 2, 255, 255, 255, 3, 255, 255, 255};
    return (ivec)vqtbl1q_u8((uint8x16_t)vdupq_n_u32(bytes), spread);
}

INLINE void vec_store_bytes(uint8_t *p, ivec v, int64_t count) {
    const uint32_t bytes = ((uint32x2_t)vqtbl1_u8((uint8x16_t)v, (uint8x8_t){0, 4, 8, 12}))[0];
    if (count >= LANES)
        memcpy(p, &bytes, LANES);
    else
        memcpy(p, &bytes, (size_t)count);
}

INLINE ivec vec_round_to_int(vec x) { return (ivec)vcvtnq_s32_f32(x); }

INLINE bytevec vec_pack_bytes(const ivec words[4], int16_t low) {
    int16x8_t halves[2];
    UNROLL for (int i = 0; i < 2; i++) halves[i] = vqsubq_s16(
        vqmovn_high_s32(vqmovn_s32((int32x4_t)words[2 * i]), (int32x4_t)words[2 * i + 1]), vdupq_n_s16(low));
    return (bytevec)vqmovun_high_s16(vqmovun_s16(halves[0]), halves[1]);
}

// Widening multiplies want the four first halves of `b` together, and then the four second ones.
#define INT16_WEIGHTS_ARE_PLANAR

INLINE vec vec_dot_int16_lane(vec sum, vec a, int lane, vec b) {
    const int32x4_t first =
        BY_LANE(vmlal_laneq_s16, (int32x4_t)sum, vget_low_s16((int16x8_t)b), (int16x8_t)a, lane, 0, 2);
    return (vec)BY_LANE(vmlal_high_laneq_s16, first, (int16x8_t)b, (int16x8_t)a, lane, 1, 2);
}

// For an `a` that has one word in every lane, as a gemm's does.
INLINE vec vec_dot_int16(vec sum, vec a, vec b) { return vec_dot_int16_lane(sum, a, 0, b); }

#ifdef __ARM_FEATURE_DOTPROD
#define HAS_DOT_INT8
#define DOT_INT8_IS_SIGNED true
INLINE vec vec_dot_int8(vec sum, vec a, vec b) {
    return (vec)vdotq_s32((int32x4_t)sum, (int8x16_t)b, (int8x16_t)a);
}

INLINE void vec_zip_bytes(const bytevec rows[4], vec words[4]) {
    const uint8x16x2_t upper = vzipq_u8((uint8x16_t)rows[0], (uint8x16_t)rows[1]);
    const uint8x16x2_t lower = vzipq_u8((uint8x16_t)rows[2], (uint8x16_t)rows[3]);
    UNROLL for (int i = 0; i < 2; i++) {
        words[2 * i] = (vec)vzip1q_u16((uint16x8_t)upper.val[i], (uint16x8_t)lower.val[i]);
        words[2 * i + 1] = (vec)vzip2q_u16((uint16x8_t)upper.val[i], (uint16x8_t)lower.val[i]);
    }
}

// With the intrinsics for this and for float16, GCC keeps each sum in two types, and copies between them.
#define SDOT_LANE(sum, b, a, lane)                                                                           \
    ({ __asm__("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(b), "w"(a), "i"(lane)); })

INLINE vec vec_dot_int8_lane(vec sum, vec a, int lane, vec b) {
    BY_LANE(SDOT_LANE, sum, b, a, lane, 0, 1);
    return sum;
}
#endif

#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
#define HAS_FMA_F16

// A lane of halves can only come from the first sixteen registers.
#define FMLA_HALF_LANE(sum, b, a, lane)                                                                      \
    ({ __asm__("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(b), "x"(a), "i"(lane)); })

INLINE vec vec_fma_f16_lane(vec sum, vec a, int lane, vec b) {
    if (lane < LANES)
        BY_LANE(FMLA_HALF_LANE, sum, b, a, lane, 0, 1);
    else
        BY_LANE(FMLA_HALF_LANE, sum, b, a, lane - LANES, LANES, 1);
    return sum;
}

INLINE void vec_join_halves(vec *low, vec *high) {
    const float16x8_t a = (float16x8_t)*low, b = (float16x8_t)*high;
    *low = vcvt_f32_f16(vget_low_f16(a)) + vcvt_f32_f16(vget_low_f16(b));
    *high = vcvt_high_f32_f16(a) + vcvt_high_f32_f16(b);
}
#endif

#ifdef __ARM_FEATURE_BF16_VECTOR_ARITHMETIC
#define HAS_DOT_BF16
INLINE vec vec_dot_bf16(vec sum, vec a, vec b) {
    return vbfdotq_f32(sum, vreinterpretq_bf16_f32(b), vreinterpretq_bf16_f32(a));
}

INLINE vec vec_load_bf16(const uint16_t *p, int64_t count) {
    uint16x4_t halves = {0};
    copy_up_to(&halves, p, count * (int64_t)sizeof *p, sizeof halves);
    return (vec)vshll_n_u16(halves, 16);
}

INLINE void vec_store_bf16(uint16_t *p, vec v, int64_t count) {
    const bfloat16x4_t halves = vcvt_bf16_f32(v);
    copy_up_to(p, &halves, count * (int64_t)sizeof *p, sizeof halves);
}

INLINE bytevec vec_round_to_bf16(vec low, vec high) {
    return (bytevec)vreinterpretq_u8_bf16(vcvtq_high_bf16_f32(vcvtq_low_bf16_f32(low), high));
}

INLINE vec vec_dot_bf16_lane(vec sum, vec a, int lane, vec b) {
    return BY_LANE(vbfdotq_laneq_f32, sum, vreinterpretq_bf16_f32(b), vreinterpretq_bf16_f32(a), lane, 0, 1);
}
#endif

#ifdef __ARM_FEATURE_MATMUL_INT8
#define HAS_MATRIX_INT8
INLINE vec vec_matrix_int8(vec sum, vec a, vec b) {
    return (vec)vmmlaq_s32((int32x4_t)sum, (int8x16_t)a, (int8x16_t)b);
}

// Turns two rows of four sums into two 2x2 matrices, or back.
INLINE void vec_swap_quarters(vec *upper, vec *lower) {
    const uint64x2_t a = (uint64x2_t)*upper, b = (uint64x2_t)*lower;
    *upper = (vec)vzip1q_u64(a, b);
    *lower = (vec)vzip2q_u64(a, b);
}
#endif
