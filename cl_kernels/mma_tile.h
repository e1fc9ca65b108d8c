// A work-group's tile of a matrix product in local memory, and how matrix units multiply it.
//
// It is ROWS by COLUMNS outputs and CHUNKS chunks of their sums. A chunk is 16 bytes: halves, or with
// INTEGERS bytes. Each warp of 32 items keeps WARP_ROWS by WARP_COLUMNS sums, and a small tile has several
// SLICES of warps, which share out the chunks. Without HAS_PTX_MMA, plain code gives each item the same sums.
#include "convolution.h"

#if !HAS_PTX_MMA
#undef UNROLL
#define UNROLL // which would only slow the build
#endif

#define WARP 32
#define WARPS_DOWN (ROWS / WARP_ROWS)
#define WARPS_ACROSS (COLUMNS / WARP_COLUMNS)
#define SLICE_ITEMS (WARPS_DOWN * WARPS_ACROSS * WARP)
#define GROUP (SLICE_ITEMS * SLICES)
#define SLICE_CHUNKS (CHUNKS / SLICES)
#define ITEM_ROWS (WARP_ROWS / 8)
#define ITEM_OCTETS (WARP_COLUMNS / 32)

#if INTEGERS
typedef int Sum;
typedef int8 SumOctet;
#else
typedef float Sum;
typedef float8 SumOctet;
#endif

// With OFFSET_WEIGHTS, the sum of each row's inputs follows its products, twice.
typedef struct {
    Sum at[ITEM_ROWS][8 * ITEM_OCTETS + 2 * OFFSET_WEIGHTS];
} Sums;

// A line for each row of the input, and then one for each column of the weights.
typedef struct {
    uint4 chunks[(ROWS + COLUMNS) * CHUNKS];
} Tile;

// Eight neighbouring lines keep any one chunk in eight different banks.
INLINE uint place_of(uint line, uint chunk) {
    return line * CHUNKS + (chunk ^ (CHUNKS >= 8 ? line % 8 : line / (8 / CHUNKS) % CHUNKS));
}

// A matrix unit gives an item two neighbouring columns of every eight. In this order of lines, those of four
// such blocks are an octet of neighbouring channels.
INLINE uint column_on_line(uint line) {
    return line / 32 * 32 + line % 8 / 2 * 8 + line % 32 / 8 * 2 + line % 2;
}

// Where a warp computes, and an item's lane in it.
typedef struct {
    uint slice, top, left, lane;
} Seat;

INLINE Seat seat_of(uint item) {
    const uint warp = item % SLICE_ITEMS / WARP;
    const Seat seat = {SLICES > 1 ? item / SLICE_ITEMS : 0, warp / WARPS_ACROSS * WARP_ROWS,
                       warp % WARPS_ACROSS * WARP_COLUMNS, item % WARP};
    return seat;
}

INLINE int row_of(Seat seat, int i) { return seat.top + 8 * i + seat.lane / 4; }
INLINE int column_of(Seat seat, int octet) { return seat.left + 32 * octet + seat.lane % 4 * 8; }

INLINE SumOctet octet_of(const Sums *sums, int i, int octet) {
    const Sum *x = sums->at[i] + 8 * octet;
    return (SumOctet)(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]);
}

INLINE void set_octet(Sums *sums, int i, int octet, SumOctet x) {
    const Sum lanes[8] = {x.s0, x.s1, x.s2, x.s3, x.s4, x.s5, x.s6, x.s7};
    UNROLL for (int j = 0; j < 8; j++) sums->at[i][8 * octet + j] = lanes[j];
}

#if HAS_PTX_MMA
#include "mma_ptx.h"
#else
#include "mma_plain.h"
#endif
