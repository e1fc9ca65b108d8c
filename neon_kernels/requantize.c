// The epilogue of the integer gemm tiles.
#include "requantize.h"

#include "panel.h"

// Column by column, so that the multipliers and the rule stay in registers.
INLINE void requantize_columns(const Panel *panel, const Requantization *rule, OutputKind kind,
                               const vec *sums, int64_t first_row, int rows, int64_t column, int64_t count) {
    const vec multipliers =
        kind == OUTPUT_INT32 ? vec_zero() : vec_load_up_to(panel->multipliers + column, count);
    void *const *outputs = panel->outputs + first_row, *const *residuals = panel->addends;
    const int64_t offset = panel->output_offset + column;
    for (int r = 0; r < rows; r++) {
        const uint8_t *residual = kind == OUTPUT_BYTES_AFTER_ADD ? residuals[first_row + r] : NULL;
        requantize(rule, kind, (ivec)sums[r * GEMM_VECTORS], multipliers, outputs[r], residual, offset,
                   count);
    }
}

INLINE void requantize_as(const Panel *panel, OutputKind kind, const vec *sums, int64_t first_row, int rows) {
    const Requantization rule = *panel->requantization;
    const int64_t columns = panel->columns;
    int64_t column = 0;
    for (; column + LANES <= columns; column += LANES)
        requantize_columns(panel, &rule, kind, sums++, first_row, rows, column, LANES);
    if (column < columns)
        requantize_columns(panel, &rule, kind, sums, first_row, rows, column, columns - column);
}

void requantize_tile(const Panel *panel, const vec *sums, int64_t first_row, int rows) {
    switch (panel->requantization->kind) {
    case OUTPUT_BYTES: requantize_as(panel, OUTPUT_BYTES, sums, first_row, rows); break;
    case OUTPUT_BYTES_AFTER_ADD: requantize_as(panel, OUTPUT_BYTES_AFTER_ADD, sums, first_row, rows); break;
    case OUTPUT_FLOAT32: requantize_as(panel, OUTPUT_FLOAT32, sums, first_row, rows); break;
    case OUTPUT_INT32: requantize_as(panel, OUTPUT_INT32, sums, first_row, rows); break;
    }
}
