// Depthwise convolution of 8-bit integers.
#include "depthwise.h"

EXPORT_DEPTHWISE(depthwise_bytes, 0, 0, 1)
EXPORT_DEPTHWISE(depthwise_bytes_3x3_s1, 3, 1, 1)
EXPORT_DEPTHWISE(depthwise_bytes_3x3_s2, 3, 2, 1)
EXPORT_DEPTHWISE(depthwise_bytes_5x5_s1, 5, 1, 1)
EXPORT_DEPTHWISE(depthwise_bytes_5x5_s2, 5, 2, 1)
