#pragma once

#include <arm_neon.h>

#define LANES 4
typedef float32x4_t vec;

// The 5x16 tile holds 20 sums, 5 vectors of inputs and 4 of weights.
#define GEMM_VECTORS 4
#define GEMM_BY_LANE
INLINE int gemm_rows(int vectors) { return vectors == 4 ? 5 : vectors == 3 ? 6 : 8; }

INLINE vec vec_splat(float x) { return vdupq_n_f32(x); }
INLINE vec vec_fma(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec vec_sqrt(vec x) { return vsqrtq_f32(x); }
INLINE vec vec_round(vec x) { return vrndnq_f32(x); }
INLINE vec vec_floor(vec x) { return vrndmq_f32(x); }
INLINE vec vec_ceil(vec x) { return vrndpq_f32(x); }
INLINE bool vec_any_above(vec x, float bound) { return vmaxvq_u32(vcgtq_f32(x, vec_splat(bound))); }
INLINE vec vec_at_least(vec x, vec bound) { return vmaxq_f32(x, bound); }
INLINE vec vec_at_most(vec x, vec bound) { return vminq_f32(x, bound); }
INLINE vec vec_max(vec a, vec b) { return vmaxq_f32(a, b); }
INLINE vec vec_min(vec a, vec b) { return vminq_f32(a, b); }
INLINE vec vec_zip_low(vec a, vec b) { return vzip1q_f32(a, b); }
INLINE vec vec_zip_high(vec a, vec b) { return vzip2q_f32(a, b); }

// a * b[lane] + c
INLINE vec vec_fma_lane(vec a, vec b, int lane, vec c) {
    switch (lane) {
    case 0: return vfmaq_laneq_f32(c, a, b, 0);
    case 1: return vfmaq_laneq_f32(c, a, b, 1);
    case 2: return vfmaq_laneq_f32(c, a, b, 2);
    default: return vfmaq_laneq_f32(c, a, b, 3);
    }
}

INLINE vec vec_load_part(const float *p, int64_t n) {
    vec v = vld1q_lane_f32(p, vdupq_n_f32(0.0f), 0);
    if (n > 1)
        v = vld1q_lane_f32(p + 1, v, 1);
    if (n > 2)
        v = vld1q_lane_f32(p + 2, v, 2);
    return v;
}

INLINE void vec_store_part(float *p, vec v, int64_t n) {
    vst1q_lane_f32(p, v, 0);
    if (n > 1)
        vst1q_lane_f32(p + 1, v, 1);
    if (n > 2)
        vst1q_lane_f32(p + 2, v, 2);
}

INLINE void restore_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

INLINE uint64_t flush_denormals(void) {
    const uint64_t flush_to_zero = 1u << 24;
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    restore_float_mode(mode | flush_to_zero);
    return mode;
}

INLINE unsigned vec_nonzero_lanes(vec x) {
    return vaddvq_u32(vtstq_u32((uint32x4_t)x, (uint32x4_t)x) & (uint32x4_t){1, 2, 4, 8});
}
