// The float32 product, and the list of the others.
#include "panel.h"

#include "float_product.h"
#include "tile.h"

void multiply_panel(const Panel *panel) { multiply_tiles(panel); }

PanelProduct *panel_product(Product product) {
    static PanelProduct *const products[PRODUCT_COUNT] = {
        [PRODUCT_FLOAT32] = multiply_panel,
        [PRODUCT_INT16] = multiply_panel_int16,
#ifdef HAS_COMPRESS
        [PRODUCT_FLOAT32_PAIRED] = multiply_panel_paired,
#endif
#ifdef HAS_DOT_BF16
        [PRODUCT_BFLOAT16] = multiply_panel_bfloat16,
#endif
#ifdef HAS_FMA_F16
        [PRODUCT_FLOAT16] = multiply_panel_float16,
#endif
#ifdef HAS_DOT_INT8
        [PRODUCT_INT8] = multiply_panel_int8,
#endif
#ifdef HAS_MATRIX_INT8
        [PRODUCT_INT8_MATRIX] = multiply_panel_int8_matrix,
#endif
    };
    return products[product];
}

EXPORT void acl_tiles(Tiles *result) {
    *result = (Tiles){.lanes = LANES,
                      .gemm_vectors = GEMM_VECTORS,
                      .gemm_rows = {gemm_rows(1), gemm_rows(2), gemm_rows(3), gemm_rows(4)}};
    for (Product product = 0; product < PRODUCT_COUNT; product++)
        result->has_product[product] = panel_product(product) != NULL;
#ifdef HAS_DOT_INT8
    result->int8_input_is_signed = DOT_INT8_IS_SIGNED;
#endif
#ifdef HAS_COMPRESS
    result->has_compress = true;
#endif
#ifdef INT16_WEIGHTS_ARE_PLANAR
    result->int16_weights_are_planar = true;
#endif
}
