// Reductions and running sums along one axis of TYPE, which is float or int. `shape` leaves that axis out.
// An item has IN_FLIGHT loads under way. KIND is the argument `kind`, or else its value.
#include "strided.h"
#include "team.h"

enum {
    REDUCE_SUM,
    REDUCE_SUM_SQUARE,
    REDUCE_PRODUCT,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ARG_MIN,
    REDUCE_ARG_MAX
};

// Unsigned arithmetic wraps, as the CPU's does.
#if IS_INTEGER
#define TYPE int
INLINE int add(int a, int b) { return (uint)a + (uint)b; }
INLINE int multiply(int a, int b) { return (uint)a * (uint)b; }
#else
#define TYPE float
INLINE float add(float a, float b) { return a + b; }
INLINE float multiply(float a, float b) { return a * b; }
#endif

// What has been reduced so far. An empty one has no place.
typedef struct {
    TYPE value;
    int place;
} Partial;

#define NO_PLACE -1

// Whether `a` is strictly better. A NaN beats every number.
INLINE bool beats(TYPE a, TYPE b, int kind) {
    return b == b && !(kind == REDUCE_MIN || kind == REDUCE_ARG_MIN ? a >= b : a <= b);
}

INLINE Partial combine(Partial a, Partial b, int kind) {
    if (a.place == NO_PLACE || b.place == NO_PLACE)
        return a.place == NO_PLACE ? b : a;
    if (kind >= REDUCE_MIN)
        return beats(b.value, a.value, kind) || (!beats(a.value, b.value, kind) && b.place < a.place) ? b : a;
    a.value = kind == REDUCE_PRODUCT ? multiply(a.value, b.value) : add(a.value, b.value);
    return a;
}

// The same for one element that comes later.
INLINE Partial followed_by(Partial a, TYPE value, int place, int kind) {
    const Partial next = {value, place};
    if (kind < REDUCE_MIN)
        return combine(a, next, kind);
    return a.place == NO_PLACE || beats(value, a.value, kind) ? next : a;
}

// A team computes each output. With INTERLEAVED, neighbouring items are in different teams.
TEAM_KERNEL void reduce(int outputs, Axes shape, int length, int step, int kind, int divisor,
                        __global const TYPE *input, long input_offset, Axes input_strides,
                        __global TYPE *output, long output_offset, Axes output_strides,
                        __global const TYPE *centres, long centres_offset, Axes centres_strides) {
    const int item = get_local_id(0), member = INTERLEAVED ? item / TEAMS : team_member();
    const int index = INTERLEAVED ? get_group_id(0) * TEAMS + item % TEAMS : team_index();
    const Axes position = position_of(min(index, outputs - 1), shape);
    const TYPE centre = centres ? centres[centres_offset + offset_of(position, centres_strides)] : 0;
    input += input_offset + offset_of(position, input_strides);

    Partial total = {0, NO_PLACE};
    for (int first = member; first < length && index < outputs; first += IN_FLIGHT * TEAM) {
        TYPE values[IN_FLIGHT];
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) values[i] =
            input[min(first + i * TEAM, length - 1) * step];
        UNROLL for (int i = 0; i < IN_FLIGHT; i++) {
            const TYPE term =
                KIND == REDUCE_SUM_SQUARE ? multiply(values[i] - centre, values[i] - centre) : values[i];
            if (first + i * TEAM < length)
                total = followed_by(total, term, first + i * TEAM, KIND);
        }
    }
#if TEAM > 1
    __local Partial shared[TEAMS * TEAM];
    for (int width = TEAM / 2; width > 0; width /= 2) {
        if (member >= width && member < 2 * width)
            shared[item] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < width)
            total = combine(total, shared[item + width * (INTERLEAVED ? TEAMS : 1)], KIND);
    }
#endif
    if (member > 0 || index >= outputs)
        return;
    output += output_offset + offset_of(position, output_strides);
    if (KIND >= REDUCE_ARG_MIN)
        *(__global int *)output = total.place;
    else
        *output = divisor == 1 ? total.value : total.value / divisor;
}

#if TEAM > 1
// Replaces a stretch with its running sums, which begin after `before`. Each member sums IN_FLIGHT
// neighbours.
INLINE void scan_stretch(__local TYPE stretch[TEAM][IN_FLIGHT + 1], __local TYPE totals[2][TEAM],
                         TYPE before) {
    const int member = team_member();
    TYPE sums[IN_FLIGHT], total = 0;
    UNROLL for (int i = 0; i < IN_FLIGHT; i++) sums[i] = total = add(total, stretch[member][i]);
    TYPE earlier = before;
    UNROLL for (int width = 1, turn = 0; width < TEAM; width *= 2, turn ^= 1) {
        totals[turn][member] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        const TYPE more = member >= width ? totals[turn][member - width] : 0;
        total = add(total, more);
        earlier = add(earlier, more);
    }
    UNROLL for (int i = 0; i < IN_FLIGHT; i++) stretch[member][i] = add(earlier, sums[i]);
}
#endif

#define EACH_PLACE UNROLL for (int i = 0, place = team_member(); i < IN_FLIGHT; i++, place += TEAM)

// A team sums each line.
TEAM_KERNEL void scan(int lines, Axes shape, int length, __global const TYPE *input, long input_offset,
                      Axes input_strides, int input_step, __global TYPE *output, long output_offset,
                      Axes output_strides, int output_step) {
#if TEAM > 1
    __local TYPE stretch[TEAM][IN_FLIGHT + 1], totals[2][TEAM]; // the spare column spreads the banks
#else
    if (team_index() >= lines)
        return;
#endif
    const Axes position = position_of(team_index(), shape);
    input += input_offset + offset_of(position, input_strides);
    output += output_offset + offset_of(position, output_strides);
    TYPE total = 0;
    for (int first = 0; first < length; first += IN_FLIGHT * TEAM) {
        TYPE values[IN_FLIGHT];
        EACH_PLACE values[i] = first + place < length ? input[(first + place) * input_step] : 0;
#if TEAM > 1
        EACH_PLACE stretch[place / IN_FLIGHT][place % IN_FLIGHT] = values[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        scan_stretch(stretch, totals, total);
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_PLACE values[i] = stretch[place / IN_FLIGHT][place % IN_FLIGHT];
        total = stretch[TEAM - 1][IN_FLIGHT - 1];
        barrier(CLK_LOCAL_MEM_FENCE);
#else
        EACH_PLACE values[i] = total = add(total, values[i]);
#endif
        EACH_PLACE {
            if (first + place < length)
                output[(first + place) * output_step] = values[i];
        }
    }
}
