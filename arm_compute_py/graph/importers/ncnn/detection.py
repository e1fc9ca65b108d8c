"""Detection heads. Each gives rows of a label, a score and a box, with the best first."""

from dataclasses import dataclass, replace

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import Operand, Operation
from arm_compute_py.core.view import View
from arm_compute_py.graph.detection.heads import LOGISTIC, Selection, YoloMaps
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation
from arm_compute_py.graph.importers.ncnn.param import UNSET, NcnnLayer
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.boxes import LABEL, SUBTRACT
from arm_compute_py.runtime.program import Program, Truncated

# ncnn's optimizer writes a float mask's bits as integers, and the least of those but zero is 1.0's.
BITS_OF_ONE = 0x3F800000


@dataclass(frozen=True)
class DetectionOutput(Function):
    function: functions.DetectionOutputLayer

    def lower(self, program: Program, locations: View, confidences: View, priors: View) -> Truncated:
        locations, confidences = (program.reshape(blob, (1, blob.size)) for blob in (locations, confidences))
        found = self.function.lower(program, locations, confidences, priors[0])
        return replace(found, view=found.view[:, LABEL:])


class Yolov3Maps(YoloMaps):
    def score(self, objectness: View, best_class: View) -> Operand:
        """ncnn's is 1 / (1 + exp(-objectness) * (1 + exp(-class))), which is higher than Darknet's product."""
        return LOGISTIC(SUBTRACT(objectness, Operation("soft_relu")(Operation("negate")(best_class))))


@dataclass(frozen=True)
class Yolov3DetectionOutput(Function):
    """The picture's size is each head's times its stride."""

    function: YoloMaps
    class_count: int
    strides: tuple[float, ...]

    def lower(self, program: Program, *heads: View) -> Truncated:
        maps, anchors = [], []
        for head, sizes, stride in zip(heads, self.function.anchors, self.strides, strict=True):
            fields = len(sizes), 5 + self.class_count
            if head.rank != 4 or head.shape[1] != fields[0] * fields[1]:
                raise Error(f"a head has shape {head.shape[1:]}, expected {fields[0] * fields[1]} channels")
            width, height = (max(int(np.float32(stride) * cells), 1) for cells in head.shape[:1:-1])
            maps.append(head[0].split_axis(0, fields))
            anchors.append(tuple((across / width, down / height) for across, down in sizes))
        return replace(self.function, anchors=tuple(anchors)).lower(program, *maps)


def _anchors(layer: NcnnLayer, count: int) -> list[tuple[float, float]]:
    sizes = layer.reals(4)
    if len(sizes) < 2 * count:
        raise Error(f"has {len(sizes)} anchor sizes (parameter 4), expected {2 * count}")
    return list(zip(sizes[0 : 2 * count : 2], sizes[1 : 2 * count : 2], strict=True))


def _yolo(builder: Builder, layer: NcnnLayer) -> None:
    function = functions.YoloDetectionOutput(
        layout="NCHW",
        anchors=tuple(_anchors(layer, layer.count(1, 5))),
        class_count=layer.count(0, 20),
        confidence_threshold=layer.real(2, 0.01),
        nms_threshold=layer.real(3, 0.45),
    )
    builder.add_unbatched(layer, function, *builder.inputs(layer))


def _yolov3(builder: Builder, layer: NcnnLayer) -> None:
    heads, boxes, strides = len(builder.inputs(layer)), layer.count(1, 5), layer.reals(6)
    mask = [
        np.uint32(value).view(np.float32).item() if BITS_OF_ONE <= value < 2**31 else value for value in layer.reals(5)
    ]
    if len(mask) < heads * boxes or len(strides) < heads or not np.isfinite([*mask, *strides]).all() or min(mask) < 0:
        raise Error(f"expected {heads * boxes} anchors' indices (parameter 5) and {heads} strides (parameter 6)")
    sizes = _anchors(layer, int(max(mask)) + 1)
    anchors = tuple(tuple(sizes[int(index)] for index in mask[head * boxes :][:boxes]) for head in range(heads))
    selection = Selection(
        threshold=layer.real(2, 0.01), overlap=layer.real(3, 0.45), across_classes=True, first_label=1
    )
    maps = Yolov3Maps(selection=selection, anchors=anchors)
    builder.add_unbatched(
        layer, Yolov3DetectionOutput(maps, layer.count(0, 20), strides[:heads]), *builder.inputs(layer)
    )


def _detection_output(builder: Builder, layer: NcnnLayer) -> None:
    if layer.integer(0) == UNSET:
        raise Error("MXNet's form (parameter 0 is -233) is not supported")
    layer.ignore(5, 6, 7, 8)  # variances for that form
    function = functions.DetectionOutputLayer(
        class_count=layer.count(0),
        nms_threshold=layer.real(1, 0.05),
        top_k=layer.count(2, 300),
        keep_top_k=layer.count(3, 100),
        confidence_threshold=layer.real(4, 0.5),
        order="score",
    )
    builder.add_unbatched(layer, DetectionOutput(function), *builder.inputs(layer, 3))


def _given_pair(layer: NcnnLayer, meaning: str, width_key: int, default: float) -> tuple[float, float] | None:
    height, width = layer.real(width_key + 1, default), layer.real(width_key, default)
    if (height == UNSET) != (width == UNSET):
        raise Error(f"{meaning} (parameter {width_key}) for only one axis is not supported")
    return None if width == UNSET else (height, width)


def _prior_box(builder: Builder, layer: NcnnLayer) -> None:
    layer.refuse(14, "MMDetection's steps")
    layer.refuse(15, "MMDetection's centres")
    image_size, ratios, flip = _given_pair(layer, "an image size", 9, 0), layer.reals(2), bool(layer.integer(7, 1))
    if image_size is None and len(layer.inputs) == 1:
        raise Error("MXNet's form, with no image, is not supported")
    every_ratio = [1, *ratios, *(1 / ratio for ratio in ratios if flip and ratio)]
    if len(set(np.round(every_ratio, 5))) < len(every_ratio):
        raise Error(f"aspect ratios (parameter 2) that repeat a box are not supported: {ratios}")
    function = functions.PriorBoxLayer(
        layout="NCHW",
        min_sizes=layer.reals(0),
        max_sizes=layer.reals(1),
        aspect_ratios=ratios,
        variances=(layer.real(3, 0.1), layer.real(4, 0.1), layer.real(5, 0.2), layer.real(6, 0.2)),
        flip=flip,
        clip=bool(layer.integer(8)),
        image_size=image_size,
        steps=_given_pair(layer, "a step", 11, UNSET),
        offset=layer.real(13),
    )
    builder.add_unbatched(layer, function, *builder.inputs(layer))


LAYERS: dict[str, Translation] = {
    "DetectionOutput": _detection_output,
    "PriorBox": _prior_box,
    "YoloDetectionOutput": _yolo,
    "Yolov3DetectionOutput": _yolov3,
}
