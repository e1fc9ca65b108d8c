"""Comparisons, truth values and choosing by them. Operands broadcast as in NumPy."""

from dataclasses import dataclass
from typing import ClassVar

from arm_compute_py.core.data_types import BOOL, DATA_TYPES, UINT8
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import COMPARISONS, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import require_types
from arm_compute_py.runtime.functions.scalars import PairwiseFunction, with_one_type
from arm_compute_py.runtime.program import Program

__all__ = ["Comparison", "LogicalAnd", "LogicalNot", "LogicalOr", "LogicalXor", "Select"]

TRUTH_TYPES = (BOOL, UINT8)


@dataclass(frozen=True)
class Comparison(PairwiseFunction):
    """Whether a is "equal", "not_equal", "less", "less_equal", "greater" or "greater_equal" to b, as a bool.

    They have one type, which may be any. Only "not_equal" holds for a NaN.
    """

    predicate: str = "equal"

    def lower(self, program: Program, a: View, b: View) -> View:
        require_choice("predicate", self.predicate, COMPARISONS)
        a, b = with_one_type(a, b)
        require_types(DATA_TYPES, a=a, b=b)
        return program.compute(compare(self.predicate, a, b))


class LogicalFunction(PairwiseFunction):
    operation: ClassVar[str]

    def lower(self, program: Program, a: View, b: View) -> View:
        require_types(TRUTH_TYPES, a=a, b=b)
        return program.compute(cast(Operation(self.operation)(cast(a, BOOL), cast(b, BOOL)), a.dtype))


class LogicalAnd(LogicalFunction):
    """Whether both a and b hold. They are bool, or uint8 that holds unless it is 0. The result is 0 or 1 of that."""

    operation = "bitwise_and"


class LogicalOr(LogicalFunction):
    """Whether a or b holds, with the types of `LogicalAnd`."""

    operation = "bitwise_or"


class LogicalXor(LogicalFunction):
    """Whether just one of a and b holds, with the types of `LogicalAnd`."""

    operation = "bitwise_xor"


class LogicalNot(Function):
    """Whether x does not hold, with the types of `LogicalAnd`."""

    def lower(self, program: Program, x: View) -> View:
        require_types(TRUTH_TYPES, x=x)
        return program.compute(Operation("logical_not")(x))


@dataclass(frozen=True, kw_only=True)
class Select(PairwiseFunction):
    """a where the `condition` holds, and b elsewhere. It is bool or uint8, and they have one type, which may be any.

    With `rowwise`, the condition is a vector that chooses along the first axis, as one of lower rank does in ACL.
    """

    rowwise: bool = False

    def lower(self, program: Program, condition: View, a: View, b: View) -> View:
        require_types(TRUTH_TYPES, condition=condition)
        a, b = with_one_type(a, b)
        require_types(DATA_TYPES, a=a, b=b)
        if self.rowwise:
            if condition.rank != 1:
                raise Error(f"condition has shape {condition.shape}, expected one axis since it is rowwise")
            condition = condition[(slice(None), *[None] * (max(a.rank, b.rank) - 1))]
        return program.compute(select(condition, a, b))
