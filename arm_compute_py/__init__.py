"""Neural networks on Arm CPUs and OpenCL GPUs, with the three layers of the Arm Compute Library."""

from typing import TYPE_CHECKING

from arm_compute_py.core import Error, QuantizationInfo, TensorInfo
from arm_compute_py.core.lazy import lazy_exports
from arm_compute_py.graph import Graph, Network, Preprocess, Stream, SubStream, load
from arm_compute_py.runtime import Context, Function, Tensor

__version__ = "0.1.0"

__all__ = [
    "Context",
    "Detection",
    "Error",
    "Function",
    "Graph",
    "InferenceSession",
    "Network",
    "Preprocess",
    "QuantizationInfo",
    "SessionOptions",
    "Stream",
    "SubStream",
    "Tensor",
    "TensorInfo",
    "compare",
    "detect",
    "load",
    "profile",
    "quantize",
    "tune",
]

if TYPE_CHECKING:
    from arm_compute_py.graph import (
        Detection,
        InferenceSession,
        SessionOptions,
        compare,
        detect,
        profile,
        quantize,
        tune,
    )
else:
    __getattr__, __dir__ = lazy_exports(__name__, **dict.fromkeys(set(__all__) - set(globals()), "graph"))
