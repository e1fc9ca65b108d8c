// Stockham's mixed-radix FFT, with a lane for each line, so that butterflies need no shuffles.
#include "api/fft.h"

#include "strided.h"

typedef struct {
    vec real, imaginary;
} Complex;

typedef struct {
    float real, imaginary;
} Root;

INLINE Complex add(Complex a, Complex b) { return (Complex){a.real + b.real, a.imaginary + b.imaginary}; }
INLINE Complex subtract(Complex a, Complex b) {
    return (Complex){a.real - b.real, a.imaginary - b.imaginary};
}

INLINE Complex multiply(Complex a, Complex b) {
    return (Complex){vec_fma(a.real, b.real, -a.imaginary * b.imaginary),
                     vec_fma(a.real, b.imaginary, a.imaginary * b.real)};
}

INLINE Complex rotate(Complex a, Root root) {
    return multiply(a, (Complex){vec_splat(root.real), vec_splat(root.imaginary)});
}

// The transform of `radix` values. roots[stride] is the first of their roots of unity.
INLINE void butterfly(Complex *output, int64_t step, const Complex *x, const Root *roots, int64_t stride,
                      int radix) {
    if (radix == 2) {
        output[0] = add(x[0], x[1]);
        output[step] = subtract(x[0], x[1]);
    } else if (radix == 4) {
        const float turn = roots[stride].imaginary;
        const Complex even = add(x[0], x[2]), odd = add(x[1], x[3]);
        const Complex near = subtract(x[0], x[2]), far = subtract(x[1], x[3]);
        const Complex turned = {far.imaginary * -turn, far.real * turn};
        output[0] = add(even, odd);
        output[step] = add(near, turned);
        output[2 * step] = subtract(even, odd);
        output[3 * step] = subtract(near, turned);
    } else {
        for (int q = 0; q < radix; q++) {
            Complex sum = x[0];
            for (int t = 1, power = q; t < radix; t++, power += power + q < radix ? q : q - radix)
                sum = add(sum, rotate(x[t], roots[power * stride]));
            output[q * step] = sum;
        }
    }
}

// Joins transforms of length `done` into ones that are `radix` times as long.
INLINE void pass(Complex *output, const Complex *input, const Root *roots, int64_t length, int64_t done,
                 int radix) {
    const int64_t stride = length / radix, groups = stride / done;
    for (int64_t group = 0; group < groups; group++) {
        for (int64_t k = 0; k < done; k++) {
            Complex x[MAX_FFT_RADIX];
            x[0] = input[group * done + k];
            for (int t = 1; t < radix; t++) {
                x[t] = input[group * done + k + t * stride];
                if (done > 1)
                    x[t] = rotate(x[t], roots[t * k * groups]);
            }
            butterfly(output + group * done * radix + k, done, x, roots, stride, radix);
        }
    }
}

INLINE Complex interleave(Complex x) {
    return (Complex){vec_zip_low(x.real, x.imaginary), vec_zip_high(x.real, x.imaginary)};
}

// Up to LANES lines. Rows are their elements, and columns the lines.
typedef struct {
    Block block;
    int64_t length, count;
} Batch;

INLINE Batch batch_at(const FftArguments *args, const Lines *lines, const Position *position, int64_t column,
                      int64_t count, const Frame *frame) {
    Block block = block_at(&args->space, &lines->first, position, column, frame);
    block.row_stride = lines->step;
    return (Batch){block, args->length, count};
}

static void gather(Complex *values, Batch batch) {
    const Block source = batch.block, target = {(char *)values, sizeof(Complex), sizeof(float)};
    if (batch.count < LANES)
        memset(values, 0, (size_t)batch.length * sizeof(Complex));
    if (source.row_stride == sizeof(Root)) {
        copy_block((Block){target.data, sizeof(vec), sizeof(float)},
                   (Block){source.data, sizeof(float), source.column_stride}, 2 * batch.length, batch.count,
                   sizeof(float));
    } else if (source.column_stride == sizeof(Root) && batch.count == LANES) {
        for (int64_t i = 0; i < batch.length; i++) {
            memcpy(&values[i], block_from(source, i, 0).data, sizeof(Complex));
            // One interleaving short of a full cycle undoes one.
            UNROLL for (int width = LANES; width > 1; width /= 2) values[i] = interleave(values[i]);
        }
    } else {
        for (int part = 0; part < 2; part++)
            copy_block((Block){target.data + part * sizeof(vec), target.row_stride, target.column_stride},
                       (Block){source.data + part * sizeof(float), source.row_stride, source.column_stride},
                       batch.length, batch.count, sizeof(float));
    }
}

static void scatter(Batch batch, Complex *values) {
    const Block target = batch.block;
    if (target.row_stride == sizeof(Root)) {
        copy_block((Block){target.data, target.column_stride, sizeof(float)},
                   (Block){(char *)values, sizeof(float), sizeof(vec)}, batch.count, 2 * batch.length,
                   sizeof(float));
        return;
    }
    for (int64_t i = 0; i < batch.length; i++)
        values[i] = interleave(values[i]);
    copy_block(target, (Block){(char *)values, sizeof(Complex), sizeof(Root)}, batch.length, batch.count,
               sizeof(Root));
}

static void transform(const FftArguments *args, const Position *position, int64_t column, int64_t count,
                      const Frame *frame) {
    const Root *roots = resolve(frame, args->roots);
    const int64_t length = args->length;
    Complex *values = frame->scratch, *spare = values + length;
    gather(values, batch_at(args, &args->input, position, column, count, frame));
    for (int64_t p = 0, done = 1; p < args->pass_count; done *= args->radices[p++]) {
        switch (args->radices[p]) {
        case 2: pass(spare, values, roots, length, done, 2); break;
        case 3: pass(spare, values, roots, length, done, 3); break;
        case 4: pass(spare, values, roots, length, done, 4); break;
        case 5: pass(spare, values, roots, length, done, 5); break;
        default: pass(spare, values, roots, length, done, (int)args->radices[p]); break;
        }
        Complex *result = spare;
        spare = values;
        values = result;
    }
    if (resolve(frame, args->factor.first.data)) {
        gather(spare, batch_at(args, &args->factor, position, column, count, frame));
        for (int64_t i = 0; i < length; i++)
            values[i] = multiply(values[i], spare[i]);
    }
    for (int64_t i = 0; args->scale != 1.0f && i < length; i++)
        values[i] = (Complex){values[i].real * args->scale, values[i].imaginary * args->scale};
    scatter(batch_at(args, &args->output, position, column, count, frame), values);
}

EXPORT int32_t acl_fft(const FftArguments *args, const Window *window, const Frame *frame) {
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Position position = position_of(&args->space, row);
        for (int64_t column = window->column_begin; column < window->column_end; column += LANES)
            transform(args, &position, column, min_i64(LANES, window->column_end - column), frame);
    }
    return 0;
}
