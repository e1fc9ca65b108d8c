// Blocks of any format to floats. Every product but the last is exact, so the bits are ggml's.
#include "codec_layout.h"

INLINE float read_unit(GLOBAL const Factor *factor, GLOBAL const Byte *block) {
    return from_half((unsigned short)read_field(&factor->unit, block, 0));
}

INLINE float read_multiplier(GLOBAL const Factor *factor, GLOBAL const Byte *block, int group) {
    return multiplier(factor, read_field(&factor->codes, block, group) ^ factor->flip);
}

// A vector of codes from `first` on within a run. They are in one piece or two.
INLINE ivec read_codes(GLOBAL const Layout *layout, GLOBAL const Byte *block, int run, int first) {
    GLOBAL const Field *field = &layout->codes;
    const int position = field->positions[0][run], width = field->widths[0];
    const ivec low =
        vec_load_bytes(block + (position >> 3) + first, LANES) >> (position & 7) & low_bits(width);
    if (field->pieces == 1)
        return low;
    const int shift = field->positions[1][run] & 7;
    GLOBAL const Byte *bytes = block + (field->positions[1][run] >> 3);
    const ivec high = layout->has_bit_run ? vec_bits((bytes[0] | bytes[1] << 8) >> first)
                                          : vec_load_bytes(bytes + first, LANES) >> shift;
    return low | (high & low_bits(field->widths[1])) << width;
}

INLINE void decode_codes(GLOBAL const Layout *layout, GLOBAL const Byte *block, int run, float scale,
                         float offset, GLOBAL float *numbers) {
    UNROLL for (int first = 0; first < RUN; first += LANES) {
        const ivec codes = read_codes(layout, block, run, first);
        const vec levels = layout->entry_length ? vec_look_up(layout->table, codes)
                                                : vec_from_int((codes ^ layout->flip) - layout->zero);
        vec_store(numbers + first, levels * scale + offset);
    }
}

INLINE int read_signs(GLOBAL const Layout *layout, GLOBAL const Byte *block, int octet) {
    const int signs = read_field(&layout->signs, block, octet);
    return layout->signs.widths[0] == 7 ? signs | odd_parity(signs) << 7 : signs;
}

INLINE void decode_entries(GLOBAL const Layout *layout, GLOBAL const Byte *block, int run, float scale,
                           GLOBAL float *numbers, int entry_length) {
    GLOBAL const Byte *codebook = (GLOBAL const Byte *)(layout + 1);
    Byte levels[RUN];
    const int entries = RUN / entry_length;
    UNROLL for (int entry = 0; entry < entries; entry++) {
        const int code = read_field(&layout->codes, block, run * entries + entry);
        UNROLL for (int i = 0; i < entry_length; i++) levels[entry * entry_length + i] =
            codebook[code * entry_length + i];
    }
    const int signs = read_signs(layout, block, 2 * run) | read_signs(layout, block, 2 * run + 1) << 8;
    UNROLL for (int first = 0; first < RUN; first += LANES) {
        const vec sizes = vec_from_int(vec_load_bytes(levels + first, LANES) - LEVEL_BIAS) * scale;
        vec_store(numbers + first, vec_select((vec_bits(signs >> first) & 1) != 0, -sizes, sizes));
    }
}

// `numbers` are those of the whole block.
INLINE void decode_groups(GLOBAL const Layout *layout, GLOBAL const Byte *block, int begin, int end,
                          GLOBAL float *numbers) {
    const float scale_unit = read_unit(&layout->scale, block);
    const float offset_unit = has_offset(layout) ? read_unit(&layout->offset, block) : 0.0f;
    const int runs = layout->group_length / RUN;
    for (int group = begin; group < end; group++) {
        const float scale = scale_unit * read_multiplier(&layout->scale, block, group);
        const float offset =
            has_offset(layout) ? offset_unit * read_multiplier(&layout->offset, block, group) : -0.0f;
        for (int run = group * runs; run < (group + 1) * runs; run++) {
            if (layout->entry_length == 8)
                decode_entries(layout, block, run, scale, numbers + run * RUN, 8);
            else if (layout->entry_length == 4)
                decode_entries(layout, block, run, scale, numbers + run * RUN, 4);
            else
                decode_codes(layout, block, run, scale, offset, numbers + run * RUN);
        }
    }
}
