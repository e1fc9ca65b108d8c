// As much of the vocabulary of neon_kernels/simd as the codec uses, over float4.
#include "common.h"

#define GLOBAL __global
#define LANES 4

typedef float4 vec;
typedef int4 ivec;

// Macros, since they take pointers to any address space.
#define vec_load(source) vload4(0, source)
#define vec_store(target, value) vstore4(value, 0, target)
#define vec_load_bytes(source, count) convert_int4(vload4(0, source))
#define vec_store_bytes(target, value, count) vstore4(convert_uchar4(value), 0, target)

INLINE vec vec_splat(float x) { return (vec)(x); }
INLINE vec vec_from_int(ivec x) { return convert_float4(x); }
INLINE ivec vec_to_int(vec x) { return convert_int4(x); }
INLINE ivec vec_lane_numbers(void) { return (ivec)(0, 1, 2, 3); }
INLINE ivec vec_bits(int bits) { return (ivec)(bits) >> vec_lane_numbers(); }
INLINE vec vec_select(ivec mask, vec yes, vec no) { return select(no, yes, mask); }
INLINE vec vec_fma(vec a, vec b, vec c) { return fma(a, b, c); }
INLINE vec vec_abs(vec x) { return fabs(x); }
INLINE vec vec_copysign(vec x, vec sign) { return copysign(x, sign); }
INLINE vec vec_round(vec x) { return rint(x); }
INLINE vec vec_floor(vec x) { return floor(x); }
INLINE vec vec_at_least(vec x, vec bound) { return fmax(x, bound); }
INLINE vec vec_at_most(vec x, vec bound) { return fmin(x, bound); }
INLINE bool vec_any_above(vec x, float bound) { return any(x > bound); }
INLINE float vec_sum_lanes(vec x) { return x.x + x.y + x.z + x.w; }
INLINE float vec_max_lanes(vec x) { return fmax(fmax(x.x, x.y), fmax(x.z, x.w)); }

INLINE vec vec_look_up(__global const float *table, ivec codes) {
    return (vec)(table[codes.x], table[codes.y], table[codes.z], table[codes.w]);
}

// OpenCL lets a quotient be a few places off. Its remainder is exact, and corrects it.
INLINE vec vec_quotient(vec a, vec b) {
    const vec rough = a / b, corrected = rough + fma(-rough, b, a) / b;
    return select(rough, corrected, isnormal(corrected));
}

INLINE float quotient(float a, float b) { return vec_quotient((vec)(a), (vec)(b)).x; }

INLINE float from_half(ushort bits) { return vload_half(0, (const __private half *)&bits); }

INLINE ushort to_half(float value) {
    ushort bits;
    vstore_half_rte(value, 0, (__private half *)&bits);
    return bits;
}
