"""Moving items out of and into a table, at places that indices choose. No index is trusted."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import INT32
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.cl_chain import WIDEST_ACCESS_BYTES, bits_name
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import Operation
from arm_compute_py.core.kernels.strided import (
    BYTES_PER_CYCLE,
    simplify,
    space_argument,
    split_space,
    strided_argument,
    without_unit_rows,
)
from arm_compute_py.core.library import declared, ffi
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, is_aligned, source, type_name
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window

# To check an index and reach the place that it names.
LOOKUP_CYCLES = 4
# Pieces of a scatter share no cache line of the table.
SCATTER_COLUMN_BYTES = 128


@dataclass(frozen=True)
class GatherKernel(Kernel):
    """output[p] = table[indices[0, p], indices[1, p], ..., p]

    The indices are int32 or int64. After their first axis, and after the table's indexed ones, both broadcast to the
    output's shape.
    """

    family = "gather"

    table: View
    indices: View
    output: View
    _: KW_ONLY
    strict: bool = True
    """Negative indices count from the end, and one out of range fails the run. Otherwise both give zero."""


@dataclass(frozen=True)
class ScatterKernel(Kernel):
    """output[indices[0, p], indices[1, p], ..., p] = updates[p], with the operands of `GatherKernel`.

    The output already holds a table, whose indexed axes merge into one. Updates can meet only along their first
    axis, and take turns in its order.
    """

    family = "scatter"

    updates: View
    indices: View
    output: View
    _: KW_ONLY
    combine: Operation | None = None
    """Of the table's element and the update. Without one, the update replaces it."""
    strict: bool = True


class _Lookup(NamedTuple):
    index_step: int
    strict: bool
    extents: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, table: View, indices: View, strict: bool) -> "_Lookup":
        depth = indices.shape[0]
        if depth > (limit := declared().MAX_RANK):
            raise Error(f"the indices name {depth} axes, over the limit of {limit}")
        return cls(indices.strides[0], strict, table.shape[:depth], table.strides[:depth])

    @property
    def failure(self) -> str:
        return out_of_range_message(self.extents) if self.strict else ""

    @property
    def cl_argument(self) -> Argument:
        return (self.index_step, int(self.strict), *self.extents, *self.strides)


def out_of_range_message(extents: tuple[int, ...]) -> str:
    ranges = " and ".join(f"{-extent} to {extent - 1}" if extent else "none for an empty axis" for extent in extents)
    return f"an index is out of range, expected {ranges}"


def _at_zero(view: View, depth: int, like: View) -> View:
    """At index zero of the first axes, and broadcast."""
    return view.restride(view.shape[depth:], view.strides[depth:]).broadcast_to(like.shape)


def _in_turns(views: list[View]) -> tuple[list[View], int]:
    """Simplified, but the first axis stays whole. It is then last or second last, and this says which."""
    lines = without_unit_rows(simplify([view[0] for view in views]))
    is_last = lines[0].size == 1 or abs(views[0].strides[0]) < abs(lines[0].strides[-1])
    axis = -1 if is_last and views[0].shape[0] > 1 else -2
    return [
        line.restride((view.shape[0], *line.shape), (view.strides[0], *line.strides)).move_axis(0, axis)
        for view, line in zip(views, lines, strict=True)
    ], axis


def _cycles(items: View, indices: View) -> float:
    lookups = items.size // (1 if indices.strides[-1] else items.shape[-1])
    return LOOKUP_CYCLES * lookups + 2 * items.size * items.dtype.itemsize / BYTES_PER_CYCLE


def _cpu_command(
    kernel: Any, views: list[View], lookup: _Lookup, pieces: list[Window], **functions: object
) -> CpuCommand:
    items, table, indices = views
    arguments = {
        "space": space_argument(items),
        "items": strided_argument(items),
        "table": strided_argument(table),
        "indices": strided_argument(indices),
        "lookup": {
            "depth": len(lookup.extents),
            "index_step": lookup.index_step * indices.dtype.itemsize,
            "extents": lookup.extents,
            "strides": [stride * table.dtype.itemsize for stride in lookup.strides],
            "strict": lookup.strict,
        },
    }
    return CpuCommand(kernel, "IndexedArguments", arguments | functions, pieces, failure=lookup.failure)


def _gather_walk(kernel: GatherKernel) -> tuple[list[View], _Lookup]:
    output, depth = kernel.output, kernel.indices.shape[0]
    views = simplify([output, _at_zero(kernel.table, depth, output), _at_zero(kernel.indices, 1, output)])
    return views, _Lookup.of(kernel.table, kernel.indices, kernel.strict)


class CpuGather(CpuVariant[GatherKernel]):
    method = "gather"

    def emit(self, kernel: GatherKernel, planner: Planner[CpuDevice]) -> None:
        device, (views, lookup) = planner.device, _gather_walk(kernel)
        output, _, indices = views
        pieces = split_space(output, _cycles(output, indices), device)
        span = device.library.function(f"acl_gather_uint{8 * output.dtype.itemsize}", "IndexedSpan")
        planner.add(_cpu_command(device.kernel("gather"), views, lookup, pieces, span=span))


class CpuScatter(CpuVariant[ScatterKernel]):
    """One worker takes all the updates that can meet."""

    method = "scatter"

    def emit(self, kernel: ScatterKernel, planner: Planner[CpuDevice]) -> None:
        device, updates, depth = planner.device, kernel.updates, kernel.indices.shape[0]
        if not updates.size:
            return
        views, axis = _in_turns(
            [updates, _at_zero(kernel.output, depth, updates), _at_zero(kernel.indices, 1, updates)]
        )
        items, _, indices = views
        pieces = device.split(
            math.prod(items.shape[:-1]),
            items.shape[-1],
            _cycles(items, indices),
            row_step=items.shape[-2] if axis == -2 else 1,
            column_step=SCATTER_COLUMN_BYTES // items.dtype.itemsize if axis == -2 else None,
        )
        symbol, combine = f"update_uint{8 * items.dtype.itemsize}", ffi().NULL
        if kernel.combine:
            symbol = kernel.combine(items, items).symbol
            combine = device.library.function(f"acl_{symbol}", "Span")
        span = device.library.function(f"acl_scatter_{symbol}", "IndexedSpan")
        lookup = _Lookup.of(kernel.output, kernel.indices, kernel.strict)
        planner.add(_cpu_command(device.kernel("scatter"), views, lookup, pieces, span=span, combine=combine))


def _strided(*views: View) -> list[Argument]:
    return [argument for view in views for argument in (view, view.strides)]


class ClGather(FlatVariant[GatherKernel]):
    method = "gather"

    def emit(self, kernel: GatherKernel, planner: Planner[OpenClDevice]) -> None:
        views, lookup = _gather_walk(kernel)
        output, table, indices = without_unit_rows(views)
        width = WIDEST_ACCESS_BYTES // output.dtype.itemsize
        aligned = is_aligned(output, width) and is_aligned(table, width)
        if indices.strides[-1] or not aligned or any(stride % width for stride in lookup.strides):
            width = 1
        program = source(
            "gather.cl",
            RANK=output.rank,
            WIDTH=width,
            TYPE=bits_name(output.dtype),
            INDEX_TYPE=type_name(indices.dtype),
            DEPTH=len(lookup.extents),
        )
        count = output.size // width
        arguments = [count, output.shape, lookup.cl_argument, *_strided(table, indices, output)]
        arguments += planner.status_arguments(lookup.failure)
        planner.add(Launch(program, "gather", arguments, (count,), self.group))


class ClScatter(FlatVariant[ScatterKernel]):
    """Chains the updates of each place together, so that one item applies them in order."""

    method = "scatter"

    def emit(self, kernel: ScatterKernel, planner: Planner[OpenClDevice]) -> None:
        updates, output, depth = kernel.updates, kernel.output, kernel.indices.shape[0]
        if not updates.size:
            return
        # Updates that share their indices share a chain too.
        lines, places = kernel.indices.shape[2:], output.shape[:depth]
        heads = View.empty((*lines, *places), INT32)
        planner.run(CopyKernel(View.filled(-1, heads.shape, INT32), heads))
        head_lines = heads.restride(lines, heads.strides[: len(lines)])
        chain = View.empty((*kernel.indices.shape[1:], 2), INT32).move_axis(-1, 0)[0]

        lookup = _Lookup.of(View.empty(places), kernel.indices, kernel.strict)
        views, axis = _in_turns([chain, head_lines.broadcast_to(chain.shape), _at_zero(kernel.indices, 1, chain)])
        linking = source("scatter_link.cl", RANK=views[0].rank, INDEX_TYPE=type_name(kernel.indices.dtype), DEPTH=depth)
        arguments = [lookup.cl_argument, *_strided(*views[1:], views[0]), *planner.status_arguments(lookup.failure)]
        planner.add(self._launch(linking, "link_updates", views[0], axis, arguments))

        shared = [view.broadcast_to(updates.shape) for view in (head_lines, chain)]
        views, axis = _in_turns([updates, _at_zero(output, depth, updates), *shared])
        types = {"TYPE": bits_name(updates.dtype)}
        if kernel.combine:
            types = {"TYPE": type_name(updates.dtype), "COMBINE": kernel.combine(updates, updates).symbol}
        applying = source("scatter.cl", RANK=views[0].rank, **types)
        arguments = [output.strides[depth - 1], *_strided(*views[2:], *views[:2])]
        planner.add(self._launch(applying, "scatter", views[0], axis, arguments))

    def _launch(self, program: str, name: str, space: View, turn_axis: int, arguments: list[Argument]) -> Launch:
        turn_strides = tuple(int(axis == turn_axis) for axis in range(-space.rank, 0))
        return Launch(program, name, [space.size, space.shape, turn_strides, *arguments], (space.size,), self.group)


GatherKernel.variants += [CpuGather(), ClGather()]
ScatterKernel.variants += [CpuScatter(), ClScatter()]
