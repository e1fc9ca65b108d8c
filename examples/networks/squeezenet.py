"""SqueezeNet 1.1 (Iandola et al., 2016)."""

import arm_compute_py as acl
from arm_compute_py.runtime.functions import FlattenLayer, PoolingLayer
from networks.layers import GLOBAL_AVERAGE, RELU, Layers, join

# The squeezed channels of each stage's fire modules, by their places in the network.
STAGES = ({3: 16, 4: 16}, {6: 32, 7: 32}, {9: 48, 10: 48, 11: 64, 12: 64})


def squeezenet(stream: acl.SubStream, layers: Layers) -> None:
    layers.convolve(stream, "features.0", 64, 3, stride=2, padding=0) << RELU
    for stage in STAGES:
        stream << PoolingLayer("max", size=3, stride=2, ceil_mode=True)
        for place, channels in stage.items():
            fire(stream, layers, f"features.{place}", channels)
    layers.convolve(stream, "classifier.1", 1000) << RELU << GLOBAL_AVERAGE << FlattenLayer()


def fire(stream: acl.SubStream, layers: Layers, name: str, channels: int) -> None:
    layers.convolve(stream, f"{name}.squeeze", channels) << RELU
    narrow = layers.convolve(acl.SubStream(stream), f"{name}.expand1x1", 4 * channels) << RELU
    wide = layers.convolve(acl.SubStream(stream), f"{name}.expand3x3", 4 * channels, 3) << RELU
    join(stream, narrow, wide)
