"""Detection heads and non-maximum suppression.

A detection is a row of six floats: label, score, left, top, right, bottom.
"""

from dataclasses import dataclass

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import INT32
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.spatial import image_argument, image_struct
from arm_compute_py.core.library import ffi
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window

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


@dataclass(frozen=True)
class SuppressKernel(Kernel):
    """Keeps, best first, the detections that score enough and overlap no better one too much."""

    family = "suppress"
    outputs = ("kept", "kept_count")

    candidates: View
    kept: View
    kept_count: View
    score_threshold: float
    overlap_threshold: float


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class CpuSuppress(CpuVariant[SuppressKernel]):
    method = "suppress"

    def emit(self, kernel: SuppressKernel, planner: Planner[CpuDevice]) -> None:
        count = kernel.candidates.shape[0]
        arguments = {
            "candidates": planner.contiguous(kernel.candidates),
            "kept": kernel.kept,
            "kept_count": kernel.kept_count,
            "candidate_count": count,
            "score_threshold": kernel.score_threshold,
            "overlap_threshold": kernel.overlap_threshold,
        }
        pieces, scratch = [Window.covering(1, 1)], count * ffi().sizeof("void *")
        planner.add(CpuCommand(planner.device.kernel("suppress"), "SuppressArguments", arguments, pieces, scratch))


@dataclass(frozen=True)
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
        planner.add(Launch(source("select.cl"), "yolo_decode", arguments, kernel.output.shape[:1], self.group))


@dataclass(frozen=True)
class ClSuppress(FlatVariant[SuppressKernel]):
    method = "suppress"

    def emit(self, kernel: SuppressKernel, planner: Planner[OpenClDevice]) -> None:
        candidates, count = planner.contiguous(kernel.candidates), kernel.candidates.shape[0]
        ranked, ranked_count = View.empty((count,), INT32), View.empty((), INT32)
        arguments: list[Argument] = [candidates, count, float(kernel.score_threshold), ranked, ranked_count]
        planner.add(Launch(source("select.cl"), "rank_detections", arguments, (count,), self.group))
        arguments = [candidates, ranked, ranked_count, float(kernel.overlap_threshold), kernel.kept, kernel.kept_count]
        planner.add(Launch(source("select.cl"), "suppress", arguments, (1,), self.group))


YoloDecodeKernel.variants += [CpuYoloDecode(), ClYoloDecode()]
SuppressKernel.variants += [CpuSuppress(), ClSuppress()]
