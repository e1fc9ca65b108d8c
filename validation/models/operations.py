"""Elementwise expressions in NumPy. Each float operation is done in float64, and rounded to its type."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array, DataType, is_bfloat16
from arm_compute_py.core.kernels.expression import Expression, Operand, Operation
from arm_compute_py.core.view import View
from arm_compute_py.validation.families.activation import FORMULAS, erfc
from arm_compute_py.validation.rounding import from_steps

NUMPY_NAMES = {"negate": "negative", "round": "rint", "truncated_modulo": "fmod", "floored_modulo": "mod"} | {
    "shift_left": "left_shift",
    "shift_right": "right_shift",
}
OWN_FORMULAS: dict[str, Callable[..., Any]] = {
    "divide": lambda x, y: x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y,
    "erf": lambda x: 1 - erfc(x),
    "multiply_add": lambda x, y, z: x * y + z,
    "prelu": lambda x, slope: np.where(x < 0, x * slope, x),
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "select": lambda yes, no, condition: np.where(condition, yes, no),
    "squared_diff": lambda x, y: (x - y) ** 2,
}


class NoReferenceError(Exception):
    """It says what has none."""


def is_float(dtype: DataType) -> bool:
    return dtype.kind == "f" or is_bfloat16(dtype)


def widened(array: Array) -> Array:
    return array.astype(np.float64) if is_float(array.dtype) else array


def evaluate(operand: Operand, read: Callable[[View], Array]) -> Array:
    if not isinstance(operand, Expression):
        return read(operand)
    values = [evaluate(inner, read) for inner in operand.operands]
    if operand.operation.name.startswith("quantize_"):
        return from_steps(values[0] * np.float32(operand.operation.alpha), operand.dtype, int(operand.operation.beta))
    return _converted(np.asarray(apply(operand.operation, *map(widened, values))), operand.dtype)


def apply(operation: Operation, *values: Array) -> Any:
    name, alpha, beta = operation.name, operation.alpha, operation.beta
    if name.startswith("to_"):
        return values[0]
    if name == "clamp":
        return np.clip(values[0], alpha, beta)
    if name == "dequantize":
        return (values[0].astype(np.float64) - beta) * alpha
    if name in ("tanh", "hard_sigmoid", "hard_swish", "linear"):
        return FORMULAS[name](*values, alpha, beta)
    if name in ("leaky_relu", "elu", "swish"):
        return FORMULAS[name](*values, alpha)
    formula = OWN_FORMULAS.get(name) or FORMULAS.get(name) or getattr(np, NUMPY_NAMES.get(name, name), None)
    if formula is None or (name == "power" and values[1].dtype.kind == "i" and (values[1] < 0).any()):
        raise NoReferenceError(f"the operation {name}")
    return formula(*values)


def _converted(values: Array, dtype: DataType) -> Array:
    """A float becomes an integer toward zero, saturating, and NaN becomes 0."""
    if values.dtype.kind != "f" or dtype.kind not in "iu":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    inside = np.nan_to_num(values).clip(limits.min, np.nextafter(limits.max, 0)).astype(dtype)
    return np.where(values >= limits.max, dtype.type(limits.max), inside)
