// Reductions and running sums. Integers travel in float vectors, as bits.
#include "api/reduce.h"

#include <math.h>

#include "strided.h"

#define BLOCK_VECTORS 4
#define BLOCK (BLOCK_VECTORS * LANES)
// An arg-max finds the best stretch of this many elements, and then searches only that one.
#define STRETCH 512

typedef struct {
    ReduceKind kind;
    bool is_integer;
} Reducer;

INLINE bool seeks_minimum(Reducer reducer) {
    return reducer.kind == REDUCE_MIN || reducer.kind == REDUCE_ARG_MIN;
}
INLINE bool gives_index(Reducer reducer) { return reducer.kind >= REDUCE_ARG_MIN; }
INLINE vec splat_bits(int32_t value) { return (vec)((ivec){0} + value); }
INLINE vec add(vec a, vec b, bool is_integer) { return is_integer ? (vec)((uvec)a + (uvec)b) : a + b; }
INLINE vec multiply(vec a, vec b, bool is_integer) { return is_integer ? (vec)((uvec)a * (uvec)b) : a * b; }

INLINE vec identity(Reducer reducer) {
    if (reducer.kind <= REDUCE_SUM_SQUARE)
        return vec_zero();
    if (reducer.kind == REDUCE_PRODUCT)
        return reducer.is_integer ? splat_bits(1) : vec_splat(1.0f);
    if (seeks_minimum(reducer))
        return reducer.is_integer ? splat_bits(INT32_MAX) : vec_splat(INFINITY);
    return reducer.is_integer ? splat_bits(INT32_MIN) : vec_splat(-INFINITY);
}

// Where `value` is strictly better. A NaN beats every number.
INLINE ivec beats(vec value, vec best, Reducer reducer) {
    if (reducer.is_integer)
        return seeks_minimum(reducer) ? (ivec)value<(ivec)best : (ivec)value>(ivec) best;
    return (best == best) & ~(seeks_minimum(reducer) ? value >= best : value <= best);
}

INLINE vec combine(vec a, vec b, Reducer reducer) {
    if (reducer.kind <= REDUCE_SUM_SQUARE)
        return add(a, b, reducer.is_integer);
    if (reducer.kind == REDUCE_PRODUCT)
        return multiply(a, b, reducer.is_integer);
    if (reducer.is_integer)
        return vec_select(beats(b, a, reducer), b, a);
    return seeks_minimum(reducer) ? vec_min(a, b) : vec_max(a, b);
}

INLINE vec term(vec value, vec centre, Reducer reducer) {
    if (reducer.kind != REDUCE_SUM_SQUARE)
        return value;
    const vec deviation = reducer.is_integer ? value : value - centre;
    return multiply(deviation, deviation, reducer.is_integer);
}

INLINE vec finish(vec total, int64_t divisor, Reducer reducer) {
    if (divisor == 1)
        return total;
    return reducer.is_integer ? (vec)((ivec)total / (int32_t)divisor) : total / (float)divisor;
}

// Over adjacent elements. The result is in every lane.
INLINE vec reduce_run(const float *input, int64_t length, vec centre, Reducer reducer) {
    vec totals[BLOCK_VECTORS];
    UNROLL for (int v = 0; v < BLOCK_VECTORS; v++) totals[v] = identity(reducer);
    int64_t i = 0;
    for (; i + BLOCK <= length; i += BLOCK) {
        UNROLL for (int v = 0; v < BLOCK_VECTORS; v++) totals[v] =
            combine(totals[v], term(vec_load(input + i + v * LANES), centre, reducer), reducer);
    }
    vec total =
        combine(combine(totals[0], totals[1], reducer), combine(totals[2], totals[3], reducer), reducer);
    for (; i < length; i += LANES) {
        const vec value = term(vec_load_up_to(input + i, length - i), centre, reducer);
        total = combine(total, vec_select(vec_first_lanes(length - i), value, identity(reducer)), reducer);
    }
    UNROLL for (int width = LANES; width > 1; width /= 2) total =
        combine(vec_zip_low(total, total), vec_zip_high(total, total), reducer);
    return total;
}

// A bit for each lane that equals `best`.
INLINE uint64_t matches(vec value, vec best, Reducer reducer) {
    const ivec equal = reducer.is_integer ? (ivec)value == (ivec)best : value == best;
    return vec_nonzero_lanes((vec)equal);
}

// `best` is there, so the zeros that pad the last vector are never the first to match.
INLINE int64_t first_match(const float *input, int64_t length, vec best, Reducer reducer) {
    int64_t i = 0;
    if (!reducer.is_integer && isnan(best[0])) {
        while (i < length - 1 && !isnan(input[i]))
            i++;
        return i;
    }
    for (; i + BLOCK <= length; i += BLOCK) {
        uint64_t found = 0;
        UNROLL for (int v = 0; v < BLOCK_VECTORS; v++) found |=
            matches(vec_load(input + i + v * LANES), best, reducer) << v * LANES;
        if (found)
            return i + __builtin_ctzll(found);
    }
    for (; i < length; i += LANES) {
        const uint64_t found = matches(vec_load_up_to(input + i, length - i), best, reducer);
        if (found)
            return min_i64(i + __builtin_ctzll(found), length - 1);
    }
    return 0;
}

INLINE vec index_in_run(const float *input, int64_t length, Reducer reducer) {
    int64_t start = 0;
    vec best = reduce_run(input, min_i64(STRETCH, length), vec_zero(), reducer);
    for (int64_t i = STRETCH; i < length; i += STRETCH) {
        const vec candidate = reduce_run(input + i, min_i64(STRETCH, length - i), vec_zero(), reducer);
        if (beats(candidate, best, reducer)[0]) {
            best = candidate;
            start = i;
        }
    }
    return splat_bits((int32_t)(start + first_match(input + start, length - start, best, reducer)));
}

// A lane for each of some adjacent outputs. `count` is what the last vector has.
INLINE void reduce_lanes(const ReduceArguments *args, const float *input, const float *centres, float *output,
                         int vectors, int64_t count, Reducer reducer) {
    vec totals[BLOCK_VECTORS], places[BLOCK_VECTORS], centre[BLOCK_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) {
        totals[v] = identity(reducer);
        places[v] = vec_zero();
        centre[v] = centres ? vec_load_up_to(centres + v * LANES, count) : vec_zero();
    }
    for (int64_t i = 0; i < args->length; i++) {
        UNROLL for (int v = 0; v < vectors; v++) {
            // The hardware does not follow long steps, so ask for what the next block of lanes will read.
            __builtin_prefetch(input + i * args->step + (vectors + v) * LANES);
            const vec value =
                term(vec_load_up_to(input + i * args->step + v * LANES, count), centre[v], reducer);
            if (gives_index(reducer))
                places[v] = vec_select(beats(value, totals[v], reducer), splat_bits((int32_t)i), places[v]);
            totals[v] = combine(totals[v], value, reducer);
        }
    }
    UNROLL for (int v = 0; v < vectors; v++)
        vec_store_up_to(output + v * LANES,
                        gives_index(reducer) ? places[v] : finish(totals[v], args->divisor, reducer), count);
}

INLINE float *floats_at(Block block, int64_t column) {
    return block.data ? (float *)block_from(block, 0, column).data : NULL;
}

INLINE void reduce(const ReduceArguments *args, const Window *window, const Frame *frame, Reducer reducer) {
    const int64_t end = window->column_end;
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Position position = position_of(&args->space, row);
        const Block input = block_at(&args->space, &args->input, &position, 0, frame);
        const Block output = block_at(&args->space, &args->output, &position, 0, frame);
        const Block centre = resolve(frame, args->centre.data)
                                 ? block_at(&args->space, &args->centre, &position, 0, frame)
                                 : (Block){0};
        int64_t column = window->column_begin;
        if (args->step == 1) {
            for (; column < end; column++) {
                const float *run = floats_at(input, column);
                const vec middle = vec_splat(centre.data ? *floats_at(centre, column) : 0.0f);
                const vec result =
                    gives_index(reducer)
                        ? index_in_run(run, args->length, reducer)
                        : finish(reduce_run(run, args->length, middle, reducer), args->divisor, reducer);
                memcpy(floats_at(output, column), &result, sizeof(float));
            }
        }
        for (; column + BLOCK <= end; column += BLOCK)
            reduce_lanes(args, floats_at(input, column), floats_at(centre, column), floats_at(output, column),
                         BLOCK_VECTORS, LANES, reducer);
        for (; column < end; column += LANES)
            reduce_lanes(args, floats_at(input, column), floats_at(centre, column), floats_at(output, column),
                         1, end - column, reducer);
    }
}

INLINE void reduce_type(const ReduceArguments *args, const Window *window, const Frame *frame,
                        bool is_integer) {
    UNROLL for (ReduceKind kind = REDUCE_SUM; kind <= REDUCE_ARG_MAX; kind++) {
        if (kind == args->kind)
            reduce(args, window, frame, (Reducer){kind, is_integer});
    }
}

EXPORT int32_t acl_reduce(const ReduceArguments *args, const Window *window, const Frame *frame) {
    if (args->is_integer)
        reduce_type(args, window, frame, true);
    else
        reduce_type(args, window, frame, false);
    return 0;
}

typedef union {
    float real;
    uint32_t integer;
} Word;

INLINE Word add_words(Word a, Word b, bool is_integer) {
    return is_integer ? (Word){.integer = a.integer + b.integer} : (Word){.real = a.real + b.real};
}

// Each group of eight is summed on its own, so that the running total waits for one addition in eight.
INLINE void scan_line(const ScanArguments *args, const Word *input, Word *output, bool is_integer) {
    const int64_t length = args->length, input_step = args->input_step, output_step = args->output_step;
    Word total = {0};
    int64_t i = 0;
    for (; i + 8 <= length; i += 8) {
        Word partial = input[i * input_step];
        UNROLL for (int j = 1; j < 8; j++) {
            output[(i + j - 1) * output_step] = add_words(total, partial, is_integer);
            partial = add_words(partial, input[(i + j) * input_step], is_integer);
        }
        output[(i + 7) * output_step] = total = add_words(total, partial, is_integer);
    }
    for (; i < length; i++)
        output[i * output_step] = total = add_words(total, input[i * input_step], is_integer);
}

// Adjacent lines advance together, each step adding to the one before.
INLINE void scan_lines(const ScanArguments *args, const float *input, float *output, int64_t count,
                       bool is_integer) {
    for (int64_t i = 0; i < args->length; i++) {
        const float *values = input + i * args->input_step;
        float *sums = output + i * args->output_step;
        for (int64_t c = 0; c < count; c += LANES) {
            const vec before = i ? vec_load_up_to(sums - args->output_step + c, count - c) : vec_zero();
            vec_store_up_to(sums + c, add(before, vec_load_up_to(values + c, count - c), is_integer),
                            count - c);
        }
    }
}

INLINE void scan(const ScanArguments *args, const Window *window, const Frame *frame, bool is_integer) {
    const int64_t columns = window->column_end - window->column_begin;
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Position position = position_of(&args->space, row);
        const Block input = block_at(&args->space, &args->input, &position, window->column_begin, frame);
        const Block output = block_at(&args->space, &args->output, &position, window->column_begin, frame);
        if (args->space.shape[args->space.rank - 1] > 1 && input.column_stride == sizeof(float) &&
            output.column_stride == sizeof(float)) {
            scan_lines(args, floats_at(input, 0), floats_at(output, 0), columns, is_integer);
            continue;
        }
        for (int64_t column = 0; column < columns; column++)
            scan_line(args, (const Word *)floats_at(input, column), (Word *)floats_at(output, column),
                      is_integer);
    }
}

EXPORT int32_t acl_scan(const ScanArguments *args, const Window *window, const Frame *frame) {
    if (args->is_integer)
        scan(args, window, frame, true);
    else
        scan(args, window, frame, false);
    return 0;
}
