"""Whether two models give the same classes, or the same boxes."""

from collections.abc import Mapping, Sequence

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.graph.comparison.truth import Truth
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.samples import Sample

TASKS = ("classify", "detect", "none")
LABEL, SCORE, BOX, ROW_WIDTH = 0, 1, slice(2, 6), 6
MIN_OVERLAP = 0.5
# A box's partner needs only this share of the minimum score, or each box near the minimum would be a coin toss.
PARTNER_SCORE_SHARE = 0.5


def guess_task(network: Network, outputs: Mapping[str, Array]) -> str:
    if len(outputs) != 1:
        return "none"
    [(name, array)] = outputs.items()
    if array.shape[1:] == (ROW_WIDTH,):
        rows = network.outputs[name].shape[0]
        if isinstance(rows, str) and not any(rows in info.shape for info in network.inputs.values()):
            return "detect"
    extents = [extent for extent in array.shape[1:] or array.shape if extent != 1]
    return "classify" if array.dtype.kind == "f" and len(extents) == 1 else "none"


class Tally:
    def __init__(self, task: str, min_score: float) -> None:
        self.task = task
        self._min_score = min_score
        self._agreeing = self._total = self._labelled = 0
        self._correct = [0, 0]

    @property
    def agreement(self) -> float | None:
        return self._agreeing / self._total if self._total else None

    @property
    def accuracy(self) -> tuple[float, ...] | None:
        return tuple(correct / self._labelled for correct in self._correct) if self._labelled else None

    def add(self, sample: Sample, expected: Sequence[Array], found: Sequence[Array], truth: Truth) -> None:
        if self.task != "none" and len(expected) != 1:
            raise Error(f"the models have {len(expected)} outputs, expected one to {self.task} by: choose it")
        if self.task == "classify":
            self._add_classes(sample, expected[0], found[0], truth)
        elif self.task == "detect":
            self._add_boxes(expected[0], found[0])

    def _add_classes(self, sample: Sample, expected: Array, found: Array, truth: Truth) -> None:
        scores = expected.reshape(len(expected) if expected.ndim > 1 else 1, -1)
        tops = [_top_classes(array.reshape(scores.shape)) for array in (expected, found)]
        self._agreeing += int((tops[0] == tops[1]).sum())
        self._total += len(scores)
        if labels := truth.of(sample, *scores.shape):
            self._labelled += len(labels)
            self._correct = [count + int((top == labels).sum()) for count, top in zip(self._correct, tops, strict=True)]

    def _add_boxes(self, *both: Array) -> None:
        """Each box of either model is paired at most once, the best first."""
        for rows in both:
            if rows.shape[1:] != (ROW_WIDTH,):
                raise Error(
                    f"an output has shape {rows.shape}, expected rows of label, score, left, top, right, bottom"
                )
        expected, found = (rows[~(rows[:, SCORE] < self._min_score * PARTNER_SCORE_SHARE)] for rows in both)
        is_free = np.ones(len(found), bool)
        for row in expected[np.argsort(-expected[:, SCORE], kind="stable")]:
            overlaps = _overlaps(row[BOX], found[:, BOX]) * (is_free & (found[:, LABEL] == row[LABEL]))
            if overlaps.max(initial=0) >= MIN_OVERLAP:
                partner = overlaps.argmax()
                is_free[partner] = False
                is_confident = int(max(row[SCORE], found[partner, SCORE]) >= self._min_score)
                self._agreeing += is_confident
                self._total += is_confident
            else:
                self._total += int(row[SCORE] >= self._min_score)
        self._total += int((found[is_free, SCORE] >= self._min_score).sum())


def _top_classes(scores: Array) -> Array:
    """A row with a NaN has none."""
    return np.where(np.isnan(scores).any(1), np.nan, scores.argmax(1))


def _overlaps(box: Array, others: Array) -> Array:
    """Intersection over union."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(min=0).prod(1)
    union = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1) - shared
    return np.asarray(np.divide(shared, union, out=(others == box).all(1).astype(shared.dtype), where=union > 0))
