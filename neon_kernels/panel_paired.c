// The float32 product with a third fewer multiplies.
#include "panel.h"

#ifdef HAS_COMPRESS

#define IN_PAIRS
#include "float_product.h"
#include "tile.h"

void prepare_paired_rows(const Panel *panel) {
    for (int64_t row = 0; row < panel->rows; row++)
        prepare_row((PairedRow *)panel->prepared + row,
                    (const float *)panel->inputs[row] + panel->input_offset, panel->depth,
                    panel->weight_size);
}

static Panel rows_of(const Panel *panel, int64_t first, int64_t end) {
    Panel part = *panel;
    part.rows = end - first;
    part.inputs += first;
    part.outputs += first;
    part.partials = panel->partials ? panel->partials + first : NULL;
    part.addends = panel->addends ? panel->addends + first : NULL;
    part.prepared += first * PAIRED_ROW_BYTES;
    return part;
}

// A row with an infinity takes the plain product, since taking its own products off would leave NaN.
void multiply_panel_paired(const Panel *panel) {
    vec own_products[CHAINS] = {0};
    sum_own_products(panel, own_products);
    const PairedRow *rows = (const PairedRow *)panel->prepared;
    for (int64_t first = 0, end = 0; first < panel->rows; first = end) {
        while (end < panel->rows && rows[end].is_finite == rows[first].is_finite)
            end++;
        Panel part = rows_of(panel, first, end);
        part.corrections = (const float *)own_products;
        if (rows[first].is_finite)
            multiply_tiles(&part);
        else
            multiply_panel(&part);
    }
}

#endif
