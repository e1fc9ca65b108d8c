"""Trees of elementwise operations over views."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.view import View


@dataclass(frozen=True)
class Operation:
    """A row of `neon_kernels/operations.c` and of `cl_kernels/operations.h`, with its parameters."""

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
        return f"{self.operation.name}_{self.operands[0].dtype}"

    def steps(self) -> list["Expression"]:
        """The distinct subexpressions, each after its operands and this one last."""
        return list(dict.fromkeys(node for node in self._walk() if isinstance(node, Expression)))

    def inputs(self) -> list[View]:
        return list(dict.fromkeys(node for node in self._walk() if isinstance(node, View)))

    def node_count(self) -> int:
        """Counts a shared subexpression each time that it appears."""
        return sum(1 for _ in self._walk())

    def _walk(self) -> Iterator["Operand"]:
        for operand in self.operands:
            yield from operand._walk() if isinstance(operand, Expression) else (operand,)
        yield self


Operand: TypeAlias = View | Expression

ADD = Operation("add")
MULTIPLY = Operation("multiply")
MULTIPLY_ADD = Operation("multiply_add")
UNCLAMPED = Operation("clamp", -math.inf, math.inf)
