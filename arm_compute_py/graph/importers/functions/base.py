"""The base of the importers' Functions, and what their `lower` methods share."""

import inspect
import threading
from collections.abc import Sequence
from dataclasses import Field, dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Self, TypeAlias, dataclass_transform

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, FLOAT64, INT64, INTEGER_TYPES, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import Operand
from arm_compute_py.core.view import View
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers, require_types
from arm_compute_py.runtime.program import Program

Ints: TypeAlias = tuple[int, ...]
MAX_LISTED = 2**16
FLOAT_TYPES = frozenset({FLOAT32, FLOAT64})
NUMBER_TYPES = INTEGER_TYPES | FLOAT_TYPES
MAX_TABLED_POSITIONS = 2**16

_making_dataclasses = threading.Lock()


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Operator(Function):
    """A subclass is a frozen dataclass, whose fields are the operator's attributes.

    It becomes one when it is first used. That takes longer than all else in importing it, and a model uses few.
    """

    static: ClassVar[Sequence[int]] = ()
    """The positions of the inputs whose contents `lower` reads."""
    ignored: ClassVar[Sequence[str]] = ()
    """Attributes that make no difference to inference."""

    def __new__(cls, *arguments: Any, **attributes: Any) -> Self:
        own_fields(cls)
        return super().__new__(cls)

    @property
    def static_inputs(self) -> Sequence[int]:
        return self.static

    @property
    def output_count(self) -> int:
        return getattr(self, "count", 1)


class Movement(Operator):
    """It takes every type as it is."""

    narrow_types = "own"


@cache
def own_fields(kind: type[Operator]) -> tuple[Field[Any], ...]:
    """Those that are not every Function's."""
    with _making_dataclasses:
        for base in reversed(kind.__mro__):
            if (
                issubclass(base, Operator)
                and inspect.get_annotations(base)
                and "__dataclass_fields__" not in vars(base)
            ):
                dataclass(frozen=True, kw_only=True)(base)
    return fields(kind)[len(fields(Function)) :]


def numbers(name: str, view: View) -> tuple[Any, ...]:
    """The contents of a static input."""
    if view.size > MAX_LISTED:
        raise Error(f"{name} has shape {view.shape}, expected a short list")
    return tuple(view.value.ravel().tolist())


def integers(name: str, view: View) -> Ints:
    require_types(INTEGER_TYPES, **{name: view})
    return numbers(name, view)


def number(name: str, view: View) -> Any:
    return scalar(name, view).value.item()


def integer(name: str, view: View) -> int:
    return integers(name, scalar(name, view))[0]


def scalar(name: str, view: View) -> View:
    if view.size != 1:
        raise Error(f"{name} has shape {view.shape}, expected a scalar")
    return view.restride((), ())


def listed(name: str, view: View | None, attribute: Ints | None) -> Ints:
    """Integers that were an attribute in early opsets, and are an input in later ones."""
    if view is None and attribute is None:
        raise Error(f"{name} is missing")
    return integers(name, view) if view else attribute or ()


def like(x: Operand, value: float) -> View:
    return View.filled(value, dtype=x.dtype)


def positions(program: Program, count: int, trailing_axes: int = 0) -> View:
    """0, 1, 2 and so on as int64, along the first axis."""
    if count <= MAX_TABLED_POSITIONS:
        vector = View.adopting(np.arange(count, dtype=INT64))
    else:
        vector = functions.Range(end=count, dtype=INT64).lower(program)
    return vector[(slice(None), *[None] * trailing_axes)]


def expanded(x: View, shape: Ints) -> View:
    View.empty(checked_integers("shape", shape, minimum=0), x.dtype)  # checks the limits
    return x.broadcast_to(shape)


def same_bits(program: Program, x: View, dtype: DataType) -> View:
    result = View.empty(x.shape, dtype)  # a copy, so that no pass meets one tensor under two types
    program.add(CopyKernel(x, replace(result, dtype=x.dtype)))
    return result
