"""How users describe a call of their own kernel."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import Shape


@dataclass(frozen=True)
class Operand:
    """Stands for an input or an output among a call's arguments. The kernel gets a pointer to it, in C order."""

    position: int
    """Among the inputs, and after them the outputs."""
    shape: Shape
    dtype: DataType

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Tunable:
    """Values that the tuner may choose among. Untuned, the first that suits the device is used."""

    def __init__(self, *values: Any) -> None:
        if not values:
            raise Error("a Tunable has no values, expected at least one")
        self.values = values


Scalar: TypeAlias = int | float | np.integer[Any] | np.floating[Any] | np.bool_
MacroValue: TypeAlias = int | float | str
Macros: TypeAlias = Mapping[str, Any]
Extents: TypeAlias = int | Sequence[int]


@dataclass(frozen=True)
class OpenClCall:
    """One launch of a kernel in OpenCL C 1.2.

    Args:
        source: The program's text.
        kernel: The name of its `__kernel` function.
        arguments: An operand for each pointer, and a number for each scalar.
        items: The global size, with one to three axes, or a function from the macros' values to it.
        group: The work-group size, a `Tunable` of them, or a function from the macros' values to either. With none,
            the tuner tries the usual sizes.
        macros: Defined before the source. Any value may be a `Tunable`.
        checks_bounds: The kernel ignores work-items beyond `items`, so the work-group need not divide them.
    """

    source: str
    kernel: str
    arguments: Sequence[Operand | Scalar]
    _: KW_ONLY
    items: Extents | Callable[[Macros], Extents]
    group: Extents | Tunable | Callable[[Macros], Extents | Tunable] | None = None
    macros: Mapping[str, MacroValue | Tunable] = field(default_factory=dict)
    checks_bounds: bool = False


@dataclass(frozen=True)
class CCall:
    """Calls of an `AclKernel` in a shared library, which share out `rows` among the context's threads.

    Args:
        library: Its path, or a bare name for the system's loader to find.
        function: The exported name.
        arguments: Operands and numbers.
        rows: How many independent parts the work has. The kernel says what a row is.
        cycles_per_row: An estimate, which decides how many threads are worth waking. The default is a few cycles
            for each element of the operands.
        scratch_bytes: Memory that each call has to itself.
    """

    library: str | os.PathLike[str]
    function: str
    arguments: Sequence[Operand | Scalar]
    _: KW_ONLY
    rows: int
    cycles_per_row: int | None = None
    scratch_bytes: int = 0


def checked_arguments(arguments: object, operands: Sequence[Operand]) -> tuple[Operand | Scalar, ...]:
    if not isinstance(arguments, list | tuple):
        raise Error(f"arguments is a {type(arguments).__name__}, expected a list")
    for index, argument in enumerate(arguments):
        is_ours = isinstance(argument, Operand) and argument in operands
        if not (is_ours or isinstance(argument, int | float | np.integer | np.floating | np.bool_)):
            raise Error(f"argument {index} is a {type(argument).__name__}, expected one of the operands or a number")
    return tuple(arguments)


def checked_count(name: str, value: object, minimum: int = 0, maximum: int = 2**62) -> int:
    if not isinstance(value, int | np.integer) or not minimum <= value <= maximum:
        raise Error(f"{name} is {value!r}, expected an integer from {minimum} to {maximum:,}")
    return int(value)
