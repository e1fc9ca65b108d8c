"""Top-k, and non-maximum suppression one box at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import BoxWithNonMaximaSuppressionLimit, NonMaximumSuppression, TopK, TopKV
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, require_clear, summed
from arm_compute_py.validation.values import integers, uniform, values, with_specials


def overlaps(box: Array, others: Array) -> Array:
    """Intersection over union, of left, top, right and bottom."""
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(axis=1)
    union = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - shared
    return np.where(shared > 0, shared / union, 0)


def falling(scores: Array, passing: Array) -> Array:
    """The indices of those that pass, the best first."""
    order = np.argsort(-scores, kind="stable")
    return order[passing[order]]


def suppressed(boxes: Array, order: Array, threshold: float, limit: int | None = None, eta: float = 1) -> list[int]:
    kept: list[int] = []
    for index in order:
        if len(kept) == limit:
            break
        worst = overlaps(boxes[index], boxes[kept]).max(initial=0)
        if worst:
            require_clear(worst, threshold, 1e-4)
        if worst <= threshold:
            kept.append(index)
            threshold *= eta if threshold > 0.5 else 1
    return kept


def best_rows(rows: Array, column: int, limit: int | None) -> Array:
    """The places of those with the highest scores in a column, the best first."""
    return np.argsort(-rows[:, column], kind="stable")[:limit]


@reference(TopK)
def top_k(layer: TopK, x: Array) -> tuple[Expected, Expected]:
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if layer.largest else ranks, layer.axis, kind="stable")
    indices = order.take(range(layer.k), layer.axis)
    return exact(np.take_along_axis(x, indices, layer.axis)), exact(indices.astype(layer.index_type))


@reference(TopKV)
def target_in_top_k(layer: TopKV, predictions: Array, targets: Array) -> Array:
    own = predictions[np.arange(len(targets)), targets, None]
    better = predictions - own > 2**-23 if predictions.dtype.kind == "f" else predictions > own
    return np.asarray((better.sum(axis=1) < layer.k) & ~np.isnan(own[:, 0]), np.uint8)


@reference(NonMaximumSuppression)
def non_maximum_suppression(layer: NonMaximumSuppression, boxes: Array, scores: Array) -> Array:
    first, second = boxes[..., :2], boxes[..., 2:]
    if layer.box_format == "center_size":
        first, second = first - second / 2, first + second / 2
    corners = np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)

    def kept(boxes: Array, scores: Array) -> list[int]:
        order = falling(scores, scores > np.float32(layer.score_threshold))
        return suppressed(boxes, order, layer.nms_threshold, layer.max_output_size)

    if scores.ndim == 1:
        size = len(scores) if layer.max_output_size is None else layer.max_output_size
        return np.array((kept(corners, scores) + [-1] * size)[:size], np.int32)
    rows = [
        (*place, index) for place in np.ndindex(scores.shape[:2]) for index in kept(corners[place[0]], scores[place])
    ]
    return np.array(rows, np.int64).reshape(-1, 3)


def _softly_suppressed(layer: BoxWithNonMaximaSuppressionLimit, boxes: Array, scores: Array, order: Array) -> list[int]:
    """Lowers `scores` in place."""
    kept = []
    while len(order):
        order = order[np.argsort(-scores[order], kind="stable")]
        require_clear(scores[order[0]], scores[order[1:2]])
        best, order = order[0], order[1:]
        kept.append(best)
        overlap = overlaps(boxes[best], boxes[order])
        require_clear(overlap, layer.nms_threshold, 1e-4)
        linear = np.where(overlap > layer.nms_threshold, 1 - overlap, 1)
        scores[order] *= linear if layer.soft_nms == "linear" else np.exp(-(overlap**2) / layer.soft_nms_sigma)
        require_clear(scores[order], layer.soft_nms_min_score, 1e-4)
        order = order[scores[order] >= layer.soft_nms_min_score]
    return kept


@reference(BoxWithNonMaximaSuppressionLimit)
def suppress_with_limit(layer: BoxWithNonMaximaSuppressionLimit, scores: Array, boxes: Array) -> tuple[Expected, ...]:
    found = []
    for label in range(scores.shape[1] > 1, scores.shape[1]):
        own, sides = scores[:, label], boxes[:, 4 * label : 4 * label + 4]
        edges = np.add(sides, (0, 0, 1, 1))
        large = (edges[:, 2:] - edges[:, :2] >= (-np.inf if layer.min_size is None else layer.min_size)).all(axis=1)
        order = falling(own, (own > np.float32(layer.score_threshold)) & large)
        kept = (
            _softly_suppressed(layer, edges, own, order)
            if layer.soft_nms
            else suppressed(edges, order, layer.nms_threshold)
        )
        found += [(own[index], *sides[index], label, index) for index in kept]
    rows = np.reshape(found, (-1, 7))
    rows = rows[np.sort(best_rows(rows, 0, layer.detections_per_image))]
    return summed(rows[:, 0], 16, 0.1), exact(rows[:, 1:5]), exact(rows[:, 5]), exact(rows[:, 6].astype(np.int64))


@values
def crowded_boxes(rng: Generator, shape: Shape, span: float = 1) -> Array:
    """Left, top, right and bottom along the last axis, of boxes that often overlap."""
    near = rng.uniform(0, 0.6 * span, (*shape[:-1], shape[-1] // 4, 2))
    return np.concatenate([near, near + rng.uniform(0.1 * span, 0.4 * span, near.shape)], axis=-1).reshape(shape)


@values
def tied_scores(rng: Generator, shape: Shape) -> Array:
    """Sixteenths from 0 to 1, so that many are equal, to each other and to thresholds. A few are NaN."""
    return np.where(rng.random(shape) < 0.03, np.nan, rng.integers(17, size=shape) / 16)


@cases
def top_ks(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(50, 1500):
        shape = draw.one_of(draw.shape(), (draw.integer(1, 3), draw.integer(100, 3000)))
        axis = draw.one_of(shape.index(max(shape)), draw.axis(len(shape)))
        k = min(draw.one_of(1, 5, draw.extent(257), shape[axis]), shape[axis])
        layer = TopK(k, axis=axis, largest=draw.chance(0.7), index_type=draw.one_of("int64", "int32"))
        dtype = draw.one_of(*["float32"] * 5, "int32", "uint32", "int64", "uint64", "uint8", "int16")
        crowded = with_specials() if dtype == "float32" else integers(-9 if dtype.startswith("int") else 0, 9)
        yield Case(layer, Operand(shape, dtype, draw.one_of(None, crowded)))
    yield Case(TopK(0), (3, 4))


@cases
def targets_in_top_k(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(12, 400):
        batch, classes, dtype = draw.extent(), draw.extent(257), draw.one_of("float32", "float32", "int32", "uint8")
        predictions = Operand((batch, classes), dtype, draw.one_of(None, tied_scores()) if dtype == "float32" else None)
        targets = draw.operand((batch,), draw.one_of("uint32", "int64"), integers(0, classes - 1))
        yield Case(TopKV(draw.one_of(1, 5, classes // 2)), predictions, targets)


@cases
def suppressions(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 800):
        layer = NonMaximumSuppression(
            max_output_size=draw.one_of(None, 3, 20, 200),
            score_threshold=draw.one_of(-np.inf, 0.0, 0.5, 2.0),
            nms_threshold=draw.one_of(0.0, 0.2, 0.5, 0.7),
            box_format=draw.one_of("corners", "corners", "center_size"),
        )
        count, lists = draw.extent(129), draw.one_of((), draw.pair(1, 2))
        boxes = Operand((*lists[:1], count, 4), values=draw.one_of(crowded_boxes(), uniform(0, 1)))
        yield Case(layer, boxes, Operand((*lists, count), values=draw.one_of(None, tied_scores())))
    yield Case(NonMaximumSuppression(max_output_size=0), (1, 5, 4), (1, 2, 5))
    yield Case(NonMaximumSuppression(), (1, 0, 4), (1, 2, 0))
    yield Case(NonMaximumSuppression(max_output_size=2), (0, 4), (0,))


@cases
def limited_suppressions(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(20, 600):
        layer = BoxWithNonMaximaSuppressionLimit(
            score_threshold=draw.one_of(0.05, 0.5),
            nms_threshold=draw.one_of(0.3, 0.6),
            detections_per_image=draw.one_of(None, 5, 20),
            soft_nms=draw.one_of(None, "linear", "gaussian"),
            soft_nms_min_score=draw.one_of(0.001, 0.2),
            min_size=draw.one_of(None, 10.0),
        )
        count, classes = draw.extent(), draw.integer(1, 4)
        scores = Operand((count, classes), values=uniform(0, 1) if layer.soft_nms else tied_scores())
        yield Case(layer, scores, Operand((count, 4 * classes), values=crowded_boxes(50)))
