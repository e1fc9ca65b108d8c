// Convolution of halves on matrix units, with float sums. ALIGNED_OUTPUT here means whole octets.
#include "mma_sums.h"

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
mma_half_gemm(CONVOLUTION_PARAMETERS FILTER_PARAMETERS, MMA_PARAMETERS) {
    DECLARE_SHARED;
    const Origin origin = origin_of(get_group_id(0), grid);
    const Filter filter = GIVEN_FILTER;
    const Sources sources =
        sources_of(origin, input + input_offset, 0, filter, weights, weights_offset / 8, grid, c);
    start_fetching(&shared, &sources, c);

    // Sums begin with the bias and the residual, so that those loads overlap the first tiles'.
    const Ends ends = ENDS_OF(origin.group);
    const Seat seat = seat_of(get_local_id(0));
    Sums sums;
    UNROLL for (int j = 0; j < ITEM_OCTETS; j++) {
        const int channel = origin.left + column_of(seat, j), count = c.channels - channel;
        const bool leads = seat.slice == 0 && count > 0;
        const float8 shift = load_octet_if(leads && bias, ends.bias + channel, count, ALIGNED_OUTPUT);
        UNROLL for (int i = 0; i < ITEM_ROWS; i++) set_octet(&sums, i, j, shift);
        if (leads && residual) {
            UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
                const int row = origin.top + row_of(seat, i);
                const int offset = pixel_offset(c.added, output_pixel(row, c)) + channel;
                const float8 added =
                    load_octet_if(row < c.pixels, ends.residual + offset, count, ALIGNED_OUTPUT);
                set_octet(&sums, i, j, shift + added);
            }
        }
    }

    add_all_products(&sums, &shared, seat, &sources, c);

    UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
        const int row = origin.top + row_of(seat, i), offset = pixel_offset(c.out, output_pixel(row, c));
        UNROLL for (int j = 0; j < ITEM_OCTETS; j++) {
            const int channel = origin.left + column_of(seat, j), count = c.channels - channel;
            const float8 x = octet_of(&sums, i, j);
            if (seat.slice == 0 && row < c.pixels && count > 0)
                store_octet((float8)(activate_quad(x.lo, ends), activate_quad(x.hi, ends)),
                            ends.output + (offset + channel), count, ALIGNED_OUTPUT);
        }
    }
}
