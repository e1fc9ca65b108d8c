"""Fill and Range."""

import math
from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import Fill, Range
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, summed
from arm_compute_py.validation.families.unary import EVERY_TYPE, INTEGERS


@reference(Fill)
def fill(layer: Fill, like: Array | None = None) -> Expected:
    if like is None:
        return exact(np.full(layer.shape or (), layer.value, layer.dtype or "float32"))
    return exact(np.full_like(like, layer.value, layer.dtype, shape=layer.shape))


@reference(Range)
def sequence(layer: Range) -> Array | Expected:
    if np.dtype(layer.dtype).kind == "f":
        return summed(np.arange(layer.start, layer.end, layer.step, dtype=float), 1, abs(layer.start))
    return np.array(range(int(layer.start), int(layer.end), int(layer.step)), layer.dtype)


@cases
def fills(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(15, 400):
        dtype, shape = draw.one_of(*EVERY_TYPE), draw.shape()
        value = draw.one_of(-1.5, math.inf, math.nan) if "float" in dtype else draw.one_of(0, 1)
        if draw.chance():
            yield Case(Fill(value, shape=shape, dtype=dtype), serves="Fill")
        else:
            yield Case(Fill(value), Operand(shape, dtype))
    yield Case(Fill(2**64 - 1, shape=(3, 9001), dtype="uint64"))


@cases
def ranges(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(8, 300):
        start, step = draw.integer(-999, 999) / 10, draw.one_of(1, -1, 0.1, -0.375, 7.3)
        yield Case(Range(start=start, end=start + step * (draw.integer(-9, 5000) - 0.5), step=step))
    for index in draw.times(16, 400):
        dtype = INTEGERS[index % len(INTEGERS)]
        ends = draw.shuffled((int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)))
        step = (ends[1] - ends[0]) // draw.integer(1, 3000) or 1
        yield Case(Range(start=ends[0], end=ends[1], step=step, dtype=dtype))
    yield Case(Range(end=2048, dtype="int64"))
    yield Case(Range(end=0))
