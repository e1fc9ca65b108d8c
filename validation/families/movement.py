"""Copies, reshapes, permutations, concatenation and padding."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import ConcatenateLayer, Copy, FlattenLayer, PadLayer, Permute, ReshapeLayer
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, constant, exact, reference


def draw_any_type(draw: Draw) -> str:
    """Of every size, for Functions that only move elements."""
    return draw.one_of("float32", "float32", "float32", "float16", "int64", "int32", "int16", "int8", "uint8", "bool")


@reference(Copy)
def copy(layer: Copy, x: Array) -> Expected:
    return exact(x)


@reference(ReshapeLayer)
def reshape(layer: ReshapeLayer, x: Array) -> Expected:
    return exact(x.reshape(layer.shape))


@reference(FlattenLayer)
def flatten(layer: FlattenLayer, x: Array) -> Expected:
    return exact(x.reshape(math.prod(x.shape[: layer.axis]), -1))


@reference(Permute)
def permute(layer: Permute, x: Array) -> Expected:
    return exact(x.transpose(layer.order))


@reference(ConcatenateLayer)
def concatenate(layer: ConcatenateLayer, *parts: Array) -> Expected:
    return exact(np.concatenate(parts, layer.axis))


@reference(PadLayer)
def pad(layer: PadLayer, x: Array) -> Expected:
    crops = np.maximum(np.negative(layer.padding), 0)
    kept = x[tuple(slice(front, end - back) for (front, back), end in zip(crops, x.shape, strict=True))]
    options: Any = {"constant_values": layer.value} if layer.mode == "constant" else {"mode": layer.mode}
    return exact(np.pad(kept, np.maximum(layer.padding, 0), **options))


@cases
def copies(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(15, 300):
        yield Case(Copy(), Operand(draw.shape(), draw_any_type(draw)))
    for _ in draw.times(5, 50):
        yield Case(Copy(), constant(draw.shape(), draw_any_type(draw)), serves="Constant")
    for shape in ((), (0, 3), (300007,)):
        yield Case(Copy(), shape)


@cases
def reshapes(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(20, 500):
        shape = draw.shape()
        extents = draw.shuffled(shape)
        cut = draw.integer(0, len(extents))
        target = (*extents[:cut], draw.one_of(-1, math.prod(extents[cut:])))
        yield Case(ReshapeLayer(target), draw.operand(shape, draw_any_type(draw)), serves="Reshape")
    for _ in draw.times(15, 300):
        shape = draw.shape()
        yield Case(FlattenLayer(axis=draw.integer(-len(shape), len(shape))), Operand(shape, draw_any_type(draw)))


@cases
def permutations(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(50, 1500):
        shape = draw.shape(draw.integer(2, 6))
        order = draw.shuffled(range(len(shape)))
        yield Case(Permute(order), Operand(shape, draw_any_type(draw)), serves="Permute")
    for _ in draw.times(40, 800):
        yield Case(Permute(), Operand((draw.extent(), draw.extent()), draw_any_type(draw)), serves="Transpose")
    yield Case(Permute((0, 3, 1, 2)), (1, 57, 55, 35))


@cases
def concatenations(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(40, 1200):
        shape, dtype = list(draw.shape(size=300)), draw_any_type(draw)
        axis, parts = draw.axis(len(shape)), []
        for _ in range(draw.integer(1, 5)):
            shape[axis] = 0 if draw.chance(0.05) else draw.extent(17)
            parts.append(Operand(tuple(shape), dtype, constant=draw.chance(0.2)))
        yield Case(ConcatenateLayer(axis=axis), *parts, serves="Concat")


@cases
def constant_padding(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(40, 1200):
        shape, dtype = draw.shape(draw.integer(1, 4), size=500), draw_any_type(draw)
        padding = tuple(draw.pair(-(extent // 2) if draw.chance(0.2) else 0, draw.one_of(0, 3)) for extent in shape)
        value = draw.one_of(0.0, -1.5, -math.inf) if "float" in dtype else draw.one_of(0, 1)
        yield Case(PadLayer(padding, value=value), Operand(shape, dtype), serves="Pad")


@cases
def padding_from_the_tensor(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 1200):
        shape, mode = draw.shape(draw.integer(1, 4), size=200), draw.one_of("reflect", "symmetric", "edge", "wrap")
        crops = [-((extent - 1) // 2) if draw.chance(0.2) else 0 for extent in shape]
        padding = tuple(draw.pair(crop, draw.one_of(0, 2, 20 // len(shape))) for crop in crops)
        yield Case(PadLayer(padding, mode=mode), draw.operand(shape, draw_any_type(draw)), serves="Pad")
