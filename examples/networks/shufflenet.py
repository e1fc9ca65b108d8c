"""ShuffleNet v2 (Ma et al., 2018), at width 1."""

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ChannelShuffleLayer, PoolingLayer, Split
from networks.layers import GLOBAL_AVERAGE, RELU, Layers, depth, join

# The channels of each half, and the number of blocks.
STAGES = {"stage2": (58, 4), "stage3": (116, 8), "stage4": (232, 4)}


def shufflenet_v2(stream: acl.SubStream, layers: Layers) -> None:
    layers.convolve(stream, "conv1.0", 24, 3, stride=2, norm="conv1.1") << RELU
    stream << PoolingLayer("max", size=3, stride=2, padding=1)
    for stage, (half, count) in STAGES.items():
        for index in range(count):
            block(stream, layers, f"{stage}.{index}", half, stride=1 if index else 2)
    layers.convolve(stream, "conv5.0", 1024, norm="conv5.1") << RELU << GLOBAL_AVERAGE
    layers.connect(stream, "fc", 1000)


def block(stream: acl.SubStream, layers: Layers, name: str, half: int, stride: int) -> None:
    if stride == 1:
        stream << Split(parts=2)
        left, right = acl.SubStream(stream, output=0), acl.SubStream(stream, output=1)
    else:
        left, right = acl.SubStream(stream), acl.SubStream(stream)
        separable(left, layers, f"{name}.branch1", 0, half, stride)
    layers.convolve(right, f"{name}.branch2.0", half, norm=f"{name}.branch2.1") << RELU
    separable(right, layers, f"{name}.branch2", 3, half, stride)
    join(stream, left, right) << ChannelShuffleLayer(groups=2)


def separable(stream: acl.SubStream, layers: Layers, name: str, first: int, channels: int, stride: int) -> None:
    """Its four layers with weights are numbered from `first`."""
    depthwise, depthwise_norm, pointwise, pointwise_norm = (f"{name}.{first + offset}" for offset in range(4))
    layers.convolve(stream, depthwise, depth(stream), 3, stride=stride, groups=depth(stream), norm=depthwise_norm)
    layers.convolve(stream, pointwise, channels, norm=pointwise_norm) << RELU
