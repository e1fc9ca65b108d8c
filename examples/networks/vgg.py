"""VGG-16 and VGG-19 (Simonyan and Zisserman, 2014)."""

import arm_compute_py as acl
from arm_compute_py.runtime.functions import PoolingLayer
from networks.layers import RELU, Layers


def vgg(stream: acl.SubStream, layers: Layers, *, repeats: tuple[int, ...]) -> None:
    place = 0  # weights are named by their place in a list that has the activations and the pools too
    for channels, count in zip((64, 128, 256, 512, 512), repeats, strict=True):
        for _ in range(count):
            layers.convolve(stream, f"features.{place}", channels, 3) << RELU
            place += 2
        stream << PoolingLayer("max", size=2, stride=2)
        place += 1
    layers.connect(stream, "classifier.0", 4096) << RELU
    layers.connect(stream, "classifier.3", 4096) << RELU
    layers.connect(stream, "classifier.6", 1000)
