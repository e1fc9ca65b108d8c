"""Activations, alone and as other Functions' `activation=`."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import ActivationLayer
from arm_compute_py.runtime.functions.activation import Activation
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, reference, summed
from arm_compute_py.validation.values import normal, uniform, whole_range, with_specials


def logistic(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def erfc(x: Array) -> Array:
    return np.asarray(np.vectorize(math.erfc, otypes=[float])(x))


def gated(x: Array, gate: Array) -> Array:
    """x * gate, with its limit where x is infinite and the gate has closed."""
    return np.where(gate == 0, np.copysign(0, x), x * gate)


FORMULAS: dict[str, Callable[..., Array]] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "bounded_relu": lambda x, alpha=6: np.clip(x, 0, alpha),
    "lu_bounded_relu": lambda x, alpha=6, beta=0: np.clip(x, beta, alpha),
    "step": lambda x: np.heaviside(x, 0),
    "leaky_relu": lambda x, alpha=0.01: np.where(x < 0, alpha * x, x),
    "elu": lambda x, alpha=1: np.where(x < 0, alpha * np.expm1(x), x),
    "soft_relu": lambda x: np.logaddexp(x, 0),
    "logistic": logistic,
    "sigmoid": logistic,
    "tanh": lambda x, alpha=1, beta=1: alpha * np.tanh(beta * x),
    "hard_sigmoid": lambda x, alpha=1 / 6, beta=0.5: np.clip(alpha * x + beta, 0, 1),
    "hard_swish": lambda x, alpha=1 / 6, beta=0.5: gated(x, np.clip(alpha * x + beta, 0, 1)),
    "swish": lambda x, alpha=1: gated(x, logistic(alpha * x)),
    "mish": lambda x: gated(x, np.tanh(np.logaddexp(x, 0))),
    "gelu": lambda x: gated(x, erfc(-x / math.sqrt(2)) / 2),
    "gelu_tanh": lambda x: gated(x, logistic(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "abs": np.abs,
    "square": np.square,
    "sqrt": np.sqrt,
    "linear": lambda x, alpha=1, beta=0: alpha * x + beta,
}
WITH_PARAMETERS = (
    ActivationLayer("bounded_relu", alpha=1.5),
    ActivationLayer("lu_bounded_relu", alpha=0.75, beta=-0.5),
    ActivationLayer("leaky_relu", alpha=0.2),
    ActivationLayer("elu", alpha=0.5),
    ActivationLayer("tanh", alpha=1.5, beta=0.5),
    ActivationLayer("hard_sigmoid", alpha=0.2, beta=0.4),
    ActivationLayer("hard_swish", alpha=0.25, beta=0.75),
    ActivationLayer("swish", alpha=2.0),
    ActivationLayer("linear", alpha=-0.75, beta=0.3),
)
EVERY_ACTIVATION = (*map(ActivationLayer, FORMULAS), *WITH_PARAMETERS)
# These would magnify the error of a sum.
STEEP = ("square", "sqrt", "step")


def activate(activation: Activation, x: Array) -> Array:
    """The reference for an `activation=`."""
    layer = activation if isinstance(activation, ActivationLayer) else ActivationLayer(activation or "identity")
    parameters = {name: value for name in ("alpha", "beta") if (value := getattr(layer, name)) is not None}
    return FORMULAS[layer.kind.lower()](x, **parameters)


def draw_activation(draw: Draw) -> Activation:
    """For an `activation=`."""
    if draw.chance(0.75):
        return draw.one_of(None, None, None, "relu", "relu6")
    return draw.one_of(*(layer for layer in EVERY_ACTIVATION if layer.kind not in STEEP))


@reference(ActivationLayer)
def activation(layer: ActivationLayer, x: Array) -> Array | Expected:
    result = activate(layer, x)
    if layer.kind in ("hard_sigmoid", "hard_swish", "linear"):
        return summed(result, 1, np.minimum(np.abs(x), 1))
    if layer.kind == "gelu_tanh":
        # In the tail, the rounding of x alone moves the result by x squared units in the last place.
        return summed(result, 1, np.abs(result) * np.clip(x, -15, 0) ** 2 / 16)
    return result


@cases
def activations_over_their_range(draw: Draw) -> Iterator[Case]:
    for layer in EVERY_ACTIVATION:
        workload = "Sqrt" if layer.kind == "sqrt" else "Activation"
        for values in (uniform(-12, 12), uniform(-85, 85), whole_range(), with_specials()):
            yield Case(layer, Operand((20011 if draw.nightly else 1021,), values=values), serves=workload)


@cases
def activations_of_any_shape(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 2500):
        yield Case(draw.one_of(*EVERY_ACTIVATION), Operand(draw.shape(), values=normal(3)))
    for shape in ((), (0,), (3, 0, 2), (3, 70001)):
        yield Case(ActivationLayer("tanh"), shape)
