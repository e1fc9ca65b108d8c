"""Operators that read or write at indices."""

from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import INT64, INTEGER_TYPES
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, Operation, cast, compare, select
from arm_compute_py.core.view import View, inverse_order
from arm_compute_py.graph.importers.functions import selection, shapes
from arm_compute_py.graph.importers.functions.base import (
    NUMBER_TYPES,
    Movement,
    Operator,
    expanded,
    integer,
    integers,
    like,
    positions,
    scalar,
)
from arm_compute_py.graph.importers.tflite.node import OPERATORS, TfliteNode, computes, moves, translates
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axes, checked_axis, require_shape, require_types
from arm_compute_py.runtime.program import Program


class Gather(Operator):
    """A negative `batch_dims` counts from the indices' last axis."""

    narrow_types = "move"

    axis: int
    batch_dims: int

    def lower(self, program: Program, x: View, indices: View) -> View:
        shared_axes = self.batch_dims + indices.rank * (self.batch_dims < 0)
        return functions.Gather(axis=self.axis, batch_dims=shared_axes).lower(program, x, indices)


@translates("EMBEDDING_LOOKUP")
def _embedding_lookup(node: TfliteNode) -> None:
    """Of a quantized table, only the rows that are picked become floats."""
    table, indices, steps = node.weights(1), node.input(0), node.tensor(1).quantization
    if steps and steps.per_channel and steps.axis == 0 and table and (stored := table.constant):
        column = (-1, *[1] * (stored.rank - 1))
        rows = node.step(functions.Gather(), replace(stored, quantization=None), indices)
        scales = node.step(functions.Gather(), np.array(steps.scales, np.float32).reshape(column), indices)
        node.emit(functions.PixelWiseMultiplication(), node.step(functions.Cast("float32"), rows), scales)
    else:
        node.finish(node.step(functions.Gather(), table, indices))


@translates("WHERE")
def _where(node: TfliteNode) -> None:
    places = node.step(selection.NonZeroPlaces(), *node.inputs)
    node.finish(node.step(functions.Transpose(), node.step(selection.Coordinates(), places, node.input(0))))


class OneHot(Operator):
    static = (1,)

    axis: int

    def lower(self, program: Program, indices: View, depth: View, on: View, off: View) -> View:
        require_types(INTEGER_TYPES, indices=indices)
        require_types([on.dtype], off=off)
        axis = checked_axis(self.axis, indices.rank + 1)
        classes = positions(program, max(integer("depth", depth), 0), indices.rank - axis)
        is_hot = compare("equal", cast(indices.insert_axis(axis), INT64), classes)
        return program.compute(select(is_hot, scalar("on", on), scalar("off", off)))


class ScatterNd(Operator):
    """Sums the updates into zeros."""

    static = (2,)

    def lower(self, program: Program, indices: View, updates: View, shape: View) -> View:
        zeros = expanded(like(updates, 0), integers("shape", shape))
        reduction = "add" if updates.dtype in NUMBER_TYPES else "update"
        return functions.ScatterNd(reduction=reduction).lower(program, zeros, indices, updates)


class SparseToDense(Operator):
    static = (1,)

    def lower(self, program: Program, indices: View, shape: View, values: View, default: View) -> View:
        rows = indices if indices.rank == 2 else program.reshape(indices, (indices.size, 1))
        background = expanded(scalar("default", default), integers("shape", shape))
        return functions.ScatterNd().lower(program, background, rows, values.broadcast_to(rows.shape[:1]))


class SegmentReduction(Operator):
    """Combines the slices that have one id. A negative id has no segment. With no count, the last id sets it."""

    reduction: str
    is_sorted: bool = False

    @property
    def static_inputs(self) -> tuple[int]:
        return (1,) if self.is_sorted else (2,)

    def lower(self, program: Program, x: View, ids: View, count: View | None = None) -> View:
        require_types(NUMBER_TYPES, x=x)
        require_types(INTEGER_TYPES, segment_ids=ids)
        require_shape(x.shape[: ids.rank], segment_ids=ids)
        segments = integer("num_segments", count) if count else int(ids.value.astype(INT64).max(initial=-1)) + 1
        limits = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
        empty = {"add": 0, "mul": 1, "max": limits.min, "min": limits.max}[self.reduction]
        start = expanded(like(x, empty), (segments, *x.shape[ids.rank :]))
        scatter = functions.ScatterNd(reduction=self.reduction, out_of_range="skip")
        return scatter.lower(program, start, ids.insert_axis(ids.rank), x)


class DynamicUpdateSlice(Movement):
    """The starts are clamped so that the update fits. They stay data, so one plan serves a cache at every position."""

    def lower(self, program: Program, x: View, update: View, starts: View) -> View:
        require_types(INTEGER_TYPES, starts=starts)
        require_shape((x.rank,), starts=starts)
        room = [extent - part for extent, part in zip(x.shape, update.shape, strict=False)]
        if update.rank != x.rank or min(room, default=0) < 0:
            raise Error(f"update has shape {update.shape}, expected one that fits in {x.shape}")
        partial = [axis for axis in range(x.rank) if room[axis]]
        if not partial:
            return update
        grid, coordinates = [update.shape[axis] for axis in partial], []
        for place, axis in enumerate(partial):
            steps = positions(program, grid[place], len(grid) - 1 - place)
            start = Operation("maximum")(cast(starts[axis], INT64), like(steps, 0))
            start = Operation("minimum")(start, like(steps, room[axis]))
            coordinates.append(program.compute(ADD(steps, start)).broadcast_to(grid))
        indices = functions.StackLayer(axis=-1).lower(program, *coordinates)
        order = [*partial, *(axis for axis in range(x.rank) if not room[axis])]
        scatter = functions.ScatterNd(out_of_range="skip")  # none is, and so nothing waits for a status
        return scatter.lower(program, x.permute(order), indices, update.permute(order)).permute(inverse_order(order))


class ReverseSequence(Movement):
    seq_dim: int
    batch_dim: int

    def lower(self, program: Program, x: View, lengths: View) -> View:
        require_types(INTEGER_TYPES, lengths=lengths)
        leading = checked_axes((self.seq_dim, self.batch_dim), x.rank)
        order = [*leading, *(axis for axis in range(x.rank) if axis not in leading)]
        result = shapes.ReverseSequence().lower(program, x.permute(order), program.compute(cast(lengths, INT64)))
        return result.permute(inverse_order(order))


class SetDiagonal(Operator):
    """With no matrices, they are square and zero."""

    def lower(self, program: Program, diagonal: View, x: View | None = None) -> View:
        if diagonal.rank == 0 or (x and x.rank != diagonal.rank + 1):
            raise Error(f"diagonal has shape {diagonal.shape}, expected a vector for each matrix")
        x = x or expanded(like(diagonal, 0), (*diagonal.shape, diagonal.shape[-1]))
        rows, columns = x.shape[-2:]
        require_types([x.dtype], diagonal=diagonal)
        require_shape((*x.shape[:-2], min(rows, columns)), diagonal=diagonal)
        is_diagonal = program.compute(compare("equal", positions(program, rows, 1), positions(program, columns)))
        return program.compute(select(is_diagonal, diagonal.insert_axis(-1 if rows <= columns else -2), x))


computes(
    MATRIX_DIAG=SetDiagonal(),
    SCATTER_ND=ScatterNd(),
    SEGMENT_SUM=SegmentReduction(reduction="add", is_sorted=True),
    SPARSE_TO_DENSE=SparseToDense(),
    UNSORTED_SEGMENT_MAX=SegmentReduction(reduction="max"),
    UNSORTED_SEGMENT_MIN=SegmentReduction(reduction="min"),
    UNSORTED_SEGMENT_PROD=SegmentReduction(reduction="mul"),
    UNSORTED_SEGMENT_SUM=SegmentReduction(reduction="add"),
)
moves(DYNAMIC_UPDATE_SLICE=DynamicUpdateSlice(), GATHER_ND=functions.GatherNd())
OPERATORS.update(
    GATHER=lambda node: node.move(Gather(**node.options("axis", "batch_dims"))),
    MATRIX_SET_DIAG=lambda node: node.emit(SetDiagonal(), node.input(1), node.input(0)),
    ONE_HOT=lambda node: node.emit(OneHot(axis=node.option("axis"))),
    REVERSE_SEQUENCE=lambda node: node.move(ReverseSequence(**node.options("seq_dim", "batch_dim"))),
)
