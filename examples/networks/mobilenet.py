"""MobileNet v1 (Howard et al., 2017) and v2 (Sandler et al., 2018), at width 1."""

from typing import Any

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ArithmeticAddition
from networks.layers import GLOBAL_AVERAGE, RELU6, Layers, depth

# Channels and stride.
V1_BLOCKS = ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1))
# Expansion, channels, blocks, and the first block's stride.
V2_STAGES = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1))


def mobilenet_v1(stream: acl.SubStream, layers: Layers) -> None:
    v1_features(stream, layers)
    layers.connect(stream << GLOBAL_AVERAGE, "classifier", 1000)


def v1_features(stream: acl.SubStream, layers: Layers) -> list[acl.SubStream]:
    """Returns a branch from the end of each block."""
    unit(stream, layers, "features.0", 32, 3, stride=2)
    branches = []
    for place, (channels, stride) in enumerate(V1_BLOCKS, start=1):
        unit(stream, layers, f"features.{place}.depthwise", depth(stream), 3, stride=stride, groups=depth(stream))
        unit(stream, layers, f"features.{place}.pointwise", channels)
        branches.append(acl.SubStream(stream))
    return branches


def mobilenet_v2(stream: acl.SubStream, layers: Layers) -> None:
    unit(stream, layers, "features.0", 32, 3, stride=2)
    place = 1
    for expansion, channels, count, stride in V2_STAGES:
        for index in range(count):
            inverted_residual(stream, layers, f"features.{place}.conv", expansion, channels, 1 if index else stride)
            place += 1
    unit(stream, layers, f"features.{place}", 1280)
    layers.connect(stream << GLOBAL_AVERAGE, "classifier.1", 1000)


def inverted_residual(
    stream: acl.SubStream, layers: Layers, name: str, expansion: int, channels: int, stride: int
) -> None:
    shortcut, inner = acl.SubStream(stream), depth(stream) * expansion
    place = 0
    if expansion > 1:
        unit(stream, layers, f"{name}.0", inner)
        place = 1
    unit(stream, layers, f"{name}.{place}", inner, 3, stride=stride, groups=inner)
    layers.convolve(stream, f"{name}.{place + 1}", channels, norm=f"{name}.{place + 2}")
    if shortcut.info == stream.info:
        stream << ArithmeticAddition().bind(stream, shortcut)


def unit(stream: acl.SubStream, layers: Layers, name: str, channels: int, size: int = 1, **options: Any) -> None:
    layers.convolve(stream, f"{name}.0", channels, size, norm=f"{name}.1", **options) << RELU6
