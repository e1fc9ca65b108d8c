// Depthwise convolution of 8-bit integers.
#include "depthwise.h"

EXPORT_DEPTHWISE(depthwise_bytes, 0, 0, true)
EXPORT_DEPTHWISE(depthwise_bytes_3x3_s1, 3, 1, true)
EXPORT_DEPTHWISE(depthwise_bytes_3x3_s2, 3, 2, true)
EXPORT_DEPTHWISE(depthwise_bytes_5x5_s1, 5, 1, true)
EXPORT_DEPTHWISE(depthwise_bytes_5x5_s2, 5, 2, true)
