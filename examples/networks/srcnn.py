"""SRCNN 9-5-5 (Dong et al., 2015), which sharpens a picture that has already been enlarged."""

import arm_compute_py as acl
from networks.layers import RELU, Layers, depth


def srcnn(stream: acl.SubStream, layers: Layers) -> None:
    colours = depth(stream)
    layers.convolve(stream, "conv1", 64, 9) << RELU
    layers.convolve(stream, "conv2", 32, 5) << RELU
    layers.convolve(stream, "conv3", colours, 5)
