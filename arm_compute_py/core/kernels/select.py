"""Non-maximum suppression, and gathering what it keeps into rows.

Boxes are (picture, class, box, 4) views of two corners, which are adjacent. Every other view is contiguous. A list of
indices ends with -1s, and its scores with NaNs.
"""

import math
import struct
from dataclasses import dataclass

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT32, INT32
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.top_k import lists_argument
from arm_compute_py.core.opencl import Argument, Launch, OpenClDevice, OpenClVariant, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window, round_up

DECAYS = (None, "linear", "gaussian")
DETECTION_WIDTH = 7
ORIGIN_WIDTH = 3


@dataclass(frozen=True)
class Suppression:
    """When a kept box puts a worse one out. Overlap is intersection over union."""

    overlap_threshold: float
    eta: float = 1.0
    """Multiplies the threshold after each kept box, so long as that is over a half."""
    pixel_size: float = 0.0
    """Added to every width and height: 1 where a box includes its last pixel."""
    min_size: float = -math.inf
    """A narrower or lower box takes no part."""
    sorts_corners: bool = False
    """Whether any two opposite corners will do. Otherwise a flipped box overlaps nothing."""
    decay: str | None = None
    """Soft suppression multiplies scores, until they are under `min_score`: by 1 - overlap where that is over the
    threshold if "linear", and by exp(-overlap^2 / sigma) if "gaussian"."""
    sigma: float = 1.0
    min_score: float = 0.0

    @property
    def values(self) -> tuple[float, ...]:
        """The fields of the kernels' struct."""
        floats = (self.overlap_threshold, self.eta, self.pixel_size, self.min_size, self.sigma, self.min_score)
        return (*floats, DECAYS.index(self.decay), int(self.sorts_corners))


@dataclass(frozen=True)
class SuppressKernel(Kernel):
    """Goes through each (picture, class, list) of ranked boxes, and keeps as many as the outputs have room for."""

    family = "suppress"
    outputs = ("kept", "kept_scores")

    rule: Suppression
    boxes: View
    ranked: View
    ranked_scores: View
    kept: View
    kept_scores: View


@dataclass(frozen=True)
class CollectKernel(Kernel):
    """Writes a row for each kept box, with no gaps, and counts them."""

    family = "collect"
    outputs = ("detections", "origins", "count")

    boxes: View
    kept: View
    kept_scores: View
    picks: View | None
    """(picture, pick): which of each picture's kept boxes to take, counting through its classes, and -1 for none."""
    details: View | None
    """(box, repeat, 2): a box gives a row for each of these labels and scores, in place of its class and its own."""
    detections: View | None
    """Rows of picture, label, score and the box."""
    origins: View | None
    """Int64 rows of picture, class and the box's index."""
    count: View
    pads_with_zeros: bool

    @property
    def counts(self) -> dict[str, int]:
        pictures, classes, kept_count = self.kept.shape
        return {
            "pictures": pictures,
            "classes": classes,
            "kept_count": kept_count,
            "pick_count": self.picks.shape[1] if self.picks else classes * kept_count,
            "repeats": self.details.shape[1] if self.details else 1,
            "padded_rows": self.detections.shape[0] if self.detections and self.pads_with_zeros else 0,
        }


class CpuSuppress(CpuVariant[SuppressKernel]):
    method = "suppress"

    def emit(self, kernel: SuppressKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        pictures, classes, ranked_count = kernel.ranked.shape
        capacity = round_up(ranked_count, device.lanes)
        arguments = {
            "boxes": lists_argument(kernel.boxes),
            **{name: getattr(kernel, name) for name in ("ranked", "ranked_scores", "kept", "kept_scores")},
            "classes": classes,
            "ranked_count": ranked_count,
            "kept_count": kernel.kept.shape[2],
            "capacity": capacity,
            "rule": kernel.rule.values,
        }
        pieces = device.split(pictures * classes, 1, 20 * kernel.ranked.size)
        scratch = 6 * capacity * FLOAT32.itemsize
        planner.add(CpuCommand(device.kernel("suppress"), "SuppressArguments", arguments, pieces, scratch))


class CpuCollect(CpuVariant[CollectKernel]):
    method = "collect"

    def emit(self, kernel: CollectKernel, planner: Planner[CpuDevice]) -> None:
        names = ("kept", "kept_scores", "picks", "details", "detections", "origins", "count")
        views = {name: getattr(kernel, name) or () for name in names}
        arguments = {"boxes": lists_argument(kernel.boxes), **views, **kernel.counts}
        pieces = [Window.covering(1, 1)]
        planner.add(CpuCommand(planner.device.kernel("collect"), "CollectArguments", arguments, pieces))


def _group_size(device: OpenClDevice) -> int:
    """Small enough that any device has the registers for it."""
    return max(size for size in (1, 8, 64) if device.fits((size,)))


class ClSuppress(OpenClVariant[SuppressKernel]):
    method = "suppress"

    def emit(self, kernel: SuppressKernel, planner: Planner[OpenClDevice]) -> None:
        pictures, classes, ranked_count = kernel.ranked.shape
        group = _group_size(planner.device)
        states, votes = View.empty((kernel.ranked.size, 2)), View.empty((pictures * classes * group,), INT32)
        arguments: list[Argument] = [*lists_argument(kernel.boxes), kernel.ranked, kernel.ranked_scores]
        arguments += [kernel.kept, kernel.kept_scores, states, votes]
        arguments += [classes, ranked_count, kernel.kept.shape[2], struct.pack("6f2i", *kernel.rule.values)]
        planner.add(Launch(source("select.cl"), "suppress", arguments, votes.shape, (group,), group_is_fixed=True))


class ClCollect(OpenClVariant[CollectKernel]):
    method = "collect"

    def emit(self, kernel: CollectKernel, planner: Planner[OpenClDevice]) -> None:
        votes = View.empty((_group_size(planner.device),), INT32)
        arguments: list[Argument] = [*lists_argument(kernel.boxes), kernel.kept, kernel.kept_scores, kernel.picks]
        arguments += [kernel.details, kernel.detections, kernel.origins, kernel.count, votes]
        arguments += [tuple(kernel.counts.values())]
        planner.add(Launch(source("select.cl"), "collect", arguments, (1,), votes.shape))


SuppressKernel.variants += [CpuSuppress(), ClSuppress()]
CollectKernel.variants += [CpuCollect(), ClCollect()]
