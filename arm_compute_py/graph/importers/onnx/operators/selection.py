"""Sorting, and the operators whose outputs have a length that depends on the data."""

import math

from arm_compute_py.core.data_types import INT64
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Operator, integer, number
from arm_compute_py.graph.importers.functions.selection import (
    Coordinates,
    NonZeroPlaces,
    RunSummary,
    SortedRuns,
    TopK,
)
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import OPERATORS, emitting, translates
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import require_rank
from arm_compute_py.runtime.program import Program, Result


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


@translates("NonZero")
def _non_zero(node: OnnxNode) -> None:
    node.emit(Coordinates(), node.step(NonZeroPlaces(), *node.inputs), node.input(0))


@translates("Compress")
def _compress(node: OnnxNode) -> None:
    axis, x = node.get("axis", None, int), node.input(0)
    source = node.step(functions.ReshapeLayer((-1,)), x) if axis is None else x
    node.emit(functions.Gather(axis=axis or 0), source, node.step(NonZeroPlaces(), node.input(1)))


@translates("Unique")
def _unique(node: OnnxNode) -> None:
    axis = node.get("axis", None, int)
    x = node.step(functions.ReshapeLayer((-1,)), node.input(0)) if axis is None else node.input(0)
    summary = RunSummary(in_order_of_appearance=not node.get("sorted", 1))
    firsts, inverse, counts = node.step(summary, *node.step(SortedRuns(axis=axis or 0), x))
    node.finish(node.step(functions.Gather(axis=axis or 0), x, firsts), firsts, inverse, counts)


OPERATORS.update(TopK=emitting(TopK))
