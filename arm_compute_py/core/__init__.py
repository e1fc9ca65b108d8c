"""Descriptions of tensors, and the kernels that work on them. Core starts no thread and owns no tensor memory."""

from arm_compute_py.core.errors import Error
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.window import Window

__all__ = ["Error", "QuantizationInfo", "TensorInfo", "Window"]
