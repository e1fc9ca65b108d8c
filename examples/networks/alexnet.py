"""AlexNet in its one-tower form (Krizhevsky, 2014)."""

import arm_compute_py as acl
from arm_compute_py.runtime.functions import PoolingLayer
from networks.layers import RELU, Layers

POOL = PoolingLayer("max", size=3, stride=2)


def alexnet(stream: acl.SubStream, layers: Layers) -> None:
    layers.convolve(stream, "features.0", 64, 11, stride=4, padding=2) << RELU << POOL
    layers.convolve(stream, "features.3", 192, 5) << RELU << POOL
    layers.convolve(stream, "features.6", 384, 3) << RELU
    layers.convolve(stream, "features.8", 256, 3) << RELU
    layers.convolve(stream, "features.10", 256, 3) << RELU << POOL
    layers.connect(stream, "classifier.1", 4096) << RELU
    layers.connect(stream, "classifier.4", 4096) << RELU
    layers.connect(stream, "classifier.6", 1000)
