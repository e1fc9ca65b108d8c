// A scatter whose result does not depend on the order that items run in. The item at the head of each chain
// that scatter_link.cl made applies all of its updates, from the first turn to the last.
// COMBINE, if it is defined, is an elementwise operation.
#include "operations.h"
#include "strided.h"
#include "typed_operations.h"

#define END -1

// Of one line of updates along the axis of turns.
typedef struct {
    __global const int *entries;
    int step;
} Chain;

INLINE int place_of(Chain chain, int turn) { return chain.entries[turn * chain.step]; }
INLINE int next_of(Chain chain, int turn) { return chain.entries[turn * chain.step + 1]; }

// The earliest turn in the chain that is later than `done`.
INLINE int turn_after(Chain chain, int head, int done) {
    int earliest = INT_MAX;
    for (int turn = head; turn != END; turn = next_of(chain, turn))
        earliest = turn > done ? min(earliest, turn) : earliest;
    return earliest;
}

// A place is `place_stride` elements of the table further than the one before it.
__kernel void scatter(int items, Axes shape, Axes turn_strides, int place_stride, __global const int *heads,
                      long head_offset, Axes head_strides, __global const int *entries, long chain_offset,
                      Axes chain_strides, __global const TYPE *updates, long update_offset,
                      Axes update_strides, __global TYPE *table, long table_offset, Axes table_strides) {
    if (get_global_id(0) >= items)
        return;
    const Axes position = position_of(get_global_id(0), shape);
    const int head = offset_of(position, turn_strides), chain_step = offset_of(turn_strides, chain_strides);
    const Chain chain = {entries + chain_offset + offset_of(position, chain_strides) - head * chain_step,
                         chain_step};
    const int place = place_of(chain, head);
    if (place == END || heads[head_offset + offset_of(position, head_strides) + place] != head)
        return;

    const int update_step = offset_of(turn_strides, update_strides);
    updates += update_offset + offset_of(position, update_strides) - head * update_step;
    table += table_offset + offset_of(position, table_strides) + (long)place * place_stride;
    int first = head, last = head;
    long length = 0;
    for (int turn = head; turn != END; turn = next_of(chain, turn), length++) {
        first = min(first, turn);
        last = max(last, turn);
    }
#ifdef COMBINE
    // To put a long chain in order would take longer than to look at every turn.
    const bool scans = length * length > last - first;
    TYPE result = *table;
    for (int turn = first; turn <= last; turn = scans ? turn + 1 : turn_after(chain, head, turn)) {
        if (place_of(chain, turn) == place)
            result = COMBINE(result, updates[turn * update_step], 0, 0, 0);
    }
    *table = result;
#else
    *table = updates[last * update_step];
#endif
}
