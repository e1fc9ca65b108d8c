// Four neighbouring channels, of which only the first `count` need exist unless they are `aligned`.
// In memory they are floats, unless the program names another ELEMENT and the conversion to it.
#include "common.h"

#ifndef ELEMENT
#define ELEMENT float
#define FROM_FLOATS
#endif

typedef VECTOR(ELEMENT, 4) Quad;

// Those that do not exist read as zero.
INLINE float4 gather_quad(__global const ELEMENT *source, int pitch, int count) {
    return (float4)(source[0], count > 1 ? source[pitch] : 0.0f, count > 2 ? source[2 * pitch] : 0.0f,
                    count > 3 ? source[3 * pitch] : 0.0f);
}

INLINE float4 load_aligned(__global const ELEMENT *source) {
    return convert_float4(*(__global const Quad *)source);
}

INLINE float4 load_quad(__global const ELEMENT *source, int count, bool aligned) {
    return aligned ? load_aligned(source) : gather_quad(source, 1, count);
}

INLINE void store_quad(float4 floats, __global ELEMENT *target, int count, bool aligned) {
    const Quad values = FROM_FLOATS(floats);
    if (aligned) {
        *(__global Quad *)target = values;
        return;
    }
    target[0] = values.x;
    if (count > 1)
        target[1] = values.y;
    if (count > 2)
        target[2] = values.z;
    if (count > 3)
        target[3] = values.w;
}
