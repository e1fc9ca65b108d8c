// The float32 elementwise operations, a row each. A row is an expression of the vectors x, y and z and the
// parameters alpha and beta, and becomes a Span that Python finds by its name.
#if defined(__x86_64__) && !defined(__clang__)
// GCC interleaves independent vectors for Arm unasked, but not for x86. The last three repeat the build's
// options.
#pragma GCC optimize("schedule-insns", "sched-pressure", "fp-contract=off", "no-math-errno",                 \
                     "no-trapping-math")
#endif

#include "trigonometry.h"

// A long formula is one chain of dependent steps, so this many vectors go through it side by side.
#define ABREAST 4

typedef vec (*Formula)(vec x, vec y, vec z, float alpha, float beta);

INLINE void map_vector(Formula formula, int arity, float *output, const float *const operands[3],
                       int64_t index, int64_t count, float alpha, float beta) {
    vec values[3] = {0};
    UNROLL for (int i = 0; i < arity; i++) values[i] = vec_load_up_to(operands[i] + index, count);
    vec_store_up_to(output + index, formula(values[0], values[1], values[2], alpha, beta), count);
}

INLINE void map_abreast(Formula formula, float *output, const float *input, float alpha, float beta) {
    vec results[ABREAST];
    UNROLL for (int v = 0; v < ABREAST; v++) results[v] =
        formula(vec_load(input + v * LANES), vec_zero(), vec_zero(), alpha, beta);
    UNROLL for (int v = 0; v < ABREAST; v++) vec_store(output + v * LANES, results[v]);
}

INLINE void map(Formula formula, int arity, bool is_long, int64_t count, float *output,
                const void *const *inputs, const float *parameters) {
    const float alpha = parameters[0], beta = parameters[1];
    const float *operands[3] = {0};
    UNROLL for (int i = 0; i < arity; i++) operands[i] = inputs[i];
    int64_t index = 0;
    for (; is_long && index + ABREAST * LANES <= count; index += ABREAST * LANES)
        map_abreast(formula, output + index, operands[0] + index, alpha, beta);
    for (; index + LANES <= count; index += LANES)
        map_vector(formula, arity, output, operands, index, LANES, alpha, beta);
    if (index < count)
        map_vector(formula, arity, output, operands, index, count - index, alpha, beta);
}

#define FORMULA_SPAN(name, arity, is_long, expression)                                                       \
    INLINE vec name##_formula(vec x, vec y, vec z, float alpha, float beta) {                                \
        (void)y, (void)z, (void)alpha, (void)beta;                                                           \
        return expression;                                                                                   \
    }                                                                                                        \
    EXPORT void acl_##name##_float32(int64_t count, void *output, const void *const *inputs,                 \
                                     const float *parameters) {                                              \
        map(name##_formula, arity, is_long, count, output, inputs, parameters);                              \
    }

#define OPERATION(name, arity, expression) FORMULA_SPAN(name, arity, false, expression)
#define LONG_OPERATION(name, expression) FORMULA_SPAN(name, 1, true, expression)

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
OPERATION(ceil,         1, vec_ceil(x))
LONG_OPERATION(exp,        vec_exp(x))
LONG_OPERATION(log,        vec_log(x))
OPERATION(sin,          1, vec_sin(x))
OPERATION(cos,          1, vec_cos(x))
LONG_OPERATION(erf,        vec_erf(x))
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
OPERATION(step,         1, vec_select(x <= 0.0f, vec_zero(), vec_sign(x)))
OPERATION(leaky_relu,   1, vec_select(x < 0.0f, x * alpha, x))
OPERATION(elu,          1, vec_select(x < 0.0f, vec_expm1(x) * alpha, x))
OPERATION(soft_relu,    1, vec_softplus(x))
LONG_OPERATION(logistic,   vec_logistic(x))
LONG_OPERATION(tanh,       vec_tanh(x * beta) * alpha)
OPERATION(hard_sigmoid, 1, vec_clamp(x * alpha + beta, 0.0f, 1.0f))
OPERATION(hard_swish,   1, vec_gated(x, vec_clamp(x * alpha + beta, 0.0f, 1.0f)))
LONG_OPERATION(swish,      vec_gated(x, vec_logistic(x * alpha)))
LONG_OPERATION(mish,       vec_mish(x))
LONG_OPERATION(gelu,       vec_gelu(x))
LONG_OPERATION(gelu_tanh,  vec_gelu_tanh(x))
// clang-format on

INLINE vec complex_product(vec x, vec y, vec z, float alpha, float beta) {
    (void)z, (void)alpha, (void)beta;
    const lane_pairs real = (lane_pairs)y & UINT32_MAX, imaginary = (lane_pairs)y >> 32;
    return vec_fma(x, (vec)(real | real << 32), vec_times_i(x) * (vec)(imaginary | imaginary << 32));
}

// A complex number is two floats in the place of a uint64.
EXPORT void acl_complex_multiply_uint64(int64_t count, void *output, const void *const *inputs,
                                        const float *parameters) {
    map(complex_product, 2, false, 2 * count, output, inputs, parameters);
}
