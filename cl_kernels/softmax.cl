// A team computes each row. The axes of `shape` and the strides count the rows.
#include "strided.h"
#include "team.h"

__kernel void softmax(int rows, int columns, Axes shape, __global const float *input, long input_offset,
                      Axes input_strides, __global float *output, long output_offset, Axes output_strides,
                      float scale, int logarithm) {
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

    float total = 0.0f;
    for (int i = team_member(); i < columns; i += TEAM)
        total += exp(input[i] * scale - largest);
    total = team_sum(total, shared);

    const float log_total = log(total), factor = 1.0f / total;
    for (int i = team_member(); i < columns; i += TEAM) {
        const float shifted = input[i] * scale - largest;
        output[i] = logarithm ? shifted - log_total : exp(shifted) * factor;
    }
}
