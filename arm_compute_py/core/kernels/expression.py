"""Trees of elementwise operations over views."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from arm_compute_py.core.data_types import BOOL, FLOAT16, FLOAT32, UINT8, DataType, is_bfloat16
from arm_compute_py.core.view import View


@dataclass(frozen=True)
class Operation:
    """A row of the tables of operations in both kernel languages, with its parameters.

    Those of float32 are in `neon_kernels/operations.c` and `cl_kernels/operations.h`, and those that are written
    over types in `typed_operations.c` and `.h` beside them. Operands have one type.
    """

    name: str
    alpha: float = 0.0
    beta: float = 0.0

    def __call__(self, *operands: "Operand") -> "Expression":
        return Expression(self, operands, operands[0].dtype)


@dataclass(frozen=True)
class Expression:
    operation: Operation
    operands: tuple["Operand", ...]
    dtype: DataType
    """Of the result."""

    @property
    def symbol(self) -> str:
        """The name of its last operation's function, in both kernel languages."""
        return f"{self.operation.name}_{_name(_stored(self.operands[0].dtype))}"

    def steps(self) -> list["Expression"]:
        """The distinct subexpressions, each after its operands and this one last."""
        return [*dict.fromkeys(node for node in self._descendants if isinstance(node, Expression)), self]

    def inputs(self) -> list[View]:
        return list(self._inputs)

    def node_count(self) -> int:
        """Counts a shared subexpression each time that it appears."""
        return len(self._descendants) + 1

    def mapped(self, change: Callable[[View], "Operand"]) -> "Expression":
        """With each view replaced."""
        operands = [change(node) if isinstance(node, View) else node.mapped(change) for node in self.operands]
        return Expression(self.operation, tuple(operands), self.dtype)

    @cached_property
    def _inputs(self) -> tuple[View, ...]:
        return tuple(dict.fromkeys(node for node in self._descendants if isinstance(node, View)))

    @cached_property
    def _descendants(self) -> list["Operand"]:
        nodes: list[Operand] = []
        for operand in self.operands:
            nodes += [*operand._descendants, operand] if isinstance(operand, Expression) else [operand]
        return nodes


Operand: TypeAlias = View | Expression

ADD = Operation("add")
MULTIPLY = Operation("multiply")
MULTIPLY_ADD = Operation("multiply_add")
UNCLAMPED = Operation("clamp", -math.inf, math.inf)

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


def compare(predicate: str, a: Operand, b: Operand) -> Expression:
    """One of `COMPARISONS`, as a bool."""
    if a.dtype == FLOAT16:
        a, b = cast(a, FLOAT32), cast(b, FLOAT32)
    operands = (b, a) if predicate.startswith("greater") else (a, b)
    return Expression(Operation(predicate.replace("greater", "less")), operands, BOOL)


def select(condition: Operand, yes: Operand, no: Operand) -> Expression:
    """The condition is a bool or a uint8, which holds unless it is zero."""
    return Operation("select")(yes, no, condition)


def cast(x: Operand, dtype: DataType, *, saturate: bool = False) -> Operand:
    """Integers wrap, unless they `saturate`. A float becomes an integer toward zero, saturating, and NaN is 0."""
    if x.dtype == dtype:
        return x
    if FLOAT32 not in (x.dtype, dtype) and (is_bfloat16(x.dtype) or is_bfloat16(dtype)):
        return cast(cast(x, FLOAT32), dtype)
    if dtype == BOOL:
        return compare("not_equal", x, View.filled(0, dtype=x.dtype))
    if (x.dtype == FLOAT16 and dtype != FLOAT32) or (dtype == FLOAT16 and x.dtype.kind != "f"):
        x = cast(x, FLOAT32)
    if saturate and x.dtype.kind in "iu" and dtype.kind in "iu":
        have, want = np.iinfo(x.dtype), np.iinfo(dtype)
        if have.min < want.min:
            x = Operation("maximum")(x, View.filled(want.min, dtype=x.dtype))
        if have.max > want.max:
            x = Operation("minimum")(x, View.filled(want.max, dtype=x.dtype))
    return Expression(Operation(f"to_{_name(dtype)}"), (x,), dtype)


@cache
def _name(dtype: DataType) -> str:
    """NumPy works it out in Python each time."""
    return dtype.name


def _stored(dtype: DataType) -> DataType:
    """Kernels keep a bool as a byte that is 0 or 1."""
    return UINT8 if dtype == BOOL else dtype
