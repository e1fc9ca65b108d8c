// What every OpenCL kernel uses.
//
// A tensor arrives as two arguments: a buffer, and the offset of its first element. Indices within a tensor
// are ints. Grids are rounded up to whole work-groups, so a kernel checks that its item exists.

// Only the multiply-adds that a kernel spells out are fused, as on the CPU.
#pragma OPENCL FP_CONTRACT OFF

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

// The vector of that type and width: VECTOR(float, 4) is float4.
#define VECTOR(type, width) JOIN(type, width)
#define JOIN(a, b) a##b

INLINE int ceil_div(int a, int b) { return (a + b - 1) / b; }
INLINE bool within(int index, int size) { return (uint)index < (uint)size; }

// Unlike fmax and clamp, these keep a NaN.
INLINE float max_or_nan(float a, float b) { return a > b || isnan(a) ? a : b; }
INLINE float clamp_or_nan(float x, float low, float high) {
    const float raised = x < low ? low : x;
    return raised > high ? high : raised;
}
