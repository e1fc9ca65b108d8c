// The narrow products that skip zeros. A tile's rows are compacted to the channels in which one of them is
// not zero. Each step takes the next few of those, whichever they are, and weaves their rows of weights into
// words. The shuffles run beside the multiplies, so the steps that remain keep the dense rate.
//
// tile.h includes this, for a file that defines SKIPS_ZEROS, and ITEM as the bytes of one weight.
#define STEP_ITEMS (4 / ITEM)
#define VECTOR_ITEMS (int64_t)(sizeof(vec) / ITEM)

typedef struct {
    int64_t steps, pitch;
    const char *values;  // of each row, `pitch` bytes apart
    uint16_t channels[]; // which they are, counting through all the taps
} Nonzeros;

INLINE Nonzeros *nonzeros_of(const Panel *panel, int64_t first_row) {
    return (Nonzeros *)(panel->prepared + first_row * panel->prepared_pitch);
}

// A vector of a row's inputs, with zeros after `count`. Floats are rounded.
INLINE bytevec load_items(const void *row, int64_t first, int64_t count, bool are_floats) {
    if (!are_floats)
        return bytevec_load_up_to((const uint8_t *)row + first * ITEM, count * ITEM);
    const float *floats = (const float *)row + first;
    return vec_round_to_bf16(vec_load_up_to(floats, count),
                             count > LANES ? vec_load_up_to(floats + LANES, count - LANES) : vec_zero());
}

INLINE void compact_tile(const Panel *panel, int64_t first_row, int rows, bool are_floats) {
    Nonzeros *nonzeros = nonzeros_of(panel, first_row);
    const int64_t depth = panel->depth * STEP_ITEMS, first = panel->input_offset * STEP_ITEMS;
    // Whole vectors are stored, so each list has room for one more.
    const int64_t room = (ceil_div(panel->taps * depth, CACHE_LINE) + 1) * CACHE_LINE, pitch = room * ITEM;
    char *values = (char *)nonzeros + CACHE_LINE + room * sizeof(uint16_t);
    int64_t count = 0;
    for (int64_t tap = 0; tap < panel->taps; tap++) {
        void *const *inputs = panel->inputs + tap * panel->tap_pitch + first_row;
        for (int64_t k = 0; k < depth; k += VECTOR_ITEMS) {
            bytevec items[MAX_TILE_ROWS], any = {0};
            UNROLL for (int r = 0; r < rows; r++) any |= items[r] =
                load_items(inputs[r], first + k, depth - k, are_floats);
            const uint64_t mask = nonzero_items(any, ITEM);
            UNROLL for (int r = 0; r < rows; r++)
                store_kept_items(values + r * pitch + count * ITEM, items[r], mask, ITEM);
            store_kept_numbers(nonzeros->channels + count, (uint16_t)(tap * depth + k), mask, VECTOR_ITEMS);
            count += __builtin_popcountll(mask);
        }
    }
    // Zeros fill the last step.
    UNROLL for (int r = 0; r < rows; r++) memset(values + r * pitch + count * ITEM, 0, sizeof(float));
    memset(nonzeros->channels + count, 0, STEP_ITEMS * sizeof(uint16_t));
    *nonzeros = (Nonzeros){ceil_div(count, STEP_ITEMS), pitch, values};
}

INLINE void find_nonzeros(const Panel *panel, int64_t first_row, int rows) {
    if (!IS_INTEGER && panel->input_size == sizeof(float))
        compact_tile(panel, first_row, rows, true);
    else
        compact_tile(panel, first_row, rows, false);
}

// Backwards, since the instruction adds a word's last product first. Terms then join a sum in one order
// whichever of them are skipped, and a row's bits do not depend on the rows that share its tile.
INLINE void accumulate_depth(const Panel *panel, Sums sums, int64_t first_row, Lookahead ahead, int rows,
                             int vectors) {
    const Nonzeros *nonzeros = nonzeros_of(panel, first_row);
    const char *values = nonzeros->values, *planes = (const char *)panel->weights;
    const int64_t pitch = nonzeros->pitch, plane_pitch = GEMM_VECTORS * LANES * ITEM;
    ahead = over_fewer_steps(ahead, panel, nonzeros->steps);
    for (int64_t step = nonzeros->steps - 1; step >= 0; step--) {
        look_further(&ahead);
        vec weights[GEMM_VECTORS];
        UNROLL for (int v = 0; v < vectors; v += STEP_ITEMS) {
            bytevec parts[STEP_ITEMS];
            UNROLL for (int i = 0; i < STEP_ITEMS; i++) parts[i] = (bytevec)vec_load_once(
                (const float *)(planes + nonzeros->channels[step * STEP_ITEMS + i] * plane_pitch +
                                v * LANES * ITEM));
            vec_weave(parts, weights + v, ITEM);
        }
        UNROLL for (int r = 0; r < rows; r++) {
            const vec value = vec_splat_word(word_at(values + r * pitch, step));
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = multiply_add(sums[r][v], value, weights[v]);
        }
    }
}
