"""Reductions and running totals.

The reduction kernels take float32 and int32. Narrower integers are widened for them, and the 64-bit types and uint32
are reduced by elementwise kernels, half against half.
"""

import math
from collections.abc import Sequence

import numpy as np

from arm_compute_py.core.data_types import BOOL, FLOAT32, FLOAT64, INT32, INT64, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Operand, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import (
    FLOAT_TYPES,
    NUMBER_TYPES,
    Ints,
    Operator,
    integer,
    like,
    listed,
    positions,
)
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axes, checked_axis, require_types
from arm_compute_py.runtime.functions.reduction import reduce
from arm_compute_py.runtime.program import Program, empty_like

COMBINATIONS = {"sum": ADD, "product": MULTIPLY, "max": Operation("maximum"), "min": Operation("minimum")}


def _has_kernel(dtype: DataType) -> bool:
    return dtype == FLOAT32 or np.can_cast(dtype, INT32)


def _for_kernel(program: Program, x: View) -> View:
    return x if x.dtype == FLOAT32 else program.compute(cast(x, INT32))


def _identity(kind: str, dtype: DataType) -> float:
    if kind in ("sum", "product"):
        return int(kind == "product")
    if dtype.kind == "f":
        return math.inf if kind == "min" else -math.inf
    lowest, highest = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return highest if kind == "min" else lowest


def reduced(program: Program, kind: str, terms: Operand, axes: Sequence[int]) -> View:
    """One of `COMBINATIONS` over any type. The axes stay, with an extent of one."""
    x = program.compute(terms)
    if x.size == 0:
        shape = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
        return View.filled(_identity(kind, x.dtype), shape, x.dtype)
    if axes and _has_kernel(x.dtype):
        return program.compute(cast(reduce(program, kind, _for_kernel(program, x), axes), x.dtype))
    for axis in axes:
        rows = x.move_axis(axis, 0)
        while (count := rows.shape[0]) > 1:
            half, rest = count // 2, count - count // 2
            halved = empty_like(rows, (rest, *rows.shape[1:]))
            program.evaluate(COMBINATIONS[kind](rows[:half], rows[rest:]), halved[:half])
            program.add(CopyKernel(rows[half:rest], halved[half:]))
            rows = halved
        x = rows.move_axis(0, axis)
    return x


def mean(program: Program, x: View, axes: Sequence[int]) -> View:
    if x.dtype == FLOAT32 and axes:
        return reduce(program, "sum", x, axes, mean=True)
    total = reduced(program, "sum", x if x.dtype.kind == "f" or x.dtype.itemsize == 8 else cast(x, INT64), axes)
    count = like(total, math.prod(x.shape[axis] for axis in axes))
    return program.compute(cast(Operation("divide")(total, count), x.dtype))


def log_sum_exp(program: Program, x: View, axes: Sequence[int]) -> Operand:
    largest = reduced(program, "max", x, axes)
    is_finite = compare("less", Operation("abs")(largest), like(x, math.inf))
    shift = program.compute(select(is_finite, largest, like(x, 0)))
    return ADD(
        Operation("log")(reduced(program, "sum", Operation("exp")(Operation("subtract")(x, shift)), axes)), shift
    )


def without_axes(x: View, axes: Sequence[int]) -> View:
    return x[tuple(0 if axis in axes else slice(None) for axis in range(x.rank))]


class Reduce(Operator):
    static = (1,)

    kind: str
    axes: Ints | None = None
    keepdims: int = 1
    noop_with_empty_axes: int = 0

    def lower(self, program: Program, x: View, axes: View | None = None) -> View:
        require_types(NUMBER_TYPES | {BOOL} if self.kind in ("Max", "Min") else NUMBER_TYPES, x=x)
        given = listed("axes", axes, self.axes or ())
        chosen = checked_axes(given if given or self.noop_with_empty_axes else None, x.rank)
        is_real = self.kind in ("L2", "LogSum", "LogSumExp") and x.dtype not in FLOAT_TYPES
        result = self._reduce(program, program.compute(cast(x, FLOAT64)) if is_real else x, chosen)
        result = program.compute(cast(result, x.dtype))
        return result if self.keepdims else without_axes(result, chosen)

    def _reduce(self, program: Program, x: View, axes: Sequence[int]) -> Operand:
        match self.kind:
            case "Mean":
                return mean(program, x, axes)
            case "L1":
                return reduced(program, "sum", Operation("abs")(x), axes)
            case "SumSquare" | "L2":
                is_fused = x.dtype == FLOAT32 and axes
                total = (
                    reduce(program, "sum_square", x, axes)
                    if is_fused
                    else reduced(program, "sum", MULTIPLY(x, x), axes)
                )
                return Operation("sqrt")(total) if self.kind == "L2" else total
            case "LogSum":
                return Operation("log")(reduced(program, "sum", x, axes))
            case "LogSumExp":
                return log_sum_exp(program, x, axes)
        return reduced(program, "product" if self.kind == "Prod" else self.kind.lower(), x, axes)


class ArgExtreme(Operator):
    kind: str
    axis: int = 0
    keepdims: int = 1
    select_last_index: int = 0

    def lower(self, program: Program, x: View) -> View:
        require_types(NUMBER_TYPES, x=x)
        axis = checked_axis(self.axis, x.rank)
        length = x.shape[axis]
        if length == 0:
            raise Error(f"x has shape {x.shape}, expected at least one element along axis {axis}")
        if self.select_last_index:
            from_end = self._first(program, program.contiguous(x.slice_axis(axis, None, None, -1)), axis)
            places = program.compute(Operation("subtract")(like(from_end, length - 1), from_end))
        else:
            places = self._first(program, x, axis)
        return places if self.keepdims else without_axes(places, [axis])

    def _first(self, program: Program, x: View, axis: int) -> View:
        if _has_kernel(x.dtype):
            layer = functions.ArgMinMaxLayer(self.kind, axis=axis, keep_dims=True, dtype="int64")
            return layer.lower(program, _for_kernel(program, x))
        is_best = compare("equal", x, reduced(program, self.kind, x, [axis]))
        places = positions(program, x.shape[axis], x.rank - 1 - axis)
        found = Operation("bitwise_or")(is_best, compare("not_equal", x, x))
        return reduced(program, "min", select(found, places, like(places, x.shape[axis])), [axis])


class Cumulative(Operator):
    static = (1,)

    kind: str
    exclusive: int = 0
    reverse: int = 0

    def lower(self, program: Program, x: View, axis: View) -> View:
        require_types(NUMBER_TYPES, x=x)
        along = checked_axis(integer("axis", axis), x.rank)
        if self.kind == "sum" and x.dtype in (FLOAT32, INT32):
            return functions.CumSum(axis=along, exclusive=bool(self.exclusive), reverse=bool(self.reverse)).lower(
                program, x
            )
        order = slice(None, None, -1 if self.reverse else 1)
        rows = x.move_axis(along, 0)[order]
        if self.exclusive and x.size:
            first = View.filled(_identity(self.kind, x.dtype), rows[:1].shape, x.dtype)
            rows = functions.ConcatenateLayer(axis=0).lower(program, first, rows[:-1])
        reach = 1  # each row is the total of this many
        while reach < rows.shape[0]:
            doubled = View.empty(rows.shape, x.dtype)
            program.add(CopyKernel(rows[:reach], doubled[:reach]))
            program.evaluate(COMBINATIONS[self.kind](rows[:-reach], rows[reach:]), doubled[reach:])
            rows, reach = doubled, 2 * reach
        return rows[order].move_axis(0, along)
