// How a block format keeps its numbers, as core/kernels/block_codec/tables.py describes it.
//
// The codec_*.h files are both C and OpenCL C. They are written over the vocabulary of neon_kernels/simd,
// which codec_vectors.h supplies for OpenCL, and GLOBAL marks pointers to tensors.
#define MAX_PIECES 4
#define MAX_ITEMS 64
// This many neighbouring codes of single numbers lie at the same bits of successive bytes.
#define RUN 16
#define TRIALS 16
#define TABLE_LEVELS 16
#define LEVEL_BIAS 128
#define MAX_GROUP_LENGTH 32

typedef unsigned char Byte;

// Small integers, each in pieces from its lowest bits up. A piece lies within two bytes.
typedef struct {
    int pieces;
    int widths[MAX_PIECES];
    unsigned short positions[MAX_PIECES][MAX_ITEMS]; // in bits
} Field;

// A group's scale or offset: the block's float16 unit, times (code * step + bias).
typedef struct {
    Field unit, codes;
    int flip; // of a stored code's bits, which makes a signed one unsigned
    int largest;
    float step, bias;
    float extreme; // the multiplier of the greatest magnitude
} Factor;

// A codebook's levels follow it, as bytes that LEVEL_BIAS is added to.
typedef struct {
    int length, nbytes, group_length;
    int flip, largest, zero; // of the codes
    int has_bit_run;         // the last piece of a run's codes is successive bits
    int entry_length;        // how many levels a code stands for, or zero without a codebook
    int entries, parts;      // in each part of the codebook, and of it
    int searches, has_signed_peak;
    Field codes; // an item for each entry of several levels, and otherwise for each run
    Field signs;
    Factor scale, offset;
    float reaches[TRIALS];
    float table[TABLE_LEVELS]; // a codebook of single levels
} Layout;

INLINE bool has_offset(GLOBAL const Layout *layout) { return layout->offset.unit.pieces != 0; }
INLINE int low_bits(int width) { return (1 << width) - 1; }

INLINE int odd_parity(int bits) {
    bits ^= bits >> 4;
    bits ^= bits >> 2;
    return (bits ^ bits >> 1) & 1;
}

INLINE int read_field(GLOBAL const Field *field, GLOBAL const Byte *block, int item) {
    int value = 0;
    for (int piece = field->pieces - 1; piece >= 0; piece--) {
        const int width = field->widths[piece], position = field->positions[piece][item];
        const int pair = block[position >> 3] | block[(position + width - 1) >> 3] << 8;
        value = value << width | (pair >> (position & 7) & low_bits(width));
    }
    return value;
}

// Into bits that are clear.
INLINE void write_field(GLOBAL const Field *field, GLOBAL Byte *block, int item, int value) {
    for (int piece = 0; piece < field->pieces; piece++) {
        const int width = field->widths[piece], position = field->positions[piece][item];
        const int pair = (value & low_bits(width)) << (position & 7);
        block[position >> 3] |= (Byte)pair;
        block[(position + width - 1) >> 3] |= (Byte)(pair >> 8);
        value >>= width;
    }
}

INLINE float multiplier(GLOBAL const Factor *factor, int code) {
    return (float)code * factor->step + factor->bias;
}
