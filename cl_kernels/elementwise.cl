// A chain of operations, or with none a copy. Each item computes a run of WIDTH neighbours along the last
// axis. With RAGGED, a row's last run is shorter. With ALIGNED, each run starts at a multiple of its size.
// With SPREAD, runs are single elements, and an item takes that many, far apart along the first axis.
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
#define LOAD_SPREAD(name, type, count)                                                                       \
    type name##_lanes[SPREAD];                                                                               \
    UNROLL for (int lane = 0; lane < SPREAD; lane++) name##_lanes[lane] =                                    \
        name##_data[min(lane * runs.axis[0], last) * name##_strides.axis[0]];
#define PICK_SPREAD(name, type, count) const type name = name##_lanes[lane];

EACH_INPUT(DECLARE_TYPE)
DECLARE_TYPE(output, OUTPUT_TYPE, WIDTH)

// `runs` is the shape, with the last axis counted in runs. With SPREAD its first axis is the distance
// between an item's elements, and `extent` that axis's whole extent. Otherwise it is the last's.
__kernel void elementwise(int items, Axes runs, int extent, Parameters parameters,
                          __global OUTPUT_TYPE *output, long output_offset,
                          Axes output_strides EACH_INPUT(DECLARE_ARGUMENTS)) {
    if (get_global_id(0) >= items)
        return;
    Axes position = position_of(get_global_id(0), runs);
    position.axis[RANK - 1] *= WIDTH;
    EACH_INPUT(SEEK)
    output += output_offset + offset_of(position, output_strides);
#if SPREAD
    const int last = extent - 1 - position.axis[0];
    EACH_INPUT(LOAD_SPREAD)
    UNROLL for (int lane = 0; lane < SPREAD; lane++) {
        EACH_INPUT(PICK_SPREAD)
        STEPS
        if (lane * runs.axis[0] <= last)
            output[lane * runs.axis[0] * output_strides.axis[0]] = RESULT;
    }
    return;
#elif RAGGED
    const int remaining = extent - position.axis[RANK - 1];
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
