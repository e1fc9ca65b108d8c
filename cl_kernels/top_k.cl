// The best k of each list of TYPE, by merging sorted runs of indices. An item finds its entry's place by
// searching the other runs, so there is no barrier and no local memory.
#include "common.h"

// Pitches are in elements.
typedef struct {
    int outer, inner, item;
} Pitches;

// A pass merges each FAN_IN of a list's `runs`, which have `width` entries, and keeps `kept` of them.
typedef struct {
    int lists, inner, length;
    int runs, width, kept;
    int largest, has_minimum;
} Pass;

// The smallest is the best. The zeros are equal, and every NaN is above infinity.
INLINE long key_of(__global const TYPE *list, int index, Pass pass) {
    if (index >= pass.length)
        return LONG_MAX;
#if IS_FLOAT
    const int bits = as_int(list[index]), magnitude = bits & INT_MAX;
    const bool is_nan = magnitude > as_int(INFINITY);
    const long ordered = is_nan ? (pass.has_minimum ? INT_MIN : INT_MAX) : bits < 0 ? -magnitude : magnitude;
#else
    const long ordered = (TYPE)-1 > 0 ? (long)list[index] ^ LONG_MIN : (long)list[index];
#endif
    return pass.largest ? ~ordered : ordered;
}

// Before the first pass, each element is a run. An index of `length` is padding.
INLINE int entry_of(__global const int *runs, int run, int position, Pass pass) {
    return run >= pass.runs ? pass.length : runs ? runs[run * pass.width + position] : run;
}

// An item for each entry, and for the padding that completes the last merge. Only the last pass has `values`.
__kernel void merge_runs(__global const TYPE *input, long input_offset, Pitches in, __global const int *runs,
                         long runs_offset, __global int *merged, long merged_offset, Pitches out,
                         __global TYPE *values, long values_offset, Pitches value_pitches, Pass pass,
                         int minimum_bits) {
    const int merges = ceil_div(pass.runs, FAN_IN), slots = merges > 1 ? merges * FAN_IN : pass.runs;
    const int position = get_global_id(0) % pass.width, run = get_global_id(0) / pass.width % slots;
    const int list = get_global_id(0) / pass.width / slots, outer = list / pass.inner,
              inner = list % pass.inner;
    if (list >= pass.lists)
        return;
    input += input_offset + outer * in.outer + inner * in.inner;
    runs = runs ? runs + runs_offset + list * pass.runs * pass.width : 0;
    const int index = entry_of(runs, run, position, pass), first_run = run / FAN_IN * FAN_IN;
    const long key = key_of(input, index, pass);

    int place = position;
    for (int other = first_run; other < min(first_run + FAN_IN, slots) && place < pass.kept; other++) {
        int low = 0, high = other == run ? 0 : pass.width;
        while (low < high) {
            const int middle = low + (high - low) / 2;
            const long theirs = key_of(input, entry_of(runs, other, middle, pass), pass);
            if (theirs < key || (theirs == key && other < run))
                low = middle + 1;
            else
                high = middle;
        }
        place += low;
    }
    if (place >= pass.kept)
        return;

    bool is_left_out = false;
    if (values) {
        TYPE value = input[index];
#if IS_FLOAT
        const int magnitude = minimum_bits & INT_MAX;
        is_left_out = pass.has_minimum && ~key < (minimum_bits < 0 ? -magnitude : magnitude);
        value = is_left_out ? NAN : value;
#endif
        values[values_offset + outer * value_pitches.outer + inner * value_pitches.inner +
               place * value_pitches.item] = value;
    }
    merged += merged_offset + outer * out.outer + inner * out.inner;
    merged[(run / FAN_IN * pass.kept + place) * out.item] = is_left_out ? -1 : index;
}
