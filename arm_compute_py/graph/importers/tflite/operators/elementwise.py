"""Arithmetic, activations, logic, casts and quantization."""

import math
from functools import partial
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import BOOL, FLOAT32, INT32
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Operand, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions import arithmetic as shared
from arm_compute_py.graph.importers.functions.base import FLOAT_TYPES, NUMBER_TYPES, Operator, like
from arm_compute_py.graph.importers.functions.reductions import reduced
from arm_compute_py.graph.importers.tflite.node import (
    OPERATORS,
    RELU_N1_TO_1,
    Relabel,
    TfliteNode,
    computes,
    translates,
)
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions import ActivationLayer
from arm_compute_py.runtime.functions.checks import require_float, require_types
from arm_compute_py.runtime.program import Program

DIVIDE = Operation("divide")


def _arithmetic(kind: Any, node: TfliteNode) -> None:
    node.emit(kind(activation=node.activation))


@translates("ADD_N")
def _add_all(node: TfliteNode) -> None:
    total = node.real(0) if node.tensor(0).quantization else node.input(0)
    for term in node.inputs[1:]:
        total = node.step(shared.Add(), total, term)
    node.finish(total)


@translates("CAST")
def _cast(node: TfliteNode) -> None:
    """Of a quantized tensor, it takes the integers."""
    x = node.step(Relabel(), node.input(0)) if node.tensor(0).quantization else node.input(0)
    node.move(functions.Cast(node.output().dtype.name), x)


@translates("QUANTIZE", "DEQUANTIZE")
def _convert(node: TfliteNode) -> None:
    for tensor in (node.tensor(0), node.output()):
        if tensor.dtype.kind != "f" and not tensor.quantization:
            raise Error(f"tensor {tensor.name!r} is {tensor.type} with no scale, expected floats or quantized integers")
    node.emit(functions.Copy())


class Square(Operator):
    def lower(self, program: Program, x: View) -> View:
        require_types(NUMBER_TYPES, x=x)
        return program.compute(MULTIPLY(x, x))


class FloorDiv(Operator):
    def lower(self, program: Program, a: View, b: View) -> View:
        require_types(NUMBER_TYPES, a=a, b=b)
        if a.dtype in FLOAT_TYPES:
            return program.compute(Operation("floor")(DIVIDE(a, b)))
        is_rounded_up = compare("not_equal", Operation("floored_modulo")(a, b), Operation("truncated_modulo")(a, b))
        return program.compute(Operation("subtract")(DIVIDE(a, b), cast(is_rounded_up, a.dtype)))


class Atan2(Operator):
    def lower(self, program: Program, y: View, x: View) -> View:
        require_types(FLOAT_TYPES, y=y, x=x)
        zero = like(x, 0)

        def is_negative(view: View) -> Operand:  # -0 too
            return program.compute(compare("less", ADD(view, DIVIDE(like(x, 1), view)), zero))

        is_origin = program.compute(compare("equal", ADD(Operation("abs")(x), Operation("abs")(y)), zero))
        angle = program.compute(Operation("atan")(select(is_origin, y, DIVIDE(y, x))))
        half_turn = program.compute(select(is_negative(y), like(x, -math.pi), like(x, math.pi)))
        return program.compute(select(is_negative(x), ADD(angle, half_turn), angle))


class Select(Operator):
    """A vector chooses along the first axis."""

    def lower(self, program: Program, condition: View, a: View, b: View) -> View:
        return functions.Select(rowwise=condition.rank == 1 and a.rank > 1).lower(program, condition, a, b)


class Bucketize(Operator):
    """How many of the boundaries are not above each element."""

    boundaries: tuple[float, ...]

    def lower(self, program: Program, x: View) -> View:
        require_types(NUMBER_TYPES, x=x)
        exact = x.dtype if x.dtype in FLOAT_TYPES else FLOAT32
        boundaries = View.adopting(np.array(self.boundaries, exact))
        is_below = program.compute(compare("less", cast(x.insert_axis(x.rank), exact), boundaries))
        passed = cast(Operation("bitwise_xor")(is_below, View.filled(1, dtype=BOOL)), INT32)
        return program.reshape(reduced(program, "sum", passed, [x.rank]), x.shape)


class FakeQuant(Operator):
    """Rounds to a grid from `min` to `max`, which is shifted so that zero lies on it."""

    min: float
    max: float
    num_bits: int

    def lower(self, program: Program, x: View) -> View:
        require_float(x=x)
        if not (2 <= self.num_bits <= 16 and np.finfo(FLOAT32).eps < self.max - self.min < np.finfo(FLOAT32).max):
            raise Error(f"it has {self.num_bits} bits from {self.min} to {self.max}, expected 2 to 16 and a range")
        steps = 2**self.num_bits - 1
        scale = np.float32(self.max - self.min) / np.float32(steps)
        zero_point = math.floor(np.clip(np.float32(-self.min) / scale, 0, steps) + 0.5)
        low, high = float(-zero_point * scale), float((steps - zero_point) * scale)
        shifted = program.compute(ADD(Operation("clamp", low, high)(x), like(x, -low)))
        rounded = Operation("floor")(ADD(MULTIPLY(shifted, like(x, float(1 / scale))), like(x, 0.5)))
        return program.compute(Operation("linear", float(scale), low)(rounded))


computes(
    ABS=functions.AbsLayer(),
    ATAN2=Atan2(),
    BITWISE_XOR=functions.BitwiseXor(),
    CEIL=functions.Ceil(),
    COS=functions.CosLayer(),
    ELU=ActivationLayer("elu"),
    EQUAL=functions.Comparison("equal"),
    EXP=functions.ExpLayer(),
    FLOOR=functions.Floor(),
    FLOOR_DIV=FloorDiv(),
    FLOOR_MOD=shared.Mod(truncates=False),
    GREATER=functions.Comparison("greater"),
    GREATER_EQUAL=functions.Comparison("greater_equal"),
    HARD_SWISH=ActivationLayer("hard_swish"),
    LESS=functions.Comparison("less"),
    LESS_EQUAL=functions.Comparison("less_equal"),
    LOG=functions.LogLayer(),
    LOGICAL_AND=functions.LogicalAnd(),
    LOGICAL_NOT=functions.LogicalNot(),
    LOGICAL_OR=functions.LogicalOr(),
    LOGISTIC=ActivationLayer("logistic"),
    MAXIMUM=shared.Max(),
    MINIMUM=shared.Min(),
    NEG=functions.NegLayer(),
    NOT_EQUAL=functions.Comparison("not_equal"),
    POW=shared.Pow(),
    PRELU=functions.PReluLayer(),
    RELU=ActivationLayer("relu"),
    RELU6=ActivationLayer("relu6"),
    RELU_0_TO_1=ActivationLayer("bounded_relu", alpha=1),
    RELU_N1_TO_1=RELU_N1_TO_1,
    RIGHT_SHIFT=shared.BitShift(direction="RIGHT"),
    ROUND=functions.RoundLayer(),
    RSQRT=functions.RsqrtLayer(),
    SELECT=Select(),
    SELECT_V2=functions.Select(),
    SIGN=functions.Sign(),
    SIN=functions.SinLayer(),
    SQRT=ActivationLayer("sqrt"),
    SQUARE=Square(),
    SQUARED_DIFFERENCE=functions.ElementwiseSquaredDiff(),
    TANH=ActivationLayer("tanh"),
)
OPERATORS.update(
    ADD=partial(_arithmetic, shared.Add),
    DIV=partial(_arithmetic, shared.Div),
    MUL=partial(_arithmetic, shared.Mul),
    SUB=partial(_arithmetic, shared.Sub),
    BUCKETIZE=lambda node: node.emit(Bucketize(boundaries=node.option("boundaries", ()))),
    FAKE_QUANT=lambda node: node.emit(FakeQuant(**node.options("min", "max", "num_bits"))),
    GELU=lambda node: node.emit(ActivationLayer("gelu_tanh" if node.option("approximate") else "gelu")),
    LEAKY_RELU=lambda node: node.emit(ActivationLayer("leaky_relu", alpha=node.option("alpha"))),
)
