// Tries TRIALS pairs of a scale and an offset on a group of numbers, side by side in the lanes.
#include "codec_layout.h"

#define MAX_GROUP_ENTRIES 8

// A residual is a number less what its level stands for.
typedef struct {
    float scale[TRIALS], offset[TRIALS];
    float error[TRIALS];                   // the sum of the squares of the residuals
    float residuals[TRIALS];               // their sum
    float products[TRIALS];                // of levels and residuals
    float levels[TRIALS], squares[TRIALS]; // the sums of the levels and of their squares
    float codes[MAX_GROUP_ENTRIES][TRIALS];
} Trials;

// A group's numbers. Where the format keeps signs apart, they are those that the codebook has to match.
typedef struct {
    float numbers[MAX_GROUP_LENGTH];
    int signs[MAX_GROUP_LENGTH / 8];
} Group;

// A NaN gives the lowest.
INLINE vec vec_within(vec x, float low, float high) {
    const vec raised = vec_select(x > low, x, vec_splat(low));
    return vec_select(raised < high, raised, vec_splat(high));
}

INLINE vec vec_ratio(vec a, vec b) { return vec_select(b != 0.0f, vec_quotient(a, b), vec_splat(0.0f)); }

INLINE vec nearest_level(GLOBAL const Layout *layout, vec wanted) {
    if (!layout->entry_length)
        return vec_round(vec_within(wanted, (float)-layout->zero, (float)(layout->largest - layout->zero)));
    vec level = vec_splat(layout->table[0]);
    UNROLL for (int i = 1; i < TABLE_LEVELS; i++) {
        const float middle = (layout->table[i - 1] + layout->table[i]) * 0.5f;
        level = vec_select(wanted > middle, vec_splat(layout->table[i]), level);
    }
    return level;
}

INLINE void try_levels(GLOBAL const Layout *layout, const Group *group, Trials *trials) {
    for (int t = 0; t < TRIALS; t += LANES) {
        const vec scale = vec_load(trials->scale + t), offset = vec_load(trials->offset + t);
        const vec inverse = vec_ratio(vec_splat(1.0f), scale), zero = vec_splat(0.0f);
        vec error = zero, residuals = zero, products = zero, levels = zero, squares = zero;
        for (int i = 0; i < layout->group_length; i++) {
            const vec x = group->numbers[i] - offset, level = nearest_level(layout, x * inverse);
            const vec residual = vec_fma(-level, scale, x);
            error = vec_fma(residual, residual, error);
            products = vec_fma(level, residual, products);
            squares = vec_fma(level, level, squares);
            residuals += residual;
            levels += level;
        }
        vec_store(trials->error + t, error);
        vec_store(trials->residuals + t, residuals);
        vec_store(trials->products + t, products);
        vec_store(trials->levels + t, levels);
        vec_store(trials->squares + t, squares);
    }
}

// For each trial, the best entry so far. Its excess is the error less the numbers' own squares.
typedef struct {
    float excess[TRIALS], dot[TRIALS], norm[TRIALS];
} Matches;

INLINE void offer_entry(const Trials *trials, Matches *best, float *codes, float dot, float norm,
                        float code) {
    for (int t = 0; t < TRIALS; t += LANES) {
        const vec scale = vec_load(trials->scale + t), excess = scale * (scale * norm - 2.0f * dot);
        const ivec wins = excess < vec_load(best->excess + t);
        vec_store(best->excess + t, vec_select(wins, excess, vec_load(best->excess + t)));
        vec_store(best->dot + t, vec_select(wins, vec_splat(dot), vec_load(best->dot + t)));
        vec_store(best->norm + t, vec_select(wins, vec_splat(norm), vec_load(best->norm + t)));
        vec_store(codes + t, vec_select(wins, vec_splat(code), vec_load(codes + t)));
    }
}

// The entries come by rising norm. So at any scale, only one whose dot product with the numbers beats all
// before it can be the nearest, and the search is exhaustive at the price of the dot products.
INLINE void match_entry(GLOBAL const float *search, int entries, int entry_length, const float *x,
                        const Trials *trials, Matches *best, float *codes) {
    GLOBAL const float *norms = search + entry_length * entries, *entry_codes = norms + entries;
    for (int t = 0; t < TRIALS; t++) {
        best->excess[t] = INFINITY;
        best->dot[t] = best->norm[t] = 0.0f;
        codes[t] = entry_codes[0];
    }
    float record = -INFINITY;
    for (int first = 0; first < entries; first += LANES) {
        vec sum = vec_splat(0.0f);
        UNROLL for (int i = 0; i < entry_length; i++) sum =
            vec_fma(vec_splat(x[i]), vec_load(search + i * entries + first), sum);
        if (!vec_any_above(sum, record))
            continue;
        float dots[LANES];
        vec_store(dots, sum);
        for (int lane = 0; lane < LANES; lane++) {
            if (dots[lane] > record) {
                record = dots[lane];
                offer_entry(trials, best, codes, record, norms[first + lane], entry_codes[first + lane]);
            }
        }
    }
}

// The errors leave out the numbers' own squares, which are the same in every trial.
INLINE void try_entries(GLOBAL const Layout *layout, GLOBAL const float *search, const Group *group,
                        Trials *trials) {
    for (int t = 0; t < TRIALS; t++)
        trials->error[t] = trials->residuals[t] = trials->products[t] = trials->levels[t] =
            trials->squares[t] = 0.0f;
    for (int entry = 0; entry * layout->entry_length < layout->group_length; entry++) {
        const float *x = group->numbers + entry * layout->entry_length;
        Matches best;
        if (layout->entry_length == 8)
            match_entry(search, layout->entries, 8, x, trials, &best, trials->codes[entry]);
        else
            match_entry(search, layout->entries, 4, x, trials, &best, trials->codes[entry]);
        for (int t = 0; t < TRIALS; t++) {
            trials->error[t] += best.excess[t];
            trials->products[t] += best.dot[t] - trials->scale[t] * best.norm[t];
            trials->squares[t] += best.norm[t];
        }
    }
}

INLINE void try_part(GLOBAL const Layout *layout, GLOBAL const float *search, int part, const Group *group,
                     Trials *trials) {
    if (layout->entry_length > 1)
        try_entries(layout, search + part * (layout->entry_length + 2) * layout->entries, group, trials);
    else
        try_levels(layout, group, trials);
}

// Moves each scale and offset to the least squares for the levels that it chose. No offset is above zero.
INLINE void refit(GLOBAL const Layout *layout, Trials *trials) {
    const float count = (float)layout->group_length;
    for (int t = 0; t < TRIALS; t += LANES) {
        const vec residuals = vec_load(trials->residuals + t), products = vec_load(trials->products + t);
        const vec levels = vec_load(trials->levels + t), squares = vec_load(trials->squares + t);
        const vec offset = vec_load(trials->offset + t);
        vec shift = vec_splat(0.0f);
        if (has_offset(layout)) {
            shift = vec_ratio(squares * residuals - levels * products, squares * count - levels * levels);
            shift = vec_select(shift < -offset, shift, -offset);
        }
        const vec slope = products - shift * levels, growth = vec_ratio(slope, squares);
        const vec gain = growth * slope + shift * (2.0f * residuals - count * shift);
        vec_store(trials->scale + t, vec_load(trials->scale + t) + growth);
        vec_store(trials->offset + t, offset + shift);
        vec_store(trials->error + t, vec_load(trials->error + t) - gain);
    }
}

INLINE int best_trial(const Trials *trials) {
    int best = 0;
    for (int t = 1; t < TRIALS; t++)
        best = trials->error[t] < trials->error[best] ? t : best;
    return best;
}
