// A chain of operations, or with none a copy. Each item computes WIDTH neighbours along the last axis.
//
// EACH_INPUT(F) is F(name, type, count) for each input, where count is WIDTH if its elements are adjacent and
// aligned, and 1 if one serves them all. STEPS declares the chain's results in turn, and RESULT names the
// last.
#include "operations.h"
#include "strided.h"

typedef struct {
    float2 step[STEP_COUNT];
} Parameters;

// The alignment lets the compiler move these with one wide access.
#define RUN_OF(type, count)                                                                                  \
    struct __attribute__((aligned(sizeof(type) * count))) {                                                  \
        type lane[count];                                                                                    \
    }

#define DECLARE_TYPE(name, type, count) typedef RUN_OF(type, count) name##_run;
#define DECLARE_ARGUMENTS(name, type, count)                                                                 \
    , __global const type *name##_data, long name##_offset, Axes name##_strides
#define LOAD(name, type, count)                                                                              \
    const name##_run name##_values =                                                                         \
        *(__global const name##_run *)(name##_data + name##_offset + offset_of(position, name##_strides));
#define PICK_LANE(name, type, count) const type name = name##_values.lane[lane % count];

EACH_INPUT(DECLARE_TYPE)
DECLARE_TYPE(output, OUTPUT_TYPE, WIDTH)

__kernel void elementwise(int items, Axes shape, Parameters parameters, __global OUTPUT_TYPE *output,
                          long output_offset, Axes output_strides EACH_INPUT(DECLARE_ARGUMENTS)) {
    if (get_global_id(0) >= items)
        return;
    const Axes position = position_of(get_global_id(0) * WIDTH, shape);
    EACH_INPUT(LOAD)
    output_run results;
    UNROLL for (int lane = 0; lane < WIDTH; lane++) {
        EACH_INPUT(PICK_LANE)
        STEPS
        results.lane[lane] = RESULT;
    }
    *(__global output_run *)(output + output_offset + offset_of(position, output_strides)) = results;
}
