"""The Function benchmark's entries for boxes. The peers have few of these, so most are composed here in NumPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torch.nn.functional as nn

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime import functions as f
from function_entries.entry import RNG, Entry, Onnx, normal, uniform

Composed = partial(Entry, composed=True)
OVERLAP = 0.5
KEPT = 20
PIXEL = np.float32([0, 0, 1, 1])


def random_boxes(count: int) -> Array:
    corners = uniform(count, 2) * 0.6
    return np.hstack([corners, corners + 0.1 + uniform(count, 2) * 0.3])


def distinct_scores(*shape: int) -> Array:
    count = np.prod(shape)
    return (RNG.permutation(count) / count).astype(np.float32).reshape(shape)


def suppress(boxes: Array, scores: Array, threshold: float, limit: int | None = None) -> Array:
    """The usual greedy loop, which gives the indices of the boxes that it keeps."""
    order = np.flatnonzero(scores > threshold)
    order, areas, kept = order[np.argsort(-scores[order])], (boxes[:, 2:] - boxes[:, :2]).prod(1), []
    while order.size and len(kept) != limit:
        best, order = order[0], order[1:]
        kept.append(best)
        sides = np.minimum(boxes[best, 2:], boxes[order, 2:]) - np.maximum(boxes[best, :2], boxes[order, :2])
        shared = sides.clip(0).prod(1)
        order = order[shared <= OVERLAP * (areas[best] + areas[order] - shared)]
    return np.array(kept, int)


def suppress_classes(boxes: Array, scores: Array, threshold: float) -> tuple[Array, Array]:
    """The indices and labels of the best that survive, class by class. Class 0 is the background."""
    kept = [suppress(boxes[:, label], scores[:, label], threshold, KEPT) for label in range(1, scores.shape[1])]
    indices, labels = np.concatenate(kept), np.repeat(range(1, scores.shape[1]), list(map(len, kept)))
    best = np.sort(np.argsort(-scores[indices, labels])[:KEPT])
    return indices[best], labels[best]


def corners(centres: Array, sizes: Array) -> Array:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


def moved(boxes: Array, deltas: Array) -> Array:
    sizes = boxes[:, 2:] - boxes[:, :2]
    return corners(boxes[:, :2] + sizes * (deltas[:, :2] + 0.5), sizes * np.exp(deltas[:, 2:]))


def heads(large: bool) -> Iterator[Entry]:
    count, classes = (2000, 21) if large else (100, 4)
    boxes, deltas, scores = random_boxes(count), normal(count, 4, scale=0.1), distinct_scores(count, classes)
    yield Entry(
        f.NonMaximumSuppression(max_output_size=100, nms_threshold=OVERLAP),
        boxes[None],
        scores.T[None].copy(),
        onnx=Onnx("NonMaxSuppression", [100], np.float32([OVERLAP])),
    )
    transform = f.BoundingBoxTransform(image_size=512)
    yield Composed(
        transform, boxes * 512, deltas, numpy=lambda boxes, deltas: moved(boxes + PIXEL, deltas).clip(0, 511)
    )

    def limit(scores, boxes):
        boxes = boxes.reshape(count, classes, 4)
        indices, labels = suppress_classes(boxes + PIXEL, scores, 0.9)
        return scores[indices, labels], boxes[indices, labels], labels, indices

    layer = f.BoxWithNonMaximaSuppressionLimit(score_threshold=0.9, nms_threshold=OVERLAP, detections_per_image=KEPT)
    yield Composed(layer, scores, random_boxes(count * classes).reshape(count, -1) * 512, numpy=limit)

    def caffe_ssd(deltas, scores, priors):
        boxes, scores = moved(priors[0].reshape(-1, 4), (deltas * priors[1]).reshape(-1, 4)), scores.reshape(count, -1)
        indices, labels = suppress_classes(np.broadcast_to(boxes[:, None], (count, classes, 4)), scores, 0.9)
        return np.column_stack([0 * labels, labels, scores[indices, labels], boxes[indices]])

    layer = f.DetectionOutputLayer(
        class_count=classes, confidence_threshold=0.9, nms_threshold=OVERLAP, keep_top_k=KEPT
    )
    priors = np.stack([boxes.ravel(), np.full(boxes.size, 0.2, np.float32)])
    yield Composed(layer, deltas.reshape(1, -1), scores.reshape(1, -1), constants=(priors,), numpy=caffe_ssd)

    def tflite_ssd(deltas, scores, anchors):
        deltas, best = deltas[0] / np.float32([10, 10, 5, 5]), scores[0].max(1)
        boxes = corners(anchors[:, :2] + anchors[:, 2:] * deltas[:, :2], anchors[:, 2:] * np.exp(deltas[:, 2:]))
        kept = suppress(boxes, best, 0, 10)
        return boxes[kept], scores[0, kept].argmax(1), best[kept]

    layer = f.DetectionPostProcessLayer(class_count=classes, max_detections=10, nms_threshold=OVERLAP)
    yield Composed(layer, deltas[None], scores[None], constants=(boxes,), numpy=tflite_ssd)


def grids(large: bool) -> Iterator[Entry]:
    side, classes = (26, 20) if large else (6, 4)
    cells = np.stack(np.meshgrid(range(side), range(side)), axis=-1).astype(np.float32)[:, :, None]
    sizes = np.float32([[2, 2], [3, 1.5], [1.5, 3]])

    def yolo(head):
        head = head.reshape(side, side, len(sizes), -1)
        gates, powers = 1 / (1 + np.exp(-head[..., :5])), np.exp(head[..., 5:]).reshape(-1, classes)
        boxes = corners(cells + gates[..., :2], np.exp(head[..., 2:4]) * sizes).reshape(-1, 4) / side
        scores = gates[..., 4].ravel() * powers.max(1) / powers.sum(1)
        kept = suppress(boxes, scores, 0.3)
        return np.column_stack([powers[kept].argmax(1) + 1, scores[kept], boxes[kept]])

    layer = f.YoloDetectionOutput(anchors=sizes, class_count=classes, confidence_threshold=0.3, nms_threshold=OVERLAP)
    yield Composed(layer, normal(1, side, side, len(sizes) * (5 + classes)), numpy=yolo)

    def propose(scores, deltas, anchors):
        boxes = moved((np.tile(cells, 2) * 16 + anchors + PIXEL).reshape(-1, 4), deltas.reshape(-1, 4)).clip(
            0, side * 16 - 1
        )
        kept = suppress(boxes + PIXEL, scores.ravel(), -1, 10)
        return np.column_stack([0 * kept, boxes[kept]]), scores.ravel()[kept]

    yield Composed(
        f.GenerateProposalsLayer(
            image_size=side * 16, spatial_scale=1 / 16, post_nms_top_n=10, nms_threshold=OVERLAP, min_size=0
        ),
        distinct_scores(1, side, side, len(sizes)),
        normal(1, side, side, sizes.size * 2, scale=0.1),
        constants=(corners(np.float32(8), sizes * 16),),
        numpy=propose,
    )

    def priors(_):
        boxes = corners((cells + 0.5) / side, np.float32([[30, 30], [60, 15], [15, 60]]) / 300).reshape(-1, 4)
        return np.stack([boxes.ravel(), np.tile(np.float32([0.1, 0.1, 0.2, 0.2]), len(boxes))])

    layer = f.PriorBoxLayer(min_sizes=(30,), aspect_ratios=(4,), image_size=300)
    yield Composed(layer, normal(1, side, side, 8), numpy=priors)


def regions(large: bool) -> Iterator[Entry]:
    side, channels, count = (50, 256, 100) if large else (16, 16, 4)
    x, boxes, pictures = normal(1, side, side, channels), random_boxes(count), np.zeros(count, np.int64)
    rois = np.round(boxes * (side - 1))
    align = Onnx("RoiAlign", output_height=7, output_width=7, sampling_ratio=2)
    yield Entry(f.ROIAlignLayer(size=7, sampling_ratio=2, aligned=True), x, rois, pictures, onnx=align, planar=True)
    pool = Onnx("MaxRoiPool", pooled_shape=[4, 4])
    yield Entry(
        f.ROIPoolingLayer(size=4, convention="caffe"), x, np.pad(rois, [(0, 0), (1, 0)]), onnx=pool, planar=True
    )

    def crop_resize(x, boxes, _):
        points = torch.lerp(boxes[:, :2, None], boxes[:, 2:, None], torch.linspace(0, 1, 7)) * 2 - 1
        grid = torch.stack(torch.broadcast_tensors(points[:, 1, None, :], points[:, 0, :, None]), dim=-1)
        return nn.grid_sample(x.expand(count, -1, -1, -1), grid, align_corners=True)

    yield Composed(f.CropResize(size=7, convention="tensorflow"), x, boxes, pictures, torch=crop_resize, planar=True)


TABLES = (heads, grids, regions)
