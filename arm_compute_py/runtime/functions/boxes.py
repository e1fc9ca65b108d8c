"""The steps that detection heads share: decoding boxes, ranking and suppressing them, and gathering the rest."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from arm_compute_py.core.data_types import INT32, INT64
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import MULTIPLY, MULTIPLY_ADD, Operand, Operation
from arm_compute_py.core.kernels.select import DETECTION_WIDTH, ORIGIN_WIDTH, CollectKernel, Suppression, SuppressKernel
from arm_compute_py.core.kernels.top_k import MAX_LIST_LENGTH, TopKKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.checks import checked_integers, checked_numbers
from arm_compute_py.runtime.program import Program, Truncated

SUBTRACT = Operation("subtract")
# The columns of a detection.
PICTURE, LABEL, SCORE, BOX = 0, 1, 2, slice(3, 7)


def in_planes(program: Program, boxes: View) -> View:
    """(..., 4) as (4, ...), with each plane contiguous, so that arithmetic on sides is on whole vectors."""
    return program.contiguous(boxes.move_axis(-1, 0))


def per_plane(values: ArrayLike, rank: int) -> View:
    """A constant for each plane of a view of that rank."""
    return View.adopting(np.asarray(values, np.float32).reshape(-1, *[1] * (rank - 1)))


def from_corners(program: Program, near: Operand, far: Operand) -> View:
    """Two planes of each corner, as contiguous (..., 4) boxes."""
    corners = [program.compute(corner).move_axis(0, -1) for corner in (near, far)]
    boxes = View.empty((*corners[0].shape[:-1], 4))
    for side in range(4):
        program.place(corners[side // 2].slice_axis(-1, side % 2, side % 2 + 1), boxes.slice_axis(-1, side, side + 1))
    return boxes


def corners_round(centres: Operand, sizes: Operand) -> tuple[Operand, Operand]:
    return MULTIPLY_ADD(sizes, View.filled(-0.5), centres), MULTIPLY_ADD(sizes, View.filled(0.5), centres)


def moved_corners(
    program: Program, centres: Operand, sizes: View, deltas: View, growth_limit: float = math.inf
) -> tuple[Operand, Operand]:
    """The first two planes of deltas move the centres by so many sizes. The others are logarithms of growth."""
    growth = Operation("exp")(Operation("clamp", -math.inf, growth_limit)(deltas[2:]))
    moved = program.compute(MULTIPLY_ADD(deltas[:2], sizes, centres))
    return corners_round(moved, program.compute(MULTIPLY(growth, sizes)))


def checked_overlap(name: str, value: object) -> float:
    [overlap] = checked_numbers(name, value, 1)
    if not 0 <= overlap <= 1:
        raise Error(f"{name} is {value}, expected a number from 0 to 1")
    return overlap


def checked_limit(name: str, value: object) -> int | None:
    return None if value is None else checked_integers(name, value, 1, minimum=0)[0]


def at_least(name: str, threshold: object) -> float:
    """The lowest score that passes."""
    [lowest] = checked_numbers(name, threshold, 1, finite=False)
    if math.isnan(lowest):
        raise Error(f"{name} is nan, expected a number")
    return lowest


def above(name: str, threshold: object) -> float:
    """The lowest score that passes a threshold which is itself left out."""
    return float(np.nextafter(np.float32(at_least(name, threshold)), np.float32(np.inf)))


def require_list_length(length: int) -> None:
    if length > MAX_LIST_LENGTH:
        raise Error(f"there are {length:,} values to rank, over the limit of {MAX_LIST_LENGTH:,}")


def best_of(lists: View, limit: int | None) -> tuple[View, View]:
    """Room for the best values of (outer, inner, list), and for their indices."""
    outer, inner, length = lists.shape
    require_list_length(length)
    shape = outer, inner, length if limit is None else min(length, limit)
    return View.empty(shape, lists.dtype), View.empty(shape, INT32)


@dataclass(frozen=True)
class Survivors:
    """The boxes that suppression kept of each class of each picture, best first."""

    program: Program
    boxes: View
    indices: View
    scores: View
    picks: View | None = None

    @classmethod
    def of(
        cls,
        program: Program,
        boxes: View,
        scores: View,
        rule: Suppression,
        *,
        lowest_score: float,
        candidates: int | None = None,
        limit: int | None = None,
        background: int | None = None,
    ) -> "Survivors":
        """`scores` is (picture, class, box), and `boxes` broadcasts to that with four sides.

        Of each class but the background, the best `candidates` take part, and at most `limit` stay.
        """
        require_list_length(scores.size)
        boxes = (boxes if boxes.has_adjacent_columns else program.contiguous(boxes)).broadcast_to((*scores.shape, 4))
        ranked_scores, ranked = best_of(scores, candidates)
        parts = [slice(None)] if background is None else [slice(background), slice(background + 1, None)]
        for part in parts:
            program.add(TopKKernel(scores[:, part], ranked_scores[:, part], ranked[:, part], minimum=lowest_score))
        if background is not None:
            program.place(View.filled(-1, dtype=INT32), ranked[:, background])
        kept_scores, kept = best_of(ranked_scores, limit)
        program.add(SuppressKernel(rule, boxes, ranked, ranked_scores, kept, kept_scores))
        return cls(program, boxes, kept, kept_scores)

    def best(self, limit: int | None, *, by_class: bool = False) -> "Survivors":
        """Each picture's best over all its classes: by falling score, or still class by class."""
        pictures, classes, each = self.scores.shape
        if by_class and (limit is None or limit >= classes * each):
            return self
        scores = self.program.reshape(self.scores, (pictures, 1, classes * each))
        best_scores, picks = best_of(scores, limit)
        self.program.add(TopKKernel(scores, best_scores, picks, minimum=-math.inf))
        if by_class:
            unsorted, (picks, places) = picks, best_of(picks, None)
            self.program.add(TopKKernel(unsorted, picks, places, largest=False))
        return replace(self, picks=picks[:, 0])

    def detections(self, *, details: View | None = None, padded_to: int | None = None) -> Truncated:
        """Rows of picture, label, score and box. `CollectKernel` explains the details."""
        rows = self._most_rows * (details.shape[1] if details else 1) if padded_to is None else padded_to
        details = details and self.program.contiguous(details)
        detections = View.empty((rows, DETECTION_WIDTH))
        return Truncated(detections, self._collect(details, detections, None, padded_to is not None))

    def origins(self) -> Truncated:
        """Rows of picture, class and the box's index."""
        origins = View.empty((self._most_rows, ORIGIN_WIDTH), INT64)
        return Truncated(origins, self._collect(None, None, origins, False))

    @property
    def _most_rows(self) -> int:
        return (self.picks or self.indices).size

    def _collect(self, details: View | None, detections: View | None, origins: View | None, pads: bool) -> View:
        count = View.empty((), INT32)
        inputs = self.boxes, self.indices, self.scores, self.picks, details
        self.program.add(CollectKernel(*inputs, detections, origins, count, pads))
        return count
