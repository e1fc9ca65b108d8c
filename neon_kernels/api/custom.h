// Calls of users' own kernels. docs/custom-kernels.md publishes AclArgument and AclKernel, which must not
// change.
#pragma once

#include "call.h"

#define MAX_CUSTOM_ARGUMENTS 32

typedef struct {
    void *data;
    int64_t integer;
    double real;
} AclArgument;

typedef int32_t AclKernel(const AclArgument *arguments, int64_t row_begin, int64_t row_end, void *scratch);

typedef struct {
    Address tensor; // all zero for a number, which resolves to null
    int64_t integer;
    double real;
} CustomValue;

typedef struct {
    AclKernel *function;
    int64_t count;
    CustomValue values[MAX_CUSTOM_ARGUMENTS];
} CustomArguments;
