// Division by a number that the host knows, as a multiply and a shift. GPUs have no instruction to divide.
#include "common.h"

typedef struct {
    int value;
    uint multiplier;
    int shift;
} Divisor;

// For any index that is not negative.
INLINE int quotient(int index, Divisor divisor) {
    return (mul_hi((uint)index, divisor.multiplier) + (uint)index) >> divisor.shift;
}

// Splits the fastest coordinate off a flat index, and leaves the index of the slower ones.
INLINE int take(int *index, Divisor extent) {
    const int whole = *index;
    *index = quotient(whole, extent);
    return whole - *index * extent.value;
}
