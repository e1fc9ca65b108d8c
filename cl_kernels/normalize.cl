// Kernels that rescale each row by a statistic of that row. A team computes each row.
//
// The axes of `shape` and the strides count the rows. Each member takes QUADS quads at a time. With HOLDS
// that is its whole share, which it reads only once. With ALIGNED, every row is made of aligned quads.
#include "quad.h"
#include "strided.h"
#include "team.h"

// Each stretch of the row that the team takes at once, and each of this member's quads in it.
#define EACH_STRETCH for (int first = 0; first < (HOLDS ? 1 : columns); first += 4 * QUADS * TEAM)
#define EACH_QUAD                                                                                            \
    UNROLL for (int i = 0, column = first + 4 * team_member(); i < QUADS; i++, column += 4 * TEAM)

INLINE void read_stretch(float4 x[QUADS], __global const float *row, int first, int columns) {
    EACH_QUAD x[i] = column < columns ? load_quad(row + column, columns - column, ALIGNED) : 0.0f;
}

// Lanes past the end of the row become `nothing`.
INLINE float4 within_row(float4 x, int column, int columns, float nothing) {
    if (ALIGNED)
        return column < columns ? x : nothing;
    return select((float4)nothing, x, column + (int4)(0, 1, 2, 3) < columns);
}

INLINE float sum_of(float4 x) { return (x.x + x.y) + (x.z + x.w); }

TEAM_KERNEL void softmax(int rows, int columns, Axes shape, __global const float *input, long input_offset,
                         Axes input_strides, __global float *output, long output_offset, Axes output_strides,
                         float scale, int logarithm, int masks) {
    DECLARE_TEAM_MEMORY;
    columns = team_index() < rows ? columns : 0;
    const Axes position = position_of(team_index(), shape);
    input += input_offset + offset_of(position, input_strides);
    output += output_offset + offset_of(position, output_strides);

    float4 x[QUADS], tops = -INFINITY;
    EACH_STRETCH {
        read_stretch(x, input, first, columns);
        EACH_QUAD tops = fmax(tops, within_row(x[i] * scale, column, columns, -INFINITY));
    }
    const float largest = team_max(fmax(fmax(tops.x, tops.y), fmax(tops.z, tops.w)), shared);

    // For the logarithm the ones are summed apart, since beside them small terms would be rounded away.
    float4 totals = 0.0f, ones = 0.0f;
    EACH_STRETCH {
        if (!HOLDS)
            read_stretch(x, input, first, columns);
        EACH_QUAD {
            const float4 shifted = x[i] * scale - largest,
                         power = within_row(exp(shifted), column, columns, 0.0f);
            const float4 one = logarithm ? select((float4)0.0f, power, power == 1.0f) : 0.0f;
            totals += power - one;
            ones += one;
            x[i] = logarithm ? shifted : power;
        }
    }
    const float total = team_sum(sum_of(totals), shared), count = team_sum(sum_of(ones), shared);

    const float log_total = logarithm ? log1p(total + (count - 1.0f)) : 0.0f, factor = 1.0f / total;
    EACH_STRETCH {
        if (!HOLDS) {
            read_stretch(x, input, first, columns);
            EACH_QUAD x[i] = logarithm ? x[i] * scale - largest : exp(x[i] * scale - largest);
        }
        EACH_QUAD {
            const float4 y = masks && largest == -INFINITY ? 0.0f
                             : logarithm                   ? x[i] - log_total
                                                           : x[i] * factor;
            if (column < columns)
                store_quad(y, output + column, columns - column, ALIGNED);
        }
    }
}

// With a step of zero, one number serves the whole row.
INLINE float4 coefficients(__global const float *row, int step, int column, int columns) {
    return step ? load_quad(row + column, columns - column, ALIGNED) : (float4)*row;
}

// The strides of `scale` and `shift` are followed by their steps along a row.
TEAM_KERNEL void normalize_rows(int rows, int columns, Axes shape, __global const float *input,
                                long input_offset, Axes input_strides, __global float *output,
                                long output_offset, Axes output_strides, __global const float *scale,
                                long scale_offset, Axes scale_strides, int scale_step,
                                __global const float *shift, long shift_offset, Axes shift_strides,
                                int shift_step, float factor, float epsilon, float least, int centres) {
    DECLARE_TEAM_MEMORY;
    columns = team_index() < rows ? columns : 0;
    const Axes position = position_of(team_index(), shape);
    input += input_offset + offset_of(position, input_strides);
    output += output_offset + offset_of(position, output_strides);
    scale += scale_offset + offset_of(position, scale_strides);
    shift += shift_offset + offset_of(position, shift_strides);

    float4 x[QUADS], totals = 0.0f;
    EACH_STRETCH {
        if (HOLDS || centres)
            read_stretch(x, input, first, columns);
        EACH_QUAD totals += centres ? x[i] : 0.0f;
    }
    const float mean = team_sum(sum_of(totals), shared) / columns;

    totals = 0.0f;
    EACH_STRETCH {
        if (!HOLDS)
            read_stretch(x, input, first, columns);
        EACH_QUAD {
            const float4 deviation = within_row(x[i] - mean, column, columns, 0.0f);
            totals = fma(deviation, deviation, totals);
        }
    }
    const float variance = team_sum(sum_of(totals), shared) / columns;
    const float multiplier = rsqrt(max_or_nan(variance * factor + epsilon, least));

    EACH_STRETCH {
        if (!HOLDS)
            read_stretch(x, input, first, columns);
        EACH_QUAD {
            if (column < columns)
                store_quad(fma((x[i] - mean) * multiplier, coefficients(scale, scale_step, column, columns),
                               coefficients(shift, shift_step, column, columns)),
                           output + column, columns - column, ALIGNED);
        }
    }
}
