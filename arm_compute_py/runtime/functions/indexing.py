"""Gathers and scatters. Their indices come from data, so each is checked before it reaches memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from arm_compute_py.core.data_types import DATA_TYPES, FLOAT32, INT32, INT64, INTEGER_TYPES
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import MULTIPLY, Operation, cast
from arm_compute_py.core.kernels.gather import GatherKernel, ScatterKernel, out_of_range_message
from arm_compute_py.core.narrow import NarrowType, Twin
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.core.view import Constant, View
from arm_compute_py.runtime.block_operands import decoded, decoded_bytes, encoded
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_axis, require_rank, require_shape, require_types
from arm_compute_py.runtime.functions.movement import empty_moved
from arm_compute_py.runtime.functions.unary import ARITHMETIC_TYPES
from arm_compute_py.runtime.narrow_operands import widen_operands
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program, empty_like

__all__ = ["Gather", "GatherElements", "GatherNd", "Scatter", "ScatterElements", "ScatterNd", "SetRows"]

REDUCTIONS = {
    "update": None,
    "add": Operation("add"),
    "sub": Operation("subtract"),
    "mul": Operation("multiply"),
    "max": Operation("maximum"),
    "min": Operation("minimum"),
}


@dataclass(frozen=True, kw_only=True)
class IndexingFunction(Function):
    lenient: ClassVar[str]
    """The other choice of `out_of_range`."""

    out_of_range: str = "error"

    @property
    def strict(self) -> bool:
        require_choice("out_of_range", self.out_of_range, ("error", self.lenient))
        return self.out_of_range == "error"

    def kernel_indices(self, program: Program, indices: View, extents: Sequence[int]) -> View:
        """As kernels take them. Their first axis has an index for each extent. Constants are checked now."""
        require_types(INTEGER_TYPES, indices=indices)
        if self.strict and indices.size:
            known = indices.value if isinstance(indices.storage, Constant) else None
            for axis, extent in enumerate(extents):
                if not extent or (known is not None and (known[axis].min() < -extent or known[axis].max() >= extent)):
                    raise Error(out_of_range_message(tuple(extents)))
        return program.compute(cast(indices, INT32 if np.can_cast(indices.dtype, INT32) else INT64, saturate=True))


class GatheringFunction(IndexingFunction):
    lenient = "zero"

    def gather(self, program: Program, table: View, indices: View, output: View) -> View:
        indices = self.kernel_indices(program, indices, table.shape[: indices.shape[0]])

        def gathered(source: View) -> View:
            result = empty_like(output, dtype=source.dtype)
            program.add(GatherKernel(source, indices, result, strict=self.strict))
            return result

        # A table is never widened whole: only what is taken from it.
        twin = Twin.of(table)
        if twin and not twin.type.is_per_channel and (self.strict or not twin.type.zero_point):
            return program.widen(gathered(twin.view), twin.type)
        if not (twin and (kind := twin.own_type())):
            return gathered(table)
        scales, zero_points = (View.adopting(one).broadcast_to(table.shape) for one in kind.parameters(table.shape))
        steps = Operation("subtract")(cast(gathered(twin.view), FLOAT32), gathered(zero_points))
        return program.compute(MULTIPLY(steps, gathered(scales)))


def _with_unit_axes(view: View, position: int, count: int) -> View:
    return view[(*[slice(None)] * position, *[None] * count)]


def _checked_batch(batch_dims: int, limit: int, x: View, indices: View) -> int:
    if not isinstance(batch_dims, int) or not 0 <= batch_dims <= limit:
        raise Error(f"batch_dims is {batch_dims!r}, expected an integer from 0 to {limit}")
    if x.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise Error(
            f"x has shape {x.info.shape} and indices {indices.shape}, expected the first {batch_dims} axes alike"
        )
    return batch_dims


def _checked_depth(indices: View, limit: int) -> int:
    if indices.rank == 0 or not 1 <= indices.shape[-1] <= limit:
        raise Error(f"indices has shape {indices.shape}, expected a last axis of 1 to {limit}: one for each axis of x")
    return indices.shape[-1]


def _reached_part(x: View, indices: View, axis: int) -> View:
    """The part of x that has indices, with the indexed axis first."""
    require_rank(x.rank, indices=indices)
    if any(indices.shape[other] > x.shape[other] for other in range(x.rank) if other != axis):
        raise Error(f"indices has shape {indices.shape}, expected at most {x.shape} outside axis {axis}")
    part = tuple(slice(None if other == axis else extent) for other, extent in enumerate(indices.shape))
    return x[part].move_axis(axis, 0)


@dataclass(frozen=True, kw_only=True)
class Gather(GatheringFunction):
    """The slices of x along `axis` that `indices` name, as NumPy's `take`: their shape replaces that axis.

    x has any type, and the indices any integer type. The first `batch_dims` axes of both are shared. Of a block
    format, only the rows that are taken are decoded.

    A negative index counts from the end, and one out of range raises an `Error`. On OpenCL a run waits for the
    device to learn that. With `out_of_range="zero"`, as in ACL, both give zeros, and nothing waits.
    """

    block_operands = ("x",)

    axis: int = 0
    batch_dims: int = 0

    def lower(self, program: Program, x: View, indices: View) -> View:
        axis = checked_axis(self.axis, x.rank)
        batch = _checked_batch(self.batch_dims, min(axis, indices.rank), x, indices)
        if x.block_format and axis < x.rank - 1:
            return decoded_bytes(program, self._take(program, x.as_bytes(), indices, axis, batch), x.block_format)
        return self._take(program, decoded(program, x), indices, axis, batch)

    def _take(self, program: Program, x: View, indices: View, axis: int, batch: int) -> View:
        if self.strict and indices.rank == 0 and isinstance(indices.storage, Constant):
            self.kernel_indices(Program(), indices[None], [x.shape[axis]])
            return x.move_axis(axis, 0)[indices.value.item()]
        shape = (*x.shape[:axis], *indices.shape[batch:], *x.shape[axis + 1 :])
        output = empty_moved(x, shape) if len(shape) == x.rank else View.empty(shape, x.dtype)
        table = _with_unit_axes(x.move_axis(axis, 0), 1 + axis, indices.rank - batch)
        spread = _with_unit_axes(_with_unit_axes(indices, indices.rank, x.rank - axis - 1), batch, axis - batch)
        return self.gather(program, table, spread[None], output)


@dataclass(frozen=True, kw_only=True)
class GatherNd(GatheringFunction):
    """The slices of x at the coordinates along the last axis of `indices`: result[p] = x[*indices[p]].

    The first `batch_dims` axes of both are shared, and the coordinates are of the axes after them. Types and
    `out_of_range` are as for `Gather`.
    """

    batch_dims: int = 0

    def lower(self, program: Program, x: View, indices: View) -> View:
        batch = _checked_batch(self.batch_dims, max(min(x.rank, indices.rank) - 1, 0), x, indices)
        end = batch + _checked_depth(indices, x.rank - batch)
        table = x.permute([*range(batch, end), *range(batch), *range(end, x.rank)])
        table = _with_unit_axes(table, end, indices.rank - 1 - batch)
        spread = _with_unit_axes(indices.move_axis(-1, 0), indices.rank, x.rank - end)
        return self.gather(program, table, spread, View.empty((*indices.shape[:-1], *x.shape[end:]), x.dtype))


@dataclass(frozen=True, kw_only=True)
class GatherElements(GatheringFunction):
    """For each of `indices`, the element of x at its own coordinates, but at that index along `axis`.

    The indices have the rank of x, and the result has their shape. Types and `out_of_range` are as for `Gather`.
    """

    axis: int = 0

    def lower(self, program: Program, x: View, indices: View) -> View:
        axis = checked_axis(self.axis, x.rank)
        table = _reached_part(x, indices, axis).insert_axis(1 + axis)
        return self.gather(program, table, indices[None], empty_like(indices, dtype=x.dtype))


@dataclass(frozen=True, kw_only=True)
class ScatteringFunction(IndexingFunction):
    lenient = "skip"

    reduction: str = "update"

    def copied(self, program: Program, x: View, updates: View, *, like_updates: bool = False) -> View:
        require_choice("reduction", self.reduction, REDUCTIONS)
        require_types(DATA_TYPES if self.reduction == "update" else ARITHMETIC_TYPES, x=x, updates=updates)
        in_order = empty_like(updates, x.shape) if like_updates and updates.rank == x.rank else View.of_info(x.info)
        output = replace(in_order, quantization=x.quantization)
        program.add(CopyKernel(x, output))
        return output

    def scatter(self, program: Program, table: View, indices: View, updates: View) -> None:
        indices = self.kernel_indices(program, indices, table.shape[: indices.shape[0]])
        program.add(ScatterKernel(updates, indices, table, combine=REDUCTIONS[self.reduction], strict=self.strict))


class ScatterNd(ScatteringFunction):
    """A copy of x, in which each slice of `updates` goes to its coordinates: result[*indices[p]] = updates[p].

    With the `reduction` "update", it replaces what is there, and x has any type. "add", "sub", "mul", "max" and
    "min" combine the two, for float32 and integers. Updates of one place take effect in C order on every back end,
    so the last one wins, and sums have the same bits.

    A negative index counts from the end, and one out of range raises an `Error`. On OpenCL a run waits for the
    device to learn that. With `out_of_range="skip"`, as in ACL, both are skipped, and nothing waits.
    """

    def lower(self, program: Program, x: View, indices: View, updates: View) -> View:
        depth = _checked_depth(indices, x.rank)
        require_shape((*indices.shape[:-1], *x.shape[depth:]), updates=updates)
        output, count = self.copied(program, x, updates), math.prod(indices.shape[:-1])
        listed = _with_unit_axes(program.reshape(indices, (count, depth)).move_axis(1, 0), 2, x.rank - depth)
        self.scatter(program, output, listed, program.reshape(updates, (count, *x.shape[depth:])))
        return output


@dataclass(frozen=True, kw_only=True)
class Scatter(ScatteringFunction):
    """`ScatterNd` with ACL's order of operands. With `zero_initialization` it starts from zeros shaped like x."""

    zero_initialization: bool = False

    def lower(self, program: Program, x: View, updates: View, indices: View) -> View:
        if self.zero_initialization:
            x = View.filled(0, x.shape, x.dtype)
        return ScatterNd(reduction=self.reduction, out_of_range=self.out_of_range).lower(program, x, indices, updates)


@dataclass(frozen=True, kw_only=True)
class ScatterElements(ScatteringFunction):
    """A copy of x, in which each of `updates` goes to its own coordinates, but to its index along `axis`.

    Indices and updates have one shape, and the rank of x. `reduction` and `out_of_range` are as for `ScatterNd`.
    """

    axis: int = 0

    def lower(self, program: Program, x: View, indices: View, updates: View) -> View:
        axis = checked_axis(self.axis, x.rank)
        require_shape(indices.shape, updates=updates)
        output = self.copied(program, x, updates, like_updates=True)
        table = _reached_part(output, indices, axis)
        self.scatter(program, table, indices.move_axis(axis, 0)[None], updates.move_axis(axis, 0))
        return output


class SetRows(IndexingFunction):
    """A copy of x, in which `rows` replace those at `indices`: result[..., indices[..., i], :] = rows[..., i, :].

    x is (..., height, width), `rows` (..., count, width) and `indices` (..., count). Along a leading axis, the indices
    may have an extent that divides that of x, and are then tiled. Rows of real numbers are rounded, quantized or
    encoded to the type of x, which may be a block format. Of equal indices the last wins. `out_of_range` is as for
    `ScatterNd`.
    """

    narrow_types = "own"
    block_operands = ("x", "rows")
    lenient = "skip"

    def lower(self, program: Program, x: View, indices: View, rows: View) -> View:
        if self.chooses_output_type:
            raise Error("the result has the type of x, expected no output_quantization or output_dtype")
        self._check_shapes(x.info.static_shape, indices.shape, rows.info.static_shape)
        output = View.of_info(x.info)
        views = [x, output, _in_type_of(program, x, rows)]
        source, table, rows = (view.as_bytes() for view in views) if x.block_format else views
        program.add(CopyKernel(source, table))
        axis = x.rank - 2
        table, rows, indices = table.move_axis(axis, 0), rows.move_axis(axis, 0), indices.move_axis(axis, 0)
        for tiled in range(axis, 0, -1):
            if (period := indices.shape[tiled]) not in (1, table.shape[tiled]):
                table, rows = (view.split_axis(tiled, (view.shape[tiled] // period, period)) for view in (table, rows))
                indices = indices.insert_axis(tiled)
        indices = _with_unit_axes(indices, indices.rank, rows.rank - indices.rank)[None]
        program.add(
            ScatterKernel(rows, self.kernel_indices(program, indices, table.shape[:1]), table, strict=self.strict)
        )
        return output

    @staticmethod
    def _check_shapes(x: Shape, indices: Shape, rows: Shape) -> None:
        if len(x) < 2 or len(indices) != len(x) - 1:
            raise Error(f"x has shape {x} and indices {indices}, expected (..., height, width) and (..., count)")
        if any(whole % own if own else whole for whole, own in zip(x[:-2], indices, strict=False)):
            raise Error(f"indices has shape {indices}, expected leading extents that divide {x[:-2]}")
        if rows != (expected := (*x[:-2], indices[-1], x[-1])):
            raise Error(f"rows has shape {rows}, expected {expected}")


def _in_type_of(program: Program, x: View, rows: View) -> View:
    kind = NarrowType.of(x)
    if kind and kind.is_per_channel:
        raise Error("x has a scale for each channel, expected one for the whole tensor")
    if (rows.dtype, rows.quantization) == (x.dtype, x.quantization):
        return rows
    [floats] = widen_operands(program, ["rows"], [decoded(program, rows)])
    if not (floats and floats.dtype == FLOAT32 and (kind or x.block_format or x.dtype == FLOAT32)):
        raise Error(f"x is {x.info} and rows {rows.info}, expected one type, or real numbers in both")
    if x.block_format:
        return encoded(program, floats, x.block_format)
    return narrow(program, floats, kind) if kind else floats
