"""The heads of SSD and of Faster R-CNN."""

import itertools
from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import (
    BoundingBoxTransform,
    DetectionOutputLayer,
    DetectionPostProcessLayer,
    GenerateProposalsLayer,
    PriorBoxLayer,
)
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, require_clear, summed
from arm_compute_py.validation.families.selection import best_rows, crowded_boxes, falling, suppressed, tied_scores
from arm_compute_py.validation.families.spatial import relabelled, shape_in
from arm_compute_py.validation.values import normal, uniform


def _moved(centres: Array, sizes: Array, deltas: Array) -> Array:
    centres, sizes = centres + deltas[..., :2] * sizes, sizes * np.exp(deltas[..., 2:])
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


def _padded(rows: Array, count: int) -> Array:
    return np.pad(rows, [(0, count - len(rows)), (0, 0)])


@reference(PriorBoxLayer)
def prior_boxes(layer: PriorBoxLayer, x: Array, image: Array | None = None) -> Expected:
    rows, columns = relabelled(x, layer.layout, "NHWC").shape[1:3]
    size = (
        relabelled(image, layer.layout, "NHWC").shape[1:3]
        if image is not None and not layer.image_size
        else layer.image_size
    )
    height, width = np.broadcast_to(np.array(size), 2)
    step_y, step_x = np.broadcast_to(layer.steps or (height / rows, width / columns), 2)
    flipped = [(ratio, 1 / ratio)[: 1 + layer.flip] for ratio in layer.aspect_ratios]
    ratios = [ratio for ratio in dict.fromkeys(itertools.chain(*flipped)) if ratio != 1]
    boxes = []
    for y, x_, (index, side) in itertools.product(range(rows), range(columns), enumerate(layer.min_sizes)):
        centre = np.array([(x_ + layer.offset) * step_x, (y + layer.offset) * step_y])
        sizes = [(side, side), *[((side * most) ** 0.5,) * 2 for most in layer.max_sizes[index : index + 1]]]
        sizes += [(side * ratio**0.5, side / ratio**0.5) for ratio in ratios]
        boxes += [_moved(centre, np.array(both), np.zeros(4)) / (width, height, width, height) for both in sizes]
    sides = np.clip(boxes, 0, 1) if layer.clip else np.array(boxes)
    return summed(np.array([sides.ravel(), np.resize(layer.variances, sides.size)]).astype(np.float32), 1)


@reference(BoundingBoxTransform)
def transform_boxes(layer: BoundingBoxTransform, boxes: Array, deltas: Array) -> Expected:
    boxes = boxes[:, None] / layer.scale
    sizes = boxes[..., 2:] - boxes[..., :2] + 1
    moves = deltas.reshape(len(boxes), -1, 4) / layer.weights
    moves[..., 2:] = moves[..., 2:].clip(max=layer.growth_limit)
    moved = _moved(boxes[..., :2] + sizes / 2, sizes, moves)
    scale = np.abs(moved).max(axis=-1).repeat(4, axis=-1) * max(layer.scale, 1)
    moved[..., 2:] -= layer.correct_transform_coords
    height, width = np.floor(np.broadcast_to(layer.image_size, 2) / layer.scale + 0.5)
    clipped = moved.clip(0, np.array([width, height, width, height]) - 1) * (layer.scale if layer.apply_scale else 1)
    return summed(clipped.reshape(deltas.shape), 2, scale)


@reference(GenerateProposalsLayer)
def propose(layer: GenerateProposalsLayer, scores: Array, deltas: Array, anchors: Array) -> tuple[Expected, ...]:
    [scores], [deltas] = relabelled(scores, layer.layout, "NHWC"), relabelled(deltas, layer.layout, "NHWC")
    boxes = np.concatenate(
        [anchors + np.array([x, y, x, y]) / layer.spatial_scale for y, x in np.ndindex(scores.shape[:2])]
    )
    transform = BoundingBoxTransform(
        image_size=layer.image_size, correct_transform_coords=layer.correct_transform_coords
    )
    boxes, scores = transform_boxes(transform, boxes, deltas.reshape(-1, 4)).values, scores.ravel()
    edges = np.add(boxes, (0, 0, 1, 1))
    order = falling(scores, ~np.isnan(scores))[: layer.pre_nms_top_n]
    sides = (edges[order, 2:] - edges[order, :2]).min(axis=1)
    require_clear(sides, layer.min_size * layer.image_scale, 1e-4)
    kept = suppressed(
        edges, order[sides >= layer.min_size * layer.image_scale], layer.nms_threshold, layer.post_nms_top_n
    )
    room = len(scores[: layer.pre_nms_top_n][: layer.post_nms_top_n])
    rows = _padded(np.column_stack([np.zeros(len(kept)), boxes[kept], scores[kept]]), room)
    return summed(rows[:, :5], 2, np.max(layer.image_size)), exact(rows[:, 5]), exact(np.array([len(kept)], np.uint32))


@reference(DetectionOutputLayer)
def detection_output(layer: DetectionOutputLayer, locations: Array, confidences: Array, priors: Array) -> Expected:
    sides, variances = priors.reshape(2, -1, 1, 4)
    sizes = sides[..., 2:] - sides[..., :2]
    pictures = []
    for picture, (location, confidence) in enumerate(zip(locations, confidences, strict=True)):
        deltas = location.reshape(len(sides), -1, 4) * (1 if layer.variance_encoded_in_target else variances)
        boxes = {
            "center_size": _moved(sides[..., :2] + sizes / 2, sizes, deltas),
            "corner": sides + deltas,
            "corner_size": sides + deltas * np.tile(sizes, 2),
        }[layer.code_type]
        found = []
        for label, scores in enumerate(confidence.reshape(len(sides), -1).T):
            own = boxes[:, 0 if layer.share_location else label]
            order = falling(
                scores, (scores > np.float32(layer.confidence_threshold)) & (label != layer.background_label)
            )
            kept = suppressed(own, order[: layer.top_k], layer.nms_threshold, eta=layer.eta)
            found += [(picture, label, scores[index], *own[index]) for index in kept]
        rows = np.reshape(found, (-1, 7))
        best = best_rows(rows, 2, layer.keep_top_k)
        pictures.append(rows[np.sort(best) if layer.order == "class" else best])
    return summed(np.concatenate(pictures), 2)


@reference(DetectionPostProcessLayer)
def post_process(
    layer: DetectionPostProcessLayer, encodings: Array, scores: Array, anchors: Array
) -> tuple[Expected, ...]:
    boxes = _moved(anchors[:, :2], anchors[:, 2:], encodings[0, :, :4] / layer.scales)
    scores = scores[0, :, scores.shape[2] - layer.class_count :]

    def kept(own: Array, limit: int) -> list[int]:
        return suppressed(boxes, falling(own, own >= np.float32(layer.score_threshold)), layer.nms_threshold, limit)

    if layer.use_regular_nms:
        pairs = [
            (index, label) for label, own in enumerate(scores.T) for index in kept(own, layer.detections_per_class)
        ]
        pairs = sorted(pairs, key=lambda pair: -scores[pair])[: layer.max_detections]
    else:
        labels = np.argsort(-scores, kind="stable")[:, : layer.max_classes_per_detection]
        pairs = [(index, label) for index in kept(scores.max(axis=1), layer.max_detections) for label in labels[index]]
    found = np.reshape([(*boxes[index], label, scores[index, label]) for index, label in pairs], (-1, 6))
    rows = _padded(found, layer.max_detections * layer.max_classes_per_detection)[None]
    return summed(rows[..., :4], 2), exact(rows[..., 4]), exact(rows[..., 5]), exact([float(len(pairs))])


@cases
def priors(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(10, 200):
        sizes = draw.integer(1, 2)
        layer = PriorBoxLayer(
            layout=draw.one_of("NHWC", "NCHW"),
            min_sizes=(10.0, 16.0)[:sizes],
            max_sizes=draw.one_of((), (20.0, 30.0)[:sizes]),
            aspect_ratios=draw.one_of((), (2.0,), (1.0, 2.0, 3.0, 0.5)),
            flip=draw.chance(),
            clip=draw.chance(),
            variances=(0.1, 0.15, 0.2, 0.25) if draw.chance() else 0.1,
            offset=draw.one_of(0.5, 0.0),
            image_size=draw.one_of(None, (40, 60)),
            steps=draw.one_of(None, (8.0, 4.0)),
        )
        cells = shape_in(layer.layout, N=1, H=draw.integer(1, 5), W=draw.integer(1, 5), C=2)
        yield Case(layer, cells, None if layer.image_size else shape_in(layer.layout, N=1, H=30, W=20, C=3))


@cases
def box_transforms(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(12, 400):
        layer = BoundingBoxTransform(
            image_size=draw.pair(60, 130),
            scale=draw.one_of(1.0, 0.5, 3.0),
            apply_scale=draw.chance(),
            weights=draw.one_of((1.0, 1.0, 1.0, 1.0), (10.0, 8.0, 5.0, 4.0)),
            correct_transform_coords=draw.chance(),
            growth_limit=draw.one_of(4.0, 0.25),
        )
        count = draw.extent(129)
        yield Case(layer, draw.operand((count, 4), values=crowded_boxes(100)), (count, 4 * draw.integer(1, 5)))


@cases
def region_proposals(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(10, 300):
        layer = GenerateProposalsLayer(
            layout=draw.one_of("NHWC", "NCHW"),
            image_size=(70, 90),
            image_scale=draw.one_of(1.0, 1.5),
            spatial_scale=draw.one_of(0.125, 0.25),
            pre_nms_top_n=draw.one_of(None, 30, 6000),
            post_nms_top_n=draw.one_of(None, 5, 300),
            nms_threshold=draw.one_of(0.3, 0.7),
            min_size=draw.one_of(0.0, 8.0),
            correct_transform_coords=draw.chance(),
        )
        anchors, (height, width) = draw.integer(1, 4), draw.pair(1, 7)
        scores, deltas = (shape_in(layer.layout, N=1, H=height, W=width, C=anchors * each) for each in (1, 4))
        boxes = draw.operand((anchors, 4), values=crowded_boxes(60))
        yield Case(layer, Operand(scores, values=tied_scores()), Operand(deltas, values=normal(0.3)), boxes)


@cases
def ssd_heads(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(18, 600):
        classes, count, batch = draw.integer(1, 5), draw.extent(), draw.integer(1, 2)
        layer = DetectionOutputLayer(
            class_count=classes,
            background_label=draw.one_of(0, None, classes // 2),
            share_location=draw.chance(0.7),
            code_type=draw.one_of("center_size", "center_size", "corner", "corner_size"),
            variance_encoded_in_target=draw.chance(0.3),
            confidence_threshold=draw.one_of(0.01, 0.5),
            top_k=draw.one_of(None, 10),
            nms_threshold=draw.one_of(0.2, 0.45, 0.8),
            eta=draw.one_of(1.0, 0.9),
            keep_top_k=draw.one_of(None, 7, 40),
            order=draw.one_of("class", "score"),
        )
        locations = Operand((batch, count * 4 * (1 if layer.share_location else classes)), values=normal(0.2))
        confidences = Operand((batch, count * classes), values=tied_scores())
        yield Case(layer, locations, confidences, draw.operand((2, count * 4), values=crowded_boxes()))


@cases
def tflite_heads(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(18, 600):
        layer = DetectionPostProcessLayer(
            class_count=draw.integer(1, 6),
            max_detections=draw.one_of(3, 10, 50),
            max_classes_per_detection=draw.one_of(1, 1, 3),
            scales=draw.one_of((10.0, 10.0, 5.0, 5.0), (9.0, 8.0, 7.0, 6.0)),
            score_threshold=draw.one_of(0.0, 0.75),
            nms_threshold=draw.one_of(0.2, 0.6),
            use_regular_nms=draw.chance(),
            detections_per_class=draw.one_of(2, 100),
        )
        count, values = draw.extent(), tied_scores() if layer.use_regular_nms else uniform(0, 1)
        scores = Operand((1, count, layer.class_count + draw.integer(0, 1)), values=values)
        yield Case(layer, (1, count, draw.one_of(4, 4, 6)), scores, draw.operand((count, 4), values=uniform(0.2, 0.7)))
