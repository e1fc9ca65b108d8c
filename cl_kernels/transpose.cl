// Copies square tiles through local memory, so that both the reads and the writes of a work-group are
// adjacent. The input is adjacent along the second last axis, and the output along the last.
#include "strided.h"

__kernel __attribute__((reqd_work_group_size(TILE, GROUP_ROWS, 1))) void
transpose(Axes shape, Axes tiles, __global TYPE *output, long output_offset, Axes output_strides,
          __global const TYPE *input, long input_offset, Axes input_strides) {
    __local TYPE tile[TILE][TILE + 1]; // the spare column spreads a column over the banks
    Axes corner = position_of(get_group_id(0), tiles);
    corner.axis[RANK - 2] *= TILE;
    corner.axis[RANK - 1] *= TILE;
    input += input_offset + offset_of(corner, input_strides);
    output += output_offset + offset_of(corner, output_strides);
    const int rows = shape.axis[RANK - 2] - corner.axis[RANK - 2],
              columns = shape.axis[RANK - 1] - corner.axis[RANK - 1];

    const int lane = get_local_id(0);
    UNROLL for (int step = 0; step < TILE; step += GROUP_ROWS) {
        const int column = step + get_local_id(1);
        if (lane < rows && column < columns)
            tile[lane][column] = input[column * input_strides.axis[RANK - 1] + lane];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int step = 0; step < TILE; step += GROUP_ROWS) {
        const int row = step + get_local_id(1);
        if (row < rows && lane < columns)
            output[row * output_strides.axis[RANK - 2] + lane] = tile[row][lane];
    }
}
