// output = table[input], for bytes whose columns are adjacent. The window is as in strided.h.
#pragma once

#include "strided.h"

typedef struct {
    Space space;
    Strided input, output;
    Address table;
} ByteTableArguments;
