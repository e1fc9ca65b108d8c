// Depthwise convolution of floats.
#include "depthwise.h"

EXPORT_DEPTHWISE(depthwise, 0, 0, sizeof(float))
EXPORT_DEPTHWISE(depthwise_3x3_s1, 3, 1, sizeof(float))
EXPORT_DEPTHWISE(depthwise_3x3_s2, 3, 2, sizeof(float))
EXPORT_DEPTHWISE(depthwise_5x5_s1, 5, 1, sizeof(float))
EXPORT_DEPTHWISE(depthwise_5x5_s2, 5, 2, sizeof(float))
