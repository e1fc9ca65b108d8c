"""The library's own arithmetic, with every type of number."""

from dataclasses import dataclass

from arm_compute_py.core.data_types import FLOAT64, INTEGER_TYPES
from arm_compute_py.core.errors import require_choice
from arm_compute_py.core.kernels.expression import Operand, Operation, cast
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import NUMBER_TYPES, Operator
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.arithmetic import BinaryFunction
from arm_compute_py.runtime.functions.checks import require_types
from arm_compute_py.runtime.program import Program


class Add(functions.ArithmeticAddition):
    types = NUMBER_TYPES


class Sub(functions.ArithmeticSubtraction):
    types = NUMBER_TYPES


class Mul(functions.PixelWiseMultiplication):
    types = NUMBER_TYPES


class Div(functions.ArithmeticDivision):
    types = NUMBER_TYPES


class Max(functions.ElementwiseMax):
    types = NUMBER_TYPES


class Min(functions.ElementwiseMin):
    types = NUMBER_TYPES


class Pow(functions.ElementwisePower):
    """The exponent may have another type than the base, whose type the result has."""

    types = NUMBER_TYPES

    def lower(self, program: Program, a: View, b: View) -> View:
        if a.dtype == b.dtype:
            return super().lower(program, a, b)
        require_types(NUMBER_TYPES, a=a)
        common = FLOAT64 if a.dtype.kind != "f" and b.dtype.kind == "f" else a.dtype
        return program.compute(cast(Operation("power")(cast(a, common), cast(b, common, saturate=True)), a.dtype))


@dataclass(frozen=True, kw_only=True)
class Mod(BinaryFunction):
    types = NUMBER_TYPES

    truncates: bool

    def expression(self, a: Operand, b: Operand) -> Operand:
        return Operation("truncated_modulo" if self.truncates else "floored_modulo")(a, b)


class BitShift(Operator):
    direction: str

    def lower(self, program: Program, x: View, y: View) -> View:
        require_choice("direction", self.direction, ("LEFT", "RIGHT"))
        require_types(INTEGER_TYPES, x=x, y=y)
        return program.compute(Operation(f"shift_{self.direction.lower()}")(x, y))
