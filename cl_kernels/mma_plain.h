// The copies and products of mma_tile.h in plain OpenCL C. They are slow, and let the rest of those kernels
// be tested on any device.

INLINE void copy_chunk(__local uint4 *target, __global const void *source, bool exists, bool cached) {
    *target = exists ? *(__global const uint4 *)source : 0;
}

INLINE void end_batch_of_copies(void) {}
INLINE void await_oldest_batch(void) {}

static Sum chunk_product(uint4 x, uint4 w) {
    Sum total = 0;
#if INTEGERS
    for (int i = 0; i < 16; i++)
        total += ((const INPUT_BYTE *)&x)[i] * ((const char *)&w)[i];
#else
    for (int i = 0; i < 8; i++)
        total += vload_half(i, (const half *)&x) * vload_half(i, (const half *)&w);
#endif
    return total;
}

static void multiply(Sums *sums, __local const Tile *tile, Seat seat) {
    for (uint chunk = seat.slice * SLICE_CHUNKS; chunk < (seat.slice + 1) * SLICE_CHUNKS; chunk++) {
        for (int i = 0; i < ITEM_ROWS; i++) {
            const uint4 x = tile->chunks[place_of(row_of(seat, i), chunk)];
            for (int j = 0; j < 8 * ITEM_OCTETS + 2 * OFFSET_WEIGHTS; j++) {
                const uint line = ROWS + seat.left + j / 2 * 8 + seat.lane % 4 * 2 + j % 2;
                sums->at[i][j] +=
                    chunk_product(x, j < 8 * ITEM_OCTETS ? tile->chunks[place_of(line, chunk)] : ONES);
            }
        }
    }
}
