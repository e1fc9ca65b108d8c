// Products of quantized rows and strips of blocks. Each group of weights gives an exact integer, which is
// scaled and added to a float. A lone row unpacks the weights in registers, and many rows share a copy as
// bytes. Both do the same arithmetic, so a row's result does not depend on its neighbours.
#include "block_strips.h"
#include "simd/byte_dots.h"
#include "strips.h"

#define STEPS (RUN_LENGTH / 4)
#define STRIPS BLOCK_TILE_STRIPS
#define TILE_ROWS (LANES == 16 ? 6 : 4)
// So many stay in the first-level cache. It is a number of whole blocks.
#define UNPACKED_RUNS 24

// A matrix instruction takes rows in pairs. Then of two neighbouring rows' vectors, the first has two columns
// of both rows, and the second the other two.
#ifdef HAS_MATRIX_INT8
#define ROW_STEP 2
#else
#define ROW_STEP 1
#endif

// Unrolling makes shifts constant. But where a turn of a loop reads more than this, a Zen 5 loses 15% of its
// bandwidth.
#define MOST_BYTES_IN_A_TURN 768
#define ROLLED _Pragma("GCC unroll 1")

INLINE int runs_in_block(BlockLayout layout) { return layout.length / RUN_LENGTH; }

// Counted from the next block, since this one is not read in order. All at once would hold up the arithmetic.
INLINE void fetch_part(BlockLayout layout, Strip blocks, int part, int parts) {
    const int share = layout.size * LANES / parts;
    fetch_ahead((uintptr_t)blocks + (uintptr_t)((parts + part) * share), share);
}

// What is added to weights before they are multiplied, and must be taken off the sum.
INLINE int excess_of(BlockLayout layout, bool is_unpacked) {
    if (layout.has_levels || layout.codes.low.bits == 8)
        return DOTS_WANT_UNSIGNED_BYTES ? 128 : 0;
    return is_unpacked && DOTS_TAKE_SIGNED_WEIGHTS ? 0 : layout.codes.zero;
}

INLINE int largest_weight(BlockLayout layout, int excess) {
    const int bits = layout.codes.low.bits + layout.codes.high.bits;
    if (layout.has_levels || bits == 8)
        return 128;
    return excess == layout.codes.zero ? (1 << bits) - 1 : layout.codes.zero;
}

INLINE vec four_weights(BlockLayout layout, Strip blocks, int first, int excess) {
    static const int8_t levels[] = {LEVELS};
    const bytevec codes = (bytevec)four_codes(layout, blocks, first);
    const bytevec weights = layout.has_levels ? look_up_nibbles(levels, codes) : codes;
    return (vec)(weights + (uint8_t)(excess - layout.codes.zero));
}

// The part of a run that meets a group, or for a pair of rows of both.
typedef struct {
    vec scale;
    ivec sum;
} Inputs;

INLINE Inputs inputs_of(BlockLayout layout, const Run *run, int part) {
    const int32_t *sum = &run->sums[layout.group == RUN_LENGTH ? 2 : part];
    return (Inputs){vec_splat(run->scale), (ivec)vec_splat_word(sum)};
}

INLINE vec add_group(BlockLayout layout, vec sum, ivec dots, int excess, Inputs inputs, vec scale,
                     vec minimum) {
    vec term = dots_end(dots - inputs.sum * excess) * scale;
    if (layout.has_minimum)
        term = vec_fma(vec_from_int(inputs.sum), minimum, term);
    return vec_fma(term, inputs.scale, sum);
}

INLINE vec any_minimum(BlockLayout layout, Strip blocks, int group) {
    return layout.has_minimum ? group_minimum(layout, blocks, group) : vec_zero();
}

INLINE vec stream_group(BlockLayout layout, vec sum, Strip blocks, const Run *runs, int group) {
    const int excess = excess_of(layout, false), steps = layout.group / 4, parts = STEPS / steps;
    const Run *run = runs + group / parts;
    fetch_part(layout, blocks, group, layout.length / layout.group);
    Dots dots = dots_start();
    UNROLL for (int step = 0; step < steps; step++)
        dots_add(&dots, four_weights(layout, blocks, group * layout.group + 4 * step, excess),
                 run->values + group % parts * layout.group, step, steps, largest_weight(layout, excess));
    return add_group(layout, sum, dots.total, excess, inputs_of(layout, run, group % parts),
                     group_scale(layout, blocks, group), any_minimum(layout, blocks, group));
}

INLINE vec stream_strip(BlockLayout layout, Strip blocks, const Run *runs, int64_t count) {
    const int groups = layout.length / layout.group;
    const int fitting = MOST_BYTES_IN_A_TURN * groups / (layout.size * LANES);
    const bool is_bound_by_unpacking = layout.codes.low.bits == 2;
    const int together = is_bound_by_unpacking || fitting >= groups ? groups
                         : fitting >= 8                             ? 8
                         : fitting >= 4                             ? 4
                                                                    : 2;
    vec sum = vec_zero();
    for (; count > 0; count--, blocks += layout.size * LANES, runs += runs_in_block(layout)) {
        ROLLED for (int turn = 0; turn < groups / together; turn++) {
            UNROLL for (int i = 0; i < together; i++) sum =
                stream_group(layout, sum, blocks, runs, turn * together + i);
        }
    }
    return sum;
}

// The weights that meet one run. It has one group or two.
typedef struct {
    vec weights[STEPS][STRIPS];
    vec scales[2][ROW_STEP][STRIPS], minimums[2][ROW_STEP][STRIPS];
} Unpacked;

_Static_assert(UNPACKED_RUNS * sizeof(Unpacked) <= UNPACKED_BYTES, "the scratch is too small");

INLINE void unpack_factor(vec target[ROW_STEP][STRIPS], int64_t strip, vec factor) {
    UNROLL for (int r = 0; r < ROW_STEP; r++) target[r][strip] = factor;
#ifdef HAS_MATRIX_INT8
    vec_swap_quarters(&target[0][strip], &target[1][strip]);
#endif
}

INLINE void unpack_strip(BlockLayout layout, Strip blocks, int64_t count, Unpacked *unpacked, int64_t strip) {
    const int excess = excess_of(layout, true), parts = RUN_LENGTH / layout.group;
    for (; count > 0; count--, blocks += layout.size * LANES) {
        UNROLL for (int run = 0; run < runs_in_block(layout); run++, unpacked++) {
            fetch_part(layout, blocks, run, runs_in_block(layout));
            UNROLL for (int step = 0; step < STEPS; step += 2) {
                const vec a = four_weights(layout, blocks, run * RUN_LENGTH + 4 * step, excess);
                const vec b = four_weights(layout, blocks, run * RUN_LENGTH + 4 * step + 4, excess);
                unpacked->weights[step][strip] = ROW_STEP == 2 ? vec_zip_low(a, b) : a;
                unpacked->weights[step + 1][strip] = ROW_STEP == 2 ? vec_zip_high(a, b) : b;
            }
            UNROLL for (int part = 0; part < parts; part++) {
                unpack_factor(unpacked->scales[part], strip, group_scale(layout, blocks, run * parts + part));
                if (layout.has_minimum)
                    unpack_factor(unpacked->minimums[part], strip,
                                  group_minimum(layout, blocks, run * parts + part));
            }
        }
    }
}

typedef vec Sums[STRIPS];

#ifdef HAS_MATRIX_INT8

INLINE void multiply_group(BlockLayout layout, Dots dots[][STRIPS], const Unpacked *unpacked,
                           const Run *const *runs, int part) {
    UNROLL for (int first = part * layout.group; first < (part + 1) * layout.group; first += 16) {
        UNROLL for (int r = 0; r < TILE_ROWS; r += 2) {
            vec inputs[2] = {(vec)vld1q_s8(runs[r]->values + first),
                             (vec)vld1q_s8(runs[r + 1]->values + first)};
            vec_swap_quarters(&inputs[0], &inputs[1]);
            UNROLL for (int step = 0; step < 4; step++) {
                UNROLL for (int s = 0; s < STRIPS; s++) {
                    ivec *total = &dots[r + step % 2][s].total;
                    *total = (ivec)vec_matrix_int8((vec)*total, inputs[step / 2],
                                                   unpacked->weights[first / 4 + step][s]);
                }
            }
        }
    }
}

INLINE Inputs tile_inputs(BlockLayout layout, const Run *const *runs, int r, int part) {
    const Inputs upper = inputs_of(layout, runs[r & ~1], part), lower = inputs_of(layout, runs[r | 1], part);
    return (Inputs){vcombine_f32(vget_low_f32(upper.scale), vget_low_f32(lower.scale)),
                    vcombine_s32(vget_low_s32(upper.sum), vget_low_s32(lower.sum))};
}

INLINE void rearrange(Sums *sums) {
    UNROLL for (int r = 0; r < TILE_ROWS; r += 2) {
        UNROLL for (int s = 0; s < STRIPS; s++) vec_swap_quarters(&sums[r][s], &sums[r + 1][s]);
    }
}

#else

INLINE void multiply_group(BlockLayout layout, Dots dots[][STRIPS], const Unpacked *unpacked,
                           const Run *const *runs, int part) {
    const int steps = layout.group / 4, largest = largest_weight(layout, excess_of(layout, true));
    UNROLL for (int step = 0; step < steps; step++) {
        vec weights[STRIPS];
        UNROLL for (int s = 0; s < STRIPS; s++) weights[s] =
            vec_load_once((const float *)&unpacked->weights[part * steps + step][s]);
        UNROLL for (int r = 0; r < TILE_ROWS; r++) {
            UNROLL for (int s = 0; s < STRIPS; s++) dots_add(
                &dots[r][s], weights[s], runs[r]->values + part * layout.group, step, steps, largest);
        }
    }
}

INLINE Inputs tile_inputs(BlockLayout layout, const Run *const *runs, int r, int part) {
    return inputs_of(layout, runs[r], part);
}

INLINE void rearrange(Sums *sums) { (void)sums; }

#endif

INLINE void multiply_run(BlockLayout layout, Sums *sums, const Unpacked *unpacked, const Run *const *runs) {
    UNROLL for (int part = 0; part < RUN_LENGTH / layout.group; part++) {
        Dots dots[TILE_ROWS][STRIPS];
        UNROLL for (int r = 0; r < TILE_ROWS; r++) {
            UNROLL for (int s = 0; s < STRIPS; s++) dots[r][s] = dots_start();
        }
        multiply_group(layout, dots, unpacked, runs, part);
        UNROLL for (int r = 0; r < TILE_ROWS; r++) {
            const Inputs inputs = tile_inputs(layout, runs, r, part);
            UNROLL for (int s = 0; s < STRIPS; s++) sums[r][s] =
                add_group(layout, sums[r][s], dots[r][s].total, excess_of(layout, true), inputs,
                          unpacked->scales[part][r % ROW_STEP][s], unpacked->minimums[part][r % ROW_STEP][s]);
        }
    }
}

INLINE void multiply_tile(BlockLayout layout, const Tile *tile) {
    const Run *runs[TILE_ROWS];
    Sums sums[TILE_ROWS];
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
        runs[r] = tile_row(tile, r);
        UNROLL for (int s = 0; s < STRIPS; s++) sums[r][s] = tile->totals[r * STRIPS + s];
    }
    rearrange(sums);
    const Unpacked *unpacked = tile->weights, *end = unpacked + tile->blocks * runs_in_block(layout);
    const uintptr_t step = tile->ahead_step / (uintptr_t)runs_in_block(layout);
    for (uintptr_t ahead = tile->ahead; unpacked < end; unpacked++, ahead += step) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        multiply_run(layout, sums, unpacked, runs);
        UNROLL for (int r = 0; r < TILE_ROWS; r++) runs[r]++;
    }
    rearrange(sums);
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
        UNROLL for (int s = 0; s < STRIPS; s++) tile->totals[r * STRIPS + s] = sums[r][s];
    }
}

INLINE int32_t multiply_blocks(BlockLayout layout, Loops loops, const BlockProductArguments *args,
                               const Window *window, const Frame *frame) {
    loops.block_bytes = layout.size;
    loops.input_bytes = runs_in_block(layout) * (int64_t)sizeof(Run);
    loops.tile_rows = TILE_ROWS;
    loops.tile_strips = STRIPS;
    loops.unpacked_blocks = UNPACKED_RUNS / runs_in_block(layout);
    return multiply_strips(&loops, args, window, frame);
}

#define DEFINE_PRODUCT(format)                                                                               \
    static vec stream_##format(Strip strip, const void *row, int64_t count) {                                \
        return stream_strip(layout_of_##format(), strip, row, count);                                        \
    }                                                                                                        \
    static void unpack_##format(Strip strip, int64_t count, void *unpacked, int64_t position) {              \
        unpack_strip(layout_of_##format(), strip, count, unpacked, position);                                \
    }                                                                                                        \
    static void tile_##format(const Tile *tile) { multiply_tile(layout_of_##format(), tile); }               \
    EXPORT int32_t acl_multiply_##format##_strips(const BlockProductArguments *args, const Window *window,   \
                                                  const Frame *frame) {                                      \
        const Loops loops = {                                                                                \
            .stream = stream_##format, .unpack = unpack_##format, .multiply = tile_##format};                \
        return multiply_blocks(layout_of_##format(), loops, args, window, frame);                            \
    }

EACH_INTEGER_FORMAT(DEFINE_PRODUCT)
