"""The heads of YOLO detectors, as Functions that give rows of a label, a score, and left, top, right and bottom."""

from dataclasses import dataclass, replace

import numpy as np

from arm_compute_py.core.data_types import FLOAT32
from arm_compute_py.core.kernels.expression import (
    ADD,
    MULTIPLY,
    MULTIPLY_ADD,
    Operand,
    Operation,
    cast,
    compare,
    select,
)
from arm_compute_py.core.kernels.select import Suppression
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ArgMinMaxLayer, ConcatenateLayer, ReductionOperation, SoftmaxLayer
from arm_compute_py.runtime.functions.boxes import (
    LABEL,
    Survivors,
    at_least,
    checked_overlap,
    corners_round,
    from_corners,
    per_plane,
)
from arm_compute_py.runtime.program import Program, Truncated

LOGISTIC = Operation("logistic")
OBJECTNESS = 4
# The distances, in cells, over which YOLOv8 spreads each side of a box.
DISTANCES = 16


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which boxes stay: those that score at least `threshold`, and overlap no better one by more than `overlap`."""

    threshold: float
    overlap: float
    across_classes: bool = False
    limit: int | None = None
    first_label: int = 0

    def rows(self, program: Program, boxes: View, scores: View, labels: View, class_count: int) -> Truncated:
        """From (count, 4) boxes, and a score and a float32 label for each. The best comes first."""
        rule, lowest = Suppression(checked_overlap("overlap", self.overlap)), at_least("threshold", self.threshold)
        labels = program.compute(Operation("linear", 1, self.first_label)(labels))
        details = program.contiguous(ConcatenateLayer().lower(program, labels[:, None, None], scores[:, None, None]))
        lists = scores[None]
        if not self.across_classes:
            classes = per_plane(np.arange(class_count) + self.first_label, 2)
            lists = program.compute(select(compare("equal", labels, classes), scores, View.filled(np.nan)))
        survivors = Survivors.of(program, boxes, lists[None], rule, lowest_score=lowest, limit=self.limit)
        found = (survivors if self.across_classes else survivors.best(self.limit)).detections(details=details)
        return replace(found, view=found.view[:, LABEL:])


def _best_class(program: Program, scores: View) -> tuple[View, View]:
    """Along the first axis: its score, and its index as a float32."""
    best = ReductionOperation("max", axis=0, keep_dims=False).lower(program, scores)
    return best, program.compute(cast(ArgMinMaxLayer(axis=0).lower(program, scores), FLOAT32))


@dataclass(frozen=True, kw_only=True)
class YoloMaps(Function):
    """Raw maps of (anchor, field, row, column), whose fields are x, y, width, height, objectness and the classes.

    `anchors` has the (width, height) of each anchor of each map. They and the boxes are fractions of the picture.
    With `bounded`, boxes move and grow as in YOLOv5, and otherwise as in YOLOv3.
    """

    selection: Selection
    anchors: tuple[tuple[tuple[float, float], ...], ...]
    bounded: bool = False

    def lower(self, program: Program, *maps: View) -> Truncated:
        decoded = [self._decoded(program, *pair) for pair in zip(maps, self.anchors, strict=True)]
        boxes, scores, labels = (
            ConcatenateLayer(axis=0).lower(program, *parts) for parts in zip(*decoded, strict=True)
        )
        return self.selection.rows(program, boxes, scores, labels, maps[0].shape[1] - OBJECTNESS - 1)

    def score(self, objectness: View, best_class: View) -> Operand:
        """From their logits."""
        return MULTIPLY(LOGISTIC(objectness), LOGISTIC(best_class))

    def _decoded(self, program: Program, fields: View, anchors: tuple[tuple[float, float], ...]) -> tuple[View, ...]:
        planes, (rows, columns) = fields.move_axis(1, 0), fields.shape[2:]
        box = program.contiguous(planes[:OBJECTNESS])  # so that the arithmetic is on whole vectors
        moves, growth = LOGISTIC(box[:2]), Operation("exp")(box[2:])
        if self.bounded:
            moves = Operation("linear", 2, -0.5)(moves)
            growth = Operation("square")(Operation("linear", 2)(LOGISTIC(box[2:])))
        cells = View.adopting(np.indices((rows, columns), np.float32)[::-1, None])
        centres = program.compute(MULTIPLY(ADD(moves, cells), per_plane([1 / columns, 1 / rows], 4)))
        sizes = program.compute(MULTIPLY(growth, View.adopting(np.array(anchors, np.float32).T[:, :, None, None])))
        boxes = from_corners(program, *corners_round(centres, sizes))
        best, labels = _best_class(program, planes[OBJECTNESS + 1 :])
        scores = program.compute(self.score(planes[OBJECTNESS], best))
        count = scores.size
        return program.reshape(boxes, (count, 4)), program.reshape(scores, (count,)), program.reshape(labels, (count,))


@dataclass(frozen=True, kw_only=True)
class DecodedBoxes(Function):
    """A matrix with a column for each box: its centre and size, or with `corners` its sides, and then class scores.

    An objectness may come before those, and scales them.
    """

    selection: Selection
    has_objectness: bool = False
    corners: bool = False

    def lower(self, program: Program, planes: View) -> Truncated:
        classes = planes[OBJECTNESS + self.has_objectness :]
        scores, labels = _best_class(program, classes)
        if self.has_objectness:
            scores = program.compute(MULTIPLY(scores, planes[OBJECTNESS]))
        halves = planes[:2], planes[2:4]
        boxes = from_corners(program, *(halves if self.corners else corners_round(*halves)))
        return self.selection.rows(program, boxes, scores, labels, classes.shape[0])


@dataclass(frozen=True, kw_only=True)
class YoloxCells(Function):
    """A column for each cell: its box's offset and the logarithm of its size, in cells, objectness and class scores.

    `cells` has the rows column, row and stride. The boxes are in the units of the strides.
    """

    selection: Selection

    def lower(self, program: Program, planes: View, cells: View) -> Truncated:
        centres = program.compute(MULTIPLY(ADD(planes[:2], cells[:2]), cells[2]))
        sizes = program.compute(MULTIPLY(Operation("exp")(planes[2:4]), cells[2]))
        decoded = ConcatenateLayer(axis=0).lower(program, centres, sizes, planes[OBJECTNESS:])
        return DecodedBoxes(selection=self.selection, has_objectness=True).lower(program, decoded)


@dataclass(frozen=True, kw_only=True)
class DistributionCells(Function):
    """A column for each cell: the logits of its distance to the left, top, right and bottom, and then of the classes.

    `cells` is as for `YoloxCells`.
    """

    selection: Selection

    def lower(self, program: Program, planes: View, cells: View) -> Truncated:
        chances = SoftmaxLayer(axis=1).lower(program, planes[: 4 * DISTANCES].split_axis(0, (4, DISTANCES)))
        weighted = program.compute(MULTIPLY(chances, per_plane(np.arange(DISTANCES), 2)))
        reaches = ReductionOperation("sum", axis=1, keep_dims=False).lower(program, weighted)
        middles = Operation("linear", 1, 0.5)(cells[:2])
        near, far = (
            program.compute(MULTIPLY(MULTIPLY_ADD(sides, View.filled(sign), middles), cells[2]))
            for sides, sign in ((reaches[:2], -1.0), (reaches[2:], 1.0))
        )
        logits, labels = _best_class(program, classes := planes[4 * DISTANCES :])
        scores = program.compute(LOGISTIC(logits))
        return self.selection.rows(program, from_corners(program, near, far), scores, labels, classes.shape[0])
