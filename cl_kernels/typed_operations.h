// The elementwise operations that are written once over types, and the casts, a row each. A row is an
// expression of the elements x and y, the byte z and the parameter alpha. A float16 is held as its bits.
#include "common.h"

// The low bits are right for every narrower type. A negative exponent gives the reciprocal, toward zero.
INLINE ulong integer_power(ulong base, ulong exponent, bool is_negative) {
    if (is_negative && base != 1 && base != ULONG_MAX)
        return 0;
    ulong result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

// A complex number is two floats in the place of a ulong.
INLINE float2 complex_product(float2 a, float2 b) {
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE float from_half(ushort bits) { return vload_half(0, (const __private half *)&bits); }

INLINE uint nearest_top_half(uint word) { return (word + 0x7FFF + (word >> 16 & 1)) >> 16; }

#define TO_HALF(name, T)                                                                                     \
    INLINE ushort to_float16_##name(T x, T y, uchar z, float alpha, float beta) {                            \
        ushort bits;                                                                                         \
        vstore_half_rte(x, 0, (__private half *)&bits);                                                      \
        return bits;                                                                                         \
    }

// `name` is NumPy's for the type T.
#define ROW(operation, name, T, Result, expression)                                                          \
    INLINE Result operation##_##name(T x, T y, uchar z, float alpha, float beta) {                           \
        const int n = alpha;                                                                                 \
        return expression;                                                                                   \
    }

// A remainder with the sign of the divisor y, from one with the sign of the dividend.
#define FLOORED(remainder, y) ((remainder) + ((remainder) != 0 && ((remainder) < 0) != (y < 0) ? y : 0))
// Any other amount shifts every bit out.
#define IS_SHIFT(y) (y >= 0 && y < (int)(8 * sizeof(y)))

// clang-format off
#define ORDERED(name, T)                                                                                     \
    ROW(equal,      name, T, uchar, x == y)                                                                  \
    ROW(not_equal,  name, T, uchar, x != y)                                                                  \
    ROW(less,       name, T, uchar, x < y)                                                                   \
    ROW(less_equal, name, T, uchar, x <= y)                                                                  \
    ROW(select,     name, T, T,     z ? x : y)

// Integers wrap. A float becomes an integer toward zero, saturating, and NaN becomes 0.
#define CASTS(name, T, convert)                                                                              \
    ROW(to_int8,    name, T, char,   convert(char))   ROW(to_uint8,  name, T, uchar,  convert(uchar))        \
    ROW(to_int16,   name, T, short,  convert(short))  ROW(to_uint16, name, T, ushort, convert(ushort))       \
    ROW(to_int32,   name, T, int,    convert(int))    ROW(to_uint32, name, T, uint,   convert(uint))         \
    ROW(to_int64,   name, T, long,   convert(long))   ROW(to_uint64, name, T, ulong,  convert(ulong))        \
    ROW(to_float32, name, T, float,  x)               IF_DOUBLE(ROW(to_float64, name, T, double, x))
#define WRAPPED(Result) (Result)x
#define TRUNCATED(Result) isnan(x) ? 0 : convert_##Result##_sat(x)

// U is unsigned, and as wide as T or an int, so that arithmetic in it wraps.
// Dividing by zero gives zero. Dividing by -1 is a negation, since it may overflow.
#define INTEGER(name, T, U)                                                                                  \
    ORDERED(name, T)                                                                                         \
    CASTS(name, T, WRAPPED)                                                                                  \
    ROW(add,               name, T, T, (U)x + (U)y)                                                          \
    ROW(subtract,          name, T, T, (U)x - (U)y)                                                          \
    ROW(multiply,          name, T, T, (U)x * (U)y)                                                          \
    ROW(divide,            name, T, T, y == 0 ? 0 : y < 0 && y == (T)-1 ? -(U)x : (U)(x / y))                \
    ROW(add_saturate,      name, T, T, add_sat(x, y))                                                        \
    ROW(subtract_saturate, name, T, T, sub_sat(x, y))                                                        \
    ROW(maximum,           name, T, T, x > y ? x : y)                                                        \
    ROW(minimum,           name, T, T, x < y ? x : y)                                                        \
    ROW(power,             name, T, T, integer_power(x, y, y < 0))                                           \
    ROW(squared_diff,      name, T, T, ((U)x - (U)y) * ((U)x - (U)y))                                        \
    ROW(bitwise_and,       name, T, T, x & y)                                                                \
    ROW(bitwise_or,        name, T, T, x | y)                                                                \
    ROW(bitwise_xor,       name, T, T, x ^ y)                                                                \
    ROW(bitwise_not,       name, T, T, ~x)                                                                   \
    ROW(truncated_modulo,  name, T, T, y == 0 || (y < 0 && y == (T)-1) ? 0 : x % y)                          \
    ROW(floored_modulo,    name, T, T, y == 0 || (y < 0 && y == (T)-1) ? 0 : FLOORED(x % y, y))              \
    ROW(shift_left,        name, T, T, IS_SHIFT(y) ? (U)x << y : 0)                                          \
    ROW(shift_right,       name, T, T, IS_SHIFT(y) ? x >> y : -(x < 0))                                      \
    ROW(negate,            name, T, T, -(U)x)                                                                \
    ROW(abs,               name, T, T, x < 0 ? -(U)x : (U)x)                                                 \
    ROW(sign,              name, T, T, (x > 0) - (x < 0))

// Dividing a product by 2^n, for n up to 15, or by 255, which meets no ties.
#define SCALED(name, T)                                                                                      \
    ROW(shift_to_zero,         name, T, T, (x + (x < 0 ? (1 << n) - 1 : 0)) >> n)                            \
    ROW(shift_to_nearest_up,   name, T, T, (x >> n) + (2 * (x & ((1 << n) - 1)) >= 1 << n))                  \
    ROW(shift_to_nearest_even, name, T, T, (x >> n) + (2 * (x & ((1 << n) - 1)) + (x >> n & 1) > 1 << n))    \
    ROW(over_255_to_zero,      name, T, T, x / 255)                                                          \
    ROW(over_255_to_nearest,   name, T, T, (x + (x < 0 ? -127 : 127)) / 255)

#define FLOAT(name, T)                                                                                       \
    ORDERED(name, T) CASTS(name, T, TRUNCATED) TO_HALF(name, T)                                              \
    ROW(truncated_modulo, name, T, T, fmod(x, y))                                                            \
    ROW(floored_modulo,   name, T, T, copysign(FLOORED(fmod(x, y), y), y))

#ifdef cl_khr_fp64
#define IF_DOUBLE(definitions) definitions
#else
#define IF_DOUBLE(definitions)
#endif

ROW(logical_not, uint8, uchar, uchar, !x)

INTEGER(int8,   char,   uint)
INTEGER(int16,  short,  uint)
INTEGER(int32,  int,    uint)
INTEGER(int64,  long,   ulong)
INTEGER(uint8,  uchar,  uint)
INTEGER(uint16, ushort, uint)
INTEGER(uint32, uint,   uint)
INTEGER(uint64, ulong,  ulong)
SCALED(int32, int)
SCALED(int64, long)
FLOAT(float32, float)
IF_DOUBLE(FLOAT(float64, double))
ROW(select,     float16, ushort, ushort, z ? x : y)
ROW(to_float32, float16, ushort, float,  from_half(x))
ROW(to_float32, bfloat16, ushort, float, as_float((uint)x << 16))
ROW(to_bfloat16, float32, float, ushort, isnan(x) ? as_uint(x) >> 16 | 0x40 : nearest_top_half(as_uint(x)))
ROW(multiply_fraction,     int32, int, int, convert_int_sat(((long)x * y + (1 << 30)) >> 31))
ROW(shift_to_nearest_away, int32, int, int, (x + (1L << y >> 1) - (x < 0 && y > 0)) >> y)
ROW(shift_down,            int32, int, int, x >> y)
ROW(complex_multiply, uint64, ulong, ulong, as_ulong(complex_product(as_float2(x), as_float2(y))))

#ifdef cl_khr_fp64
// The name is pasted at once, since a driver may have a macro of that name.
#define DOUBLE_PARAMETERS double x, double y, uchar z, float alpha, float beta
#define DOUBLE(name, expression) INLINE double name##_float64(DOUBLE_PARAMETERS) { return expression; }
#define AS_NAMED(name) INLINE double name##_float64(DOUBLE_PARAMETERS) { return name(x); }
DOUBLE(add,        x + y)
DOUBLE(subtract,   x - y)
DOUBLE(multiply,   x * y)
DOUBLE(divide,     x / y)
DOUBLE(maximum,    x > y || x != x ? x : y)
DOUBLE(minimum,    x < y || x != x ? x : y)
DOUBLE(power,      pow(x, y))
DOUBLE(abs,        fabs(x))
DOUBLE(negate,     -x)
DOUBLE(reciprocal, 1 / x)
DOUBLE(sign,       x > 0 ? 1 : x < 0 ? -1 : x)
DOUBLE(round,      rint(x))
DOUBLE(logistic,   1 / (1 + exp(-x)))
DOUBLE(tanh,       tanh(x * beta) * alpha)
DOUBLE(clamp,      x < alpha ? alpha : x > beta ? beta : x)
AS_NAMED(sqrt) AS_NAMED(floor) AS_NAMED(ceil) AS_NAMED(exp) AS_NAMED(expm1)
AS_NAMED(log) AS_NAMED(log1p) AS_NAMED(sin) AS_NAMED(cos) AS_NAMED(tan)
AS_NAMED(asin) AS_NAMED(acos) AS_NAMED(atan) AS_NAMED(sinh) AS_NAMED(cosh)
AS_NAMED(asinh) AS_NAMED(acosh) AS_NAMED(atanh) AS_NAMED(erf)
#endif
    // clang-format on
