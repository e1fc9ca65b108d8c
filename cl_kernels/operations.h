// The float32 elementwise operations, a row each: an expression of x, y and z and the parameters alpha and
// beta.
#include "common.h"

INLINE float logistic(float x) {
    const float small = exp(-fabs(x));
    return (x < 0.0f ? small : 1.0f) / (small + 1.0f);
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
OPERATION(multiply_add, fma(x, y, z))

OPERATION(abs,          fabs(x))
OPERATION(square,       x * x)
OPERATION(sqrt,         sqrt(x))
OPERATION(linear,       fma(x, alpha, beta))
OPERATION(clamp,        clamp_or_nan(x, alpha, beta))
OPERATION(leaky_relu,   x < 0.0f ? x * alpha : x)
OPERATION(elu,          x < 0.0f ? expm1(x) * alpha : x)
OPERATION(soft_relu,    fmax(x, 0.0f) + log1p(exp(-fabs(x))))
OPERATION(logistic,     logistic(x))
OPERATION(tanh,         tanh(x * beta) * alpha)
OPERATION(hard_sigmoid, clamp_or_nan(x * alpha + beta, 0.0f, 1.0f))
OPERATION(hard_swish,   x * clamp_or_nan(x * alpha + beta, 0.0f, 1.0f))
OPERATION(swish,        x * logistic(x * alpha))
OPERATION(gelu,         x * 0.5f * erfc(x * -M_SQRT1_2_F))
// clang-format on
