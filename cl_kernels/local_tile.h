// A work-group's tile of a matrix product in local memory: how it is filled, and how items multiply it.
//
// It is ROWS by COLUMNS outputs and DEPTH steps of their sums. Each item keeps ITEM_ROWS by ITEM_COLUMNS
// sums. A tile that is too small to occupy a compute unit has several SLICES of items, which share out the
// steps. A TRANSPOSED input is slower to store, and quicker to multiply for items with many sums. It needs
// ITEM_ROWS in whole quads.
#include "convolution.h"

#define QUADS (COLUMNS / 4)
#define DEPTH_QUADS (DEPTH / 4)
#define ITEM_QUADS (ITEM_COLUMNS / 4)
#define ITEMS_DOWN (ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (COLUMNS / ITEM_COLUMNS)
#define GROUP (ITEMS_DOWN * ITEMS_ACROSS * SLICES)
// The rows of each operand that the group fetches at once, and how many times it must.
#define INPUT_BAND (GROUP / DEPTH_QUADS)
#define WEIGHT_BAND (GROUP / QUADS)
#define INPUT_BANDS ((ROWS + INPUT_BAND - 1) / INPUT_BAND)
#define WEIGHT_BANDS ((DEPTH + WEIGHT_BAND - 1) / WEIGHT_BAND)

// One item's share of a tile, on its way to local memory.
typedef struct {
    float4 input[INPUT_BANDS], weights[WEIGHT_BANDS];
} Share;

// Where an item computes. Its quads of channels follow at steps of ITEMS_ACROSS.
typedef struct {
    int slice, row, quad;
} Seat;

// Four neighbouring items sit in a square. Pairs then read the same address of each operand, which halves the
// time that a wide read of local memory takes.
INLINE Seat seat_of(uint item) {
    const uint square = item / 4 % (ITEMS_DOWN * ITEMS_ACROSS / 4);
    const Seat seat = {SLICES > 1 ? item / (ITEMS_DOWN * ITEMS_ACROSS) : 0,
                       square / (ITEMS_ACROSS / 2) * 2 + item / 2 % 2,
                       square % (ITEMS_ACROSS / 2) * 2 + item % 2};
    return seat;
}

#if TRANSPOSED

typedef struct {
    float4 input[DEPTH][ROWS / 4 + 1]; // the spare quad spreads a column over the banks
    float4 weights[DEPTH][QUADS];
} Tile;

INLINE int row_of(Seat seat, int i) { return (seat.row + i / 4 * ITEMS_DOWN) * 4 + i % 4; }

INLINE void stage_input(float4 values, int row, int quad, __local Tile *tile) {
    ((__local float *)tile->input[4 * quad])[row] = values.x;
    ((__local float *)tile->input[4 * quad + 1])[row] = values.y;
    ((__local float *)tile->input[4 * quad + 2])[row] = values.z;
    ((__local float *)tile->input[4 * quad + 3])[row] = values.w;
}

INLINE void multiply(float4 sums[ITEM_ROWS][ITEM_QUADS], __local const Tile *tile, Seat seat) {
    UNROLL for (int turn = 0; turn < DEPTH / SLICES; turn++) {
        const int k = seat.slice * (DEPTH / SLICES) + turn;
        float4 w[ITEM_QUADS];
        UNROLL for (int j = 0; j < ITEM_QUADS; j++) w[j] = tile->weights[k][seat.quad + j * ITEMS_ACROSS];
        UNROLL for (int i = 0; i < ITEM_ROWS; i += 4) {
            const float4 x = tile->input[k][seat.row + i / 4 * ITEMS_DOWN];
            UNROLL for (int j = 0; j < ITEM_QUADS; j++) {
                sums[i][j] = fma((float4)x.x, w[j], sums[i][j]);
                sums[i + 1][j] = fma((float4)x.y, w[j], sums[i + 1][j]);
                sums[i + 2][j] = fma((float4)x.z, w[j], sums[i + 2][j]);
                sums[i + 3][j] = fma((float4)x.w, w[j], sums[i + 3][j]);
            }
        }
    }
}

#else

typedef struct {
    float4 input[ROWS][DEPTH_QUADS + (DEPTH_QUADS >= 8)]; // a spare quad spreads long rows over the banks
    float4 weights[DEPTH][QUADS];
} Tile;

INLINE int row_of(Seat seat, int i) { return seat.row + i * ITEMS_DOWN; }

INLINE void stage_input(float4 values, int row, int quad, __local Tile *tile) {
    tile->input[row][quad] = values;
}

INLINE void multiply(float4 sums[ITEM_ROWS][ITEM_QUADS], __local const Tile *tile, Seat seat) {
    UNROLL for (int turn = 0; turn < DEPTH_QUADS / SLICES; turn++) {
        const int k = seat.slice * (DEPTH_QUADS / SLICES) + turn;
        float4 w[ITEM_QUADS][4];
        UNROLL for (int j = 0; j < ITEM_QUADS; j++) {
            UNROLL for (int i = 0; i < 4; i++) {
                w[j][i] = tile->weights[4 * k + i][seat.quad + j * ITEMS_ACROSS];
            }
        }
        UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
            const float4 x = tile->input[row_of(seat, i)][k];
            UNROLL for (int j = 0; j < ITEM_QUADS; j++) sums[i][j] = add_products(sums[i][j], x, w[j]);
        }
    }
}

#endif

INLINE void stage(const Share *share, __local Tile *tile) {
    const uint item = get_local_id(0);
    UNROLL for (int band = 0; band < INPUT_BANDS; band++) {
        const int row = band * INPUT_BAND + item / DEPTH_QUADS;
        if (ROWS % INPUT_BAND == 0 || row < ROWS)
            stage_input(share->input[band], row, item % DEPTH_QUADS, tile);
    }
    UNROLL for (int band = 0; band < WEIGHT_BANDS; band++) {
        const int step = band * WEIGHT_BAND + item / QUADS;
        if (DEPTH % WEIGHT_BAND == 0 || step < DEPTH)
            tile->weights[step][item % QUADS] = share->weights[band];
    }
}
