// A convolution's sums on matrix units. STAGES tiles are in local memory, and all but one are on their way.
//
// The weights are a row of whole chunks for each channel of each group: tap by tap, then by depth. With
// ALIGNED_INPUT the input's pixels are whole chunks too, and otherwise its elements are gathered.
// CACHED_WEIGHTS stay in the nearest cache.
#include "filter.h"
#include "mma_tile.h"
#include "octet.h"

// The lines that the group fetches at once, and how many times it must.
#define BAND (GROUP / CHUNKS)
#define INPUT_BANDS ((ROWS + BAND - 1) / BAND)
#define WEIGHT_BANDS ((COLUMNS + BAND - 1) / BAND)
// Otherwise the input passes through registers, where a branch would keep its loads apart.
#define IS_COPIED (ALIGNED_INPUT && !FILTER_TAPS)
#define CHUNK_STEPS (INTEGERS ? 16 : 8)

#if INTEGERS
typedef uchar Input;
#define load_input(place) *(place)
#else
typedef INPUT_ELEMENT Input;
#define load_input load_one
#endif

typedef struct {
    Divisor tiles_across, tiles_down, depth, taps_across;
    int weights_group_pitch, weights_pitch; // in chunks
} Grid;

#define MMA_PARAMETERS __global const uint4 *weights, long weights_offset, Grid grid

typedef union {
    Tile tiles[STAGES];
    Sum sums[SLICES > 1 ? SLICES - 1 : 1][SLICES > 1 ? sizeof(Sums) / sizeof(Sum) * SLICE_ITEMS : 1];
} Shared;

// A copy from memory is far slower if it straddles rows of the banks.
#define DECLARE_SHARED __local Shared shared __attribute__((aligned(128)))

// A work-group's first output.
typedef struct {
    int group, top, left;
} Origin;

INLINE Origin origin_of(int index, Grid grid) {
    Origin origin;
    origin.left = take(&index, grid.tiles_across) * COLUMNS;
    origin.top = take(&index, grid.tiles_down) * ROWS;
    origin.group = index;
    return origin;
}

#define NO_COLUMN -1

// Where an item finds its share of each tile. Steps from `end` on read as zero.
typedef struct {
    __global const Input *input;
    __global const uint4 *weights;
    Corner corners[INPUT_BANDS];
    int columns[WEIGHT_BANDS];
    int rows; // that exist, from the item's first on
    Divisor depth, taps_across;
    int end;
    uchar padding; // of integers
    Filter filter;
} Sources;

INLINE Sources sources_of(Origin origin, __global const Input *input, uchar padding, Filter filter,
                          MMA_PARAMETERS, Convolution c) {
    const uint line = get_local_id(0) / CHUNKS;
    Sources sources;
    sources.input = input + origin.group * c.in.group_pitch;
    sources.weights = weights + weights_offset + origin.group * grid.weights_group_pitch;
    UNROLL for (int band = 0; band < INPUT_BANDS; band++) {
        sources.corners[band] = corner_of(output_pixel(origin.top + band * BAND + line, c), c);
    }
    UNROLL for (int band = 0; band < WEIGHT_BANDS; band++) {
        const int channel = origin.left + column_on_line(band * BAND + line);
        sources.columns[band] = channel < c.channels ? channel * grid.weights_pitch : NO_COLUMN;
    }
    sources.rows = c.pixels - origin.top - line;
    sources.depth = grid.depth;
    sources.taps_across = grid.taps_across;
    sources.end = product_taps(c) * grid.depth.value;
    sources.padding = padding;
    sources.filter = filter;
    return sources;
}

INLINE uint4 gather_chunk(Corner corner, int step, const Sources *sources, Convolution c) {
    Sum values[CHUNK_STEPS];
    UNROLL for (int i = 0; i < CHUNK_STEPS; i++) {
        const Reach reach = reach_of(step + i, sources->depth, sources->taps_across, c);
        __global const Input *place = sources->input + (corner.offset + reach.distance);
        const bool exists = step + i < sources->end;
        values[i] = exists ? sources->padding : 0;
        if (exists && is_inside(corner, reach.down, reach.across, c))
            values[i] = load_input(place);
    }
#if INTEGERS
    uint words[4];
    UNROLL for (int i = 0; i < 4; i++) {
        words[i] =
            values[4 * i] | values[4 * i + 1] << 8 | values[4 * i + 2] << 16 | (uint)values[4 * i + 3] << 24;
    }
    return (uint4)(words[0], words[1], words[2], words[3]);
#else
    return round_octet(
        (float8)(values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7]));
#endif
}

INLINE void fetch_input(__local uint4 *target, Corner corner, int step, const Sources *sources,
                        Convolution c) {
#if FILTER_TAPS
    *target = step < sources->end
                  ? round_octet(filtered_octet(sources->input, corner, step, sources->filter, c))
                  : 0;
    return;
#endif
    if (!ALIGNED_INPUT) {
        *target = gather_chunk(corner, step, sources, c);
        return;
    }
    const Reach reach = reach_of(step, sources->depth, sources->taps_across, c);
    const bool exists = step < sources->end, inside = is_inside(corner, reach.down, reach.across, c);
    if (INTEGERS && exists && !inside)
        *target = sources->padding * ONES;
    else
        copy_chunk(target, sources->input + (corner.offset + reach.distance), exists && inside, false);
}

INLINE void fetch(__local Tile *tile, int turn, const Sources *sources, Convolution c) {
    const uint line = get_local_id(0) / CHUNKS, chunk = get_local_id(0) % CHUNKS;
    const int index = turn * CHUNKS + chunk, step = index * CHUNK_STEPS;
    if (turn * CHUNKS * CHUNK_STEPS < sources->end) {
        UNROLL for (int band = 0; band < WEIGHT_BANDS; band++) {
            if (COLUMNS % BAND == 0 || band * BAND + line < COLUMNS)
                copy_chunk(tile->chunks + place_of(ROWS + band * BAND + line, chunk),
                           sources->weights + (sources->columns[band] + index),
                           step < sources->end && sources->columns[band] != NO_COLUMN, CACHED_WEIGHTS);
        }
        UNROLL for (int band = 0; band < INPUT_BANDS; band++) {
            if ((ROWS % BAND == 0 || band * BAND + line < ROWS) &&
                (!IS_COPIED || band * BAND < sources->rows))
                fetch_input(tile->chunks + place_of(band * BAND + line, chunk), sources->corners[band], step,
                            sources, c);
        }
    }
    end_batch_of_copies();
}

INLINE void start_fetching(__local Shared *shared, const Sources *sources, Convolution c) {
    UNROLL for (int turn = 0; turn < STAGES - 1; turn++) fetch(&shared->tiles[turn], turn, sources, c);
}

// The first slice adds the others' sums to its own, in order.
INLINE void add_slices(Sums *sums, __local Shared *shared, Seat seat) {
    const int width = sizeof sums->at[0] / sizeof(Sum), item = get_local_id(0) % SLICE_ITEMS;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (seat.slice > 0) {
        UNROLL for (int i = 0; i < ITEM_ROWS * width; i++) {
            shared->sums[seat.slice - 1][i * SLICE_ITEMS + item] = sums->at[i / width][i % width];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (seat.slice > 0)
        return;
    UNROLL for (int slice = 0; slice < SLICES - 1; slice++) {
        UNROLL for (int i = 0; i < ITEM_ROWS * width; i++) {
            sums->at[i / width][i % width] += shared->sums[slice][i * SLICE_ITEMS + item];
        }
    }
}

// After `start_fetching`. Only the first slice gets the whole sums.
INLINE void add_all_products(Sums *sums, __local Shared *shared, Seat seat, const Sources *sources,
                             Convolution c) {
    uint stage = 0, free_stage = STAGES - 1;
    ROLLED for (int turn = 0; turn * CHUNKS * CHUNK_STEPS < sources->end; turn++) {
        await_oldest_batch();
        barrier(CLK_LOCAL_MEM_FENCE);
        fetch(&shared->tiles[free_stage], turn + STAGES - 1, sources, c);
        multiply(sums, &shared->tiles[stage], seat);
        free_stage = stage;
        stage = stage == STAGES - 1 ? 0 : stage + 1;
    }
    if (SLICES > 1)
        add_slices(sums, shared, seat);
}
