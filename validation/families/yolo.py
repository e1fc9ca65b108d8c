"""YOLOv2's detection head."""

from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import YoloDetectionOutput
from arm_compute_py.validation import Case, Draw, Expected, cases, reference, require_clear, summed
from arm_compute_py.validation.families.activation import logistic
from arm_compute_py.validation.families.selection import suppressed
from arm_compute_py.validation.families.spatial import relabelled, shape_in

ANCHORS = ((1.08, 1.19), (3.42, 4.41), (0.5, 2.0))


def _decoded(layer: YoloDetectionOutput, head: Array) -> Array:
    """Rows of label, score, left, top, right and bottom."""
    [picture] = relabelled(head, layer.layout, "NHWC")
    height, width, _ = picture.shape
    boxes = picture.reshape(height, width, len(layer.anchors), -1)
    cells = np.stack(np.meshgrid(range(width), range(height)), axis=-1)[:, :, None]
    centres = (cells + logistic(boxes[..., 0:2])) / (width, height)
    sizes = np.exp(boxes[..., 2:4]) * layer.anchors / (width, height)
    powers = np.exp(boxes[..., 5:])
    labels = powers.argmax(-1, keepdims=True) + 1
    scores = logistic(boxes[..., 4:5]) * powers.max(-1, keepdims=True) / powers.sum(-1, keepdims=True)
    return np.concatenate([labels, scores, centres - sizes / 2, centres + sizes / 2], axis=-1).reshape(-1, 6)


@reference(YoloDetectionOutput)
def yolo(layer: YoloDetectionOutput, *heads: Array) -> Expected:
    rows = np.concatenate([_decoded(layer, head) for head in heads])
    require_clear(rows[:, 1], layer.confidence_threshold)
    rows = rows[rows[:, 1] >= layer.confidence_threshold]
    rows = rows[np.argsort(-rows[:, 1])]
    require_clear(rows[1:, 1], rows[:-1, 1])
    return summed(rows[suppressed(rows[:, 2:], np.arange(len(rows)), layer.nms_threshold)], 2)


@cases
def yolo_heads(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(25, 400):
        layer = YoloDetectionOutput(
            layout=draw.one_of("NHWC", "NCHW"),
            anchors=ANCHORS[: draw.integer(1, 3)],
            class_count=draw.extent(33),
            confidence_threshold=draw.one_of(0.01, 0.1, 0.3, 1.5),
            nms_threshold=draw.one_of(0.1, 0.45, 0.8),
        )
        channels = len(layer.anchors) * (5 + layer.class_count)
        sizes = [draw.pair(1, 5) for _ in range(draw.integer(1, 2))]
        yield Case(layer, *[shape_in(layer.layout, N=1, H=height, W=width, C=channels) for height, width in sizes])
