"""Decoding a YOLOv2 head.

A detection is a row of six floats: label, score, left, top, right, bottom.
"""

from dataclasses import dataclass

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.spatial import image_argument, image_struct
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, source
from arm_compute_py.core.view import View

DETECTION_FIELDS = 6
YOLO_BOX_FIELDS = 5


@dataclass(frozen=True)
class YoloDecodeKernel(Kernel):
    """A (1, height, width, channel) YOLOv2 head, as contiguous detections for each anchor and cell."""

    family = "yolo_decode"

    head: View
    anchors: View
    """Contiguous (anchor, 2): widths and heights, in cells."""
    output: View

    @property
    def class_count(self) -> int:
        return self.head.shape[-1] // self.anchors.shape[0] - YOLO_BOX_FIELDS


class CpuYoloDecode(CpuVariant[YoloDecodeKernel]):
    method = "yolo_decode"

    def emit(self, kernel: YoloDecodeKernel, planner: Planner[CpuDevice]) -> None:
        arguments = {
            "head": image_argument(with_adjacent_columns(kernel.head, planner)),
            "anchors": kernel.anchors,
            "detections": kernel.output,
            "anchor_count": kernel.anchors.shape[0],
            "class_count": kernel.class_count,
        }
        _, height, width, _ = kernel.head.shape
        pieces = planner.device.split(height * width, 1, cycles=8 * kernel.head.size)
        planner.add(CpuCommand(planner.device.kernel("yolo_decode"), "YoloDecodeArguments", arguments, pieces))


class ClYoloDecode(FlatVariant[YoloDecodeKernel]):
    method = "yolo_decode"

    def emit(self, kernel: YoloDecodeKernel, planner: Planner[OpenClDevice]) -> None:
        head, anchors = with_adjacent_columns(kernel.head, planner), kernel.anchors
        arguments: list[Argument] = [
            head,
            image_struct(head),
            anchors,
            kernel.output,
            anchors.shape[0],
            kernel.class_count,
        ]
        planner.add(Launch(source("yolo.cl"), "yolo_decode", arguments, kernel.output.shape[:1], self.group))


YoloDecodeKernel.variants += [CpuYoloDecode(), ClYoloDecode()]
