"""Activations, alone or as another Function's `activation=`."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, DataType
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import MULTIPLY, Operand, Operation
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import require_float, require_shape
from arm_compute_py.runtime.functions.scalars import checked_element
from arm_compute_py.runtime.program import Program

__all__ = ["ActivationLayer", "GatedLinearUnit"]


class _Kind(NamedTuple):
    alpha: float | None = None
    beta: float | None = None
    operation: Callable[[float, float], Operation | None] | None = None
    """Where it is not the operation of the same name."""


ACTIVATIONS = {
    "identity": _Kind(operation=lambda alpha, beta: None),
    "relu": _Kind(operation=lambda alpha, beta: Operation("clamp", 0, math.inf)),
    "relu6": _Kind(operation=lambda alpha, beta: Operation("clamp", 0, 6)),
    "bounded_relu": _Kind(6, operation=lambda alpha, beta: Operation("clamp", 0, alpha)),
    "lu_bounded_relu": _Kind(6, 0, operation=lambda alpha, beta: Operation("clamp", beta, alpha)),
    "step": _Kind(),
    "leaky_relu": _Kind(0.01),
    "elu": _Kind(1),
    "soft_relu": _Kind(),
    "logistic": _Kind(),
    "sigmoid": _Kind(operation=lambda alpha, beta: Operation("logistic")),
    "tanh": _Kind(1, 1),
    "hard_sigmoid": _Kind(1 / 6, 0.5),
    "hard_swish": _Kind(1 / 6, 0.5),
    "swish": _Kind(1),
    "mish": _Kind(),
    "gelu": _Kind(),
    "gelu_tanh": _Kind(),
    "abs": _Kind(),
    "square": _Kind(),
    "sqrt": _Kind(),
    "linear": _Kind(1, 0),
}


@dataclass(frozen=True)
class ActivationLayer(Function):
    """An activation. `alpha` and `beta` are ACL's `a` and `b`, and their defaults are in brackets.

    | kind | result |
    |---|---|
    | identity, abs, square, sqrt | as named |
    | relu; relu6 | max(x, 0); that, at most 6 |
    | bounded_relu; lu_bounded_relu | x clamped to [0, alpha (6)]; to [beta (0), alpha (6)] |
    | step | 1 above zero, and otherwise 0 |
    | leaky_relu; elu | x, but below zero alpha (0.01) * x; alpha (1) * (exp(x) - 1) |
    | soft_relu | log(1 + exp(x)) |
    | logistic or sigmoid; swish | 1 / (1 + exp(-x)); x * logistic(alpha (1) * x) |
    | tanh | alpha (1) * tanh(beta (1) * x) |
    | hard_sigmoid; hard_swish | alpha (1/6) * x + beta (0.5), clamped to [0, 1]; x times that |
    | mish | x * tanh(soft_relu(x)) |
    | gelu | x times the normal distribution function of x |
    | gelu_tanh | its approximation x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2 |
    | linear | alpha (1) * x + beta (0) |

    A quantized logistic or tanh spans its whole range, unless `output_quantization` says otherwise.
    """

    kind: str = "relu"
    _: KW_ONLY
    alpha: float | None = None
    beta: float | None = None

    @property
    def operation(self) -> Operation | None:
        name = str(self.kind).lower()
        require_choice("activation", name, ACTIVATIONS)
        kind = ACTIVATIONS[name]
        values = []
        for parameter, given, default in (("alpha", self.alpha, kind.alpha), ("beta", self.beta, kind.beta)):
            if given is not None and (default is None or not isinstance(given, int | float)):
                raise Error(
                    f"{parameter} is {given!r}, but {name} takes {'no ' + parameter if default is None else 'a number'}"
                )
            values.append(float(default or 0) if given is None else float(given))
        return kind.operation(*values) if kind.operation else Operation(name, *values)

    def default_quantization(self, dtype: DataType) -> QuantizationInfo | None:
        match self.operation:
            case Operation("logistic"):
                return probability_quantization(dtype)
            case Operation("tanh", alpha) if alpha:
                return QuantizationInfo.spanning(-abs(alpha), 2 * abs(alpha), dtype)
        return None

    def lower(self, program: Program, x: View) -> View:
        require_float(x=x)
        return program.compute(operation(x)) if (operation := self.operation) else x


def probability_quantization(dtype: DataType) -> QuantizationInfo:
    """As ACL and TFLite fix it. Their int16 is always symmetric."""
    return QuantizationInfo.spanning(-1, 2, dtype) if dtype == np.int16 else QuantizationInfo.spanning(0, 1, dtype)


Activation: TypeAlias = str | ActivationLayer | None


@dataclass(frozen=True)
class GatedLinearUnit(Function):
    """activation(x) * values. With no `values`, the last axis of x has both, a half each. `swapped` exchanges the two.

    The activations "relu", "swish" and "gelu_tanh" make ReGLU, SwiGLU and GeGLU. PyTorch's `glu` is `swapped`.
    """

    activation: Activation = "logistic"
    _: KW_ONLY
    swapped: bool = False

    def lower(self, program: Program, x: View, values: View | None = None) -> View:
        require_float(x=x, values=values)
        require_shape(x.shape, values=values)
        if values is None:
            if x.rank == 0 or x.shape[-1] % 2:
                raise Error(f"x has shape {x.shape}, expected a last axis of even length, or values beside it")
            half = x.shape[-1] // 2
            x, values = x.slice_axis(-1, 0, half), x.slice_axis(-1, half, None)
        gates, values = (values, x) if self.swapped else (x, values)
        return program.compute(MULTIPLY(activated(gates, self.activation), values))


def activation_operation(activation: Activation) -> Operation | None:
    if activation is None:
        return None
    return (activation if isinstance(activation, ActivationLayer) else ActivationLayer(activation)).operation


def activated(x: Operand, activation: Activation) -> Operand:
    """Integers take the activations that only clamp."""
    operation = activation_operation(activation)
    if operation is None or x.dtype == FLOAT32:
        return operation(x) if operation else x
    if operation.name != "clamp":
        raise Error(f"activation is {activation!r}, expected one that only clamps, such as 'relu', for {x.dtype}")
    limits = np.iinfo(x.dtype)
    if operation.alpha > limits.min:
        x = Operation("maximum")(x, View.adopting(checked_element("the lower bound", operation.alpha, x.dtype)))
    if operation.beta < limits.max:
        x = Operation("minimum")(x, View.adopting(checked_element("the upper bound", operation.beta, x.dtype)))
    return x
