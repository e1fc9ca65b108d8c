"""Every way to launch a user's OpenCL kernel: its macros' values, and its work-group."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.kernels.custom.calls import (
    Macros,
    OpenClCall,
    Operand,
    Tunable,
    checked_arguments,
    checked_count,
)
from arm_compute_py.core.kernels.custom.signature import declared_parameters, typed_arguments
from arm_compute_py.core.opencl import TUNED_GROUP_SIZES
from arm_compute_py.core.tensor_info import Shape

MAX_MACRO_COMBINATIONS = 256
MAX_GRID_AXES = 3
USUAL_GROUPS = (*((size,) for size in TUNED_GROUP_SIZES), (32, 4), (16, 16), (32, 8), (8, 8))


class Setting(NamedTuple):
    name: str
    """The tunable values, as in "UNROLL=4,group=64x1"."""
    definitions: str
    arguments: tuple[Operand | np.generic, ...]
    items: Shape
    group: Shape
    """Empty, for the driver to choose."""
    group_is_fixed: bool


class OpenClProgram(NamedTuple):
    source: str
    kernel: str
    settings: tuple[Setting, ...]
    """The default first."""


def expand(call: OpenClCall, operands: Sequence[Operand]) -> OpenClProgram:
    if not isinstance(call.source, str):
        raise Error(f"source is a {type(call.source).__name__}, expected the program's text")
    _require_identifier("kernel", call.kernel)
    with naming(f"kernel {call.kernel}"):
        settings = tuple(_settings(call, operands))
        if not settings:
            raise Error("no work-group divides its items: expected one that does, or a kernel with checks_bounds=True")
    return OpenClProgram(call.source.removeprefix("\ufeff"), call.kernel, settings)


def _settings(call: OpenClCall, operands: Sequence[Operand]) -> Iterator[Setting]:
    arguments = checked_arguments(call.arguments, operands)
    parameters = declared_parameters(call.source, call.kernel)
    for macros in _macro_combinations(call.macros):
        definitions = "".join(_definition(name, value) for name, value in macros.items())
        tuned = [f"{name}={value}" for name, value in macros.items() if isinstance(call.macros[name], Tunable)]
        typed = typed_arguments(arguments, parameters, macros)
        items = _extents("items", call.items(macros) if callable(call.items) else call.items, minimum=0)
        for group, is_fixed in _groups(call, macros, len(items)):
            if call.checks_bounds or not any(count % extent for count, extent in zip(items, group, strict=False)):
                name = ",".join([*tuned, f"group={'x'.join(map(str, group)) or 'any'}"])
                yield Setting(name, definitions, typed, items, group, is_fixed)


def _macro_combinations(macros: Macros) -> Iterator[Macros]:
    choices = [_values(value) for value in macros.values()]
    if (count := math.prod(map(len, choices))) > MAX_MACRO_COMBINATIONS:
        raise Error(f"its macros have {count:,} combinations, over the limit of {MAX_MACRO_COMBINATIONS:,}")
    return (dict(zip(macros, values, strict=True)) for values in itertools.product(*choices))


def _groups(call: OpenClCall, macros: Macros, rank: int) -> list[tuple[Shape, bool]]:
    """Each with whether it is fixed. One that is not may shrink, which only a kernel that checks bounds allows."""
    if call.group is None:
        usual = [((*group, 1, 1)[:rank], not call.checks_bounds) for group in USUAL_GROUPS if len(group) <= rank]
        return usual if call.checks_bounds else [((), False), *usual]
    given = call.group(macros) if callable(call.group) else call.group
    groups = [_extents("group", group, minimum=1) for group in _values(given)]
    if any(len(group) > rank for group in groups):
        raise Error(f"a work-group has more axes than the items, which have {rank}")
    return [((*group, 1, 1)[:rank], True) for group in groups]


def _values(value: object) -> Sequence[Any]:
    return value.values if isinstance(value, Tunable) else (value,)


def _extents(name: str, value: object, minimum: int) -> Shape:
    extents = value if isinstance(value, list | tuple) else (value,)
    if not 1 <= len(extents) <= MAX_GRID_AXES:
        raise Error(f"{name} is {value!r}, expected one to {MAX_GRID_AXES} integers")
    return tuple(checked_count(f"an extent of {name}", extent, minimum) for extent in extents)


def _definition(name: str, value: object) -> str:
    _require_identifier("a macro's name", name)
    text = str(int(value) if isinstance(value, bool | np.bool_) else value)
    if not isinstance(value, int | float | str | np.generic) or not text.isprintable() or text.endswith("\\"):
        raise Error(f"macro {name} is {value!r}, expected a number, one line of text, or a Tunable of those")
    return f"#define {name} {text}\n"


def _require_identifier(subject: str, name: object) -> None:
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise Error(f"{subject} is {name!r}, expected an identifier")
