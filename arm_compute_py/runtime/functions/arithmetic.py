"""Elementwise Functions of two tensors, which broadcast as in NumPy."""

from dataclasses import dataclass
from typing import ClassVar

from arm_compute_py.core.kernels.expression import Expression, Operation
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import Activation, activated
from arm_compute_py.runtime.functions.checks import require_float
from arm_compute_py.runtime.program import Program

__all__ = [
    "ArithmeticAddition",
    "ArithmeticDivision",
    "ArithmeticSubtraction",
    "ElementwiseMax",
    "ElementwiseMin",
    "PReluLayer",
    "PixelWiseMultiplication",
]


@dataclass(frozen=True, kw_only=True)
class BinaryFunction(Function):
    operation: ClassVar[str]

    activation: Activation = None

    def lower(self, program: Program, a: View, b: View) -> View:
        require_float(a=a, b=b)
        return program.compute(activated(self.expression(a, b), self.activation))

    def expression(self, a: View, b: View) -> Expression:
        return Operation(self.operation)(a, b)


class ArithmeticAddition(BinaryFunction):
    """a + b"""

    operation = "add"


class ArithmeticSubtraction(BinaryFunction):
    """a - b"""

    operation = "subtract"


@dataclass(frozen=True, kw_only=True)
class PixelWiseMultiplication(BinaryFunction):
    """a * b * scale"""

    operation = "multiply"

    scale: float = 1.0

    def expression(self, a: View, b: View) -> Expression:
        product = super().expression(a, b)
        return product if self.scale == 1 else Operation("linear", self.scale)(product)


class ArithmeticDivision(BinaryFunction):
    """a / b"""

    operation = "divide"


class ElementwiseMax(BinaryFunction):
    """The larger of a and b, or NaN if either is."""

    operation = "maximum"


class ElementwiseMin(BinaryFunction):
    """The smaller of a and b, or NaN if either is."""

    operation = "minimum"


class PReluLayer(BinaryFunction):
    """a, but a * b where a is below zero."""

    operation = "prelu"
