// Each item fetches WIDTH neighbours along the last axis, which share their indices.
#include "lookup.h"

typedef struct __attribute__((aligned(sizeof(TYPE) * WIDTH))) {
    TYPE lane[WIDTH];
} Run;

__kernel void gather(int items, Axes shape, Lookup lookup, __global const TYPE *table, long table_offset,
                     Axes table_strides, __global const INDEX_TYPE *indices, long index_offset,
                     Axes index_strides, __global TYPE *output, long output_offset, Axes output_strides,
                     STATUS) {
    if (get_global_id(0) >= items)
        return;
    const Axes position = position_of(get_global_id(0) * WIDTH, shape);
    const long offset = look_up(indices + index_offset + offset_of(position, index_strides), lookup);
    Run run = {{0}};
    if (offset != NOWHERE)
        run = *(__global const Run *)(table + table_offset + offset_of(position, table_strides) + offset);
    else if (lookup.strict)
        REPORT_FAILURE();
    *(__global Run *)(output + output_offset + offset_of(position, output_strides)) = run;
}
