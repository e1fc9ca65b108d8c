// Strips of STRIP_ROWS interleaved rows of weights, of which an item takes four, and the runs that they meet.
#include "common.h"

#define STRIP_ROWS 32
#define STRIP_QUADS (STRIP_ROWS / 4)
#define RUN_LENGTH 32

// Neighbouring inputs as bytes. The sums are of the first half of them, of the second half, and of all.
typedef struct {
    uint4 values[2];
    float scale;
    int sums[3];
} Run;

typedef uint4 Words;
typedef float4 Floats;
typedef struct {
    __global const uchar *start;
    int quad;
} Strip;

INLINE Words words_at(Strip blocks, int offset) {
    return ((__global const uint4 *)(blocks.start + offset * STRIP_ROWS))[blocks.quad];
}

INLINE Words half_bits_at(Strip blocks, int offset) {
    return convert_uint4(((__global const ushort4 *)(blocks.start + offset * STRIP_ROWS))[blocks.quad]);
}

INLINE Floats halves_at(Strip blocks, int offset) {
    return vloada_half4(blocks.quad, (__global const half *)(blocks.start + offset * STRIP_ROWS));
}

INLINE Floats floats_of(Words words) { return convert_float4(words); }
INLINE Words shift_bytes_down(Words words, int bits) { return words >> bits & (0xffu >> bits) * 0x01010101u; }

#include "block_layouts.h"

// Of the FORMAT that the program is for.
#define LAYOUT_OF(format) JOIN(layout_of_, format)()
