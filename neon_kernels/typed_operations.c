// The elementwise operations that are written once over types, a row each.
#include <math.h>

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

// A remainder with the sign of the divisor y, from one with the sign of the dividend.
#define FLOORED(remainder, y) ((remainder) + ((remainder) != 0 && ((remainder) < 0) != (y < 0) ? y : 0))
// Any other amount shifts every bit out.
#define IS_SHIFT(y) (y >= 0 && y < (int)(8 * sizeof(y)))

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
    OPERATION(truncated_modulo,  T, y == 0 || (y < 0 && y == (T)-1) ? 0 : x % y)                             \
    OPERATION(floored_modulo,    T, y == 0 || (y < 0 && y == (T)-1) ? 0 : FLOORED(x % y, y))                 \
    OPERATION(shift_left,        T, IS_SHIFT(y) ? (U)x << y : 0)                                             \
    OPERATION(shift_right,       T, IS_SHIFT(y) ? x >> y : -(x < 0))                                         \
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

#define REMAINDERS(T)                                                                                        \
    OPERATION(truncated_modulo, T, fmod(x, y))                                                               \
    OPERATION(floored_modulo,   T, copysign(FLOORED(fmod(x, y), y), y))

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
REMAINDERS(float32)
REMAINDERS(float64)

// float64 is for the odd sum in a model, so the C library computes its functions.
#define AS_NAMED(name) OPERATION(name, float64, name(x))
OPERATION(add,        float64, x + y)
OPERATION(subtract,   float64, x - y)
OPERATION(multiply,   float64, x * y)
OPERATION(divide,     float64, x / y)
OPERATION(maximum,    float64, x > y || x != x ? x : y)
OPERATION(minimum,    float64, x < y || x != x ? x : y)
OPERATION(power,      float64, pow(x, y))
OPERATION(abs,        float64, fabs(x))
OPERATION(negate,     float64, -x)
OPERATION(reciprocal, float64, 1 / x)
OPERATION(sign,       float64, x > 0 ? 1 : x < 0 ? -1 : x)
OPERATION(round,      float64, rint(x))
OPERATION(logistic,   float64, 1 / (1 + exp(-x)))
OPERATION(tanh,       float64, tanh(x * beta) * alpha)
OPERATION(clamp,      float64, x < alpha ? alpha : x > beta ? beta : x)
AS_NAMED(sqrt) AS_NAMED(floor) AS_NAMED(ceil) AS_NAMED(exp) AS_NAMED(expm1)
AS_NAMED(log) AS_NAMED(log1p) AS_NAMED(sin) AS_NAMED(cos) AS_NAMED(tan)
AS_NAMED(asin) AS_NAMED(acos) AS_NAMED(atan) AS_NAMED(sinh) AS_NAMED(cosh)
AS_NAMED(asinh) AS_NAMED(acosh) AS_NAMED(atanh) AS_NAMED(erf)

OPERATION(logical_not, uint8, !x)

// Fixed point, for shifts from 0 to 31. The product's ties round up, and the shift's away from zero.
OPERATION(multiply_fraction,     int32, min_i64(((int64)x * y + (1 << 30)) >> 31, INT32_MAX))
OPERATION(shift_to_nearest_away, int32, (x + ((int64)1 << y >> 1) - (x < 0 && y > 0)) >> y)
OPERATION(shift_down,            int32, x >> y)
    // clang-format on
