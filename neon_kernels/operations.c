// The float32 elementwise operations, a row each. A row is an expression of the vectors x, y and z and the
// parameters alpha and beta, and becomes a Span that Python finds by its name.
#include "trigonometry.h"

typedef vec (*Formula)(vec x, vec y, vec z, float alpha, float beta);

INLINE void map_vector(Formula formula, int arity, float *output, const float *const operands[3],
                       int64_t index, int64_t count, float alpha, float beta) {
    vec values[3] = {0};
    UNROLL for (int i = 0; i < arity; i++) values[i] = vec_load_up_to(operands[i] + index, count);
    vec_store_up_to(output + index, formula(values[0], values[1], values[2], alpha, beta), count);
}

INLINE void map(Formula formula, int arity, int64_t count, float *output, const void *const *inputs,
                const float *parameters) {
    const float alpha = parameters[0], beta = parameters[1];
    const float *operands[3] = {0};
    UNROLL for (int i = 0; i < arity; i++) operands[i] = inputs[i];
    int64_t index = 0;
    for (; index + LANES <= count; index += LANES)
        map_vector(formula, arity, output, operands, index, LANES, alpha, beta);
    if (index < count)
        map_vector(formula, arity, output, operands, index, count - index, alpha, beta);
}

#define OPERATION(name, arity, expression)                                                                   \
    INLINE vec name##_formula(vec x, vec y, vec z, float alpha, float beta) {                                \
        (void)y, (void)z, (void)alpha, (void)beta;                                                           \
        return expression;                                                                                   \
    }                                                                                                        \
    EXPORT void acl_##name##_float32(int64_t count, void *output, const void *const *inputs,                 \
                                     const float *parameters) {                                              \
        map(name##_formula, arity, count, output, inputs, parameters);                                       \
    }

// clang-format off
OPERATION(add,          2, x + y)
OPERATION(subtract,     2, x - y)
OPERATION(multiply,     2, x * y)
OPERATION(divide,       2, x / y)
OPERATION(maximum,      2, vec_max(x, y))
OPERATION(minimum,      2, vec_min(x, y))
OPERATION(prelu,        2, vec_select(x < 0.0f, x * y, x))
OPERATION(power,        2, vec_power(x, y))
OPERATION(squared_diff, 2, (x - y) * (x - y))
OPERATION(multiply_add, 3, vec_fma(x, y, z))

OPERATION(abs,          1, vec_abs(x))
OPERATION(square,       1, x * x)
OPERATION(sqrt,         1, vec_sqrt(x))
OPERATION(rsqrt,        1, 1.0f / vec_sqrt(x))
OPERATION(reciprocal,   1, 1.0f / x)
OPERATION(negate,       1, -x)
OPERATION(sign,         1, vec_sign(x))
OPERATION(round,        1, vec_round(x))
OPERATION(floor,        1, vec_floor(x))
OPERATION(ceil,         1, -vec_floor(-x))
OPERATION(exp,          1, vec_exp(x))
OPERATION(log,          1, vec_log(x))
OPERATION(sin,          1, vec_sin(x))
OPERATION(cos,          1, vec_cos(x))
OPERATION(erf,          1, vec_erf(x))
OPERATION(expm1,        1, vec_select(x > 80.0f, vec_exp(x), vec_copysign(vec_expm1(x), x)))
OPERATION(log1p,        1, vec_log1p(x))
OPERATION(tan,          1, vec_sin(x) / vec_cos(x))
OPERATION(asin,         1, vec_atan(x / vec_sqrt((1.0f - x) * (1.0f + x))))
OPERATION(acos,         1, vec_atan(vec_sqrt((1.0f - x) / (1.0f + x))) * 2.0f)
OPERATION(atan,         1, vec_atan(x))
OPERATION(sinh,         1, vec_sinh(x))
OPERATION(cosh,         1, vec_cosh(x))
OPERATION(asinh,        1, vec_asinh(x))
OPERATION(acosh,        1, vec_acosh(x))
OPERATION(atanh,        1, vec_atanh(x))

OPERATION(linear,       1, vec_scale_add(x, alpha, vec_splat(beta)))
OPERATION(clamp,        1, vec_clamp(x, alpha, beta))
OPERATION(leaky_relu,   1, vec_select(x < 0.0f, x * alpha, x))
OPERATION(elu,          1, vec_select(x < 0.0f, vec_expm1(x) * alpha, x))
OPERATION(soft_relu,    1, vec_softplus(x))
OPERATION(logistic,     1, vec_logistic(x))
OPERATION(tanh,         1, vec_tanh(x * beta) * alpha)
OPERATION(hard_sigmoid, 1, vec_clamp(x * alpha + beta, 0.0f, 1.0f))
OPERATION(hard_swish,   1, vec_gated(x, vec_clamp(x * alpha + beta, 0.0f, 1.0f)))
OPERATION(swish,        1, vec_gated(x, vec_logistic(x * alpha)))
OPERATION(mish,         1, vec_mish(x))
OPERATION(gelu,         1, vec_gelu(x))
OPERATION(gelu_tanh,    1, vec_gelu_tanh(x))
// clang-format on

typedef uint64_t pairs __attribute__((vector_size(sizeof(vec))));

INLINE vec complex_product(vec x, vec y, vec z, float alpha, float beta) {
    (void)z, (void)alpha, (void)beta;
    const pairs real = (pairs)y & UINT32_MAX, imaginary = (pairs)y >> 32;
    const vec times_i = (vec)(((pairs)x << 32 | (pairs)x >> 32) ^ 0x80000000u);
    return vec_fma(x, (vec)(real | real << 32), times_i * (vec)(imaginary | imaginary << 32));
}

// A complex number is two floats in the place of a uint64.
EXPORT void acl_complex_multiply_uint64(int64_t count, void *output, const void *const *inputs,
                                        const float *parameters) {
    map(complex_product, 2, 2 * count, output, inputs, parameters);
}
