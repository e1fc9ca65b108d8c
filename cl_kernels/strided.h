// Walking tensors of any strides. RANK is the number of axes.
#include "common.h"

typedef struct {
    int axis[RANK];
} Axes;

// The coordinates of the element that is `index` places into a C-order walk of that shape.
INLINE Axes position_of(int index, Axes shape) {
    Axes position;
    UNROLL for (int axis = RANK - 1; axis > 0; axis--) {
        position.axis[axis] = index % shape.axis[axis];
        index /= shape.axis[axis];
    }
    position.axis[0] = index;
    return position;
}

INLINE int offset_of(Axes position, Axes strides) {
    int offset = 0;
    UNROLL for (int axis = 0; axis < RANK; axis++) offset += position.axis[axis] * strides.axis[axis];
    return offset;
}
