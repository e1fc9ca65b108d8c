// Dot products of words, which hold four signed bytes each, with the best instruction that the device has.
#include "common.h"

#if HAS_KHRONOS_DOT && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
INLINE int add_dot(int sum, uint a, uint b) { return sum + dot_4x8packed_ss_int(a, b); }
#elif HAS_ARM_DOT_ACCUMULATE
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
INLINE int add_dot(int sum, uint a, uint b) { return arm_dot_acc(as_char4(a), as_char4(b), sum); }
#elif HAS_ARM_DOT
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
INLINE int add_dot(int sum, uint a, uint b) { return sum + arm_dot(as_char4(a), as_char4(b)); }
#elif HAS_PTX_DOT
INLINE int add_dot(int sum, uint a, uint b) {
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#else
INLINE int add_dot(int sum, uint a, uint b) {
    const int4 products = convert_int4(convert_short4(as_char4(a)) * convert_short4(as_char4(b)));
    return sum + products.x + products.y + products.z + products.w;
}
#endif

INLINE int4 add_dots(int4 sums, uint x, uint4 w) {
    return (int4)(add_dot(sums.x, x, w.x), add_dot(sums.y, x, w.y), add_dot(sums.z, x, w.z),
                  add_dot(sums.w, x, w.w));
}
