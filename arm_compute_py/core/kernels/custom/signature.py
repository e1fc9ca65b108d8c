"""Matches arguments to a kernel's declaration, since OpenCL itself would take an int's bits for a float's."""

import re
from collections.abc import Sequence

import numpy as np

from arm_compute_py.core.data_types import DATA_TYPES, DataType
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.kernels.custom.calls import Macros, Operand, Scalar
from arm_compute_py.core.opencl import type_name

_TYPES = {type_name(dtype): dtype for dtype in DATA_TYPES if dtype.kind != "b"}
_COMMENTS = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def declared_parameters(source: str, kernel: str) -> list[str] | None:
    """The text of each. None where only the preprocessor could tell, as with two definitions under `#if`."""
    found = re.findall(rf"\bvoid\s+{kernel}\s*\(([^()#]*)\)\s*\{{", _COMMENTS.sub(" ", source))
    if len(found) != 1:
        return None
    parameters = [" ".join(parameter.split()) for parameter in found[0].split(",")]
    return parameters if all(len(re.findall(r"\w+", parameter)) > 1 for parameter in parameters) else None


def typed_arguments(
    arguments: Sequence[Operand | Scalar], parameters: Sequence[str] | None, macros: Macros
) -> tuple[Operand | np.generic, ...]:
    """With each number as the type that the kernel declares."""
    if parameters is not None and len(parameters) != len(arguments):
        raise Error(f"it takes {len(parameters)} arguments ({', '.join(parameters)}), and was given {len(arguments)}")
    typed = []
    for index, argument in enumerate(arguments):
        with naming(f"argument {index}" + (f" ({parameters[index]})" if parameters else "")):
            typed.append(_matched(argument, parameters[index], macros) if parameters else _self_described(argument))
    return tuple(typed)


def _matched(argument: Operand | Scalar, parameter: str, macros: Macros) -> Operand | np.generic:
    expanded = re.sub(r"\w+", lambda word: str(macros.get(word[0], word[0])), parameter)
    words = re.findall(r"\w+", re.sub(r"\bunsigned\s+(?=char|short|int|long)", "u", expanded))[:-1]
    if {"local", "__local"} & set(words):
        raise Error("local memory cannot be passed, expected an array declared inside the kernel")
    if "*" not in expanded and "[" not in expanded:
        dtype = next((_TYPES[word] for word in words if word in _TYPES), None)
        return _self_described(argument) if dtype is None else _converted(argument, dtype)
    if not isinstance(argument, Operand):
        raise Error(f"got {argument!r}, expected an operand")
    elements = {word.rstrip("0123456789") for word in words} & _TYPES.keys()
    if elements and type_name(argument.dtype) not in elements:
        raise Error(f"the operand is {argument.dtype}, expected {_TYPES[elements.pop()]}")
    return argument


def _converted(argument: Operand | Scalar, dtype: DataType) -> np.generic:
    if isinstance(argument, Operand):
        raise Error("got an operand, expected a number")
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        if isinstance(argument, float | np.floating) or not limits.min <= int(argument) <= limits.max:
            raise Error(f"got {argument!r}, expected an integer from {limits.min:,} to {limits.max:,}")
    converted: np.generic = dtype.type(argument)
    return converted


def _self_described(argument: Operand | Scalar) -> Operand | np.generic:
    if not isinstance(argument, Operand | np.generic):
        raise Error(f"its type cannot be read from the source, so {argument!r} needs one, as in np.float32(...)")
    return argument
