"""Detection heads."""

from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.data_types import FLOAT32
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, MULTIPLY_ADD, Operation, cast
from arm_compute_py.core.kernels.select import Suppression
from arm_compute_py.core.kernels.yolo import DETECTION_FIELDS, YOLO_BOX_FIELDS, YoloDecodeKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.boxes import (
    BOX,
    LABEL,
    SCORE,
    SUBTRACT,
    Survivors,
    above,
    at_least,
    checked_limit,
    checked_overlap,
    from_corners,
    in_planes,
    moved_corners,
    per_plane,
)
from arm_compute_py.runtime.functions.checks import (
    checked_integers,
    checked_numbers,
    require_float,
    require_rank,
    require_shape,
)
from arm_compute_py.runtime.functions.selection import TopK
from arm_compute_py.runtime.functions.spatial import SpatialFunction
from arm_compute_py.runtime.program import Program, Truncated

__all__ = ["DetectionOutputLayer", "DetectionPostProcessLayer", "YoloDetectionOutput"]


@dataclass(frozen=True, kw_only=True)
class YoloDetectionOutput(SpatialFunction):
    """Decodes YOLOv2 heads of one picture, and suppresses overlapping boxes of any class, as ncnn's layer does.

    Each row of the result is a label from 1, a score, and left, top, right and bottom as fractions of the picture.
    The best comes first. `anchors` has a (width, height) in cells for each box of a cell.
    """

    narrow_types = "widen_inputs"

    anchors: tuple[tuple[float, float], ...]
    class_count: int
    confidence_threshold: float = 0.01
    nms_threshold: float = 0.45

    def lower(self, program: Program, *heads: View) -> Truncated:
        [class_count] = checked_integers("class_count", self.class_count, 1, minimum=1)
        sizes = np.array(self.anchors, object)
        if sizes.shape[1:] != (2,) or not all(isinstance(size, int | float) for size in sizes.flat):
            raise Error(f"anchors is {self.anchors!r}, expected pairs of width and height")
        if not heads:
            raise Error("got no inputs, expected at least one head")
        images = [self.channels_last(head) for head in heads]
        channels = len(self.anchors) * (YOLO_BOX_FIELDS + class_count)
        for head, image in zip(heads, images, strict=True):
            require_float(head=head)
            if (image.shape[0], image.shape[3]) != (1, channels):
                raise Error(
                    f"a head has shape {head.shape} ({self.layout}), expected one picture with {channels} channels"
                )

        counts = [image.shape[1] * image.shape[2] * len(self.anchors) for image in images]
        candidates = View.empty((sum(counts), DETECTION_FIELDS))
        anchors = View.adopting(np.array(self.anchors, np.float32))
        begin = 0
        for image, count in zip(images, counts, strict=True):
            program.add(YoloDecodeKernel(image, anchors, candidates[begin : begin + count]))
            begin += count
        rule = Suppression(checked_numbers("nms_threshold", self.nms_threshold, 1)[0])
        lowest = at_least("confidence_threshold", self.confidence_threshold)
        survivors = Survivors.of(program, candidates[:, 2:], candidates[None, None, :, 1], rule, lowest_score=lowest)
        found = survivors.detections(details=candidates[:, None, :2])
        return Truncated(found.view[:, LABEL:], found.count)


@dataclass(frozen=True, kw_only=True)
class DetectionOutputLayer(Function):
    """Caffe's SSD head: decodes boxes, suppresses within each class, and keeps each picture's best.

    `locations` is (batch, prior * 4), `confidences` (batch, prior * class), and `priors` (2, prior * 4), as from
    `PriorBoxLayer`. Each row of the result is a picture's index, a label, a score, and left, top, right and bottom.

    Args:
        class_count: With the background.
        background_label: The class that is ignored, or None.
        share_location: Otherwise `locations` is (batch, prior * class * 4).
        code_type: What the locations, times the variances, are. "center_size" has the centre's moves in widths and
            heights and the logarithms of their growth, "corner" each side's move, and "corner_size" that in sizes.
        variance_encoded_in_target: Whether the locations need no multiplying.
        confidence_threshold: A box must score more than this.
        top_k: The most of each class that take part, or None for all.
        nms_threshold: The intersection over union that is still allowed.
        eta: Multiplies that threshold after each kept box, so long as it is over a half.
        keep_top_k: The most that are kept of each picture, or None for all.
        order: A picture's rows go by "class" and then by falling score, as in Caffe and ACL, or by "score", as in ncnn.
    """

    narrow_types = "widen_inputs"

    class_count: int
    background_label: int | None = 0
    share_location: bool = True
    code_type: str = "center_size"
    variance_encoded_in_target: bool = False
    confidence_threshold: float = 0.01
    top_k: int | None = None
    nms_threshold: float = 0.45
    eta: float = 1.0
    keep_top_k: int | None = 100
    order: str = "class"

    def lower(self, program: Program, locations: View, confidences: View, priors: View) -> Truncated:
        require_float(locations=locations, confidences=confidences, priors=priors)
        require_choice("order", self.order, ("class", "score"))
        [classes] = checked_integers("class_count", self.class_count, 1, minimum=1)
        background = checked_limit("background_label", self.background_label)
        if background is not None and background >= classes:
            raise Error(f"background_label is {background}, expected None or one of the {classes} classes")
        require_rank(2, locations=locations, priors=priors)
        batch, count, located = locations.shape[0], priors.shape[1] // 4, 1 if self.share_location else classes
        require_shape((2, count * 4), priors=priors)
        require_shape((batch, count * located * 4), locations=locations)
        require_shape((batch, count * classes), confidences=confidences)

        limit = checked_limit("keep_top_k", self.keep_top_k)
        survivors = Survivors.of(
            program,
            self._decoded(program, locations.split_axis(1, (count, located, 4)).move_axis(2, 1), priors),
            confidences.split_axis(1, (count, classes)).move_axis(2, 1),
            Suppression(checked_overlap("nms_threshold", self.nms_threshold), checked_overlap("eta", self.eta)),
            lowest_score=above("confidence_threshold", self.confidence_threshold),
            candidates=checked_limit("top_k", self.top_k),
            limit=limit,
            background=background,
        )
        return survivors.best(limit, by_class=self.order == "class").detections()

    def _decoded(self, program: Program, locations: View, priors: View) -> View:
        """(picture, class, prior, 4)."""
        require_choice("code_type", self.code_type, ("center_size", "corner", "corner_size"))
        both = in_planes(program, priors.split_axis(1, (locations.shape[2], 4)))[:, :, None, None]
        near, far, variances = both[:2, 0], both[2:, 0], both[:, 1]
        deltas = in_planes(program, locations)
        if not self.variance_encoded_in_target:
            deltas = program.compute(MULTIPLY(deltas, variances))
        sizes = View.filled(1) if self.code_type == "corner" else program.compute(SUBTRACT(far, near))
        if self.code_type == "center_size":
            centres = Operation("linear", 0.5)(ADD(near, far))
            return from_corners(program, *moved_corners(program, centres, sizes, deltas))
        return from_corners(program, MULTIPLY_ADD(deltas[:2], sizes, near), MULTIPLY_ADD(deltas[2:], sizes, far))


@dataclass(frozen=True, kw_only=True)
class DetectionPostProcessLayer(Function):
    """TFLite's SSD head, for one picture.

    `anchors` is (count, 4): a centre's y and x, a height and a width. `encodings` is (1, count, 4 or more): the
    centre's moves in sizes, and the logarithms of their growth. `scores` is (1, count, class), after any background.
    The outputs are float32, with n = `max_detections` * `max_classes_per_detection`: (1, n, 4) boxes of top, left,
    bottom and right, (1, n) classes, (1, n) scores, and their (1,) count. Zeros fill the rows left over.

    Args:
        class_count: Without the background.
        scales: Divide the four encodings.
        score_threshold: A box must score at least this.
        nms_threshold: The intersection over union that is still allowed.
        use_regular_nms: Suppresses within each class, keeps `detections_per_class` of each, and then the best
            `max_detections`. Otherwise boxes compete by their best score, and each of the `max_detections` that are
            kept gives a row for each of its best `max_classes_per_detection` classes.
    """

    narrow_types = "widen_inputs"

    class_count: int
    max_detections: int
    max_classes_per_detection: int = 1
    scales: tuple[float, float, float, float] = (10.0, 10.0, 5.0, 5.0)
    score_threshold: float = 0.0
    nms_threshold: float = 0.6
    use_regular_nms: bool = False
    detections_per_class: int = 100

    @property
    def output_count(self) -> int:
        return 4

    def lower(self, program: Program, encodings: View, scores: View, anchors: View) -> tuple[View, ...]:
        require_float(encodings=encodings, scores=scores, anchors=anchors)
        require_rank(3, encodings=encodings, scores=scores)
        classes, limit, labels_each, limit_each = (
            checked_integers(name, getattr(self, name), 1, minimum=1)[0]
            for name in ("class_count", "max_detections", "max_classes_per_detection", "detections_per_class")
        )
        count = encodings.shape[1]
        require_shape((1, count, max(encodings.shape[2], 4)), encodings=encodings)
        require_shape((1, count, classes + (scores.shape[2] > classes)), scores=scores)
        require_shape((count, 4), anchors=anchors)

        scales = per_plane(np.reciprocal(checked_numbers("scales", self.scales, 4, positive=True)), 2)
        deltas = program.compute(MULTIPLY(in_planes(program, encodings[0, :, :4]), scales))
        planes = in_planes(program, anchors)
        boxes = from_corners(program, *moved_corners(program, planes[:2], planes[2:], deltas))
        rule = Suppression(checked_overlap("nms_threshold", self.nms_threshold))
        lowest, scores = at_least("score_threshold", self.score_threshold), scores[0, :, -classes:]
        if self.use_regular_nms:
            by_class = scores.move_axis(1, 0)[None]
            survivors = Survivors.of(program, boxes, by_class, rule, lowest_score=lowest, limit=min(limit, limit_each))
            found = survivors.best(limit).detections(padded_to=limit * labels_each)
        else:
            best, labels = TopK(min(labels_each, classes), index_type="int32").lower(program, scores)
            details = View.empty((*best.shape, 2))
            program.place(program.compute(cast(labels, FLOAT32)), details[:, :, 0])
            program.place(best, details[:, :, 1])
            survivors = Survivors.of(program, boxes, best[None, None, :, 0], rule, lowest_score=lowest, limit=limit)
            found = survivors.detections(details=details, padded_to=limit * labels_each)
        rows = found.view[None]
        return rows[:, :, BOX], rows[:, :, LABEL], rows[:, :, SCORE], program.compute(cast(found.count[None], FLOAT32))
