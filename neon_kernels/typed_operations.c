// The elementwise operations that are written once over types, a row each.
#include "typed_spans.h"

// The rows ask unsigned types too whether they are below zero.
#pragma GCC diagnostic ignored "-Wtype-limits"

// The low bits are right for every narrower type. A negative exponent gives the reciprocal, toward zero.
INLINE uint64 integer_power(uint64 base, uint64 exponent, bool is_negative) {
    if (is_negative && base != 1 && base != UINT64_MAX)
        return 0;
    uint64 result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

// clang-format off
#define ORDERED(T)                                                                                           \
    SPAN(equal,      T, uint8, x == y)                                                                       \
    SPAN(not_equal,  T, uint8, x != y)                                                                       \
    SPAN(less,       T, uint8, x < y)                                                                        \
    SPAN(less_equal, T, uint8, x <= y)                                                                       \
    OPERATION(select, T, z ? x : y)

// U is unsigned, and as wide as T or an int, so that arithmetic in it wraps.
// Dividing by zero gives zero. Dividing by -1 is a negation, since it may overflow.
#define INTEGER(T, U, lowest, highest)                                                                       \
    ORDERED(T)                                                                                               \
    OPERATION(add,               T, (U)x + (U)y)                                                             \
    OPERATION(subtract,          T, (U)x - (U)y)                                                             \
    OPERATION(multiply,          T, (U)x * (U)y)                                                             \
    OPERATION(divide,            T, y == 0 ? 0 : y < 0 && y == (T)-1 ? -(U)x : (U)(x / y))                   \
    OPERATION(add_saturate,      T, ((T)((U)x + (U)y) < x) == (y < 0) ? (T)((U)x + (U)y)                     \
                                                                      : y < 0 ? lowest : highest)            \
    OPERATION(subtract_saturate, T, ((T)((U)x - (U)y) > x) == (y < 0) ? (T)((U)x - (U)y)                     \
                                                                      : y < 0 ? highest : lowest)            \
    OPERATION(maximum,           T, x > y ? x : y)                                                           \
    OPERATION(minimum,           T, x < y ? x : y)                                                           \
    OPERATION(power,             T, integer_power((uint64)x, (uint64)y, y < 0))                              \
    OPERATION(squared_diff,      T, ((U)x - (U)y) * ((U)x - (U)y))                                           \
    OPERATION(bitwise_and,       T, x & y)                                                                   \
    OPERATION(bitwise_or,        T, x | y)                                                                   \
    OPERATION(bitwise_xor,       T, x ^ y)                                                                   \
    OPERATION(bitwise_not,       T, ~x)                                                                      \
    OPERATION(negate,            T, -(U)x)                                                                   \
    OPERATION(abs,               T, x < 0 ? -(U)x : (U)x)                                                    \
    OPERATION(sign,              T, (x > 0) - (x < 0))

// Dividing a product by 2^n, for n up to 15, or by 255, which meets no ties.
#define SCALED(T)                                                                                            \
    OPERATION(shift_to_zero,         T, (x + (x < 0 ? (1 << n) - 1 : 0)) >> n)                               \
    OPERATION(shift_to_nearest_up,   T, (x >> n) + (2 * (x & ((1 << n) - 1)) >= 1 << n))                     \
    OPERATION(shift_to_nearest_even, T, (x >> n) + (2 * (x & ((1 << n) - 1)) + (x >> n & 1) > 1 << n))       \
    OPERATION(over_255_to_zero,      T, x / 255)                                                             \
    OPERATION(over_255_to_nearest,   T, (x + (x < 0 ? -127 : 127)) / 255)

INTEGER(int8,   uint32, INT8_MIN,  INT8_MAX)
INTEGER(int16,  uint32, INT16_MIN, INT16_MAX)
INTEGER(int32,  uint32, INT32_MIN, INT32_MAX)
INTEGER(int64,  uint64, INT64_MIN, INT64_MAX)
INTEGER(uint8,  uint32, 0,         UINT8_MAX)
INTEGER(uint16, uint32, 0,         UINT16_MAX)
INTEGER(uint32, uint32, 0,         UINT32_MAX)
INTEGER(uint64, uint64, 0,         UINT64_MAX)
SCALED(int32)
SCALED(int64)
ORDERED(float32)
ORDERED(float64)
OPERATION(select, float16, z ? x : y)
// clang-format on
