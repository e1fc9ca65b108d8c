"""SSD (Liu et al., 2015) on MobileNet v1, for the 20 classes of Pascal VOC.

Each row of the output is a picture's index, a label, a score, and left, top, right and bottom as fractions.
"""

import arm_compute_py as acl
from arm_compute_py.runtime.functions import (
    DetectionOutputLayer,
    FlattenLayer,
    PriorBoxLayer,
    ReshapeLayer,
    SoftmaxLayer,
)
from networks.layers import Layers, join
from networks.mobilenet import unit, v1_features

CLASSES = 21  # with the background
SCALES = (0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1.0)  # of each map's boxes, as fractions of the picture


def ssd_mobilenet(stream: acl.SubStream, layers: Layers) -> None:
    batch, height, width, _ = stream.info.static_shape
    blocks = v1_features(stream, layers)
    maps = [blocks[10], blocks[12]]
    for index, channels in enumerate((512, 256, 256, 128)):
        unit(stream, layers, f"extras.{index}.reduce", channels // 2)
        unit(stream, layers, f"extras.{index}.shrink", channels, 3, stride=2)
        maps.append(acl.SubStream(stream))

    moves, scores, priors = zip(
        *(head(features, layers, index, (height, width)) for index, features in enumerate(maps)), strict=True
    )
    confidences = join(acl.SubStream(stream), *scores) << ReshapeLayer((batch, -1, CLASSES)) << SoftmaxLayer()
    confidences << FlattenLayer()
    locations, boxes = join(acl.SubStream(stream), *moves), join(acl.SubStream(stream), *priors)
    detection = DetectionOutputLayer(class_count=CLASSES, top_k=100)
    stream << detection.bind(locations, confidences, boxes, name="detections")


def head(features: acl.SubStream, layers: Layers, index: int, picture: tuple[int, int]) -> tuple[acl.SubStream, ...]:
    """For each cell of a map: how its default boxes move, their scores, and the boxes themselves."""
    small, large = (scale * min(picture) for scale in SCALES[index : index + 2])
    if index == 0:
        count, priors = 3, PriorBoxLayer(min_sizes=(small,), aspect_ratios=(2,), image_size=picture)
    else:
        count, priors = (
            6,
            PriorBoxLayer(min_sizes=(small,), max_sizes=(large,), aspect_ratios=(2, 3), image_size=picture),
        )
    moves = layers.convolve(acl.SubStream(features), f"locations.{index}", count * 4) << FlattenLayer()
    scores = layers.convolve(acl.SubStream(features), f"confidences.{index}", count * CLASSES) << FlattenLayer()
    return moves, scores, acl.SubStream(features) << priors
