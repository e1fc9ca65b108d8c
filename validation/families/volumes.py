"""Convolution and pooling over volumes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import Conv3D, Pooling3dLayer, PoolingLayer
from arm_compute_py.runtime.functions.volumes import VolumeFunction
from arm_compute_py.validation import Case, Draw, Expected, cases, exact, reference, summed
from arm_compute_py.validation.families.activation import activate, draw_activation
from arm_compute_py.validation.families.convolution import unit_weights
from arm_compute_py.validation.families.spatial import Sweep, relabelled, shape_in, sweep


def _along(value: Any, axis: int) -> Any:
    return value[axis] if isinstance(value, tuple) else value


def _sweeps(layer: VolumeFunction, volume: Array, taps: Sequence[int], *, ceil_mode: bool = False) -> list[Sweep]:
    """Each axis is swept as the height of a picture is."""
    sweeps = []
    for axis in range(3):
        padding = layer.padding if isinstance(layer.padding, str) else (_along(layer.padding, axis), 0)
        flat = PoolingLayer(stride=_along(layer.stride, axis), dilation=_along(layer.dilation, axis), padding=padding)
        sweeps.append(sweep(flat, 0, volume.shape[axis + 1], taps[axis], ceil_mode=ceil_mode))
    return sweeps


def _under_each_tap(volume: Array, sweeps: Sequence[Sweep], fill: float) -> Array:
    bordered = np.pad(volume, [(0, 0), *[(1, 1)] * 3, (0, 0)], constant_values=fill)
    places = [np.clip(axis.coordinates, -1, extent) + 1 for axis, extent in zip(sweeps, volume.shape[1:], strict=False)]
    return np.array([bordered[:, z[:, None, None], y[:, None], x] for z, y, x in itertools.product(*places)])


@reference(Conv3D)
def convolution(layer: Conv3D, x: Array, weights: Array, bias: Array | None = None) -> Expected:
    volume, filters = relabelled(x, layer.layout, "NDHWC"), relabelled(weights, layer.weights_layout, "ODHWI")
    voxels = _under_each_tap(volume, _sweeps(layer, volume, filters.shape[1:4]), 0)
    grouped = filters.reshape(layer.groups, -1, len(voxels), filters.shape[-1])
    sums = np.einsum("tndhwgi,goti->ndhwgo", voxels.reshape(*voxels.shape[:-1], layer.groups, -1), grouped)
    result = activate(layer.activation, sums.reshape(*sums.shape[:4], -1) + (0 if bias is None else bias))
    return summed(relabelled(result, "NDHWC", layer.layout), filters[0].size)


@reference(Pooling3dLayer)
def pooling(layer: Pooling3dLayer, x: Array) -> Expected:
    volume = relabelled(x, layer.layout, "NDHWC")
    size = volume.shape[1:4] if layer.size is None else [_along(layer.size, axis) for axis in range(3)]
    sweeps = _sweeps(layer, volume, size, ceil_mode=layer.ceil_mode)
    if layer.kind == "max":
        return exact(relabelled(_under_each_tap(volume, sweeps, -np.inf).max(0), "NDHWC", layer.layout))
    counts = []
    for (places, before, after), extent in zip(sweeps, volume.shape[1:], strict=False):
        low, high = (-before, extent + after) if layer.count_padding else (0, extent)
        counts.append(((low <= places) & (places < high)).sum(0))
    power = 2 if layer.kind == "l2" else 1
    means = (
        _under_each_tap(volume**power, sweeps, 0).sum(0) / np.maximum(np.einsum("d,h,w->dhw", *counts), 1)[..., None]
    )
    return summed(relabelled(means ** (1 / power), "NDHWC", layer.layout), math.prod(size))


def _draw_triple(draw: Draw, low: int, high: int) -> tuple[int, int, int]:
    return *draw.pair(low, high), draw.integer(low, high)


def _draw_sliding(draw: Draw) -> dict[str, Any]:
    uneven = tuple(draw.pair(0, 2) for _ in range(3))
    paddings: list[Any] = [0, 1, "same", "same_lower", _draw_triple(draw, 0, 1), uneven]
    return {
        "layout": draw.one_of("NDHWC", "NCDHW"),
        "stride": draw.one_of(1, 1, 2, _draw_triple(draw, 1, 3)),
        "dilation": draw.one_of(1, 1, _draw_triple(draw, 1, 2)),
        "padding": draw.one_of(*paddings),
    }


def _draw_volume(draw: Draw, layer: VolumeFunction, taps: Sequence[int], channels: int) -> Shape:
    depth, height, width = ((taps[axis] - 1) * _along(layer.dilation, axis) + draw.integer(1, 5) for axis in range(3))
    return shape_in(layer.layout, N=draw.integer(1, 2), D=depth, H=height, W=width, C=channels)


@cases
def volume_convolutions(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 700):
        groups, order = draw.one_of(1, 1, 2), draw.one_of("ODHWI", "OIDHW", "DHWIO")
        layer = Conv3D(groups=groups, weights_layout=order, activation=draw_activation(draw), **_draw_sliding(draw))
        taps, depth, channels = (
            draw.one_of((3, 3, 3), _draw_triple(draw, 1, 3)),
            draw.extent(9),
            groups * draw.extent(17),
        )
        shape = shape_in(order, O=channels, D=taps[0], H=taps[1], W=taps[2], I=depth)
        weights = draw.operand(shape, values=unit_weights(math.prod(taps) * depth))
        x = _draw_volume(draw, layer, taps, groups * depth)
        yield Case(layer, x, weights, draw.optional(draw.operand((channels,))), serves="Convolution3d")


@cases
def volume_poolings(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(40, 900):
        kind, size = draw.one_of("max", "average", "l2"), _draw_triple(draw, 1, 3)
        layer = Pooling3dLayer(
            kind, size=size, ceil_mode=draw.chance(), count_padding=draw.chance(), **_draw_sliding(draw)
        )
        yield Case(layer, _draw_volume(draw, layer, size, draw.extent(33)), serves="Pooling3d")
    yield Case(Pooling3dLayer("average"), (2, 3, 4, 5, 6))
