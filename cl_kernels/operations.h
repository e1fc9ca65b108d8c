// The float32 elementwise operations, a row each: an expression of x, y and z and the parameters alpha and
// beta.
#include "common.h"

INLINE float logistic(float x) {
    const float small = exp(-fabs(x));
    return (x < 0.0f ? small : 1.0f) / (small + 1.0f);
}

// x * gate, where a closed gate stops an infinity too.
INLINE float gated(float x, float gate) { return gate == 0.0f ? copysign(0.0f, x) : x * gate; }

INLINE float mish(float x) {
    const float grown = exp(fmin(x, 20.0f)), numerator = grown * (grown + 2.0f);
    return gated(x, numerator / (numerator + 2.0f));
}

// The fit is that of vec_gelu in neon_kernels/vector_math.h, and is far quicker than erfc.
INLINE float gelu(float x) {
    const float fit[] = {-6.233401486e-02f, 4.989216271e-02f,  9.605030385e-02f,
                         -1.033261497e-01f, -1.719235859e-01f, 1.457598542e-01f,
                         5.589408357e-01f,  6.871607114e-01f,  5.107913633e-01f};
    const float size = fmin(fabs(x), 14.8f), half_t = 1.0f / fma(size, M_SQRT1_2_F, 2.0f);
    float fitted = fit[0];
    UNROLL for (int i = 1; i < 9; i++) fitted = fma(fitted, fma(half_t, 2.0f, -0.5f), fit[i]);
    // The exponential magnifies the rounding of the square, which a step along its slope takes back.
    const float square = size * size, bell = exp(-0.5f * square) * fma(fma(size, size, -square), -0.5f, 1.0f);
    const float tail = size * half_t * fitted * bell;
    return x < 0.0f ? -tail : x - tail;
}

#define OPERATION(name, expression)                                                                          \
    INLINE float name##_float32(float x, float y, float z, float alpha, float beta) { return expression; }

// clang-format off
OPERATION(add,          x + y)
OPERATION(subtract,     x - y)
OPERATION(multiply,     x * y)
OPERATION(divide,       x / y)
OPERATION(maximum,      max_or_nan(x, y))
OPERATION(minimum,      -max_or_nan(-x, -y))
OPERATION(prelu,        x < 0.0f ? x * y : x)
OPERATION(power,        pow(x, y))
OPERATION(squared_diff, (x - y) * (x - y))
OPERATION(multiply_add, fma(x, y, z))

OPERATION(abs,          fabs(x))
OPERATION(square,       x * x)
OPERATION(sqrt,         sqrt(x))
OPERATION(rsqrt,        rsqrt(x))
OPERATION(reciprocal,   1.0f / x)
OPERATION(negate,       -x)
OPERATION(sign,         fabs(x) > 0.0f ? copysign(1.0f, x) : x)
OPERATION(round,        rint(x))
OPERATION(floor,        floor(x))
OPERATION(ceil,         ceil(x))
OPERATION(exp,          exp(x))
OPERATION(log,          log(x))
OPERATION(sin,          sin(x))
OPERATION(cos,          cos(x))
OPERATION(erf,          erf(x))
OPERATION(expm1,        expm1(x))
OPERATION(log1p,        log1p(x))
OPERATION(tan,          tan(x))
OPERATION(asin,         asin(x))
OPERATION(acos,         acos(x))
OPERATION(atan,         atan(x))
OPERATION(sinh,         sinh(x))
OPERATION(cosh,         cosh(x))
OPERATION(asinh,        asinh(x))
OPERATION(acosh,        acosh(x))
OPERATION(atanh,        atanh(x))

OPERATION(linear,       fma(x, alpha, beta))
OPERATION(clamp,        clamp_or_nan(x, alpha, beta))
OPERATION(step,         x > 0.0f ? 1.0f : x <= 0.0f ? 0.0f : x)
OPERATION(leaky_relu,   x < 0.0f ? x * alpha : x)
OPERATION(elu,          x < 0.0f ? expm1(x) * alpha : x)
OPERATION(soft_relu,    fmax(x, 0.0f) + log1p(exp(-fabs(x))))
OPERATION(logistic,     logistic(x))
OPERATION(tanh,         tanh(x * beta) * alpha)
OPERATION(hard_sigmoid, clamp_or_nan(x * alpha + beta, 0.0f, 1.0f))
OPERATION(hard_swish,   gated(x, clamp_or_nan(x * alpha + beta, 0.0f, 1.0f)))
OPERATION(swish,        gated(x, logistic(x * alpha)))
OPERATION(mish,         mish(x))
OPERATION(gelu,         gelu(x))
OPERATION(gelu_tanh,    gated(x, logistic(x * fma(x * x, 0.0713548163f, 1.59576912f))))
// clang-format on

// As in neon_kernels/quantize.c, bit for bit. fmax drops a NaN, which so gives the lowest.
#define QUANTIZE(name, T, lowest)                                                                            \
    INLINE T quantize_##name##_float32(float x, float y, float z, float alpha, float beta) {                 \
        return (int)(rint(fmin(fmax(x * alpha, lowest - beta), lowest + 255 - beta)) + beta);                \
    }                                                                                                        \
    INLINE float dequantize_##name(T x, T y, T z, float alpha, float beta) { return (x - beta) * alpha; }

QUANTIZE(uint8, uchar, 0)
QUANTIZE(int8, char, -128)
