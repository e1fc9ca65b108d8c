// The copies and products of mma_tile.h as inline PTX, for compute capability 8.0 and later.

#define TEXT_OF(tokens) #tokens
#define TEXT(macro) TEXT_OF(macro)

INLINE uint address_of(__local const uint4 *chunk) { return (size_t)chunk; }

// Starts to copy a chunk, or zeros unless it exists. One that is `cached` stays in the nearest cache.
INLINE void copy_chunk(__local uint4 *target, __global const void *source, bool exists, bool cached) {
    const uint address = address_of(target), bytes = exists ? 16 : 0;
    if (cached)
        __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source),
                         "r"(bytes));
    else
        __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source),
                         "r"(bytes));
}

INLINE void end_batch_of_copies(void) { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }

INLINE void await_oldest_batch(void) {
    __asm__ volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
}

// Four blocks of eight chunks, each chunk named by one lane. Every lane gets a word of each block.
INLINE void load_blocks(uint words[4], __local const uint4 *chunk) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(address_of(chunk))
                     : "memory");
}

#if INTEGERS
#define MMA "mma.sync.aligned.m16n8k32.row.col.s32." TEXT(INPUT_BYTES) ".s8.s32 "
#define SUM "+r"
#else
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
#define SUM "+f"
#endif

// Sixteen rows by eight columns by two chunks.
INLINE void multiply_blocks(Sum *upper, Sum *lower, const uint x[4], uint w0, uint w1) {
    __asm__ volatile(MMA "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : SUM(upper[0]), SUM(upper[1]), SUM(lower[0]), SUM(lower[1])
                     : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(w0), "r"(w1));
}

INLINE void multiply(Sums *sums, __local const Tile *tile, Seat seat) {
    const uint row = seat.top + seat.lane % 16, line = ROWS + seat.left + seat.lane / 16 * 8 + seat.lane % 8;
    UNROLL for (int step = 0; step < SLICE_CHUNKS; step += 2) {
        const uint chunk = seat.slice * SLICE_CHUNKS + step;
        __local const uint4 *inputs = tile->chunks + place_of(row, chunk + seat.lane / 16);
        __local const uint4 *weights = tile->chunks + place_of(line, chunk + seat.lane / 8 % 2);
        uint x[WARP_ROWS / 16][4], w[WARP_COLUMNS / 16][4];
        UNROLL for (int i = 0; i < WARP_ROWS / 16; i++) load_blocks(x[i], inputs + 16 * CHUNKS * i);
        UNROLL for (int j = 0; j < WARP_COLUMNS / 16; j++) load_blocks(w[j], weights + 16 * CHUNKS * j);
        UNROLL for (int i = 0; i < WARP_ROWS / 16; i++) {
            Sum *upper = sums->at[2 * i], *lower = sums->at[2 * i + 1];
            UNROLL for (int j = 0; j < 8 * ITEM_OCTETS; j += 2)
                multiply_blocks(upper + j, lower + j, x[i], w[j / 4][j % 4], w[j / 4][j % 4 + 1]);
            if (OFFSET_WEIGHTS)
                multiply_blocks(upper + 8 * ITEM_OCTETS, lower + 8 * ITEM_OCTETS, x[i], ONES, ONES);
        }
    }
}
