// Kernels as a user writes them, with the declarations that docs/custom-kernels.md publishes.
#include <stdint.h>
#include <time.h>

typedef struct {
    void *data;
    int64_t integer;
    double real;
} AclArgument;

int32_t scaled_sum(const AclArgument *arguments, int64_t row_begin, int64_t row_end, void *scratch) {
    (void)scratch;
    const float *x = arguments[1].data, *y = arguments[2].data;
    float *sum = arguments[3].data;
    for (int64_t i = row_begin; i < row_end; i++)
        sum[i] = (float)arguments[0].real * x[i] + y[i];
    return 0;
}

// Passes each row through scratch, and fails for one that begins with a negative number.
int32_t reverse_rows(const AclArgument *arguments, int64_t row_begin, int64_t row_end, void *scratch) {
    const int64_t columns = arguments[2].integer;
    volatile int32_t *copy = scratch;
    if ((uintptr_t)scratch % 64 != 0)
        return 1;
    for (int64_t row = row_begin; row < row_end; row++) {
        const int32_t *input = (const int32_t *)arguments[0].data + row * columns;
        int32_t *output = (int32_t *)arguments[1].data + row * columns;
        if (input[0] < 0)
            return 7;
        for (int64_t i = 0; i < columns; i++)
            copy[i] = input[i];
        for (int64_t i = 0; i < columns; i++)
            output[i] = copy[columns - 1 - i];
    }
    return 0;
}

// Raises a flag, and succeeds only if another thread lowers it within some seconds.
int32_t await_answer(const AclArgument *arguments, int64_t row_begin, int64_t row_end, void *scratch) {
    (void)row_begin, (void)row_end, (void)scratch;
    volatile int32_t *flag = arguments[1].data;
    *flag = 1;
    for (const time_t start = time(NULL); *flag != 0 && time(NULL) - start < 20;) {
    }
    return *flag;
}
