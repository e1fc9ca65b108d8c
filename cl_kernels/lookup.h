// Turns an item's DEPTH indices of INDEX_TYPE into an offset in a table.
#include "status.h"
#include "strided.h"

#define NOWHERE LONG_MIN

typedef struct {
    int index_step;
    int strict; // negative indices count from the end, and one out of range is a failure
    int extents[DEPTH], strides[DEPTH];
} Lookup;

INLINE long look_up(__global const INDEX_TYPE *indices, Lookup lookup) {
    long offset = 0;
    UNROLL for (int axis = 0; axis < DEPTH; axis++) {
        const long given = indices[axis * lookup.index_step];
        const long index = given < 0 && lookup.strict ? given + lookup.extents[axis] : given;
        if (index < 0 || index >= lookup.extents[axis])
            return NOWHERE;
        offset += index * lookup.strides[axis];
    }
    return offset;
}
