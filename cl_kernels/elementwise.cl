// A chain of operations, or with none a copy. Each item computes a run of WIDTH neighbours along the last
// axis. With RAGGED, a row's last run is shorter. With ALIGNED, each run starts at a multiple of its size.
//
// EACH_INPUT(F) is F(name, type, count) for each input, where count is WIDTH if its elements are adjacent,
// and 1 if one serves them all. STEPS declares the chain's results in turn, and RESULT names the last.
#include "operations.h"
#include "strided.h"
#include "typed_operations.h"

typedef struct {
    float2 step[STEP_COUNT];
} Parameters;

// The alignment lets the compiler move these with one wide access.
#define RUN_OF(type, count)                                                                                  \
    struct __attribute__((aligned(sizeof(type) * (ALIGNED ? count : 1)))) {                                  \
        type lane[count];                                                                                    \
    }

#define DECLARE_TYPE(name, type, count) typedef RUN_OF(type, count) name##_run;
#define DECLARE_ARGUMENTS(name, type, count)                                                                 \
    , __global const type *name##_data, long name##_offset, Axes name##_strides
#define SEEK(name, type, count) name##_data += name##_offset + offset_of(position, name##_strides);
#define LOAD_RUN(name, type, count)                                                                          \
    const name##_run name##_values = *(__global const name##_run *)name##_data;
#define PICK_LANE(name, type, count) const type name = name##_values.lane[lane % count];
#define LOAD_LANE(name, type, count) const type name = name##_data[lane % count];

EACH_INPUT(DECLARE_TYPE)
DECLARE_TYPE(output, OUTPUT_TYPE, WIDTH)

// `runs` is the shape, with the last axis counted in runs.
__kernel void elementwise(int items, Axes runs, int columns, Parameters parameters,
                          __global OUTPUT_TYPE *output, long output_offset,
                          Axes output_strides EACH_INPUT(DECLARE_ARGUMENTS)) {
    if (get_global_id(0) >= items)
        return;
    Axes position = position_of(get_global_id(0), runs);
    position.axis[RANK - 1] *= WIDTH;
    EACH_INPUT(SEEK)
    output += output_offset + offset_of(position, output_strides);
#if RAGGED
    const int remaining = columns - position.axis[RANK - 1];
    if (remaining < WIDTH) {
        for (int lane = 0; lane < remaining; lane++) {
            EACH_INPUT(LOAD_LANE)
            STEPS
            output[lane] = RESULT;
        }
        return;
    }
#endif
    EACH_INPUT(LOAD_RUN)
    output_run results;
    UNROLL for (int lane = 0; lane < WIDTH; lane++) {
        EACH_INPUT(PICK_LANE)
        STEPS
        results.lane[lane] = RESULT;
    }
    *(__global output_run *)output = results;
}
