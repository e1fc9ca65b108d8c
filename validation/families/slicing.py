"""Slices, splits, stacks and tiles."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import Reverse, Slice, Split, StackLayer, StridedSlice, Tile, Transpose, Unstack
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.families.movement import draw_any_type


def _slices(layer: Slice | StridedSlice) -> list[slice]:
    return list(map(slice, layer.starts, layer.ends, np.broadcast_to(layer.steps, len(layer.starts))))


@reference(Slice)
def part(layer: Slice, x: Array) -> Expected:
    for axis, picked in zip(layer.axes or range(x.ndim), _slices(layer), strict=False):
        x = x.take(np.arange(x.shape[axis])[picked], axis)
    return exact(x)


@reference(StridedSlice)
def strided_slice(layer: StridedSlice, x: Array) -> Expected:
    key: list[Any] = []
    for place, picked in enumerate(_slices(layer)):
        bit = 2**place
        if (layer.ellipsis_mask | layer.new_axis_mask) & bit:
            key.append(... if layer.ellipsis_mask & bit else np.newaxis)
        elif layer.shrink_axis_mask & bit:
            key.append(picked.start)
        else:
            start, end = None if layer.begin_mask & bit else picked.start, None if layer.end_mask & bit else picked.stop
            key.append(slice(start, end, picked.step))
    return exact(x[tuple(key)])


@reference(Reverse)
def reverse(layer: Reverse, x: Array) -> Expected:
    return exact(np.flip(x, layer.axes))


@reference(Transpose)
def transpose(layer: Transpose, x: Array) -> Expected:
    return exact(np.atleast_2d(x).swapaxes(-1, -2))


@reference(Split)
def split(layer: Split, x: Array) -> tuple[Expected, ...]:
    total = x.shape[layer.axis]
    if isinstance(layer.parts, int):
        extents = [-(-total // layer.parts)] * layer.parts
    else:
        extents = [total - sum(layer.parts) - 1 if extent == -1 else extent for extent in layer.parts]
    return tuple(map(exact, np.split(x, np.cumsum(extents)[:-1], layer.axis)))


@reference(Unstack)
def unstack(layer: Unstack, x: Array) -> tuple[Expected, ...]:
    return tuple(map(exact, np.moveaxis(x, layer.axis, 0)))


@reference(StackLayer)
def stack(layer: StackLayer, *parts: Array) -> Expected:
    return exact(np.stack(parts, layer.axis))


@reference(Tile)
def tile(layer: Tile, x: Array) -> Expected:
    return exact(np.tile(x, layer.multiples))


def draw_bounds(draw: Draw, extents: list[int]) -> dict[str, Any]:
    """Usually with elements between them, and counted from either end."""
    bounds = []
    for extent in extents:
        step = draw.one_of(1, 1, 1, 2, 3, -1, -2)
        low = draw.one_of(None, -(2**63), draw.integer(0, extent // 2), draw.integer(0, extent // 2) - extent)
        high = draw.one_of(None, 2**63 - 1, draw.integer(extent // 2, extent + 1))
        bounds.append((low, high, step) if step > 0 else (high, low, step))
    return dict(zip(("starts", "ends", "steps"), zip(*bounds, strict=True), strict=True))


@cases
def slices(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(25, 1000):
        shape = draw.shape()
        axes = draw.optional(draw.shuffled(range(-len(shape), 0))[: draw.integer(1, len(shape))])
        bounds = draw_bounds(draw, [shape[axis] for axis in axes or range(draw.integer(1, len(shape)))])
        yield Case(Slice(axes=axes, **bounds), Operand(shape, draw_any_type(draw)), serves="Slice")
    yield Case(Slice(starts=(1, -1), ends=(2**63 - 1, -(2**63)), steps=(2, -1), axes=(2, 3)), (1, 3, 7, 9))


@cases
def strided_slices(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(25, 1000):
        roles = [draw.one_of("slice", "slice", "slice", "shrink_axis", "new_axis") for _ in range(draw.integer(1, 4))]
        if draw.chance(0.3):
            roles.insert(draw.integer(0, len(roles)), "ellipsis")
        extents = [draw.extent(9) for _ in roles]
        shape: list[int] = []
        for role, extent in zip(roles, extents, strict=True):
            shape += [extent] * {"new_axis": 0, "ellipsis": draw.integer(0, 2)}.get(role, 1)
        options = draw_bounds(draw, extents)
        options["starts"] = tuple(
            draw.axis(extent) if role == "shrink_axis" else start
            for role, extent, start in zip(roles, extents, options["starts"], strict=True)
        )
        for name in ("shrink_axis", "new_axis", "ellipsis"):
            options[f"{name}_mask"] = sum(2**place for place, role in enumerate(roles) if role == name)
        options["begin_mask"] = draw.integer(0, 31) & ~options["shrink_axis_mask"]
        layer = StridedSlice(end_mask=draw.integer(0, 31), **options)
        yield Case(layer, Operand(tuple(shape), draw_any_type(draw)), serves="StridedSlice")


@cases
def reversals_and_transposes(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(15, 500):
        x = Operand(draw.shape(), draw_any_type(draw))
        axes = draw.shuffled(range(len(x.shape)))[: draw.integer(0, len(x.shape))]
        yield Case(Reverse(axes=draw.one_of(None, -1, axes, axes)), x)
        yield Case(Transpose(), x)


@cases
def splits_and_stacks(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(15, 500):
        shape, dtype = draw.shape(draw.integer(0, 3), size=300), draw_any_type(draw)
        axis, count = draw.axis(len(shape) + 1), draw.integer(1, 4)
        extents = [draw.integer(0, 9) for _ in range(count)]
        uneven = count * draw.integer(2, 9) - (count > 1 and draw.chance())
        stacked, cut, shared = (
            Operand(tuple(np.insert(shape, axis % (len(shape) + 1), extent).astype(int).tolist()), dtype)
            for extent in (count, sum(extents), uneven)
        )
        if draw.chance():
            extents[draw.axis(count)] = -1
        yield Case(Split(parts=tuple(extents), axis=axis), cut, serves="Splitter")
        yield Case(Split(parts=count, axis=axis), shared)
        yield Case(Unstack(count=count, axis=axis), stacked)
        yield Case(StackLayer(axis=axis), *(draw.operand(shape, dtype) for _ in range(count)), serves="Stack")


@cases
def tiles(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(20, 600):
        multiples = tuple(0 if draw.chance(0.02) else draw.integer(1, 3) for _ in range(draw.integer(1, 5)))
        yield Case(Tile(multiples), draw.operand(draw.shape(size=200), draw_any_type(draw)))
    yield Case(Tile((2,) * 6), (2, 3, 2, 3, 2, 3))
