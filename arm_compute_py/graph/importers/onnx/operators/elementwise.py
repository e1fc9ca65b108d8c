"""Arithmetic, activations, logic and casts. They are the library's own Functions, with float64 too."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import BOOL, FLOAT32, FLOAT64
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import MULTIPLY, Operand, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.control import Inlined
from arm_compute_py.graph.importers.functions.arithmetic import Add, BitShift, Div, Max, Min, Mod, Mul, Pow, Sub
from arm_compute_py.graph.importers.functions.base import (
    FLOAT_TYPES,
    NUMBER_TYPES,
    Movement,
    Operator,
    like,
    same_bits,
    scalar,
)
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import MICROSOFT, OPERATORS, emitting, translates
from arm_compute_py.graph.importers.onnx.tensors import element_type
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import activated
from arm_compute_py.runtime.functions.checks import require_types
from arm_compute_py.runtime.program import Program

FLOAT64_ACTIVATIONS = ("clamp", "logistic", "sqrt", "tanh")
GELU_KINDS = {"none": "gelu", "tanh": "gelu_tanh"}
# They concern only the 8-bit floats.
CAST_OPTIONS = ("saturate", "round_mode")

# The library's activation, and ONNX's defaults for its parameters.
ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "Elu": ("elu", {"alpha": 1.0}),
    "HardSigmoid": ("hard_sigmoid", {"alpha": 0.2, "beta": 0.5}),
    "HardSwish": ("hard_swish", {}),
    "LeakyRelu": ("leaky_relu", {"alpha": 0.01}),
    "Mish": ("mish", {}),
    "Relu": ("relu", {}),
    "Sigmoid": ("logistic", {}),
    "Softplus": ("soft_relu", {}),
    "Sqrt": ("sqrt", {}),
    "Swish": ("swish", {"alpha": 1.0}),
    "Tanh": ("tanh", {}),
    MICROSOFT + "Gelu": ("gelu", {}),
    MICROSOFT + "QuickGelu": ("swish", {"alpha": 1.702}),
}
# Each is the row of its name in the kernels' tables.
FLOAT_FUNCTIONS = (
    *("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan"),
    *("Ceil", "Floor", "Round", "Exp", "Expm1", "Log", "Log1p", "Reciprocal"),
)
COMPARISONS = {
    "Equal": "equal",
    "Greater": "greater",
    "GreaterOrEqual": "greater_equal",
    "Less": "less",
    "LessOrEqual": "less_equal",
}


class Erf(functions.Erf):
    types = FLOAT_TYPES


class Unary(Operator):
    row: str

    def lower(self, program: Program, x: View) -> View:
        require_types(NUMBER_TYPES if self.row in ("abs", "negate", "sign") else FLOAT_TYPES, x=x)
        return program.compute(Operation(self.row)(x))


class Activation(functions.ActivationLayer):
    def lower(self, program: Program, x: View) -> View:
        operation = self.operation
        if x.dtype == FLOAT64 and operation:
            return program.compute(_in_float64(operation, x))
        require_types(NUMBER_TYPES, x=x)
        return program.compute(activated(x, self))


def _in_float64(operation: Operation, x: View) -> Operand:
    if operation.name in FLOAT64_ACTIVATIONS:
        return operation(x)
    if operation.name == "swish":
        return MULTIPLY(x, Operation("logistic")(MULTIPLY(x, like(x, operation.alpha))))
    if operation.name == "leaky_relu":
        return select(compare("less", x, like(x, 0)), MULTIPLY(x, like(x, operation.alpha)), x)
    if operation.name == "gelu":
        gate = Operation("erf")(MULTIPLY(x, like(x, math.sqrt(0.5))))
    elif operation.name == "gelu_tanh":
        inner = Operation("add")(x, MULTIPLY(MULTIPLY(MULTIPLY(x, x), x), like(x, 0.044715)))
        gate = Operation("tanh", 1, 1)(MULTIPLY(inner, like(x, math.sqrt(2 / math.pi))))
    else:
        raise Error(f"x is float64, expected float32 or float16 for {operation.name}")
    return MULTIPLY(MULTIPLY(x, like(x, 0.5)), Operation("add")(gate, like(x, 1)))


def activation_of(operator: str, node: OnnxNode) -> Activation:
    kind, defaults = ACTIVATIONS[operator]
    return Activation(kind, **{name: node.get(name, default) for name, default in defaults.items()})


def _activation(operator: str, node: OnnxNode) -> None:
    node.emit(activation_of(operator, node))


@translates("Gelu")
def _gelu(node: OnnxNode) -> None:
    require_choice("approximate", node.get("approximate", "none"), GELU_KINDS)
    node.emit(Activation(GELU_KINDS[node.get("approximate", "none")]))


class Clip(Operator):
    def lower(self, program: Program, x: View, low: View | None = None, high: View | None = None) -> View:
        require_types(NUMBER_TYPES, x=x, min=low, max=high)
        clipped = Operation("maximum")(x, scalar("min", low)) if low else x
        return program.compute(Operation("minimum")(clipped, scalar("max", high)) if high else clipped)


@translates("Clip")
def _clip(node: OnnxNode) -> None:
    """Bounds that are known make an activation, which the layer before can take over."""
    bounds = [node.get("min", -math.inf), node.get("max", math.inf)]
    for index in (1, 2):
        if (known := node.known(index)) is not None and known.size == 1 and known.dtype in (np.float16, FLOAT32):
            bounds[index - 1] = known.item()
        elif node.input(index):
            node.emit(Clip())
            return
    node.emit(Activation("lu_bounded_relu", alpha=bounds[1], beta=bounds[0]), node.input(0))


@translates("Selu")
class Selu(Operator):
    alpha: float = 1.6732631921768188
    gamma: float = 1.0507010221481323

    def lower(self, program: Program, x: View) -> View:
        require_types([FLOAT32], x=x)
        return program.compute(Operation("linear", self.gamma)(Operation("elu", self.alpha)(x)))


@translates("Softsign")
class Softsign(Operator):
    def lower(self, program: Program, x: View) -> View:
        require_types(FLOAT_TYPES, x=x)
        return program.compute(Operation("divide")(x, Operation("add")(Operation("abs")(x), like(x, 1))))


@translates("ThresholdedRelu")
class ThresholdedRelu(Operator):
    alpha: float = 1.0

    def lower(self, program: Program, x: View) -> View:
        require_types(FLOAT_TYPES, x=x)
        return program.compute(select(compare("greater", x, like(x, self.alpha)), x, like(x, 0)))


@translates("IsNaN")
class IsNaN(Operator):
    def lower(self, program: Program, x: View) -> View:
        require_types(FLOAT_TYPES, x=x)
        return program.compute(compare("not_equal", x, x))


@translates("IsInf")
class IsInf(Operator):
    detect_negative: int = 1
    detect_positive: int = 1

    def lower(self, program: Program, x: View) -> View:
        require_types(FLOAT_TYPES, x=x)
        lowest = compare("equal", x, like(x, -math.inf if self.detect_negative else math.nan))
        highest = compare("equal", x, like(x, math.inf if self.detect_positive else math.nan))
        return program.compute(Operation("bitwise_or")(lowest, highest))


class MeanOfSum(Operator):
    terms: int

    def lower(self, program: Program, total: View) -> View:
        require_types(FLOAT_TYPES, x=total)
        return program.compute(Operation("divide")(total, like(total, self.terms)))


def _combined(function: Function, node: OnnxNode) -> Any:
    total, *rest = node.inputs or [None]
    for operand in rest:
        total = node.step(function, total, operand)
    return total


def _variadic(function: Function, node: OnnxNode) -> None:
    node.emit(functions.Copy(), _combined(function, node))


@translates("Mean")
def _mean(node: OnnxNode) -> None:
    node.emit(MeanOfSum(terms=len(node.inputs)), _combined(Add(), node))


@translates("Cast")
def _cast(node: OnnxNode) -> None:
    node.ignore(*CAST_OPTIONS)
    node.emit(functions.Cast(element_type(node.get("to", kind=int)).name))


class CastLike(Inlined):
    """As a plain cast, that of a constant is folded."""

    def body_for(self, operands: Sequence[View | None]) -> Model:
        if len(operands) != 2 or not (operands[0] and operands[1]):
            raise Error("CastLike expects two inputs")
        x, target, y = map(Value, ("x", "target", "y"))
        return Model(
            {"x": x, "target": target}, [Node(functions.Cast(operands[1].dtype), (x,), (y,), "cast")], {"y": y}
        )


@translates("CastLike")
def _cast_like(node: OnnxNode) -> None:
    node.ignore(*CAST_OPTIONS)
    node.emit(CastLike(count=1))


@translates("BitCast")
class BitCast(Movement):
    to: int

    def lower(self, program: Program, x: View) -> View:
        dtype = element_type(self.to)
        if dtype.itemsize != x.dtype.itemsize:
            raise Error(f"x is {x.dtype}, expected a type as wide as {dtype}")
        return program.compute(cast(x, BOOL)) if dtype == BOOL else same_bits(program, x, dtype)


OPERATORS.update({name: partial(_activation, name) for name in ACTIVATIONS})
OPERATORS.update({name: emitting(Unary(row=name.lower())) for name in (*FLOAT_FUNCTIONS, "Abs", "Sign")})
OPERATORS.update({name: emitting(functions.Comparison(predicate)) for name, predicate in COMPARISONS.items()})
OPERATORS.update(
    Add=emitting(Add()),
    And=emitting(functions.LogicalAnd()),
    BitShift=emitting(BitShift),
    BitwiseAnd=emitting(functions.BitwiseAnd()),
    BitwiseNot=emitting(functions.BitwiseNot()),
    BitwiseOr=emitting(functions.BitwiseOr()),
    BitwiseXor=emitting(functions.BitwiseXor()),
    Div=emitting(Div()),
    Erf=emitting(Erf()),
    Max=partial(_variadic, Max()),
    Min=partial(_variadic, Min()),
    Mod=lambda node: node.emit(Mod(truncates=bool(node.get("fmod", 0)))),
    Mul=emitting(Mul()),
    Neg=emitting(Unary(row="negate")),
    Not=emitting(functions.LogicalNot()),
    Or=emitting(functions.LogicalOr()),
    Pow=emitting(Pow()),
    PRelu=emitting(functions.PReluLayer()),
    Sub=emitting(Sub()),
    Sum=partial(_variadic, Add()),
    Where=emitting(functions.Select()),
    Xor=emitting(functions.LogicalXor()),
)
