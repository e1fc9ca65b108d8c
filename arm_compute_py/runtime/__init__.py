"""Functions, and the contexts, tensors and plans that run them."""

from arm_compute_py.runtime.context import Context, default_context
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.layer import Layer
from arm_compute_py.runtime.tensor import Tensor

__all__ = ["Context", "Function", "Layer", "Tensor", "default_context"]
