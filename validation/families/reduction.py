"""Reductions and running sums."""

import math
from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import ArgMinMaxLayer, CumSum, ReduceMean, ReductionOperation
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, summed
from arm_compute_py.validation.values import given, integers, uniform, with_specials

LONG_SHAPES = ((3, 9001), (1031, 19), (20011,), (2, 300, 3, 70), (5, 1500))


@reference(ReductionOperation)
def reduction(layer: ReductionOperation, x: Array) -> Expected | Array:
    axis, keep = layer.axis, layer.keep_dims
    if layer.kind.startswith("arg_") and isinstance(axis, int):
        return np.asarray(getattr(np, layer.kind.replace("_", ""))(x, axis, keepdims=keep), np.int32)
    if layer.kind in ("min", "max"):
        return exact(getattr(np, layer.kind)(x, axis, keepdims=keep))
    terms = x * x if layer.kind == "sum_square" else x
    total = np.asarray((np.prod if layer.kind == "product" else np.sum)(terms, axis, x.dtype, keepdims=keep))
    count = x.size // max(total.size, 1)
    divisor = count if layer.kind == "mean" else 1
    if x.dtype.kind == "i":
        return np.asarray(np.trunc(total / divisor), np.int32)
    return summed(total / divisor, count, 0 if layer.kind == "product" else math.sqrt(count) / max(divisor, 1))


@reference(ReduceMean)
def mean(layer: ReduceMean, x: Array) -> Expected | Array:
    return reduction(ReductionOperation("mean", axis=layer.axis, keep_dims=layer.keep_dims), x)


@reference(ArgMinMaxLayer)
def place_of_extreme(layer: ArgMinMaxLayer, x: Array) -> Array:
    find = np.argmax if layer.kind == "max" else np.argmin
    return np.asarray(find(x, layer.axis, keepdims=layer.keep_dims), layer.dtype)


@reference(CumSum)
def running_sum(layer: CumSum, x: Array) -> Expected | Array:
    terms = np.moveaxis(x, layer.axis, -1)[..., :: -1 if layer.reverse else 1]
    if layer.exclusive:
        terms = np.concatenate([np.zeros_like(terms[..., :1]), terms[..., :-1]], axis=-1)
    sums = np.moveaxis(np.cumsum(terms, -1, x.dtype)[..., :: -1 if layer.reverse else 1], -1, layer.axis)
    return sums if x.dtype.kind == "i" else summed(sums, terms.shape[-1], math.sqrt(terms.shape[-1]))


def draw_axes(draw: Draw, rank: int) -> int | tuple[int, ...]:
    return draw.axis(rank) if draw.chance() else draw.shuffled(range(rank))[: draw.integer(1, rank)]


def _draw_input(draw: Draw, shape: Shape, kind: str) -> Operand:
    if draw.chance(0.3):
        return Operand(shape, "int32", draw.one_of(None, integers(-3, 3)))
    if kind == "product":
        return Operand(shape, values=uniform(0.9, 1.1) if math.prod(shape) < 5000 else given([1, -1, 2, 0.5]))
    ties = [integers(-2, 2), given([-np.inf]), given([np.inf])] if kind.endswith(("min", "max")) else []
    return Operand(shape, values=draw.one_of(None, None, with_specials(0.02), *ties))


@cases
def reductions(draw: Draw) -> Iterator[Case]:
    for kind in ("sum", "sum_square", "mean", "product", "min", "max", "arg_min", "arg_max"):
        for _ in draw.times(25, 500):
            shape = draw.one_of(*LONG_SHAPES) if draw.chance(0.15) and kind != "product" else draw.shape()
            axis = draw.axis(len(shape)) if kind.startswith("arg_") else draw.optional(draw_axes(draw, len(shape)))
            layer = ReductionOperation(kind, axis=axis, keep_dims=draw.chance())
            yield Case(layer, _draw_input(draw, shape, kind), serves="Reduce")
    for kind in ("sum", "product"):
        yield Case(ReductionOperation(kind, axis=1), (3, 0, 2))
        yield Case(ReductionOperation(kind, axis=1), (0, 3))
        yield Case(ReductionOperation(kind), ())
    for _ in draw.times(20, 500):
        shape = draw.shape()
        layer_mean = ReduceMean(axis=draw_axes(draw, len(shape)), keep_dims=draw.chance())
        yield Case(layer_mean, _draw_input(draw, shape, "mean"), serves="Mean")


@cases
def extremes(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 800):
        shape, dtype = draw.shape(), draw.one_of("int32", "uint32", "int64")
        layer = ArgMinMaxLayer(
            draw.one_of("max", "min"), axis=draw.axis(len(shape)), keep_dims=draw.chance(), dtype=dtype
        )
        yield Case(layer, _draw_input(draw, shape, layer.kind), serves="ArgMinMax")


@cases
def running_sums(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(50, 1200):
        shape = draw.one_of(*LONG_SHAPES, (8193, 3)) if draw.chance(0.2) else draw.shape()
        layer = CumSum(axis=draw.axis(len(shape)), exclusive=draw.chance(), reverse=draw.chance())
        yield Case(layer, _draw_input(draw, shape, "sum"))
