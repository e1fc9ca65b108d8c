// Four neighbouring channels, of which only the first `count` need exist unless they are `aligned`.
//
// In memory they are floats, unless the program names another ELEMENT and the conversion to it. Through a
// pointer to ushort they are the bits of halves, so the macros here serve both.
#include "common.h"

#ifndef ELEMENT
#define ELEMENT float
#define FROM_FLOATS
#endif

typedef VECTOR(ELEMENT, 4) Quad;

#define HOLDS_HALVES(pointer) (sizeof *(pointer) == 2)
#define load_one(source) read_one(source, 0, HOLDS_HALVES(source))
#define gather_quad(source, pitch, count) read_apart(source, pitch, count, HOLDS_HALVES(source))
#define load_aligned(source) load_quad(source, 4, true)
#define load_quad(source, count, aligned) load_quad_if(true, source, count, aligned)
#define load_quad_if(exists, source, count, aligned)                                                         \
    read_quad(exists, source, count, aligned, HOLDS_HALVES(source))
#define store_one(value, target) write_quad((float4)(value), target, 1, false, HOLDS_HALVES(target))
#define store_quad(values, target, count, aligned)                                                           \
    write_quad(values, target, count, aligned, HOLDS_HALVES(target))

// Halves move as integers, which every compiler loads and stores whole.
INLINE float4 widen_halves(uint2 bits) { return vload_half4(0, (const __private half *)&bits); }

INLINE uint2 round_to_halves(float4 floats) {
    uint2 bits;
    vstore_half4_rte(floats, 0, (__private half *)&bits);
    return bits;
}

INLINE float read_one(__global const void *source, int index, bool halves) {
    return halves ? vload_half(0, (__global const half *)source + index)
                  : ((__global const ELEMENT *)source)[index];
}

// Those that do not exist read as zero.
INLINE float4 read_apart(__global const void *source, int pitch, int count, bool halves) {
    return (float4)(read_one(source, 0, halves), count > 1 ? read_one(source, pitch, halves) : 0.0f,
                    count > 2 ? read_one(source, 2 * pitch, halves) : 0.0f,
                    count > 3 ? read_one(source, 3 * pitch, halves) : 0.0f);
}

// Only the load is conditional, and not the widening, so that several loads can be in flight together.
INLINE float4 read_quad(bool exists, __global const void *source, int count, bool aligned, bool halves) {
    if (!aligned)
        return exists ? read_apart(source, 1, count, halves) : 0.0f;
    if (halves)
        return widen_halves(exists ? *(__global const uint2 *)source : 0);
    return convert_float4(exists ? *(__global const Quad *)source : (Quad)0);
}

#define WRITE_LANES(target, values, count)                                                                   \
    (target)[0] = (values).x;                                                                                \
    if (count > 1)                                                                                           \
        (target)[1] = (values).y;                                                                            \
    if (count > 2)                                                                                           \
        (target)[2] = (values).z;                                                                            \
    if (count > 3)                                                                                           \
        (target)[3] = (values).w;

INLINE void write_quad(float4 floats, __global void *target, int count, bool aligned, bool halves) {
    if (halves && aligned) {
        *(__global uint2 *)target = round_to_halves(floats);
    } else if (halves) {
        const ushort4 bits = as_ushort4(round_to_halves(floats));
        WRITE_LANES((__global ushort *)target, bits, count)
    } else if (aligned) {
        *(__global Quad *)target = FROM_FLOATS(floats);
    } else {
        const Quad values = FROM_FLOATS(floats);
        WRITE_LANES((__global ELEMENT *)target, values, count)
    }
}
