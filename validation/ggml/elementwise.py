"""The unary operators and the gated units."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.data_types import Array, data_type
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import AbsLayer, ActivationLayer, ExpLayer, GatedLinearUnit, NegLayer, Sign
from arm_compute_py.validation.case import Operand
from arm_compute_py.validation.families.activation import erfc, logistic
from arm_compute_py.validation.ggml.parameters import Parameters
from arm_compute_py.validation.ggml.row import Computation
from arm_compute_py.validation.tolerances import Expected, exact, summed
from arm_compute_py.validation.values import values

# A view is this share of each row.
VIEW_PITCH = 3


def _gated(x: Array, gate: Array) -> Expected:
    """A gate is right to a share of its whole range, rather than of its own value."""
    return summed(x * gate, 1, np.minimum(np.abs(x), 1))


def _ramp(x: Array) -> Array:
    return np.asarray(np.clip((x + 3) / 6, 0, 1))


UNARY: dict[str, tuple[Function, Callable[[Array], Expected]]] = {
    "ABS": (AbsLayer(), lambda x: exact(np.abs(x))),
    "SGN": (Sign(), lambda x: exact(np.sign(x))),
    "NEG": (NegLayer(), lambda x: exact(-x)),
    "STEP": (ActivationLayer("step"), lambda x: exact(np.where(x > 0, 1.0, 0.0))),
    "RELU": (ActivationLayer("relu"), lambda x: exact(np.maximum(x, 0))),
    "EXP": (ExpLayer(), lambda x: Expected(np.exp(x))),
    "TANH": (ActivationLayer("tanh"), lambda x: Expected(np.tanh(x))),
    "ELU": (ActivationLayer("elu"), lambda x: Expected(np.where(x > 0, x, np.expm1(x)))),
    "SIGMOID": (ActivationLayer("logistic"), lambda x: Expected(logistic(x))),
    "HARDSIGMOID": (ActivationLayer("hard_sigmoid"), lambda x: summed(_ramp(x), 1)),
    "HARDSWISH": (ActivationLayer("hard_swish"), lambda x: _gated(x, _ramp(x))),
    "SILU": (ActivationLayer("swish"), lambda x: _gated(x, logistic(x))),
    "GELU_QUICK": (ActivationLayer("swish", alpha=1.702), lambda x: _gated(x, logistic(1.702 * x))),
    "GELU_ERF": (ActivationLayer("gelu"), lambda x: _gated(x, erfc(-x / math.sqrt(2)) / 2)),
    "GELU": (
        ActivationLayer("gelu_tanh"),
        lambda x: _gated(x, (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2),
    ),
}
GATES = {"REGLU": "RELU", "GEGLU": "GELU", "SWIGLU": "SILU", "GEGLU_ERF": "GELU_ERF", "GEGLU_QUICK": "GELU_QUICK"}


@values
def _near_and_far(rng: Generator, shape: Shape) -> Array:
    """Half in llama.cpp's range, which is nearly all tails, and half where the curves bend."""
    return rng.uniform(-1, 1, shape) * np.where(rng.random(shape) < 0.5, 4, 150)


def _operand(parameters: Parameters) -> tuple[Operand, int]:
    """And how much of each row the operator sees."""
    *outer, width = parameters.shape("ne_a")
    pitch = width * VIEW_PITCH if parameters.flag("v") else width
    return Operand((*outer, pitch), parameters.dtype("type"), _near_and_far()), width


def unary(name: str, parameters: Parameters) -> Computation:
    (function, formula), (operand, width) = UNARY[name], _operand(parameters)
    return Computation(function, [operand], lambda x: replace(formula(x), dtype=operand.info.dtype), {0: (3, width)})


def gated_unit(gate: str, parameters: Parameters) -> Computation:
    (activation, formula), (operand, width) = UNARY[gate], _operand(parameters)
    is_split = parameters.has_word("split")
    swapped = not is_split and parameters.flag("swapped")

    def reference(*parts: Array) -> Expected:
        halves = parts if is_split else np.split(parts[0], 2, axis=-1)
        gates, passed = halves[::-1] if swapped else halves
        opened = formula(gates)
        return Expected(opened.values * passed, 2, opened.scale * np.abs(passed), dtype=data_type(operand.dtype))

    function = GatedLinearUnit(cast(ActivationLayer, activation), swapped=swapped)
    if is_split:
        return Computation(function, [operand, operand], reference, {0: (3, width), 1: (3, width)})
    # ggml leaves out the last of an odd number of columns.
    return Computation(function, [operand], reference, {0: (3, width - width % 2)})
