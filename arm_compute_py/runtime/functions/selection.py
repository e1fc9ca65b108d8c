"""Picking the best values, and the best boxes among those that overlap."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32, INTEGER_TYPES, UINT8, data_type
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import pad
from arm_compute_py.core.kernels.expression import cast, compare, select
from arm_compute_py.core.kernels.select import DECAYS, Suppression
from arm_compute_py.core.kernels.top_k import RANKED_TYPES, TopKKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.boxes import (
    BOX,
    LABEL,
    SCORE,
    SUBTRACT,
    Survivors,
    above,
    checked_limit,
    checked_overlap,
    corners_round,
    from_corners,
    in_planes,
    require_list_length,
)
from arm_compute_py.runtime.functions.checks import (
    checked_axis,
    checked_integers,
    checked_numbers,
    require_float,
    require_rank,
    require_shape,
    require_types,
)
from arm_compute_py.runtime.functions.indexing import GatherElements
from arm_compute_py.runtime.functions.reduction import ReductionOperation
from arm_compute_py.runtime.program import Program, Result, Truncated

__all__ = ["BoxWithNonMaximaSuppressionLimit", "NonMaximumSuppression", "TopK", "TopKV"]


@dataclass(frozen=True)
class TopK(Function):
    """The `k` largest float32 or integer values along `axis`, the largest first, and their indices.

    Of equal values, the one with the lower index comes first. A NaN is larger than any number.

    Args:
        largest: Otherwise they are the smallest, and the smallest comes first.
        index_type: "int64", as in ONNX, or "int32".
    """

    k: int
    _: KW_ONLY
    axis: int = -1
    largest: bool = True
    index_type: str = "int64"

    @property
    def output_count(self) -> int:
        return 2

    def lower(self, program: Program, x: View) -> tuple[View, View]:
        require_types({FLOAT32, *INTEGER_TYPES}, x=x)
        require_choice("index_type", self.index_type, ("int64", "int32"))
        axis = checked_axis(self.axis, x.rank)
        [k] = checked_integers("k", self.k, 1, minimum=0)
        before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        if k > length:
            raise Error(f"k is {k}, and axis {self.axis} of shape {x.shape} has only {length} values")
        require_list_length(length)
        ranked = program.compute(cast(x, x.dtype if x.dtype in RANKED_TYPES else INT32))
        values, indices = (View.empty((*before, k, *after), dtype) for dtype in (ranked.dtype, INT32))

        def as_lists(view: View) -> View:
            return program.reshape(view, (math.prod(before), view.shape[axis], math.prod(after))).move_axis(1, 2)

        program.add(TopKKernel(as_lists(ranked), as_lists(values), as_lists(indices), bool(self.largest)))
        return program.compute(cast(values, x.dtype)), program.compute(cast(indices, data_type(self.index_type)))


@dataclass(frozen=True)
class TopKV(Function):
    """A uint8 for each row of `predictions`: 1 if fewer than `k` classes score more than its target does.

    `predictions` is float32 or integer (batch, class), and `targets` (batch,) classes, checked as `Gather` does.
    As in ACL, floats within 2^-23 of each other tie. A target that scores NaN gives 0.
    """

    k: int

    def lower(self, program: Program, predictions: View, targets: View) -> View:
        require_types({FLOAT32, *INTEGER_TYPES}, predictions=predictions)
        require_types(INTEGER_TYPES, targets=targets)
        require_rank(2, predictions=predictions)
        require_shape(predictions.shape[:1], targets=targets)
        k = min(checked_integers("k", self.k, 1, minimum=0)[0], predictions.shape[1])
        own = GatherElements(axis=1).lower(program, predictions, targets[:, None])
        if predictions.dtype == FLOAT32:
            better = compare("greater", SUBTRACT(predictions, own), View.filled(float(np.finfo(FLOAT32).eps)))
        else:
            better = compare("greater", predictions, own)
        ranks = ReductionOperation("sum", axis=1, keep_dims=True).lower(program, program.compute(cast(better, INT32)))
        within = cast(compare("less", ranks, View.filled(k, dtype=INT32)), UINT8)
        return program.compute(select(compare("equal", own, own), within, View.filled(0, dtype=UINT8)))[:, 0]


@dataclass(frozen=True, kw_only=True)
class NonMaximumSuppression(Function):
    """Takes boxes by falling score, and keeps each that overlaps no kept one too much. A tie goes to the lower index.

    As in ACL, `boxes` (count, 4) and `scores` (count,) give `max_output_size` int32 indices, which end with -1s.
    As in ONNX, `boxes` (batch, count, 4) and `scores` (batch, class, count) give an int64 row of batch, class and index
    for each box that is kept, class by class.

    Args:
        max_output_size: The most that are kept of each class.
        score_threshold: A box must score more than this.
        nms_threshold: The intersection over union that is still allowed.
        box_format: "corners" has any two opposite ones, and "center_size" a centre and then the sizes.
    """

    max_output_size: int | None = None
    score_threshold: float = -math.inf
    nms_threshold: float = 0.5
    box_format: str = "corners"

    def lower(self, program: Program, boxes: View, scores: View) -> Result:
        require_float(boxes=boxes, scores=scores)
        require_choice("box_format", self.box_format, ("corners", "center_size"))
        if scores.rank not in (1, 3):
            raise Error(f"scores has shape {scores.shape}, expected (count,) or (batch, class, count)")
        require_shape((*scores.shape[:-2], scores.shape[-1], 4), boxes=boxes)
        if self.box_format == "center_size":
            planes = in_planes(program, boxes)
            boxes = from_corners(program, *corners_round(planes[:2], planes[2:]))
        limit = checked_limit("max_output_size", self.max_output_size)
        survivors = Survivors.of(
            program,
            boxes.insert_axis(-3),
            scores if scores.rank == 3 else scores[None, None],
            Suppression(checked_overlap("nms_threshold", self.nms_threshold), sorts_corners=True),
            lowest_score=above("score_threshold", self.score_threshold),
            limit=limit,
        )
        if scores.rank == 3:
            return survivors.origins()
        indices = View.empty((scores.size if limit is None else limit,), INT32)
        pad(survivors.indices[0, 0], indices, [0], -1, program.add)
        return indices


@dataclass(frozen=True, kw_only=True)
class BoxWithNonMaximaSuppressionLimit(Function):
    """Detectron's last step for one picture: suppresses within each class, then keeps the best over all of them.

    `scores` is (count, class), where class 0 is the background unless it is the only one. `boxes` is
    (count, class * 4): left, top, right and bottom, in pixels that are all included.
    The outputs have a row for each box that is kept, class by class: scores, boxes, float32 classes, and int64 indices.

    Args:
        score_threshold: A box must score more than this.
        nms_threshold: The intersection over union that is still allowed.
        detections_per_image: The most that are kept, or None for all.
        soft_nms: With a method, a kept box lowers the scores of the others. "linear" multiplies them by 1 - overlap
            where that is over `nms_threshold`, and "gaussian" by exp(-overlap^2 / `soft_nms_sigma`).
        soft_nms_min_score: Under this, a lowered score puts its box out.
        min_size: A narrower or lower box takes no part.
    """

    narrow_types = "widen_inputs"

    score_threshold: float = 0.05
    nms_threshold: float = 0.3
    detections_per_image: int | None = 100
    soft_nms: str | None = None
    soft_nms_sigma: float = 0.5
    soft_nms_min_score: float = 0.001
    min_size: float | None = None

    @property
    def output_count(self) -> int:
        return 4

    def lower(self, program: Program, scores: View, boxes: View) -> tuple[Truncated, ...]:
        require_float(scores=scores, boxes=boxes)
        require_rank(2, scores=scores)
        require_choice("soft_nms", self.soft_nms, DECAYS)
        count, classes = scores.shape
        require_shape((count, 4 * classes), boxes=boxes)
        rule = Suppression(
            checked_overlap("nms_threshold", self.nms_threshold),
            pixel_size=1.0,
            min_size=-math.inf if self.min_size is None else checked_numbers("min_size", self.min_size, 1)[0],
            decay=self.soft_nms,
            sigma=checked_numbers("soft_nms_sigma", self.soft_nms_sigma, 1, positive=True)[0],
            min_score=checked_numbers("soft_nms_min_score", self.soft_nms_min_score, 1)[0],
        )
        limit = checked_limit("detections_per_image", self.detections_per_image)
        survivors = Survivors.of(
            program,
            boxes.split_axis(1, (classes, 4)).move_axis(1, 0),
            scores.move_axis(1, 0)[None],
            rule,
            lowest_score=above("score_threshold", self.score_threshold),
            limit=limit,
            background=0 if classes > 1 else None,
        ).best(limit, by_class=True)
        rows, origins = survivors.detections(), survivors.origins()
        columns = rows.view[:, SCORE], rows.view[:, BOX], rows.view[:, LABEL], origins.view[:, 2]
        return tuple(Truncated(column, rows.count) for column in columns)
