"""Neural networks on Arm CPUs and OpenCL GPUs, with the three layers of the Arm Compute Library."""

from arm_compute_py.core import Error, QuantizationInfo, TensorInfo
from arm_compute_py.graph import (
    Detection,
    Graph,
    InferenceSession,
    Network,
    Preprocess,
    SessionOptions,
    Stream,
    SubStream,
    compare,
    detect,
    load,
    profile,
    quantize,
    tune,
)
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
