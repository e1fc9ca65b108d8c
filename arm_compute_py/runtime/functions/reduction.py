"""Reductions and running sums."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from arm_compute_py.core.data_types import FLOAT32, INT32, data_type
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel
from arm_compute_py.core.kernels.expression import ADD, cast
from arm_compute_py.core.kernels.reduce import REDUCE_KINDS, ReduceKernel, ScanKernel
from arm_compute_py.core.view import View, merge_axes
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_axes, checked_axis, require_types
from arm_compute_py.runtime.program import Program, empty_like

__all__ = ["ArgMinMaxLayer", "CumSum", "ReduceMean", "ReductionOperation"]

REDUCED_TYPES = (FLOAT32, INT32)
MAX_LENGTH = 2**31 - 1
EMPTY_RESULTS = {"sum": 0, "sum_square": 0, "product": 1}
# Longer runs are cut into parts of this length. That bounds the rounding error, and gives every core work.
ADJACENT_PART, STRIDED_PART = 4096, 128
SHORT_RUN = 64


def reduce(
    program: Program, kind: str, x: View, axes: Sequence[int], *, mean: bool = False, centre: View | None = None
) -> View:
    """Over distinct axes, which stay with an extent of one. `centre` has the result's shape."""
    count = math.prod(x.shape[axis] for axis in axes)
    shape = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    if count == 0:
        if kind not in EMPTY_RESULTS or (mean and x.dtype != FLOAT32):
            raise Error(f"x has shape {x.shape}, expected at least one element along the axes {tuple(axes)}")
        return View.filled(math.nan if mean else EMPTY_RESULTS[kind], shape, x.dtype)
    if count > MAX_LENGTH:
        raise Error(f"each result would have {count:,} inputs, over the limit of {MAX_LENGTH:,}")

    # Reduced axes that lie together in memory become one, and the fastest goes first.
    kept = [axis for axis in range(x.rank) if axis not in axes]
    runs = x.permute([*kept, *(axis for axis in x.order if axis in axes)])
    extents, (strides,) = merge_axes([runs.restride(runs.shape[len(kept) :], runs.strides[len(kept) :])])
    result = runs.restride(
        (*runs.shape[: len(kept)], *(extents or (1,))), (*runs.strides[: len(kept)], *(strides or (1,)))
    )
    if starts_with_short_runs(x, axes) and len(extents) > 1:
        result = result.move_axis(-1, len(kept))
    centre = centre and centre[tuple(0 if axis in axes else slice(None) for axis in range(x.rank))]
    while result.rank > len(kept):
        divisor = count if mean and result.rank == len(kept) + 1 else 1
        result = _reduce_last_axis(program, kind, result, divisor, centre)
        kind, centre = _kind_of_partials(kind), None
    for axis in sorted(axes):
        result = result.insert_axis(axis)
    return result


def starts_with_short_runs(x: View, axes: Sequence[int]) -> bool:
    """Whether the fastest axis is reduced, but is too short to fill vectors by itself, as a group of channels is."""
    long_axes = [axis for axis in x.order if x.shape[axis] > 1]
    return (
        len(long_axes) > 2
        and long_axes[-1] in axes
        and long_axes[-2] not in axes
        and x.shape[long_axes[-1]] < SHORT_RUN
    )


def _kind_of_partials(kind: str) -> str:
    return "sum" if kind == "sum_square" else kind


def _reduce_last_axis(program: Program, kind: str, x: View, divisor: int, centre: View | None) -> View:
    def add_kernel(runs: View, output: View, divisor: int = 1) -> None:
        centres = centre and centre[(*[slice(None)] * centre.rank, *[None] * (output.rank - centre.rank))]
        program.add(ReduceKernel(kind, runs, output, divisor, centres and centres.broadcast_to(output.shape)))

    length, gives_index = x.shape[-1], kind.startswith("arg_")
    part = ADJACENT_PART if x.has_adjacent_columns else STRIDED_PART
    if length <= 2 * part or gives_index:
        output = empty_like(x.move_axis(-1, 0)[0], dtype=INT32 if gives_index else x.dtype)
        add_kernel(x, output, divisor)
        return output
    whole, rest = divmod(length, part)
    partials = empty_like(x, (*x.shape[:-1], whole + (rest > 0)))
    add_kernel(x.slice_axis(-1, 0, whole * part).split_axis(-1, (whole, part)), partials.slice_axis(-1, 0, whole))
    if rest:
        add_kernel(x.slice_axis(-1, whole * part, None).insert_axis(-2), partials.slice_axis(-1, whole, None))
    return _reduce_last_axis(program, _kind_of_partials(kind), partials, divisor, None)


def _without_axes(view: View, axes: Sequence[int]) -> View:
    return view[tuple(0 if axis in axes else slice(None) for axis in range(view.rank))]


@dataclass(frozen=True)
class ReductionOperation(Function):
    """Reduces float32 or int32 over an axis, several, or with None all of them.

    `kind` is "sum", "sum_square", "mean", "product", "min", "max", or, over one axis, "arg_min" or "arg_max", which
    give the int32 place of the first. A NaN is both the least and the greatest. Integers wrap, and their mean is
    rounded toward zero. `keep_dims` leaves the reduced axes with an extent of one.
    """

    kind: str = "sum"
    _: KW_ONLY
    axis: int | tuple[int, ...] | None = None
    keep_dims: bool = True

    def lower(self, program: Program, x: View) -> View:
        require_types(REDUCED_TYPES, x=x)
        require_choice("kind", self.kind, (*REDUCE_KINDS, "mean"))
        axes = checked_axes(self.axis, x.rank)
        if self.kind.startswith("arg_") and len(axes) != 1:
            raise Error(f"axis is {self.axis!r}, expected one axis of shape {x.shape} for {self.kind}")
        result = reduce(program, "sum" if self.kind == "mean" else self.kind, x, axes, mean=self.kind == "mean")
        return result if self.keep_dims else _without_axes(result, axes)


@dataclass(frozen=True, kw_only=True)
class ReduceMean(Function):
    """The mean over an axis, several, or with None all of them. `keep_dims` leaves them with an extent of one."""

    axis: int | tuple[int, ...] | None = None
    keep_dims: bool = False

    def lower(self, program: Program, x: View) -> View:
        return ReductionOperation("mean", axis=self.axis, keep_dims=self.keep_dims).lower(program, x)


@dataclass(frozen=True)
class ArgMinMaxLayer(Function):
    """The place of the first "max" or "min" along an axis, as `dtype`: "int32", "uint32" or "int64"."""

    kind: str = "max"
    _: KW_ONLY
    axis: int = -1
    keep_dims: bool = False
    dtype: str = "int32"

    def lower(self, program: Program, x: View) -> View:
        require_choice("kind", self.kind, ("max", "min"))
        require_choice("dtype", self.dtype, ("int32", "uint32", "int64"))
        reduction = ReductionOperation(
            f"arg_{self.kind}", axis=checked_axis(self.axis, x.rank), keep_dims=self.keep_dims
        )
        places = cast(reduction.lower(program, x), data_type(self.dtype))
        return places if isinstance(places, View) else program.compute(places)


@dataclass(frozen=True, kw_only=True)
class CumSum(Function):
    """Running sums of float32 or int32 along an axis. An `exclusive` sum leaves out its own element, and a
    `reverse` one runs from the end."""

    axis: int = -1
    exclusive: bool = False
    reverse: bool = False

    def lower(self, program: Program, x: View) -> View:
        require_types(REDUCED_TYPES, x=x)
        axis, output = checked_axis(self.axis, x.rank), empty_like(x)
        terms, sums = (
            view.move_axis(axis, -1).slice_axis(-1, None, None, -1 if self.reverse else 1) for view in (x, output)
        )
        if self.exclusive:
            first = sums.slice_axis(-1, 0, 1)
            program.add(CopyKernel(View.filled(0, first.shape, x.dtype), first))
            terms, sums = terms.slice_axis(-1, 0, -1), sums.slice_axis(-1, 1, None)
        _scan(program, terms, sums)
        return output


def _scan(program: Program, terms: View, sums: View) -> None:
    """A long line is summed in parts, each of which then gets the total of those before it."""
    whole = terms.shape[-1] // ADJACENT_PART
    if whole < 2:
        program.add(ScanKernel(terms, sums))
        return
    end, own = whole * ADJACENT_PART, empty_like(terms)
    parts, own_parts, sum_parts = (
        view.slice_axis(-1, 0, end).split_axis(-1, (whole, ADJACENT_PART)) for view in (terms, own, sums)
    )
    program.add(ScanKernel(parts, own_parts))
    program.add(ScanKernel(terms.slice_axis(-1, end, None), own.slice_axis(-1, end, None)))

    before = View.empty((*terms.shape[:-1], whole + 1), terms.dtype)
    program.add(CopyKernel(View.filled(0, (*terms.shape[:-1], 1), terms.dtype), before.slice_axis(-1, 0, 1)))
    _scan(program, own_parts.move_axis(-1, 0)[-1], before.slice_axis(-1, 1, None))
    for values, carried, output in (
        (own_parts, before.slice_axis(-1, 0, whole).insert_axis(-1), sum_parts),
        (own.slice_axis(-1, end, None), before.slice_axis(-1, whole, None), sums.slice_axis(-1, end, None)),
    ):
        program.add(ElementwiseKernel(ADD(values, carried.broadcast_to(output.shape)), output))
