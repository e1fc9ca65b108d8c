// Floats to blocks of any format.
//
// Formats that prescribe their encoding get ggml's bits. The others get the least squared error that two
// searches find: for each group's own scale and offset, which set the block's units, and then for its
// multipliers of those.
#include "codec_trials.h"

#define MAX_GROUPS 16
#define FLOAT16_NAN 0x7e00
// Far more than any format holds, and small enough to square.
#define TOO_LARGE 1e15f
// With offsets, the trials are this many multipliers of the scale by as many of the offset.
#define TRIAL_SIDE 4

typedef struct {
    float scale, offset;
} Line;

typedef struct {
    float low, high;
} Range;

INLINE float ratio(float a, float b) { return b != 0.0f ? quotient(a, b) : 0.0f; }

INLINE bool can_encode(GLOBAL const float *x, int count) {
    vec misfits = vec_splat(0.0f);
    for (int i = 0; i < count; i += LANES)
        misfits = vec_select(vec_abs(vec_load(x + i)) < TOO_LARGE, misfits, vec_splat(1.0f));
    return !vec_any_above(misfits, 0.0f);
}

INLINE Range range_of(GLOBAL const float *x, int count) {
    vec low = vec_load(x), high = low;
    for (int i = LANES; i < count; i += LANES) {
        low = vec_at_most(low, vec_load(x + i));
        high = vec_at_least(high, vec_load(x + i));
    }
    const Range range = {-vec_max_lanes(-low), vec_max_lanes(high)};
    return range;
}

// What a reach divides to give the scale: the range, or the first number of the greatest magnitude.
INLINE float extent_of(GLOBAL const Layout *layout, GLOBAL const float *x, Range range) {
    if (has_offset(layout))
        return range.high - range.low;
    const float size = range.high >= -range.low ? range.high : -range.low;
    if (!layout->has_signed_peak || range.high > -range.low)
        return size;
    if (range.high < -range.low)
        return range.low;
    int first = 0;
    while (first + 1 < layout->group_length && x[first] != size && x[first] != -size)
        first++;
    return x[first];
}

// Returns the unit as float16 has it.
INLINE float write_unit(GLOBAL const Factor *factor, GLOBAL Byte *block, float unit) {
    const unsigned short bits = to_half(unit);
    write_field(&factor->unit, block, 0, bits);
    return from_half(bits);
}

INLINE void write_codes(GLOBAL const Layout *layout, GLOBAL Byte *block, int run, int first, vec numbers) {
    GLOBAL const Field *field = &layout->codes;
    ivec codes = vec_to_int(vec_within(numbers, 0.0f, (float)layout->largest)) ^ layout->flip;
    for (int piece = 0; piece < field->pieces; piece++) {
        const int width = field->widths[piece], position = field->positions[piece][run];
        GLOBAL Byte *bytes = block + (position >> 3);
        if (piece == 1 && layout->has_bit_run) {
            const int bits = (int)vec_sum_lanes(vec_from_int(codes << vec_lane_numbers())) << first;
            bytes[0] |= (Byte)bits;
            bytes[1] |= (Byte)(bits >> 8);
        } else {
            const ivec bits = (codes & low_bits(width)) << (position & 7);
            vec_store_bytes(bytes + first, vec_load_bytes(bytes + first, LANES) | bits, LANES);
        }
        codes = codes >> width;
    }
}

INLINE void encode_as_prescribed(GLOBAL const Layout *layout, GLOBAL const float *x, GLOBAL Byte *block) {
    const Range range = range_of(x, MAX_GROUP_LENGTH);
    const float scale = quotient(extent_of(layout, x, range), layout->reaches[0]),
                inverse = ratio(1.0f, scale);
    const float offset = has_offset(layout) ? range.low : 0.0f, zero = (float)layout->zero;
    write_unit(&layout->scale, block, scale);
    write_unit(&layout->offset, block, offset);
    UNROLL for (int i = 0; i < MAX_GROUP_LENGTH; i += LANES) {
        const vec steps = (vec_load(x + i) - offset) * inverse;
        // Signed codes round ties away from zero, and the others up. The conversion then truncates.
        const vec away = vec_copysign(vec_floor(vec_abs(steps) + 0.49999997f), steps);
        write_codes(layout, block, i / RUN, i % RUN, layout->flip ? away + zero : steps + (zero + 0.5f));
    }
}

// Where only an even number can be negative, the smallest gives up its sign if need be.
INLINE int take_signs(float *x, bool must_be_even) {
    int signs = 0, smallest = 0;
    for (int i = 0; i < 8; i++) {
        signs |= (x[i] < 0.0f) << i;
        x[i] = x[i] < 0.0f ? -x[i] : x[i];
        smallest = x[i] < x[smallest] ? i : smallest;
    }
    if (must_be_even && odd_parity(signs)) {
        signs ^= 1 << smallest;
        x[smallest] = -x[smallest];
    }
    return signs;
}

INLINE void load_group(GLOBAL const Layout *layout, GLOBAL const float *x, Group *group) {
    for (int i = 0; i < layout->group_length; i += LANES)
        vec_store(group->numbers + i, vec_load(x + i));
    for (int octet = 0; octet < layout->group_length / 8; octet++)
        group->signs[octet] =
            layout->signs.pieces ? take_signs(group->numbers + 8 * octet, layout->signs.widths[0] == 7) : 0;
}

// The scale and the offset that would suit a group best, if it could have any.
INLINE Line fit_group(GLOBAL const Layout *layout, GLOBAL const float *search, GLOBAL const float *x) {
    Range range = range_of(x, layout->group_length);
    if (has_offset(layout) && range.low > 0.0f)
        range.low = 0.0f;
    const float extent = extent_of(layout, x, range), middle = (range.low + range.high) * 0.5f;
    Group group;
    load_group(layout, x, &group);
    Trials trials;
    Line line = {0.0f, 0.0f};
    float least = INFINITY;
    for (int part = 0; part < layout->parts; part++) {
        for (int t = 0; t < TRIALS; t += LANES) {
            const vec scale = vec_quotient(vec_splat(extent), vec_load(layout->reaches + t));
            const vec centred = middle - scale * (0.5f * (float)layout->largest), zero = vec_splat(0.0f);
            vec_store(trials.scale + t, scale);
            vec_store(trials.offset + t, has_offset(layout) ? vec_at_most(centred, zero) : zero);
        }
        try_part(layout, search, part, &group, &trials);
        refit(layout, &trials);
        const int best = best_trial(&trials);
        if (trials.error[best] < least) {
            least = trials.error[best];
            line.scale = trials.scale[best];
            line.offset = trials.offset[best];
        }
    }
    return line;
}

// The lowest of `count` successive codes, whose multipliers lie about the one that is wanted.
INLINE int first_code(GLOBAL const Factor *factor, float wanted, float unit, int count) {
    const float code = ratio(ratio(wanted, unit) - factor->bias, factor->step) - (float)(count / 2 - 1);
    return code > 0.0f ? (code < (float)factor->largest ? (int)code : factor->largest) : 0;
}

INLINE int at_most(int code, int largest) { return code < largest ? code : largest; }

INLINE void write_levels(GLOBAL const Layout *layout, GLOBAL Byte *block, int index, const Group *group,
                         Line line) {
    const float inverse = ratio(1.0f, line.scale);
    for (int i = 0; i < layout->group_length; i += LANES) {
        const vec level = nearest_level(layout, (vec_load(group->numbers + i) - line.offset) * inverse);
        vec code = level + (float)layout->zero;
        for (int entry = 0; entry < layout->entries; entry++)
            code = vec_select(level == layout->table[entry], vec_splat((float)entry), code);
        write_codes(layout, block, (index * layout->group_length + i) / RUN, i % RUN, code);
    }
}

INLINE void write_entries(GLOBAL const Layout *layout, GLOBAL Byte *block, int index, const Group *group,
                          const int *codes) {
    const int entries = layout->group_length / layout->entry_length, octets = layout->group_length / 8;
    for (int entry = 0; entry < entries; entry++)
        write_field(&layout->codes, block, index * entries + entry, codes[entry]);
    for (int octet = 0; octet < octets; octet++)
        write_field(&layout->signs, block, index * octets + octet, group->signs[octet]);
}

INLINE void encode_group(GLOBAL const Layout *layout, GLOBAL const float *search, GLOBAL const float *x,
                         GLOBAL Byte *block, int index, Line wanted, Line units) {
    GLOBAL const Factor *scale = &layout->scale, *offset = &layout->offset;
    const bool is_square = has_offset(layout);
    const int first_scale = first_code(scale, wanted.scale, units.scale, is_square ? TRIAL_SIDE : TRIALS);
    const int first_offset = first_code(offset, wanted.offset, units.offset, TRIAL_SIDE);
    int scale_codes[TRIALS], offset_codes[TRIALS];
    Trials trials;
    for (int t = 0; t < TRIALS; t++) {
        scale_codes[t] = at_most(first_scale + (is_square ? t % TRIAL_SIDE : t), scale->largest);
        offset_codes[t] = at_most(first_offset + t / TRIAL_SIDE, offset->largest);
        trials.scale[t] = units.scale * multiplier(scale, scale_codes[t]);
        trials.offset[t] = units.offset * multiplier(offset, offset_codes[t]);
    }
    Group group;
    load_group(layout, x, &group);
    int chosen = 0, codes[MAX_GROUP_ENTRIES] = {0};
    float least = INFINITY;
    for (int part = 0; part < layout->parts; part++) {
        try_part(layout, search, part, &group, &trials);
        const int best = best_trial(&trials);
        if (trials.error[best] < least) {
            least = trials.error[best];
            chosen = best;
            for (int entry = 0;
                 layout->entry_length > 1 && entry * layout->entry_length < layout->group_length; entry++)
                codes[entry] = (int)trials.codes[entry][best];
        }
    }
    write_field(&scale->codes, block, index, scale_codes[chosen] ^ scale->flip);
    write_field(&offset->codes, block, index, offset_codes[chosen]);
    const Line line = {trials.scale[chosen], trials.offset[chosen]};
    if (layout->entry_length > 1)
        write_entries(layout, block, index, &group, codes);
    else
        write_levels(layout, block, index, &group, line);
}

INLINE float of_greater_size(float a, float b) { return b * b > a * a ? b : a; }

INLINE void encode_by_search(GLOBAL const Layout *layout, GLOBAL const float *search, GLOBAL const float *x,
                             GLOBAL Byte *block) {
    const int length = layout->group_length, groups = layout->length / length;
    Line wanted[MAX_GROUPS], extreme = {0.0f, 0.0f};
    for (int group = 0; group < groups; group++) {
        wanted[group] = fit_group(layout, search, x + group * length);
        extreme.scale = of_greater_size(extreme.scale, wanted[group].scale);
        extreme.offset = of_greater_size(extreme.offset, wanted[group].offset);
    }
    const Line units = {write_unit(&layout->scale, block, ratio(extreme.scale, layout->scale.extreme)),
                        write_unit(&layout->offset, block, ratio(extreme.offset, layout->offset.extreme))};
    for (int group = 0; group < groups; group++)
        encode_group(layout, search, x + group * length, block, group, wanted[group], units);
}

// A block with a number that is not finite stands for NaNs.
INLINE void encode_block(GLOBAL const Layout *layout, GLOBAL const float *search, GLOBAL const float *x,
                         GLOBAL Byte *block) {
    for (int i = 0, count = layout->nbytes; i < count; i++)
        block[i] = 0;
    if (!can_encode(x, layout->length))
        write_field(&layout->scale.unit, block, 0, FLOAT16_NAN);
    else if (layout->searches)
        encode_by_search(layout, search, x, block);
    else
        encode_as_prescribed(layout, x, block);
}
