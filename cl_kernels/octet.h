// Eight neighbouring channels, which as halves fill the widest access. See quad.h.
#include "quad.h"

#define load_octet_if(exists, source, count, aligned)                                                        \
    read_octet(exists, source, count, aligned, HOLDS_HALVES(source))
#define store_octet(values, target, count, aligned)                                                          \
    write_octet(values, target, count, aligned, HOLDS_HALVES(target))

INLINE float8 widen_octet(uint4 bits) { return (float8)(widen_halves(bits.lo), widen_halves(bits.hi)); }
INLINE uint4 round_octet(float8 x) { return (uint4)(round_to_halves(x.lo), round_to_halves(x.hi)); }

INLINE float8 read_octet(bool exists, __global const void *source, int count, bool aligned, bool halves) {
    if (aligned && halves)
        return widen_octet(exists ? *(__global const uint4 *)source : 0);
    __global const char *second = (__global const char *)source + (halves ? 8 : 16);
    return (float8)(read_quad(exists, source, count, aligned, halves),
                    read_quad(exists && (aligned || count > 4), second, count - 4, aligned, halves));
}

INLINE void write_octet(float8 values, __global void *target, int count, bool aligned, bool halves) {
    if (aligned && halves) {
        *(__global uint4 *)target = round_octet(values);
        return;
    }
    write_quad(values.lo, target, count, aligned, halves);
    if (aligned || count > 4)
        write_quad(values.hi, (__global char *)target + (halves ? 8 : 16), count - 4, aligned, halves);
}
