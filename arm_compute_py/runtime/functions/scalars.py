"""Numbers that stand for elements of a tensor."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT64, Array, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.view import View
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.layer import Layer

PYTHON_NUMBERS = frozenset({bool, int, float})


def checked_element(name: str, value: float, dtype: DataType) -> Array:
    """The number as a scalar of that type. A float type rounds it, and any other must hold it exactly."""
    try:
        with np.errstate(all="ignore"):
            element = np.array(value, dtype)
        if dtype.kind == "f" or element.item() == value:
            return element
    except (OverflowError, ValueError):
        pass
    raise Error(f"{name} is {value!r}, which {dtype} cannot hold")


def element_for(name: str, value: float, x: View) -> Array:
    """The element of x's type that stands for a real number."""
    if x.quantization and (kind := NarrowType.of(x)):
        if kind.is_per_channel or math.isnan(value):
            raise Error(f"{name} is {value}, which no one element of the quantized tensor stands for")
        steps = np.rint(checked_element(name, value, FLOAT32).item() * kind.reciprocal, dtype=np.float32)
        value = np.clip(steps + kind.zero_point, *kind.limits).item()
    return checked_element(name, value, x.dtype)


def real_zero(x: View) -> int:
    """The element that stands for zero."""
    return x.quantization.zero_points[0] if x.quantization else 0


def with_one_type(a: View, b: View) -> tuple[View, View]:
    """A graph holds a Python number as a constant scalar of float32 or int64. That takes the other's type."""
    if a.dtype != b.dtype:
        if _was_number(b):
            return a, View.adopting(checked_element("b", b.value.item(), a.dtype))
        if _was_number(a):
            return View.adopting(checked_element("a", a.value.item(), b.dtype)), b
    return a, b


def _was_number(view: View) -> bool:
    return view.rank == 0 and view.is_constant and view.dtype in (FLOAT32, INT64)


class PairwiseFunction(Function):
    """Its last two operands have one type, which a Python number takes from the tensor beside it."""

    def __call__(self, *inputs: Any, context: Context | None = None, out: Any = None) -> Any:
        return super().__call__(*self._typed(inputs), context=context, out=out)

    def validate(self, *inputs: Any) -> Any:
        return super().validate(*self._typed(inputs))

    def configure(self, *inputs: Any, context: Context | None = None) -> Layer:
        return super().configure(*self._typed(inputs), context=context)

    def _typed(self, inputs: Sequence[Any]) -> Sequence[Any]:
        if len(inputs) < 2 or (type(inputs[-1]) in PYTHON_NUMBERS) == (type(inputs[-2]) in PYTHON_NUMBERS):
            return inputs
        number, tensor = (-1, -2) if type(inputs[-1]) in PYTHON_NUMBERS else (-2, -1)
        described, typed = getattr(inputs[tensor], "info", inputs[tensor]), list(inputs)
        dtype = FLOAT32 if getattr(described, "quantization", None) else getattr(described, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            typed[number] = checked_element(f"{type(self).__name__}: an operand", inputs[number], dtype)
        return typed
