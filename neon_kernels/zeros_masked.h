// The float32 product that skips the zeros which a ReLU leaves. Neighbouring pixels tend to be zero in the
// same channels, so a tile skips the steps of depth where all its rows are zero, and the others run at the
// dense rate. It gives the bits that the dense product does, as long as the weights are finite.
//
// tile.h includes this, for a file that defines SKIPS_ZEROS.
#define MASK_BITS 64

typedef struct {
    int64_t steps;
    uint64_t masks[]; // for each tap, and each MASK_BITS of its depth
} Nonzeros;

INLINE Nonzeros *nonzeros_of(const Panel *panel, int64_t first_row) {
    return (Nonzeros *)(panel->prepared + first_row * panel->prepared_pitch);
}

INLINE uint64_t mask_of(void *const *inputs, int rows, int64_t first, int64_t count) {
    uint64_t mask = 0;
    for (int64_t k = 0; k < count; k += LANES) {
        ivec any = {0};
        UNROLL for (int r = 0; r < rows; r++) any |=
            (ivec)vec_load_up_to((const float *)inputs[r] + first + k, count - k);
        mask |= (uint64_t)vec_nonzero_lanes(vec_abs((vec)any)) << k;
    }
    return mask;
}

// Gives how many steps the tap has, and writes its masks if there is a place for them.
INLINE int64_t survey_tap(const Panel *panel, int64_t tap, int64_t first_row, int rows, uint64_t *masks) {
    void *const *inputs = panel->inputs + tap * panel->tap_pitch + first_row;
    int64_t steps = 0;
    for (int64_t k = 0; k < panel->depth; k += MASK_BITS) {
        const int64_t first = panel->input_offset + k, count = panel->depth - k;
        const uint64_t mask = count >= MASK_BITS ? mask_of(inputs, rows, first, MASK_BITS)
                                                 : mask_of(inputs, rows, first, count);
        steps += __builtin_popcountll(mask);
        if (masks)
            masks[k / MASK_BITS] = mask;
    }
    return steps;
}

INLINE void find_nonzeros(const Panel *panel, int64_t first_row, int rows) {
    Nonzeros *nonzeros = nonzeros_of(panel, first_row);
    nonzeros->steps = 0;
    for (int64_t tap = 0; tap < panel->taps; tap++)
        nonzeros->steps += survey_tap(panel, tap, first_row, rows,
                                      nonzeros->masks + tap * ceil_div(panel->depth, MASK_BITS));
}

INLINE void accumulate_depth(const Panel *panel, Sums sums, int64_t first_row, Lookahead ahead, int rows,
                             int vectors) {
    const Nonzeros *nonzeros = nonzeros_of(panel, first_row);
    const uint64_t *masks = nonzeros->masks;
    const int64_t pitch = vectors == GEMM_VECTORS ? GEMM_VECTORS * LANES : panel->weight_pitch;
    ahead = over_fewer_steps(ahead, panel, nonzeros->steps);
    for (int64_t tap = 0; tap < panel->taps; tap++) {
        const char *inputs[MAX_TILE_ROWS];
        UNROLL for (int r = 0; r < rows; r++) inputs[r] =
            word_at(panel->inputs[tap * panel->tap_pitch + first_row + r], panel->input_offset);
        const float *weights = panel->weights + tap * panel->depth * pitch;
        for (int64_t first = 0; first < panel->depth; first += MASK_BITS, weights += MASK_BITS * pitch) {
            for (uint64_t mask = *masks++; mask; mask &= mask - 1) {
                const int64_t k = (unsigned)__builtin_ctzll(mask);
                look_further(&ahead);
                accumulate(sums, inputs, k, weights + k * pitch, rows, vectors);
            }
            UNROLL for (int r = 0; r < rows; r++) inputs[r] = word_at(inputs[r], MASK_BITS);
        }
    }
}
