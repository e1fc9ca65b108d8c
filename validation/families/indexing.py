"""Gathers and scatters. The references go one index at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import Gather, GatherElements, GatherNd, Scatter, ScatterElements, ScatterNd
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.families.movement import draw_any_type
from arm_compute_py.validation.families.unary import INTEGERS
from arm_compute_py.validation.values import values, with_specials

REDUCTIONS: dict[str, Callable[[Array, Array], Array]] = {
    "update": lambda old, new: new,
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def _is_ignored(layer: Any, place: Sequence[Any], extents: Sequence[int]) -> bool:
    inside = all(0 <= index < extent for index, extent in zip(place, extents, strict=False))
    return layer.out_of_range != "error" and not inside


def _fetch(layer: Any, x: Array, place: Sequence[Any]) -> Any:
    return 0 if _is_ignored(layer, place, x.shape) else x[tuple(place)]


def _replaced(place: Shape, axis: int, index: Any) -> list[Any]:
    changed = list(place)
    changed[axis] = index
    return changed


def _scattered(layer: Any, x: Array, moves: Iterator[tuple[Any, Array]]) -> Expected:
    """Each step is rounded to float32, so that any other order of the updates shows."""
    for place, update in moves:
        if not _is_ignored(layer, place, x.shape):
            result = REDUCTIONS[layer.reduction](x[tuple(place)], update)
            x[tuple(place)] = result.astype(np.float32) if x.dtype.kind == "f" else result
    return exact(x)


@reference(Gather)
def gather(layer: Gather, x: Array, indices: Array) -> Expected:
    axis, batch = layer.axis % x.ndim, layer.batch_dims
    result = np.empty((*x.shape[:axis], *indices.shape[batch:], *x.shape[axis + 1 :]), x.dtype)
    between = (slice(None),) * (axis - batch)
    for place in np.ndindex(indices.shape):
        slices = np.moveaxis(x[place[:batch]], axis - batch, 0)
        result[*place[:batch], *between, *place[batch:]] = _fetch(layer, slices, [indices[place]])
    return exact(result)


@reference(GatherNd)
def gather_nd(layer: GatherNd, x: Array, indices: Array) -> Expected:
    result = np.empty((*indices.shape[:-1], *x.shape[layer.batch_dims + indices.shape[-1] :]), x.dtype)
    for place in np.ndindex(indices.shape[:-1]):
        result[place] = _fetch(layer, x, [*place[: layer.batch_dims], *indices[place]])
    return exact(result)


@reference(GatherElements)
def gather_elements(layer: GatherElements, x: Array, indices: Array) -> Expected:
    result = np.empty(indices.shape, x.dtype)
    for place, index in np.ndenumerate(indices):
        result[place] = _fetch(layer, x, _replaced(place, layer.axis, index))
    return exact(result)


@reference(ScatterNd)
def scatter_nd(layer: ScatterNd | Scatter, x: Array, indices: Array, updates: Array) -> Expected:
    return _scattered(layer, x, ((indices[place], updates[place]) for place in np.ndindex(indices.shape[:-1])))


@reference(Scatter)
def scatter(layer: Scatter, x: Array, updates: Array, indices: Array) -> Expected:
    return scatter_nd(layer, np.zeros_like(x) if layer.zero_initialization else x, indices, updates)


@reference(ScatterElements)
def scatter_elements(layer: ScatterElements, x: Array, indices: Array, updates: Array) -> Expected:
    moves = ((_replaced(place, layer.axis, index), updates[place]) for place, index in np.ndenumerate(indices))
    return _scattered(layer, x, moves)


@values
def coordinates(rng: Generator, shape: Shape, extents: Shape | int, signed: bool, strays: bool) -> Array:
    """`extents` runs along the last axis. Strays lie just outside, or are in range only in their low bits."""
    inside = rng.integers(np.negative(extents) * signed, extents, shape)
    outside = np.where(rng.random(shape) < 0.5, extents, inside + rng.choice([2**31, 2**32, -(2**63) + 2**20], shape))
    return np.where(rng.random(shape) < 0.15 * strays, outside, inside)


def draw_indices(draw: Draw, shape: Shape, extents: Shape | int, lenient: str) -> tuple[Operand, str]:
    """And the `out_of_range` that suits them."""
    dtype, strays = draw.one_of("int64", "int64", "int32", "int32", "uint32", "int16", "uint64"), draw.chance(0.25)
    indices = draw.operand(shape, dtype, coordinates(extents, dtype.startswith("int"), strays))
    return indices, lenient if strays else "error"


def draw_reduction(draw: Draw, turn: int) -> tuple[str, str]:
    """And a type that it takes."""
    reduction = list(REDUCTIONS)[turn % len(REDUCTIONS)]
    return reduction, draw_any_type(draw) if reduction == "update" else draw.one_of("float32", draw.one_of(*INTEGERS))


@cases
def gathers(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 1000):
        x = draw.operand(draw.shape(draw.integer(1, 4), size=600), draw_any_type(draw))
        axis = draw.axis(len(x.shape))
        batch = draw.integer(0, axis % len(x.shape)) if draw.chance(0.3) else 0
        shape = (*x.shape[:batch], *draw.shape(draw.integer(0, 2), size=20))
        indices, rule = draw_indices(draw, shape, x.shape[axis], "zero")
        yield Case(Gather(axis=axis, batch_dims=batch, out_of_range=rule), x, indices, serves="Gather")
    for axis in (0, 1):
        yield Case(Gather(axis=axis), (8, 8), Operand((2500,), "int32", coordinates(8, True, False)))
    yield Case(Gather(), (5, 3), Operand((0,), "int64"))
    yield Case(Gather(out_of_range="zero"), (0, 3), Operand((2,), "int64"))


@cases
def gathers_by_coordinates(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(20, 800):
        x = draw.operand(draw.shape(size=600), draw_any_type(draw))
        batch = draw.integer(0, len(x.shape) - 1) if draw.chance(0.4) else 0
        extents = x.shape[batch : draw.integer(batch + 1, len(x.shape))]
        shape = (*x.shape[:batch], *draw.shape(draw.integer(0, 2), size=12), len(extents))
        indices, rule = draw_indices(draw, shape, extents, "zero")
        yield Case(GatherNd(batch_dims=batch, out_of_range=rule), x, indices, serves="GatherNd")


@cases
def elementwise_indexing(draw: Draw) -> Iterator[Case]:
    for turn in draw.times(18, 800):
        shape, (reduction, dtype) = draw.shape(draw.integer(1, 4), size=100), draw_reduction(draw, turn)
        axis = draw.axis(len(shape))
        reached = [draw.one_of(extent, extent, draw.integer(1, extent)) for extent in shape]
        reached[axis] = draw.extent(17)
        x, updates = draw.operand(shape, dtype), draw.operand(tuple(reached), dtype)
        indices, rule = draw_indices(draw, updates.shape, shape[axis], "zero")
        yield Case(GatherElements(axis=axis, out_of_range=rule), x, indices)
        indices, rule = draw_indices(draw, updates.shape, shape[axis], "skip")
        yield Case(ScatterElements(axis=axis, reduction=reduction, out_of_range=rule), x, indices, updates)


@cases
def scatters(draw: Draw) -> Iterator[Case]:
    for turn in draw.times(18, 1000):
        shape, (reduction, dtype) = draw.shape(draw.integer(1, 4), size=600), draw_reduction(draw, turn)
        depth, listed = draw.integer(1, len(shape)), draw.shape(draw.integer(0, 2), size=40)
        x, updates = draw.operand(shape, dtype), draw.operand((*listed, *shape[depth:]), dtype)
        indices, rule = draw_indices(draw, (*listed, depth), shape[:depth], "skip")
        yield Case(ScatterNd(reduction=reduction, out_of_range=rule), x, indices, updates)
        layer = Scatter(reduction=reduction, out_of_range=rule, zero_initialization=draw.chance())
        yield Case(layer, x, updates, indices)
    # Many updates of each place, and few.
    for reduction, places, row in (("add", 3, (70,)), ("add", 700, ()), ("update", 700, (2,))):
        indices = Operand((2100, 1), "int32", coordinates(places, True, False))
        yield Case(ScatterNd(reduction=reduction), (places, *row), indices, (2100, *row))
    for reduction in ("max", "min"):
        for row in ((), (19,)):
            x, updates = (Operand((40, *row), values=with_specials()) for _ in "xu")
            yield Case(
                ScatterNd(reduction=reduction), x, Operand((40, 1), "int32", coordinates(40, True, False)), updates
            )
    yield Case(ScatterNd(), (5, 3), Operand((0, 1), "int64"), (0, 3))
