"""Functions, and the contexts, tensors and plans that run them."""

from typing import TYPE_CHECKING

from arm_compute_py.core.lazy import lazy_exports
from arm_compute_py.runtime.context import Context, default_context
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.layer import Layer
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

if TYPE_CHECKING:
    from arm_compute_py.runtime.custom import CCall, CustomFunction, OpenClCall, Operand, PythonFunction, Tunable
    from arm_compute_py.runtime.memory_group import MemoryGroup, MemoryManager
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        **dict.fromkeys(("CCall", "CustomFunction", "OpenClCall", "Operand", "PythonFunction", "Tunable"), "custom"),
        **dict.fromkeys(("MemoryGroup", "MemoryManager"), "memory_group"),
    )
