"""Shapes as tensors, and movements that take their amounts as operands."""

import math
from functools import lru_cache

import numpy as np

from arm_compute_py.core.data_types import INT64, INTEGER_TYPES
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div
from arm_compute_py.graph.importers.functions.base import (
    NUMBER_TYPES,
    Ints,
    Movement,
    Operator,
    integers,
    like,
    listed,
    number,
    positions,
    scalar,
)
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import (
    checked_axes,
    checked_integers,
    require_shape,
    require_types,
)
from arm_compute_py.runtime.program import Program


@lru_cache(maxsize=256)
def _extents(shape: Ints) -> View:
    """Equal shapes are one constant, so that the same arithmetic on them is done once."""
    return View.adopting(np.array(shape, INT64))


class Shape(Movement):
    start: int = 0
    end: int | None = None

    def lower(self, program: Program, x: View) -> View:
        return _extents(x.shape[self.start : self.end])


class Size(Movement):
    def lower(self, program: Program, x: View) -> View:
        return _extents((x.size,))[0]


class Range(Operator):
    static = (0, 1, 2)
    ignored = ("stash_type",)

    def lower(self, program: Program, start: View, limit: View, delta: View) -> View:
        require_types(NUMBER_TYPES, start=start, limit=limit, delta=delta)
        first, end, step = number("start", start), number("limit", limit), number("delta", delta)
        if not step or not math.isfinite((end - first) / step):
            raise Error(f"start, limit and delta are {first}, {end} and {step}, expected a finite number of steps")
        count = ceil_div(end - first, step) if start.dtype in INTEGER_TYPES else math.ceil((end - first) / step)
        steps = cast(positions(program, min(max(count, 0), 2**62)), start.dtype)
        return program.compute(ADD(MULTIPLY(steps, scalar("delta", delta)), scalar("start", start)))


class Reshape(Movement):
    """A zero in the shape keeps the input's extent, unless `allowzero`."""

    static = (1,)

    allowzero: int = 0

    def lower(self, program: Program, x: View, shape: View) -> View:
        extents = integers("shape", shape)
        if not self.allowzero:
            if 0 in extents[x.rank :]:
                raise Error(f"shape {extents} copies an axis that {x.shape} does not have")
            extents = tuple(extent or x.shape[axis] for axis, extent in enumerate(extents))
        return functions.ReshapeLayer(extents).lower(program, x)


class Squeeze(Movement):
    static = (1,)

    axes: Ints | None = None

    def lower(self, program: Program, x: View, axes: View | None = None) -> View:
        units = tuple(axis for axis, extent in enumerate(x.shape) if extent == 1)
        dropped = checked_axes(listed("axes", axes, self.axes or ()) or units, x.rank)
        if not set(dropped) <= set(units):
            raise Error(f"x has shape {x.shape}, expected an extent of 1 along the axes {tuple(dropped)}")
        return x[tuple(0 if axis in dropped else slice(None) for axis in range(x.rank))]


class Unsqueeze(Movement):
    static = (1,)

    axes: Ints | None = None

    def lower(self, program: Program, x: View, axes: View | None = None) -> View:
        given = listed("axes", axes, self.axes)
        added = checked_axes(given, x.rank + len(given))
        result = x[tuple(None if axis in added else slice(None) for axis in range(x.rank + len(added)))]
        View.empty(result.shape, x.dtype)  # checks the limits
        return result


class Tile(Movement):
    static = (1,)

    def lower(self, program: Program, x: View, repeats: View) -> View:
        return functions.Tile(checked_integers("repeats", integers("repeats", repeats), x.rank)).lower(program, x)


class ReverseSequence(Movement):
    batch_axis: int = 1
    time_axis: int = 0

    def lower(self, program: Program, x: View, lengths: View) -> View:
        batch_axis, time_axis = checked_axes((self.batch_axis, self.time_axis), min(x.rank, 2))
        require_types([INT64], sequence_lens=lengths)
        require_shape((x.shape[batch_axis],), sequence_lens=lengths)
        times = positions(program, x.shape[time_axis], x.rank - 1 - time_axis)
        last = ADD(lengths[(slice(None), *[None] * (x.rank - 1 - batch_axis))], like(lengths, -1))
        sources = program.compute(select(compare("less_equal", times, last), Operation("subtract")(last, times), times))
        return functions.GatherElements(axis=time_axis).lower(program, x, sources.broadcast_to(x.shape))
