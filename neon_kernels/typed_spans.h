// Makes Spans of scalar expressions, which the compiler vectorizes.
#pragma once

#include "kernel.h"

// By NumPy's names, which Python finds a Span by. A float16 is held as its bits.
typedef int8_t int8;
typedef int16_t int16;
typedef int32_t int32;
typedef int64_t int64;
typedef uint8_t uint8;
typedef uint16_t uint16;
typedef uint32_t uint32;
typedef uint64_t uint64;
typedef uint16_t float16, bfloat16;
typedef float float32;
typedef double float64;

// An output is one of the inputs exactly, or overlaps none.
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// The expression may use the elements x and y of that type, the byte z, the parameters alpha and beta, and
// alpha as the integer n. An operand that a step lacks points at its first.
#define SPAN(name, type, result_type, expression)                                                            \
    EXPORT void acl_##name##_##type(int64_t count, void *output, const void *const *inputs,                  \
                                    const float *parameters) {                                               \
        const type *xs = inputs[0], *ys = inputs[1];                                                         \
        const uint8 *zs = inputs[2];                                                                         \
        const float alpha = parameters[0], beta = parameters[1];                                             \
        const int n = (int)alpha;                                                                            \
        (void)ys, (void)zs, (void)beta, (void)n;                                                             \
        INDEPENDENT for (int64_t i = 0; i < count; i++) {                                                    \
            const type x = xs[i], y = ys[i];                                                                 \
            const uint8 z = zs[i];                                                                           \
            (void)y, (void)z;                                                                                \
            ((result_type *)output)[i] = (result_type)(expression);                                          \
        }                                                                                                    \
    }

#define OPERATION(name, type, expression) SPAN(name, type, type, expression)
