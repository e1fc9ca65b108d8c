// What AVX2 and AVX-512 share.
#pragma once

#include <immintrin.h>

INLINE uint64_t flush_denormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
}

INLINE void restore_float_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
