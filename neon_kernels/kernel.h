// What every kernel uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "api/call.h"

#define EXPORT __attribute__((visibility("default")))

// Kernels are specialised by calling such functions with constant arguments, whose loops then unroll.
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")

#define CACHE_LINE 64

INLINE int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

INLINE void *resolve(const Frame *frame, Address address) {
    return (void *)(frame->slots[address.slot] + (uintptr_t)address.offset);
}
