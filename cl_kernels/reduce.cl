// Reductions and running sums along one axis of TYPE, which is float or int. `shape` leaves that axis out.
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

// A team computes each output.
__kernel void reduce(int outputs, Axes shape, int length, int step, int kind, int divisor,
                     __global const TYPE *input, long input_offset, Axes input_strides, __global TYPE *output,
                     long output_offset, Axes output_strides, __global const TYPE *centres,
                     long centres_offset, Axes centres_strides) {
    if (TEAM == 1 && team_index() >= outputs)
        return;
    const Axes position = position_of(team_index(), shape);
    const TYPE centre = centres ? centres[centres_offset + offset_of(position, centres_strides)] : 0;
    input += input_offset + offset_of(position, input_strides);

    Partial total = {0, NO_PLACE};
    for (int i = team_member(); i < length; i += TEAM) {
        const TYPE value = input[i * step];
        const Partial next = {kind == REDUCE_SUM_SQUARE ? multiply(value - centre, value - centre) : value,
                              i};
        total = combine(total, next, kind);
    }
#if TEAM > 1
    __local Partial shared[TEAM];
    for (int width = TEAM / 2; width > 0; width /= 2) {
        if (team_member() >= width && team_member() < 2 * width)
            shared[team_member()] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (team_member() < width)
            total = combine(total, shared[team_member() + width], kind);
    }
#endif
    if (team_member() > 0)
        return;
    output += output_offset + offset_of(position, output_strides);
    if (kind >= REDUCE_ARG_MIN)
        *(__global int *)output = total.place;
    else
        *output = divisor == 1 ? total.value : total.value / divisor;
}

// An item sums each line.
__kernel void scan(int lines, Axes shape, int length, __global const TYPE *input, long input_offset,
                   Axes input_strides, int input_step, __global TYPE *output, long output_offset,
                   Axes output_strides, int output_step) {
    if (get_global_id(0) >= lines)
        return;
    const Axes position = position_of(get_global_id(0), shape);
    input += input_offset + offset_of(position, input_strides);
    output += output_offset + offset_of(position, output_strides);
    TYPE total = 0;
    for (int i = 0; i < length; i++)
        output[i * output_step] = total = add(total, input[i * input_step]);
}
