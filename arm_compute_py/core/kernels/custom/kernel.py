"""A user's kernel, in each of the forms that it has."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.custom.calls import CCall, Operand, checked_arguments, checked_count
from arm_compute_py.core.kernels.custom.settings import OpenClProgram
from arm_compute_py.core.library import declared
from arm_compute_py.core.view import MAX_TENSOR_BYTES, View

CYCLES_PER_ELEMENT = 4


class CFunction(NamedTuple):
    library: str
    function: str
    arguments: tuple[Operand | int | float, ...]
    rows: int
    cycles: float
    scratch_bytes: int

    @classmethod
    def of(cls, call: CCall, operands: Sequence[Operand]) -> "CFunction":
        if not (isinstance(call.library, str | os.PathLike) and isinstance(call.function, str)):
            raise Error(f"library and function are {call.library!r} and {call.function!r}, expected a path and a name")
        arguments = tuple(
            argument if isinstance(argument, Operand | int | float) else argument.item()
            for argument in checked_arguments(call.arguments, operands)
        )
        if len(arguments) > (limit := declared().MAX_CUSTOM_ARGUMENTS):
            raise Error(f"{call.function} is given {len(arguments)} arguments, over the limit of {limit}")
        for index, argument in enumerate(arguments):
            if isinstance(argument, int):
                checked_count(f"argument {index}", argument, -(2**63), 2**63 - 1)
        rows = checked_count("rows", call.rows)
        if call.cycles_per_row is None:
            cycles = CYCLES_PER_ELEMENT * sum(operand.size for operand in operands)
        else:
            cycles = rows * checked_count("cycles_per_row", call.cycles_per_row)
        scratch_bytes = checked_count("scratch_bytes", call.scratch_bytes, maximum=MAX_TENSOR_BYTES)
        # A Path drops a leading "./", without which the loader would search the system's folders instead.
        library = call.library if isinstance(call.library, str) else os.path.abspath(call.library)  # noqa: PTH100
        return cls(library, call.function, arguments, rows, cycles, scratch_bytes)


@dataclass(frozen=True)
class CustomKernel(Kernel):
    """An `Operand` in either native form counts through `inputs`, and then `results`."""

    family = "custom"
    outputs = ("results",)

    inputs: tuple[View, ...]
    results: tuple[View, ...]
    opencl: OpenClProgram | None = None
    c: CFunction | None = None
    python: Callable[..., object] | None = field(default=None, repr=False)
