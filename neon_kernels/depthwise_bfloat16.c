// Depthwise convolution of bfloat16, with float weights and sums.
#include "depthwise.h"

#ifdef HAS_DOT_BF16
EXPORT_DEPTHWISE(depthwise_bfloat16, 0, 0, sizeof(uint16_t))
EXPORT_DEPTHWISE(depthwise_bfloat16_3x3_s1, 3, 1, sizeof(uint16_t))
EXPORT_DEPTHWISE(depthwise_bfloat16_3x3_s2, 3, 2, sizeof(uint16_t))
EXPORT_DEPTHWISE(depthwise_bfloat16_5x5_s1, 5, 1, sizeof(uint16_t))
EXPORT_DEPTHWISE(depthwise_bfloat16_5x5_s2, 5, 2, sizeof(uint16_t))
#endif
