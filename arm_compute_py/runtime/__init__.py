"""Functions, and the contexts, tensors and plans that run them."""

from arm_compute_py.core.kernels.custom import CCall, OpenClCall, Operand, Tunable
from arm_compute_py.runtime.context import Context, default_context
from arm_compute_py.runtime.custom import CustomFunction, PythonFunction
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.layer import Layer
from arm_compute_py.runtime.memory_group import MemoryGroup, MemoryManager
from arm_compute_py.runtime.tensor import Tensor

__all__ = [
    "CCall",
    "Context",
    "CustomFunction",
    "Function",
    "Layer",
    "MemoryGroup",
    "MemoryManager",
    "OpenClCall",
    "Operand",
    "PythonFunction",
    "Tensor",
    "Tunable",
    "default_context",
]
