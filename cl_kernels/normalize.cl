// Kernels that rescale each row by a statistic of that row. A team computes each row.
// The axes of `shape` and the strides count the rows.
#include "strided.h"
#include "team.h"

__kernel void softmax(int rows, int columns, Axes shape, __global const float *input, long input_offset,
                      Axes input_strides, __global float *output, long output_offset, Axes output_strides,
                      float scale, int logarithm, int masks) {
    DECLARE_TEAM_MEMORY;
    if (TEAM == 1 && team_index() >= rows)
        return;
    const Axes position = position_of(team_index(), shape);
    input += input_offset + offset_of(position, input_strides);
    output += output_offset + offset_of(position, output_strides);

    float largest = -INFINITY;
    for (int i = team_member(); i < columns; i += TEAM)
        largest = fmax(largest, input[i] * scale);
    largest = team_max(largest, shared);

    // For the logarithm the ones are summed apart, since beside them small terms would be rounded away.
    float total = 0.0f, ones = 0.0f;
    for (int i = team_member(); i < columns; i += TEAM) {
        const float power = exp(input[i] * scale - largest), one = logarithm && power == 1.0f;
        total += power - one;
        ones += one;
    }
    total = team_sum(total, shared);
    ones = team_sum(ones, shared);

    const float log_total = log1p(total + (ones - 1.0f)), factor = 1.0f / total;
    for (int i = team_member(); i < columns; i += TEAM) {
        const float shifted = input[i] * scale - largest;
        output[i] = masks && largest == -INFINITY ? 0.0f
                    : logarithm                   ? shifted - log_total
                                                  : exp(shifted) * factor;
    }
}

// The strides of `scale` and `shift` are followed by their steps along a row.
__kernel void normalize_rows(int rows, int columns, Axes shape, __global const float *input,
                             long input_offset, Axes input_strides, __global float *output,
                             long output_offset, Axes output_strides, __global const float *scale,
                             long scale_offset, Axes scale_strides, int scale_step,
                             __global const float *shift, long shift_offset, Axes shift_strides,
                             int shift_step, float factor, float epsilon, float least, int centres) {
    DECLARE_TEAM_MEMORY;
    if (TEAM == 1 && team_index() >= rows)
        return;
    const Axes position = position_of(team_index(), shape);
    input += input_offset + offset_of(position, input_strides);
    output += output_offset + offset_of(position, output_strides);
    scale += scale_offset + offset_of(position, scale_strides);
    shift += shift_offset + offset_of(position, shift_strides);

    float total = 0.0f;
    for (int i = team_member(); centres && i < columns; i += TEAM)
        total += input[i];
    const float mean = team_sum(total, shared) / columns;

    total = 0.0f;
    for (int i = team_member(); i < columns; i += TEAM)
        total = fma(input[i] - mean, input[i] - mean, total);
    const float multiplier = rsqrt(max_or_nan(team_sum(total, shared) / columns * factor + epsilon, least));

    for (int i = team_member(); i < columns; i += TEAM)
        output[i] = fma((input[i] - mean) * multiplier, scale[i * scale_step], shift[i * shift_step]);
}
