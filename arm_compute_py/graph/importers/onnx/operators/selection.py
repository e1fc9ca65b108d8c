"""Sorting, and the operators whose outputs have a length that depends on the data."""

import math

import numpy as np

from arm_compute_py.core.data_types import BOOL, FLOAT64, INT32, INT64, UINT8
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.onnx.messages import TensorProto
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import Movement, Operator, integer, number, translates
from arm_compute_py.graph.importers.onnx.operators.elementwise import BitCast, like
from arm_compute_py.graph.importers.onnx.operators.reductions import reduced
from arm_compute_py.graph.importers.onnx.operators.shapes import positions
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axis, require_rank
from arm_compute_py.runtime.program import Program, Result, Truncated

MAX_SEARCHED = 2**31 - 1
MAX_COMPARED_COLUMNS = 4096


def ranking(program: Program, x: View, k: int, axis: int, *, largest: bool) -> View:
    """The places of the k best elements of any type. Equal ones keep their order."""
    keys = program.compute(cast(x, UINT8)) if x.dtype == BOOL else x
    if x.dtype == FLOAT64:
        # As integers, the bits are in the order of the magnitudes.
        sizes = BitCast(to=TensorProto.INT64).lower(program, program.compute(Operation("abs")(x)))
        keys = program.compute(select(compare("less", x, like(x, 0)), Operation("negate")(sizes), sizes))
    return functions.TopK(k, axis=axis, largest=largest).lower(program, keys)[1]


@translates("TopK")
class TopK(Operator):
    static = (1,)
    ignored = ("sorted",)

    axis: int = -1
    largest: int = 1
    k: int | None = None

    @property
    def output_count(self) -> int:
        return 2

    def lower(self, program: Program, x: View, k: View | None = None) -> tuple[View, View]:
        if (wanted := integer("K", k) if k else self.k) is None:
            raise Error("K is missing")
        if x.dtype != FLOAT64:
            return functions.TopK(wanted, axis=self.axis, largest=bool(self.largest)).lower(program, x)
        places = ranking(program, x, wanted, self.axis, largest=bool(self.largest))
        return functions.GatherElements(axis=self.axis).lower(program, x, places), places


@translates("NonMaxSuppression")
class NonMaxSuppression(Operator):
    static = (2, 3, 4)

    center_point_box: int = 0

    def lower(
        self,
        program: Program,
        boxes: View,
        scores: View,
        most: View | None = None,
        overlap: View | None = None,
        lowest: View | None = None,
    ) -> Result:
        require_rank(3, scores=scores)
        limit = min(integer("max_output_boxes_per_class", most), scores.shape[-1]) if most else 0
        if limit <= 0 or scores.size == 0:
            return View.filled(0, (0, 3), INT64)
        return functions.NonMaximumSuppression(
            max_output_size=limit,
            score_threshold=number("score_threshold", lowest) if lowest else -math.inf,
            nms_threshold=number("iou_threshold", overlap) if overlap else 0.0,
            box_format="center_size" if self.center_point_box else "corners",
        ).lower(program, boxes, scores)


def _places_where(program: Program, flags: View) -> tuple[Result, View]:
    """The places in a vector of bool that hold, and for each place how many hold up to it."""
    count = flags.size
    if count > MAX_SEARCHED:
        raise Error(f"x has {count:,} elements, over the limit of {MAX_SEARCHED:,}")
    if count == 0:
        return View.filled(0, (0,), INT64), View.filled(0, (0,), INT32)
    ranks = functions.CumSum().lower(program, program.compute(cast(flags, INT32)))
    targets = program.compute(select(flags, ADD(ranks, like(ranks, -1)), like(ranks, -1)))
    scatter = functions.ScatterElements(out_of_range="skip")
    return Truncated(
        scatter.lower(program, View.filled(0, (count,), INT64), targets, positions(program, count)), ranks[-1:]
    ), ranks


class NonZeroPlaces(Movement):
    """Counted through the whole tensor."""

    def lower(self, program: Program, x: View) -> Result:
        return _places_where(program, program.reshape(program.compute(cast(x, BOOL)), (x.size,)))[0]


class Coordinates(Movement):
    """Of places in a tensor like x, a row for each axis."""

    def lower(self, program: Program, places: View, x: View) -> View:
        steps, extents = (
            View.adopting(np.array(row, INT64))[:, None] for row in (View.empty(x.shape).strides, x.shape)
        )
        return program.compute(Operation("truncated_modulo")(Operation("divide")(places, steps), extents))


@translates("NonZero")
def _non_zero(node: OnnxNode) -> None:
    node.emit(Coordinates(), node.step(NonZeroPlaces(), *node.inputs), node.input(0))


@translates("Compress")
def _compress(node: OnnxNode) -> None:
    axis, x = node.get("axis", None, int), node.input(0)
    source = node.step(functions.ReshapeLayer((-1,)), x) if axis is None else x
    node.emit(functions.Gather(axis=axis or 0), source, node.step(NonZeroPlaces(), node.input(1)))


class SortedRuns(Operator):
    """Sorts the slices along an axis: their order, where each run of equal ones starts, and each one's run, from 1."""

    axis: int

    @property
    def output_count(self) -> int:
        return 3

    def lower(self, program: Program, x: View) -> tuple[Result, ...]:
        slices = x.move_axis(checked_axis(self.axis, x.rank), 0)
        count, columns = slices.shape[0], math.prod(slices.shape[1:])
        if columns > MAX_COMPARED_COLUMNS:
            raise Error(f"a slice has {columns:,} elements, over the limit of {MAX_COMPARED_COLUMNS:,}")
        rows, order, take = program.reshape(slices, (count, columns)), positions(program, count), functions.Gather()
        if count == 0:
            return order, order, order
        for column in reversed(range(columns)):
            keys = take.lower(program, rows[:, column], order)
            order = take.lower(program, order, ranking(program, keys, count, 0, largest=False))
        ordered = take.lower(program, rows, order)
        differs = reduced(program, "max", compare("not_equal", ordered[1:], ordered[:-1]), [1])[:, 0]
        is_first = functions.ConcatenateLayer().lower(program, View.filled(1, (1,), BOOL), differs)
        return order, *_places_where(program, is_first)


class RunSummary(Operator):
    """From the results of `SortedRuns`: each run's first slice, each slice's run, and the runs' lengths."""

    in_order_of_appearance: bool

    @property
    def output_count(self) -> int:
        return 3

    def lower(self, program: Program, order: View, starts: View, runs: View) -> tuple[View, ...]:
        if order.size == 0:
            return order, order, order
        take, put = functions.Gather().lower, functions.ScatterElements().lower
        ends = functions.ConcatenateLayer().lower(program, starts[1:], View.filled(order.size, (1,), INT64))
        firsts, lengths = take(program, order, starts), program.compute(Operation("subtract")(ends, starts))
        inverse = put(program, order, order, program.compute(ADD(cast(runs, INT64), like(order, -1))))
        if not self.in_order_of_appearance:
            return firsts, inverse, lengths
        shown = ranking(program, firsts, firsts.size, 0, largest=False)
        renumbered = put(program, shown, shown, positions(program, shown.size))
        return take(program, firsts, shown), take(program, renumbered, inverse), take(program, lengths, shown)


@translates("Unique")
def _unique(node: OnnxNode) -> None:
    axis = node.get("axis", None, int)
    x = node.step(functions.ReshapeLayer((-1,)), node.input(0)) if axis is None else node.input(0)
    summary = RunSummary(in_order_of_appearance=not node.get("sorted", 1))
    firsts, inverse, counts = node.step(summary, *node.step(SortedRuns(axis=axis or 0), x))
    node.finish(node.step(functions.Gather(axis=axis or 0), x, firsts), firsts, inverse, counts)
