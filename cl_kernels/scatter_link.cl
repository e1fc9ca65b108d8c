// The first step of a scatter: chains together the updates that go to one place, in any order.
// An update's turn is its coordinate along the one axis that updates can meet along, which `turn_strides`
// picks out.
#include "lookup.h"

#define END -1

// `heads` has an END for each place of the table. `chain` gets each update's place and the turn after it.
__kernel void link_updates(int items, Axes shape, Axes turn_strides, Lookup lookup, __global int *heads,
                           long head_offset, Axes head_strides, __global const INDEX_TYPE *indices,
                           long index_offset, Axes index_strides, __global int *chain, long chain_offset,
                           Axes chain_strides, STATUS) {
    if (get_global_id(0) >= items)
        return;
    const Axes position = position_of(get_global_id(0), shape);
    const long place = look_up(indices + index_offset + offset_of(position, index_strides), lookup);
    int2 entry = END;
    if (place != NOWHERE) {
        heads += head_offset + offset_of(position, head_strides) + place;
        entry = (int2)((int)place, atomic_xchg(heads, offset_of(position, turn_strides)));
    } else if (lookup.strict) {
        REPORT_FAILURE();
    }
    vstore2(entry, 0, chain + chain_offset + offset_of(position, chain_strides));
}
