"""Tells a detector's outputs apart by their shapes, and turns each form into rows of class, score and box."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.window import ceil_div
from arm_compute_py.graph.detection.heads import (
    DISTANCES,
    DecodedBoxes,
    DistributionCells,
    Selection,
    YoloMaps,
    YoloxCells,
)
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import DetectionOutputLayer, SoftmaxLayer

STRIDES = (4, 8, 16, 32, 64)
PYRAMIDS = ((8, 16, 32), (16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
# Those that YOLOv3 and YOLOv5 were published with, in the input's pixels.
COCO_ANCHORS = ((10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326))
SSD_VARIANCES = (0.1, 0.1, 0.2, 0.2)
ROW_WIDTH = 6
# Boxes whose centres all lie below this are fractions of the input, and not pixels.
LARGEST_FRACTION = 2


@dataclass(frozen=True, kw_only=True)
class Head:
    """One picture's float32 outputs, without a batch axis.

    The rows made of them have a class that counts from 0 without any background, and a box in fractions of the input.
    """

    outputs: Sequence[Array]
    input_size: tuple[int, int]
    selection: Selection
    anchors: Any
    priors: Any
    context: Context

    def form(self) -> str:
        """The key in `FORMS`."""
        if self._is_post_processed():
            return "tflite"
        if self._boxes_and_scores():
            return "ssd"
        if len(self.outputs) == 1 and (table := self.outputs[0]).ndim == 2:
            rows, columns = table.shape
            if columns in (ROW_WIDTH, ROW_WIDTH + 1) and _has_rows_with_labels(table):
                return "rows"
            if rows % 3 == 0 and rows // 3 in self._cell_counts:
                return "yolov5"
            if columns in self._cell_counts:
                return "yolov8"
            if columns == ROW_WIDTH and rows not in self._cell_counts:
                return "yolov10"
        raise Error(f"outputs of shapes {self._shapes} do not show the kind of head: name it, as {', '.join(FORMS)}")

    def from_rows(self) -> Array:
        """ncnn's and Caffe's, whose label 0 is the background. Caffe's start with the picture's index."""
        table = self._table("rows of label, score and box", lambda shape: shape[1] in (ROW_WIDTH, ROW_WIDTH + 1))
        return np.column_stack([table[:, -ROW_WIDTH] - 1, table[:, 1 - ROW_WIDTH :]])

    def from_tflite(self) -> Array:
        """TensorFlow 1 gives boxes, classes, scores and count. TensorFlow 2 gives scores, boxes, count and classes."""
        if not self._is_post_processed():
            raise self._mismatch("boxes, classes, scores and a count")
        first = self.outputs[0].ndim == 2
        boxes, classes, scores, count = (self.outputs[index] for index in ((0, 1, 2, 3) if first else (1, 3, 0, 2)))
        rows = np.column_stack([classes, scores, boxes[:, [1, 0, 3, 2]]])
        return rows.compress(np.arange(len(rows)) < count.item(), axis=0)

    def from_yolov3(self) -> Array:
        return self._from_anchored(bounded=False)

    def from_yolov5(self) -> Array:
        return self._from_anchored(bounded=True)

    def from_yolov8(self) -> Array:
        table = self._table("a box and class scores for each cell", lambda shape: min(shape) > 4)
        counts = self._cell_counts
        is_transposed = table.shape[1] not in counts and (len(table) in counts or len(table) > table.shape[1])
        return self._from_boxes(table.T if is_transposed else table)

    def from_yolov8_dfl(self) -> Array:
        """A map for each stride, or one of boxes and then one of classes, or a table of all the cells."""
        if len(self.outputs) == 1 and self.outputs[0].ndim == 2:
            planes, strides = self._cell_table()
        else:
            maps = [self._as_planes(output) for output in self.outputs]
            strides = sorted({stride for stride, _ in maps})
            groups = [[planes for own, planes in maps if own == stride] for stride in strides]
            joined = [np.vstack(sorted(group, key=lambda planes: len(planes) != 4 * DISTANCES)) for group in groups]
            if len({len(planes) for planes in joined}) > 1 or len(groups[0]) > 2:
                raise self._mismatch("the same boxes and classes for each stride")
            planes = np.hstack(joined)
        if len(planes) <= 4 * DISTANCES:
            raise self._mismatch(f"{4 * DISTANCES} values for each cell's box, and then its classes")
        return self._from_cells(DistributionCells(selection=self.selection), planes, strides)

    def from_yolox(self) -> Array:
        planes, strides = self._cell_table()
        if len(planes) < ROW_WIDTH:
            raise self._mismatch("a box, an objectness and class scores for each cell")
        return self._from_cells(YoloxCells(selection=self.selection), planes, strides)

    def from_yolov10(self) -> Array:
        """Finished rows of box, score and class, as later YOLOs give too."""
        table = self._table("rows of box, score and class", lambda shape: shape[1] == ROW_WIDTH)
        return np.column_stack([table[:, 5], table[:, 4], table[:, :4] / self._units(table[:, :2])])

    def from_ssd(self) -> Array:
        deltas, scores = self._ssd_outputs()
        if self.priors is None:
            raise Error("an SSD head needs its priors, or the head 'ssd-decoded' if its boxes are corners already")
        centres, sizes = np.hsplit(_checked_matrix("priors", self.priors, 4, len(deltas)), 2)
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
        priors = np.array([corners.ravel(), np.tile(SSD_VARIANCES, len(corners))], np.float32)
        function = DetectionOutputLayer(
            class_count=scores.shape[1],
            confidence_threshold=self.selection.threshold,
            nms_threshold=self.selection.overlap,
            keep_top_k=self.selection.limit,
            order="score",
        )
        found = function(deltas.reshape(1, -1), scores.reshape(1, -1), priors, context=self.context)
        return np.column_stack([found[:, 1] - 1, found[:, 2:]])

    def from_decoded_ssd(self) -> Array:
        boxes, scores = self._ssd_outputs()
        return self._from_boxes(np.hstack([boxes, scores[:, 1:]]).T, corners=True)

    @property
    def _shapes(self) -> list[tuple[int, ...]]:
        return [output.shape for output in self.outputs]

    @property
    def _cell_counts(self) -> dict[int, Sequence[int]]:
        """With the strides that give each."""
        return {sum(rows * columns for rows, columns in map(self._grid, strides)): strides for strides in PYRAMIDS}

    def _grid(self, stride: int) -> tuple[int, int]:
        return ceil_div(self.input_size[0], stride), ceil_div(self.input_size[1], stride)

    def _mismatch(self, expected: str) -> Error:
        return Error(f"the outputs have shapes {self._shapes}, expected {expected}")

    def _table(self, expected: str, fits: Callable[[tuple[int, ...]], bool]) -> Array:
        if len(self.outputs) != 1 or self.outputs[0].ndim != 2 or not fits(self.outputs[0].shape):
            raise self._mismatch(f"one that has {expected}")
        return self.outputs[0]

    def _is_post_processed(self) -> bool:
        count = max(output.size for output in self.outputs) // 4
        return self._shapes in ([(count, 4), (count,), (count,), ()], [(count,), (count, 4), (), (count,)])

    def _boxes_and_scores(self) -> tuple[Array, Array] | None:
        """With four classes, the boxes are the first."""
        if len(self.outputs) == 2 and all(output.ndim == 2 for output in self.outputs):
            boxes, scores = sorted(self.outputs, key=lambda output: output.shape[1] != 4)
            if boxes.shape == (len(scores), 4) and scores.shape[1] > 1 and scores.size:
                return boxes, scores
        return None

    def _ssd_outputs(self) -> tuple[Array, Array]:
        if not (found := self._boxes_and_scores()):
            raise self._mismatch("(priors, 4) and (priors, classes)")
        boxes, scores = found
        are_logits = scores.min() < 0 or scores.max() > 1
        return boxes, SoftmaxLayer()(scores, context=self.context) if are_logits else scores

    def _units(self, points: Array) -> Array:
        """What divides a box's sides into fractions."""
        height, width = self.input_size
        return np.array([width, height] * 2 if (points > LARGEST_FRACTION).any() else [1] * 4, np.float32)

    def _from_boxes(self, planes: Array, *, has_objectness: bool = False, corners: bool = False) -> Array:
        function = DecodedBoxes(selection=self.selection, has_objectness=has_objectness, corners=corners)
        rows = function(planes, context=self.context)
        return np.column_stack([rows[:, :2], rows[:, 2:] / self._units(planes[:2])])

    def _cell_table(self) -> tuple[Array, Sequence[int]]:
        """With a column for each cell, and the strides of those."""
        counts = self._cell_counts
        table = self._table(f"{min(counts)} cells or the like", lambda shape: any(extent in counts for extent in shape))
        planes = table if table.shape[1] in counts else table.T
        return planes, counts[planes.shape[1]]

    def _as_planes(self, output: Array) -> tuple[int, Array]:
        """Its stride, and the map with a column for each cell."""
        for stride in STRIDES:
            if output.shape[1:] == self._grid(stride):
                return stride, output.reshape(len(output), -1)
            if output.shape[:-1] == self._grid(stride):
                return stride, output.reshape(-1, output.shape[-1]).T
        raise self._mismatch(f"maps over an input of {self.input_size}")

    def _from_cells(self, function: Function, planes: Array, strides: Sequence[int]) -> Array:
        places = [(stride, *np.indices(self._grid(stride)).reshape(2, -1)) for stride in strides]
        cells = np.hstack([np.stack([columns, rows, np.full_like(rows, stride)]) for stride, rows, columns in places])
        found = function(planes, cells.astype(np.float32), context=self.context)
        return np.column_stack([found[:, :2], found[:, 2:] / (self.input_size[::-1] * 2)])

    def _from_anchored(self, *, bounded: bool) -> Array:
        tables = [output for output in self.outputs if output.ndim == 2]
        if len(tables) == 1 and tables[0].shape[1] >= ROW_WIDTH:  # some exports give the raw maps beside it
            return self._from_boxes(tables[0].T, has_objectness=True)
        if self.anchors is None and len(self.outputs) != 3:
            raise self._mismatch("a table of boxes or three maps, or else the model's anchors")
        sizes = _checked_matrix("anchors", COCO_ANCHORS if self.anchors is None else self.anchors, 2)
        each, rest = divmod(len(sizes), len(self.outputs))
        if rest:
            raise Error(f"{len(sizes)} anchors do not divide among {len(self.outputs)} maps")
        maps = sorted((self._as_map(output, each) for output in self.outputs), key=lambda fields: -fields.shape[-1])
        if len({fields.shape[1] for fields in maps}) > 1 or maps[0].shape[1] < ROW_WIDTH:
            raise self._mismatch("maps with the same classes")
        anchors = (sizes / self.input_size[::-1]).reshape(len(maps), each, 2)
        function = YoloMaps(selection=self.selection, anchors=anchors.tolist(), bounded=bounded)
        return np.asarray(function(*maps, context=self.context))

    def _as_map(self, output: Array, anchors: int) -> Array:
        """As (anchor, field, row, column)."""
        for grid in map(self._grid, STRIDES):
            if output.shape[1:] == grid and output.shape[0] % anchors == 0:
                return output.reshape(anchors, -1, *grid)
            if output.shape[:-1] == grid and output.shape[-1] % anchors == 0:
                return output.reshape(*grid, anchors, -1).transpose(2, 3, 0, 1)
            if output.shape[:-1] in ((anchors, *grid), (anchors, grid[0] * grid[1])):
                return output.reshape(anchors, *grid, -1).transpose(0, 3, 1, 2)
        raise self._mismatch(f"maps over an input of {self.input_size} with {anchors} anchors each")


def _has_rows_with_labels(table: Array) -> bool:
    """Whether the sixth column from the end has whole numbers, and the next scores, unlike a box's x and y."""
    labels, scores = table[:, -ROW_WIDTH], table[:, 1 - ROW_WIDTH]
    return bool(((labels % 1 == 0) & (labels > 0) & (scores <= 1)).all())


def _checked_matrix(name: str, values: Any, columns: int, rows: int | None = None) -> Array:
    try:
        matrix = np.array(values, np.float32).reshape(-1 if rows is None else rows, columns)
    except (TypeError, ValueError) as error:
        raise Error(f"{name} is not {rows or 'some'} rows of {columns} numbers: {error}") from error
    if not (matrix.size and np.isfinite(matrix).all() and (matrix[:, -2:] > 0).all()):
        raise Error(f"{name} is {values!r:.60}, expected positive widths and heights")
    return matrix


FORMS: dict[str, Callable[[Head], Array]] = {
    "rows": Head.from_rows,
    "tflite": Head.from_tflite,
    "yolov3": Head.from_yolov3,
    "yolov5": Head.from_yolov5,
    "yolov8": Head.from_yolov8,
    "yolov8-dfl": Head.from_yolov8_dfl,
    "yolox": Head.from_yolox,
    "yolov10": Head.from_yolov10,
    "ssd": Head.from_ssd,
    "ssd-decoded": Head.from_decoded_ssd,
}
