"""The objects in a picture, in its own pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, require_choice, require_instance
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.graph.detection.forms import FORMS, Head
from arm_compute_py.graph.detection.heads import Selection
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.preprocess import Preprocess, open_picture
from arm_compute_py.runtime.functions.boxes import checked_overlap
from arm_compute_py.runtime.functions.checks import checked_integers

DEFAULT_THRESHOLD = 0.25
DEFAULT_OVERLAP = 0.45
DEFAULT_LIMIT = 300


@dataclass(frozen=True)
class Detection:
    index: int
    """Of the class, from 0 and without any background."""
    label: str | None
    score: float
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in the pixels of the upright picture."""


def detect(
    network: Network,
    picture: Any,
    *,
    preprocess: Preprocess | None = None,
    labels: Mapping[int, str] | Sequence[str] | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    overlap: float = DEFAULT_OVERLAP,
    limit: int = DEFAULT_LIMIT,
    head: str | None = None,
    anchors: Any = None,
    priors: Any = None,
) -> list[Detection]:
    """What a YOLO or SSD network finds in one picture, best first.

    Args:
        picture: A path, a Pillow image, or a uint8 array of (height, width, colours).
        preprocess: By default the network's own, or else stretching the picture and dividing it by 255.
        labels: Names by class index.
        threshold: The lowest score that is kept.
        overlap: The intersection over union that two boxes of a class may have, unless the model suppresses its own.
        limit: The most boxes.
        head: "rows", "tflite", "yolov3", "yolov5", "yolov8", "yolov8-dfl", "yolox", "yolov10", "ssd" or
            "ssd-decoded", where the outputs' shapes do not tell.
        anchors: For raw YOLO maps, each (width, height) in the input's pixels, from the finest map to the coarsest.
        priors: For a raw SSD head, each centre's x and y, width and height, as fractions of the input.
    """
    require_instance("network", network, Network)
    require_choice("head", head, (None, *FORMS))
    preprocess = preprocess or network.preprocess or Preprocess()
    require_instance("preprocess", preprocess, Preprocess)
    selection = Selection(
        threshold=checked_overlap("threshold", threshold),
        overlap=checked_overlap("overlap", overlap),
        limit=checked_integers("limit", limit, 1, minimum=1)[0],
    )
    if len(network.inputs) != 1:
        raise Error(f"the network has the inputs {list(network.inputs)}, expected one picture")
    [info], image = network.inputs.values(), open_picture(picture)
    outputs = [_real(network, *item) for item in network.run(preprocess(image, info)).items()]
    placement = preprocess.placement(image, info)
    found = Head(
        outputs=[_without_batch(output) if len(info.shape) == 4 else output for output in outputs],
        input_size=placement.canvas[::-1],
        selection=selection,
        anchors=anchors,
        priors=priors,
        context=network.context,
    )
    rows = FORMS[head or found.form()](found)

    corners = (rows[:, 2:].reshape(-1, 2, 2) * placement.canvas - placement.origin) / placement.size
    corners = corners.clip(0, 1) * image.size
    is_kept = (rows[:, 1] >= threshold) & np.isfinite(rows[:, 0]) & (corners[:, 1] > corners[:, 0]).all(axis=1)
    names = labels if isinstance(labels, Mapping) else dict(enumerate(labels or ()))
    detections = [
        Detection(int(index), names.get(int(index)), score, (left, top, right, bottom))
        for (index, score), ((left, top), (right, bottom)) in zip(
            rows[is_kept, :2].tolist(), corners[is_kept].tolist(), strict=True
        )
    ]
    return sorted(detections, key=lambda detection: -detection.score)[:limit]


def _real(network: Network, name: str, output: Array) -> Array:
    if output.dtype.kind in "iu" and (quantization := network.outputs[name].quantization):
        return NarrowType(output.dtype, quantization).widen_array(output)
    return output.astype(np.float32, copy=False)


def _without_batch(output: Array) -> Array:
    """Rows of detections have no batch axis, so one of them alone stays a row."""
    is_lone_row = output.shape in ((1, 6), (1, 7))
    return output.reshape(output.shape[1:]) if output.shape[:1] == (1,) and not is_lone_row else output
