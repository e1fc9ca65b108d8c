// Where the block formats that are multiplied as integers keep their bits. This is C as well as OpenCL C, and
// the kernels of both read weights through it.
//
// A number is scale * (code - zero) + minimum, with a scale and a minimum for each group. Rows of weights are
// interleaved in strips, so that a vector holds the same word of each row's block, and so four codes of each.
//
// The file that includes this defines these first, each with a lane for a row:
//   Words, Floats, Strip             the last points at a strip's blocks
//   words_at(blocks, offset)         the offset is that within a single block
//   half_bits_at(blocks, offset)     and halves_at, which gives floats
//   floats_of(words)
//   shift_bytes_down(words, bits)    each byte by itself

// Fields of `bits` bits. `span` neighbours are in neighbouring bytes, and the next `span` are above them.
typedef struct {
    int offset, bits, span;
} Plane;

// A number whose upper bits, if any, are in a second plane. One of eight bits is signed.
typedef struct {
    Plane low, high;
    int zero;
} Field;

typedef struct {
    int length, size, group;
    int halves, half_count; // the float16 scale and any minimum. All other bytes are interleaved as words
    bool has_minimum;
    bool has_levels; // a code is an index into LEVELS
    Field codes;
    Field factors; // of the block's scale for each group, and then of its negated minimum
} BlockLayout;

#define LEVELS -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113

#define EACH_INTEGER_FORMAT(F)                                                                               \
    F(q4_0) F(q4_1) F(q5_0) F(q5_1) F(q8_0) F(q2_k) F(q3_k) F(q4_k) F(q5_k) F(q6_k) F(iq4_nl) F(iq4_xs)

// OpenCL C has no variadic macros.
#define LAYOUT(format) INLINE BlockLayout layout_of_##format(void)

// clang-format off
#define NO_PLANE {0, 0, 1}
#define NO_FIELD {NO_PLANE, NO_PLANE, 0}
//                                    length size group halves  minimum levels  codes                           factors
LAYOUT(q4_0)   { return (BlockLayout){32,    18,  32,   0,   1, false,  false,  {{2, 4, 16},  NO_PLANE,     8},  NO_FIELD}; }
LAYOUT(q4_1)   { return (BlockLayout){32,    20,  32,   0,   2, true,   false,  {{4, 4, 16},  NO_PLANE,     0},  NO_FIELD}; }
LAYOUT(q5_0)   { return (BlockLayout){32,    22,  32,   0,   1, false,  false,  {{6, 4, 16},  {2, 1, 4},    16}, NO_FIELD}; }
LAYOUT(q5_1)   { return (BlockLayout){32,    24,  32,   0,   2, true,   false,  {{8, 4, 16},  {4, 1, 4},    0},  NO_FIELD}; }
LAYOUT(q8_0)   { return (BlockLayout){32,    34,  32,   0,   1, false,  false,  {{2, 8, 32},  NO_PLANE,     0},  NO_FIELD}; }
LAYOUT(iq4_nl) { return (BlockLayout){32,    18,  32,   0,   1, false,  true,   {{2, 4, 16},  NO_PLANE,     0},  NO_FIELD}; }
LAYOUT(q2_k)   { return (BlockLayout){256,   84,  16,   80,  2, true,   false,  {{16, 2, 32}, NO_PLANE,     0},  {{0, 4, 16},   NO_PLANE,    0}}; }
LAYOUT(q3_k)   { return (BlockLayout){256,   110, 16,   108, 1, false,  false,  {{32, 2, 32}, {0, 1, 32},   4},  {{96, 4, 8},   {104, 2, 4}, 32}}; }
LAYOUT(q4_k)   { return (BlockLayout){256,   144, 32,   0,   2, true,   false,  {{16, 4, 32}, NO_PLANE,     0},  {{4, 6, 4},    NO_PLANE,    0}}; }
LAYOUT(q5_k)   { return (BlockLayout){256,   176, 32,   0,   2, true,   false,  {{48, 4, 32}, {16, 1, 32},  0},  {{4, 6, 4},    NO_PLANE,    0}}; }
LAYOUT(q6_k)   { return (BlockLayout){256,   210, 16,   208, 1, false,  false,  {{0, 4, 64},  {128, 2, 32}, 32}, {{192, 8, 16}, NO_PLANE,    0}}; }
LAYOUT(iq4_xs) { return (BlockLayout){256,   136, 32,   0,   2, false,  true,   {{8, 4, 16},  NO_PLANE,     0},  {{4, 4, 1},    {2, 2, 1},   32}}; }
// clang-format on

INLINE bool is_in_halves(BlockLayout layout, int offset) {
    return offset >= layout.halves && offset < layout.halves + 2 * layout.half_count;
}

// In a file, the fifth bits of q5_0 and q5_1 have a span of one. They get the table's span of four here.
INLINE unsigned interleaved_word(BlockLayout layout, int offset, unsigned word) {
    if (layout.length != 32 || layout.codes.high.bits == 0 || offset != layout.codes.high.offset)
        return word;
    unsigned moved = 0;
    UNROLL for (int step = 0; step < 8; step++) moved |= ((word >> 4 * step & 15) * 0x00204081u & 0x01010101u)
                                                         << step;
    return moved;
}

INLINE int byte_in_plane(Plane plane, int index) {
    return plane.offset + index / (plane.span * (8 / plane.bits)) * plane.span + index % plane.span;
}

INLINE int shift_in_plane(Plane plane, int index) {
    return index / plane.span % (8 / plane.bits) * plane.bits;
}

// Four neighbouring fields, each from bit `position` of a byte.
INLINE Words four_fields(Strip blocks, Plane plane, int first, int position) {
    const Words words = words_at(blocks, byte_in_plane(plane, first));
    const int shift = shift_in_plane(plane, first) - position;
    if (position == 0 && shift + plane.bits == 8)
        return shift_bytes_down(words, shift);
    const unsigned mask = ((1u << plane.bits) - 1) * 0x01010101u << position;
    return (shift >= 0 ? words >> shift : words << -shift) & mask;
}

// `first` is a multiple of four.
INLINE Words four_codes(BlockLayout layout, Strip blocks, int first) {
    const Field codes = layout.codes;
    const Words low = four_fields(blocks, codes.low, first, 0);
    return codes.high.bits ? low | four_fields(blocks, codes.high, first, codes.low.bits) : low;
}

INLINE Words bits_at(BlockLayout layout, Strip blocks, int byte, int shift, int count) {
    const bool in_halves = is_in_halves(layout, byte);
    const int within = byte % (in_halves ? 2 : 4);
    const Words words = in_halves ? half_bits_at(blocks, byte - within) : words_at(blocks, byte - within);
    return words >> 8 * within >> shift & ((1u << count) - 1);
}

INLINE Words one_field(BlockLayout layout, Strip blocks, Plane plane, int index) {
    return bits_at(layout, blocks, byte_in_plane(plane, index), shift_in_plane(plane, index), plane.bits);
}

// Two words have four factors each, and above them the upper bits of four more, whose lower bits follow.
INLINE Words six_bit_factor(BlockLayout layout, Strip blocks, int index) {
    const int word = index / 8, byte = layout.factors.low.offset + index % 4;
    if (index % 8 < 4)
        return bits_at(layout, blocks, byte + 4 * word, 0, 6);
    return bits_at(layout, blocks, byte + 8, 4 * word, 4) | bits_at(layout, blocks, byte + 4 * word, 6, 2)
                                                                << 4;
}

INLINE Floats factor_at(BlockLayout layout, Strip blocks, int index) {
    const Field factors = layout.factors;
    if (factors.low.bits == 6)
        return floats_of(six_bit_factor(layout, blocks, index));
    const Words low = one_field(layout, blocks, factors.low, index);
    if (factors.low.bits == 8)
        return floats_of(low ^ 128u) - 128.0f;
    if (factors.high.bits == 0)
        return floats_of(low);
    const Words high = one_field(layout, blocks, factors.high, index);
    return floats_of(low | high << factors.low.bits) - (float)factors.zero;
}

INLINE Floats group_scale(BlockLayout layout, Strip blocks, int group) {
    const Floats scale = halves_at(blocks, layout.halves);
    return layout.factors.low.bits ? scale * factor_at(layout, blocks, group) : scale;
}

INLINE Floats group_minimum(BlockLayout layout, Strip blocks, int group) {
    const Floats minimum = halves_at(blocks, layout.halves + 2);
    const int index = layout.length / layout.group + group;
    return layout.factors.low.bits ? -minimum * factor_at(layout, blocks, index) : minimum;
}
