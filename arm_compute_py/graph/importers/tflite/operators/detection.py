"""Non-maximum suppression, and the custom operator that ends an SSD."""

from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from arm_compute_py.core.data_types import INT32
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import Operation, cast, compare
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Operator, integer, like, number
from arm_compute_py.graph.importers.functions.reductions import reduced
from arm_compute_py.graph.importers.tflite.file import decoding
from arm_compute_py.graph.importers.tflite.node import TfliteNode, computes, translates
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import require_rank
from arm_compute_py.runtime.program import Program

DEFAULTS = {"detections_per_class": 100, "use_regular_nms": False}


@translates("TFLite_Detection_PostProcess")
def _post_process(node: TfliteNode) -> None:
    def option(name: str, kind: str) -> Any:
        with decoding(f"its option {name} cannot be read"):
            try:
                return getattr(flexbuffers.GetRoot(node.layer.custom_options or b"").AsMap[name], f"As{kind}")
            except KeyError:
                if name not in DEFAULTS:
                    raise Error(f"its option {name} is missing") from None
                return DEFAULTS[name]

    post_process = functions.DetectionPostProcessLayer(
        class_count=option("num_classes", "Int"),
        max_detections=option("max_detections", "Int"),
        max_classes_per_detection=option("max_classes_per_detection", "Int"),
        scales=tuple(option(f"{axis}_scale", "Float") for axis in "yxhw"),
        score_threshold=option("nms_score_threshold", "Float"),
        nms_threshold=option("nms_iou_threshold", "Float"),
        use_regular_nms=option("use_regular_nms", "Bool"),
        detections_per_class=option("detections_per_class", "Int"),
    )
    node.emit(post_process)


class Suppression(Operator):
    """The indices of the boxes that are kept, with three outputs their scores, and how many. Zeros fill the rest."""

    static = (2, 3, 4, 5)

    count: int

    def lower(
        self,
        program: Program,
        boxes: View,
        scores: View,
        most: View,
        overlap: View,
        lowest: View,
        sigma: View | None = None,
    ) -> tuple[View, ...]:
        if sigma and number("soft_nms_sigma", sigma):
            raise Error("a soft_nms_sigma other than 0 is not supported")
        require_rank(1, scores=scores)
        # Here an overlap that equals the threshold suppresses.
        allowed = np.nextafter(np.float32(number("iou_threshold", overlap)), np.float32(0))
        found = functions.NonMaximumSuppression(
            max_output_size=integer("max_output_size", most),
            score_threshold=number("score_threshold", lowest),
            nms_threshold=float(allowed),
        ).lower(program, boxes, scores)
        assert isinstance(found, View)
        indices = program.compute(Operation("maximum")(found, like(found, 0)))
        total = reduced(program, "sum", cast(compare("greater_equal", found, like(found, 0)), INT32), [0])[0]
        if self.count == 2:
            return indices, total
        return indices, functions.Gather(out_of_range="zero").lower(program, scores, found), total


computes(NON_MAX_SUPPRESSION_V4=Suppression(count=2), NON_MAX_SUPPRESSION_V5=Suppression(count=3))
