"""Layers that have weights. Names and layouts are PyTorch's, so the arrays of a state dict fit as they are."""

import math
from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

import arm_compute_py as acl
from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import (
    ActivationLayer,
    BatchNormalizationLayer,
    ConcatenateLayer,
    ConvolutionLayer,
    FullyConnectedLayer,
    Permute,
    PoolingLayer,
)

Size: TypeAlias = int | tuple[int, int]

RELU = ActivationLayer("relu")
RELU6 = ActivationLayer("relu6")
GLOBAL_AVERAGE = PoolingLayer("average")
NORM_RANGES = {"running_mean": (-0.1, 0.1), "running_var": (0.8, 1.2), "bias": (-0.1, 0.1), "weight": (0.8, 1.2)}


class Layers:
    """Appends layers to streams, with trained weights by name, or else with seeded ones."""

    def __init__(self, trained: Mapping[str, Array] | None = None, seed: int = 0) -> None:
        self._trained = trained
        self._generator = np.random.default_rng(seed)

    def array(self, name: str, shape: tuple[int, ...], low: float = -0.1, high: float = 0.1) -> Array:
        """A seeded one is uniform between the bounds."""
        if self._trained is None:
            return self._generator.random(shape, np.float32) * (high - low) + low
        if name not in self._trained:
            raise acl.Error(f"the weights have no {name!r}, expected an array of shape {shape}")
        array = self._trained[name]
        if array.shape != shape or array.dtype.kind != "f":
            raise acl.Error(f"the weights' {name!r} is {array.dtype}{array.shape}, expected floats of shape {shape}")
        return array.astype(np.float32, copy=False)

    def filters(self, name: str, shape: tuple[int, ...]) -> Array:
        """Seeded ones keep a signal's size through a ReLU, as in He et al. (2015)."""
        bound = math.sqrt(6 / math.prod(shape[1:]))
        return self.array(name, shape, -bound, bound)

    def convolve(
        self,
        stream: acl.SubStream,
        name: str,
        channels: int,
        size: Size = 1,
        *,
        stride: int = 1,
        padding: int | Literal["half"] = "half",
        groups: int = 1,
        norm: str | None = None,
        epsilon: float = 1e-5,
    ) -> acl.SubStream:
        """With a bias, or else followed by the batch normalization that `norm` names."""
        height, width = (size, size) if isinstance(size, int) else size
        filters = self.filters(f"{name}.weight", (channels, depth(stream) // groups, height, width))
        margins = (height // 2, width // 2) if padding == "half" else padding
        layer = ConvolutionLayer(stride=stride, padding=margins, groups=groups, weights_layout="OIHW")
        if norm is None:
            return stream << layer.bind(filters, self.array(f"{name}.bias", (channels,)), name=name)
        statistics = [self.array(f"{norm}.{part}", (channels,), *bounds) for part, bounds in NORM_RANGES.items()]
        normalization = BatchNormalizationLayer(epsilon=epsilon)
        return stream << layer.bind(filters, name=name) << normalization.bind(*statistics, name=norm)

    def connect(self, stream: acl.SubStream, name: str, units: int) -> acl.SubStream:
        """A fully connected layer over a whole picture, or else over the last axis."""
        shape = stream.info.static_shape
        is_picture = len(shape) == 4
        if is_picture:
            stream << Permute((0, 3, 1, 2))  # PyTorch flattens with the channels first
        weights = self.filters(f"{name}.weight", (units, math.prod(shape[1:]) if is_picture else shape[-1]))
        return stream << FullyConnectedLayer().bind(weights, self.array(f"{name}.bias", (units,)), name=name)


def depth(stream: acl.SubStream) -> int:
    """Its number of channels."""
    return stream.info.static_shape[-1]


def join(stream: acl.SubStream, *branches: acl.SubStream) -> acl.SubStream:
    """The stream goes on from the branches' channels, side by side."""
    return stream << ConcatenateLayer().bind(*branches)
