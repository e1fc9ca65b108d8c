"""A row of the table as a case."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.program import Program, Result
from arm_compute_py.validation.case import Case, Operand
from arm_compute_py.validation.ggml.parameters import require_size


@dataclass(frozen=True)
class Computation:
    """A row in this library's terms, and its reference in ggml's."""

    function: Function
    operands: Sequence[Operand]
    reference: Callable[..., Any]
    """Of the operands alone, and otherwise like any Function's."""
    views: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For an operand of which both see only a strided part: an axis, and how much of its start."""


@dataclass(frozen=True)
class _OnViews(Function):
    narrow_types = "own"
    block_operands = ("whole",)

    function: Function
    parts: tuple[tuple[int, ...], ...]
    """The stop of a slice along each of an operand's first axes."""

    def lower(self, program: Program, *whole: View) -> tuple[Result, ...]:
        return self.function.apply(program, self.viewed(whole))

    def viewed(self, whole: Sequence[Any]) -> list[Any]:
        return [one[tuple(map(slice, stops))] for one, stops in zip(whole, self.parts, strict=True)]


class Row(Case):
    def __init__(self, operator: str, parameters: str, computation: Computation) -> None:
        parts: list[tuple[int, ...]] = [()] * len(computation.operands)
        for index, (axis, stop) in computation.views.items():
            parts[index] = (*computation.operands[index].shape[:axis], stop)
        function = _OnViews(computation.function, tuple(parts))
        for operand in computation.operands:
            require_size("an operand", math.prod(operand.shape))
        for result in function.lower(Program(), *(View.of_info(operand.info) for operand in computation.operands)):
            require_size("the result", math.prod(result.info.static_shape))
        super().__init__(function, *computation.operands)
        self.id, self.name = f"{operator}({parameters})", operator
        self.reference = lambda *arrays: computation.reference(*function.viewed(arrays))
