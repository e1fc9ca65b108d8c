// Convolution of bytes on matrix units. The input is INPUT_BYTE, which PTX calls INPUT_BYTES, and the weights
// are signed. `corrections` and `offsets` are as in integer_gemm.cl.
#include "integer_convolution.h"
#include "mma_sums.h"

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
mma_integer_gemm(INTEGER_PARAMETERS, __global const int *corrections, long corrections_offset,
                 __global const int *offsets, long offsets_offset, MMA_PARAMETERS) {
    DECLARE_SHARED;
    const Origin origin = origin_of(get_group_id(0), grid);
    const int zero_point = rule.input.zero_point + rule.input.flip;
    const Filter none = GIVEN_FILTER;
    const Sources sources =
        sources_of(origin, input + input_offset, zero_point, none, weights, weights_offset / 16, grid, c);
    start_fetching(&shared, &sources, c);

    const Seat seat = seat_of(get_local_id(0));
    Sums sums = {{{0}}};
    UNROLL for (int j = 0; j < ITEM_OCTETS; j++) {
        const int channel = origin.left + column_of(seat, j), count = c.channels - channel;
        int4 shifts[2];
        UNROLL for (int k = 0; k < 2; k++) {
            const int index = origin.group * c.channels + channel + 4 * k, left = count - 4 * k;
            shifts[k] = 0;
            if (seat.slice == 0 && left > 0)
                shifts[k] = SHIFTS_AT(index, left);
        }
        UNROLL for (int i = 0; i < ITEM_ROWS; i++) set_octet(&sums, i, j, (int8)(shifts[0], shifts[1]));
    }

    add_all_products(&sums, &shared, seat, &sources, c);

    UNROLL for (int quad = 0; quad < 2 * ITEM_OCTETS; quad++) {
        const int channel = origin.left + column_of(seat, quad / 2) + quad % 2 * 4;
        const int count = c.channels - channel, index = origin.group * c.channels + channel;
        if (seat.slice > 0 || count <= 0)
            continue;
        const int4 excess = OFFSET_WEIGHTS ? FOUR_OF(int4, offsets + offsets_offset + index, count) : 0;
        const float4 factors = FACTORS_AT(index, count);
        UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
            const int8 octet = octet_of(&sums, i, quad / 2);
            const int total = sums.at[i][8 * ITEM_OCTETS * OFFSET_WEIGHTS] - sources.end * zero_point;
            const int row = origin.top + row_of(seat, i);
            const Place place = PLACE_OF(output_pixel(row, c), origin.group, channel, count);
            if (row < c.pixels)
                finish_integers((quad % 2 ? octet.hi : octet.lo) - excess * total, factors, rule, place);
        }
    }
}
