// Convolution as a product of input rows and a matrix of weights, through tiles in local memory.
// A work-group fetches its next tile while it multiplies this one. With two BUFFERS that takes one barrier,
// not two.
#include "filter.h"
#include "local_tile.h"

typedef union {
    Tile tiles[BUFFERS];
    float4 sums[SLICES][SLICES > 1 ? ROWS * QUADS : 1];
} Shared;

// Where an item finds its share. Steps from `end` on read as zero.
typedef struct {
    __global const INPUT_ELEMENT *input;
    __global const float *weights;
    Corner corners[INPUT_BANDS];
    Divisor depth, taps_across;
    int weights_pitch, end;
    Filter filter;
} Sources;

INLINE float4 fetch_input(Corner corner, int step, const Sources *sources, Convolution c) {
    if (FILTER_TAPS)
        return step < sources->end ? filtered_quad(sources->input, corner, step, sources->filter, c, false)
                                   : 0.0f;
    float values[4];
    UNROLL for (int i = 0; i < 4; i++) {
        const Reach reach = reach_of(step + i, sources->depth, sources->taps_across, c);
        const bool exists = step + i < sources->end && is_inside(corner, reach.down, reach.across, c);
        __global const INPUT_ELEMENT *place = sources->input + (corner.offset + reach.distance);
        if (ALIGNED_INPUT)
            return load_quad_if(exists, place, 4, true);
        values[i] = exists ? load_one(place) : 0.0f;
    }
    return (float4)(values[0], values[1], values[2], values[3]);
}

INLINE void fetch(Share *share, int first_step, const Sources *sources, Convolution c) {
    const uint item = get_local_id(0);
    UNROLL for (int band = 0; band < INPUT_BANDS; band++) {
        share->input[band] =
            fetch_input(sources->corners[band], first_step + item % DEPTH_QUADS * 4, sources, c);
    }
    UNROLL for (int band = 0; band < WEIGHT_BANDS; band++) {
        const int step = first_step + band * WEIGHT_BAND + item / QUADS;
        share->weights[band] =
            step < sources->end ? load_aligned(sources->weights + step * sources->weights_pitch) : 0.0f;
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
local_gemm(CONVOLUTION_PARAMETERS, WEIGHT_PARAMETERS, Parts parts, Divisor tiles_across, Divisor tiles_down,
           Divisor depth, Divisor taps_across FILTER_PARAMETERS) {
    __local Shared shared;
    const uint item = get_local_id(0);
    int group = get_group_id(0);
    const int left = take(&group, tiles_across) * COLUMNS;
    const int top = take(&group, tiles_down) * ROWS;
    const int part = take(&group, parts.count);
    const int begin = part * parts.length, last_quad = (c.channels - 1) & ~3;

    Sources sources = {.filter = GIVEN_FILTER};
    sources.input = input + input_offset + group * c.in.group_pitch;
    const int fetched_channel = min(left + (int)(item % QUADS) * 4, last_quad);
    sources.weights = weights + weights_offset + group * weights_group_pitch + fetched_channel;
    UNROLL for (int band = 0; band < INPUT_BANDS; band++) {
        sources.corners[band] = corner_of(output_pixel(top + band * INPUT_BAND + item / DEPTH_QUADS, c), c);
    }
    sources.depth = depth;
    sources.taps_across = taps_across;
    sources.weights_pitch = weights_pitch;
    sources.end = min(begin + parts.length, product_taps(c) * c.depth);
    Share share;
    fetch(&share, begin, &sources, c);

    output += part * parts.pitch;
    const Ends ends = ENDS_OF(group);
    const Seat seat = seat_of(item);
    // After slices are added, each item ends the same quad of channels that it fetches.
    float4 shifts[ITEM_QUADS], sums[ITEM_ROWS][ITEM_QUADS];
    UNROLL for (int j = 0; j < ITEM_QUADS; j++) {
        const int channel = min(left + (seat.quad + j * ITEMS_ACROSS) * 4, last_quad);
        shifts[j] = bias_at(SLICES > 1 ? fetched_channel : channel, c, ends);
        UNROLL for (int i = 0; i < ITEM_ROWS; i++) sums[i][j] = 0.0f;
    }
    // Sums begin with the residual, so that its loads overlap the first tile's.
    if (residual && seat.slice == 0) {
        UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
            UNROLL for (int j = 0; j < ITEM_QUADS; j++) {
                const int row = top + row_of(seat, i), channel = left + (seat.quad + j * ITEMS_ACROSS) * 4;
                if (row < c.pixels && channel < c.channels)
                    sums[i][j] = residual_at(output_pixel(row, c), channel, c, ends);
            }
        }
    }

    for (int step = begin, turn = 0; step < sources.end; step += DEPTH, turn ^= BUFFERS - 1) {
        stage(&share, &shared.tiles[turn]);
        // Before the barrier, or the compiler would move these loads to the end of the loop.
        fetch(&share, step + DEPTH, &sources, c);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply(sums, &shared.tiles[turn], seat);
        if (BUFFERS == 1)
            barrier(CLK_LOCAL_MEM_FENCE);
    }

#if SLICES == 1
    UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
        UNROLL for (int j = 0; j < ITEM_QUADS; j++) {
            const int row = top + row_of(seat, i), channel = left + (seat.quad + j * ITEMS_ACROSS) * 4;
            if (row < c.pixels && channel < c.channels)
                end_sums(sums[i][j], shifts[j], output_pixel(row, c), channel, c, ends);
        }
    }
#else
    if (BUFFERS > 1)
        barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
        UNROLL for (int j = 0; j < ITEM_QUADS; j++) {
            shared.sums[seat.slice][row_of(seat, i) * QUADS + seat.quad + j * ITEMS_ACROSS] = sums[i][j];
        }
    }
    // The global fence is for a residual that one item has read and another overwrites.
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (uint place = item; place < ROWS * QUADS; place += GROUP) {
        float4 total = shared.sums[0][place];
        UNROLL for (int slice = 1; slice < SLICES; slice++) total += shared.sums[slice][place];
        const int row = top + place / QUADS, channel = left + place % QUADS * 4;
        if (row < c.pixels && channel < c.channels)
            end_sums(total, shifts[0], output_pixel(row, c), channel, c, ends);
    }
#endif
}
