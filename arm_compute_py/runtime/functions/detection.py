"""Detection heads."""

from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.data_types import INT32
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.select import DETECTION_FIELDS, YOLO_BOX_FIELDS, SuppressKernel, YoloDecodeKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.checks import checked_integers, require_float
from arm_compute_py.runtime.functions.spatial import SpatialFunction
from arm_compute_py.runtime.program import Program, Truncated

__all__ = ["YoloDetectionOutput"]


@dataclass(frozen=True, kw_only=True)
class YoloDetectionOutput(SpatialFunction):
    """Decodes YOLOv2 heads of one picture, and suppresses overlapping boxes of any class, as ncnn's layer does.

    Each row of the result is a label from 1, a score, and left, top, right and bottom as fractions of the picture.
    The best comes first. `anchors` has a (width, height) in cells for each box of a cell.
    """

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
        candidates, kept = (View.empty((sum(counts), DETECTION_FIELDS)) for _ in range(2))
        anchors = View.adopting(np.array(self.anchors, np.float32))
        begin = 0
        for image, count in zip(images, counts, strict=True):
            program.add(YoloDecodeKernel(image, anchors, candidates[begin : begin + count]))
            begin += count
        kept_count = View.empty((), INT32)
        program.add(SuppressKernel(candidates, kept, kept_count, self.confidence_threshold, self.nms_threshold))
        return Truncated(kept, kept_count)
