"""Elementwise Functions of one tensor."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from numpy.typing import DTypeLike

from arm_compute_py.core.block_formats import block_format
from arm_compute_py.core.data_types import FLOAT32, INTEGER_TYPES, DataType, data_type
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import Operation, cast
from arm_compute_py.core.view import View
from arm_compute_py.runtime.block_operands import decoded, encoded
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import require_types
from arm_compute_py.runtime.program import Program

__all__ = [
    "AbsLayer",
    "BitwiseNot",
    "Cast",
    "Ceil",
    "CosLayer",
    "DepthConvertLayer",
    "Erf",
    "ExpLayer",
    "Floor",
    "LogLayer",
    "Mish",
    "NegLayer",
    "Reciprocal",
    "RoundLayer",
    "RsqrtLayer",
    "Sign",
    "SinLayer",
]

ARITHMETIC_TYPES = INTEGER_TYPES | {FLOAT32}
POLICIES = ("wrap", "saturate")


class UnaryFunction(Function):
    operation: ClassVar[str]
    types: ClassVar[frozenset[DataType]] = frozenset({FLOAT32})

    def lower(self, program: Program, x: View) -> View:
        require_types(self.types, x=x)
        return program.compute(Operation(self.operation)(x))


class AbsLayer(UnaryFunction):
    """|x|, for float32 or integers. The lowest integer of a signed type wraps to itself."""

    operation = "abs"
    types = ARITHMETIC_TYPES


class NegLayer(UnaryFunction):
    """-x, for float32 or integers, which wrap."""

    operation = "negate"
    types = ARITHMETIC_TYPES


class Sign(UnaryFunction):
    """-1, 0 or 1 as x is below, at or above zero, for float32 or integers. NaN stays."""

    operation = "sign"
    types = ARITHMETIC_TYPES


class BitwiseNot(UnaryFunction):
    """~x, for integers."""

    operation = "bitwise_not"
    types = INTEGER_TYPES


class RoundLayer(UnaryFunction):
    """The whole number nearest to x, and from a tie the even one."""

    operation = "round"


class Floor(UnaryFunction):
    """The largest whole number that is not above x."""

    operation = "floor"


class Ceil(UnaryFunction):
    """The smallest whole number that is not below x."""

    operation = "ceil"


class Reciprocal(UnaryFunction):
    """1 / x"""

    operation = "reciprocal"


class RsqrtLayer(UnaryFunction):
    """1 / sqrt(x)"""

    operation = "rsqrt"


class ExpLayer(UnaryFunction):
    """e to the power x."""

    operation = "exp"


class LogLayer(UnaryFunction):
    """The natural logarithm of x: minus infinity at zero, and NaN below it."""

    operation = "log"


class SinLayer(UnaryFunction):
    """The sine of x, in radians of any size."""

    operation = "sin"


class CosLayer(UnaryFunction):
    """The cosine of x, in radians of any size."""

    operation = "cos"


class Erf(UnaryFunction):
    """The error function of x."""

    operation = "erf"


class Mish(UnaryFunction):
    """x * tanh(log(1 + exp(x)))"""

    operation = "mish"


@dataclass(frozen=True)
class Cast(Function):
    """x, of any type, as another `dtype`.

    | to | result |
    |---|---|
    | an integer, from an integer | its low bits, or with `policy="saturate"` the nearest value of the type |
    | an integer, from a float | rounded toward zero and saturated, and 0 for NaN |
    | a float | the nearest, and from a tie the even one |
    | bool | whether x is not zero |
    | a [block format](ggml.md), such as "q4_0" | the last axis, encoded |
    """

    narrow_types = "own"
    block_operands = ("x",)

    dtype: DTypeLike
    _: KW_ONLY
    policy: str = "wrap"

    def lower(self, program: Program, x: View) -> View:
        require_choice("policy", self.policy, POLICIES)
        if self.dtype is None:
            raise Error("dtype is None, expected a data type")
        if blocks := block_format(self.dtype):
            if x.block_format == blocks:
                return x
            return encoded(program, program.compute(cast(decoded(program, x), FLOAT32)), blocks)
        return program.compute(cast(decoded(program, x), data_type(self.dtype), saturate=self.policy == "saturate"))


class DepthConvertLayer(Cast):
    """`Cast`, under ACL's other name for it."""
