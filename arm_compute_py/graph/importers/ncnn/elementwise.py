"""Activations, and arithmetic on elements."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, MULTIPLY_ADD, Operand, Operation, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn.adapters import along_channels
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation, of_one_blob, unbatched
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ActivationLayer, Copy
from arm_compute_py.runtime.functions.checks import checked_axis, require_float
from arm_compute_py.runtime.program import Program

FLOAT_MAX = float(np.finfo(np.float32).max)
NATURAL_BASE = -1
ELTWISE = {0: "multiply", 1: "add", 2: "maximum"}
# With whether the operands are swapped.
BINARY = {
    0: ("add", False),
    1: ("subtract", False),
    2: ("multiply", False),
    3: ("divide", False),
    4: ("maximum", False),
    5: ("minimum", False),
    6: ("power", False),
    7: ("subtract", True),
    8: ("divide", True),
    9: ("power", True),
    10: ("atan2", False),
    11: ("atan2", True),
    12: ("truncated_modulo", False),
    13: ("truncated_modulo", True),
    14: ("logaddexp", False),
    15: ("floor_divide", False),
    16: ("floor_divide", True),
    17: ("remainder", False),
    18: ("remainder", True),
}
UNARY = (
    *("abs", "negate", "floor", "ceil", "square", "sqrt", "rsqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos"),
    *("atan", "reciprocal", "tanh", "log10", "round", "trunc", "sign", "expm1", "sinh", "asinh", "cosh", "acosh"),
    *("atanh", "log1p"),
)


def _linear(x: Operand, factor: float, shift: float = 0.0) -> Operand:
    return Operation("linear", factor, shift)(x)


def _atan2(a: Operand, b: Operand) -> Operand:
    zero = View.filled(0.0)
    angle = Operation("atan")(select(compare("equal", a, zero), zero, Operation("divide")(a, b)))
    half_turn = select(compare("less", a, zero), View.filled(-math.pi), View.filled(math.pi))
    return ADD(angle, select(compare("less", b, zero), half_turn, zero))


def _logaddexp(a: Operand, b: Operand) -> Operand:
    larger = Operation("maximum")(a, b)
    return ADD(larger, Operation("soft_relu")(Operation("subtract")(Operation("minimum")(a, b), larger)))


def _remainder(a: Operand, b: Operand) -> Operand:
    """As C's, from the nearest multiple."""
    return MULTIPLY_ADD(Operation("round")(Operation("divide")(a, b)), Operation("negate")(b), a)


def _shrink(x: Operand, bias: float, threshold: float) -> Operand:
    is_outside = compare("greater", Operation("abs")(x), View.filled(threshold))
    return select(is_outside, ADD(x, _linear(Operation("sign")(x), -bias)), View.filled(0.0))


# Those that are not one operation. They take their operands, and then their settings.
FORMULAS: dict[str, Callable[..., Operand]] = {
    "affine_exp": lambda x, scale, shift: Operation("exp")(_linear(x, scale, shift)),
    "affine_log": lambda x, scale, shift, factor: _linear(Operation("log")(_linear(x, scale, shift)), factor),
    "affine_power": lambda x, scale, shift, power: Operation("power")(_linear(x, scale, shift), View.filled(power)),
    "atan2": _atan2,
    "floor_divide": lambda a, b: Operation("floor")(Operation("divide")(a, b)),
    "log10": lambda x: _linear(Operation("log")(x), 1 / math.log(10)),
    "logaddexp": _logaddexp,
    "remainder": _remainder,
    "scaled_elu": lambda x, inner, alpha, outer: _linear(Operation("elu", alpha)(_linear(x, inner)), outer),
    "shrink": _shrink,
    "tanh": Operation("tanh", 1, 1),
    "threshold": lambda x, level: select(compare("greater", x, View.filled(level)), View.filled(1.0), View.filled(0.0)),
    "trunc": lambda x: MULTIPLY(Operation("sign")(x), Operation("floor")(Operation("abs")(x))),
}


@dataclass(frozen=True)
class Formula(Function):
    """One of `FORMULAS`, or an operation, by name."""

    name: str
    settings: tuple[float, ...] = ()

    def lower(self, program: Program, *operands: View) -> View:
        for operand in operands:
            require_float(x=operand)
        formula = FORMULAS.get(self.name, Operation(self.name))
        return program.compute(formula(*self.aligned(*operands), *self.settings))

    def aligned(self, *operands: View) -> tuple[View, ...]:
        return operands


class Eltwise(Formula):
    """Does not broadcast."""

    def aligned(self, *operands: View) -> tuple[View, ...]:
        a, b = operands
        if a.shape != b.shape:
            raise Error(f"the inputs have shapes {a.shape[1:]} and {b.shape[1:]}, expected one shape")
        return operands


class BinaryOp(Formula):
    """Broadcasts a blob with fewer axes by its first axis, where NumPy goes by the last."""

    def aligned(self, *operands: View) -> tuple[View, ...]:
        a, b = operands
        return _with_axes_of(a, b), _with_axes_of(b, a)


class PerChannel(Formula):
    """Of a blob and a vector."""

    def aligned(self, *operands: View) -> tuple[View, ...]:
        x, vector = operands
        return x, along_channels(vector, x)


@dataclass(frozen=True)
class GatedLinearUnit(Function):
    axis: int

    def lower(self, program: Program, x: View) -> View:
        axis = checked_axis(self.axis, x.rank)
        half, odd = divmod(x.shape[axis], 2)
        if odd:
            raise Error(f"axis {self.axis} of shape {x.shape} has no two halves")
        gate = Operation("logistic")(x.slice_axis(axis, half, None))
        return program.compute(MULTIPLY(x.slice_axis(axis, 0, half), gate))


def _with_axes_of(blob: View, other: View) -> View:
    """A vector that does not match the other's first axis lies along its last."""
    along_last = blob.rank == 2 < other.rank and blob.shape[1] != other.shape[1]
    while blob.rank < other.rank:
        blob = blob.insert_axis(1 if along_last else -1)
    return blob


def _scaling(factor: float) -> Function:
    return Copy() if factor == 1 else ActivationLayer("linear", alpha=factor)


def _eltwise(builder: Builder, layer: NcnnLayer) -> None:
    operation, factors, terms = layer.choice(0, "operation", ELTWISE), layer.reals(1), builder.inputs(layer)
    if operation == "add" and factors:
        if len(factors) != len(terms):
            raise Error(f"has {len(factors)} coefficients for {len(terms)} inputs")
        terms = [builder.step(layer, _scaling(factor), term) for factor, term in zip(factors, terms, strict=True)]
    builder.define(layer, layer.output, reduce(partial(builder.step, layer, Eltwise(operation)), terms))


def _binary(builder: Builder, layer: NcnnLayer) -> None:
    (operation, swapped), with_scalar, scalar = layer.choice(0, "operation", BINARY), layer.integer(1), layer.real(2)
    a, b = [*builder.inputs(layer, 1), builder.graph.constant([[scalar]])] if with_scalar else builder.inputs(layer, 2)
    builder.emit(layer, BinaryOp(operation), *((b, a) if swapped else (a, b)))


def _per_channel(operation: str, builder: Builder, layer: NcnnLayer) -> None:
    vector = builder.weights.floats(layer.count(0))
    builder.emit_unbatched(layer, PerChannel(operation), *builder.inputs(layer, 1), vector)


def _relu(layer: NcnnLayer) -> Function:
    return ActivationLayer("leaky_relu", alpha=slope) if (slope := layer.real(0)) else ActivationLayer("relu")


def _clip(layer: NcnnLayer) -> Function:
    return ActivationLayer("lu_bounded_relu", alpha=layer.real(1, FLOAT_MAX), beta=layer.real(0, -FLOAT_MAX))


def _hard(kind: str, layer: NcnnLayer) -> Function:
    return ActivationLayer(kind, alpha=layer.real(0, 0.2), beta=layer.real(1, 0.5))


def _celu(layer: NcnnLayer) -> Function:
    if not (alpha := layer.real(0, 1)) > 0:
        raise Error(f"alpha (parameter 0) is {alpha}, expected a positive number")
    return Formula("scaled_elu", (1 / alpha, 1, alpha))


def _log_of_base(layer: NcnnLayer) -> float:
    if (base := layer.real(0, NATURAL_BASE)) == NATURAL_BASE:
        return 1
    if not base > 0 or base == 1:
        raise Error(f"the base (parameter 0) is {base}, expected -1 or a positive number other than 1")
    return math.log(base)


def _exp(layer: NcnnLayer) -> Function:
    factor = _log_of_base(layer)
    return Formula("affine_exp", (layer.real(1, 1) * factor, layer.real(2) * factor))


def _plain(function: Function) -> Translation:
    return of_one_blob(lambda layer: function)


LAYERS: dict[str, Translation] = {
    "AbsVal": _plain(ActivationLayer("abs")),
    "BNLL": _plain(ActivationLayer("soft_relu")),
    "Bias": partial(_per_channel, "add"),
    "BinaryOp": _binary,
    "CELU": of_one_blob(_celu),
    "Clip": of_one_blob(_clip),
    "Dropout": of_one_blob(lambda layer: _scaling(layer.real(0, 1))),
    "ELU": of_one_blob(lambda layer: ActivationLayer("elu", alpha=layer.real(0, 0.1))),
    "Eltwise": _eltwise,
    "Erf": _plain(Formula("erf")),
    "Exp": of_one_blob(_exp),
    "GELU": of_one_blob(lambda layer: ActivationLayer("gelu_tanh" if layer.integer(0) else "gelu")),
    "GLU": unbatched(lambda layer: GatedLinearUnit(layer.integer(0))),
    "HardSigmoid": of_one_blob(partial(_hard, "hard_sigmoid")),
    "HardSwish": of_one_blob(partial(_hard, "hard_swish")),
    "Log": of_one_blob(lambda layer: Formula("affine_log", (layer.real(1, 1), layer.real(2), 1 / _log_of_base(layer)))),
    "Mish": _plain(ActivationLayer("mish")),
    "PReLU": partial(_per_channel, "prelu"),
    "Power": of_one_blob(lambda layer: Formula("affine_power", (layer.real(1, 1), layer.real(2), layer.real(0, 1)))),
    "ReLU": of_one_blob(_relu),
    "SELU": of_one_blob(
        lambda layer: Formula("scaled_elu", (1, layer.real(0, 1.67326324), layer.real(1, 1.050700987)))
    ),
    "Shrink": of_one_blob(lambda layer: Formula("shrink", (layer.real(0), layer.real(1, 0.5)))),
    "Sigmoid": _plain(ActivationLayer("logistic")),
    "Softplus": _plain(ActivationLayer("soft_relu")),
    "Swish": _plain(ActivationLayer("swish")),
    "TanH": _plain(ActivationLayer("tanh")),
    "Threshold": of_one_blob(lambda layer: Formula("threshold", (layer.real(0),))),
    "UnaryOp": of_one_blob(lambda layer: Formula(layer.choice(0, "operation", dict(enumerate(UNARY))))),
}
