"""The table of operators, and the base of those that are a Function of their own.

A translation never sees a shape or a type. Whatever depends on those is in a Function's `lower`.
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias, TypeVar, dataclass_transform, get_args

from arm_compute_py.core.data_types import INTEGER_TYPES
from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.onnx.node import REQUIRED, OnnxNode
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import require_types

Translation: TypeAlias = Callable[[OnnxNode], None]
Ints: TypeAlias = tuple[int, ...]
T = TypeVar("T")

MICROSOFT = "com.microsoft."
OPERATORS: dict[str, Translation] = {}
MAX_LISTED = 2**16


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, kw_only=True)
class Operator(Function):
    """A subclass is a dataclass whose fields are the operator's attributes, by their own names and with their defaults.

    A field named `opset` gets the model's, and one named `count` the number of the node's outputs.
    """

    static: ClassVar[Sequence[int]] = ()
    """The positions of the inputs whose contents `lower` reads."""
    ignored: ClassVar[Sequence[str]] = ()
    """Attributes that make no difference to inference."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def of(cls, node: OnnxNode, **fixed: Any) -> Self:
        node.ignore(*cls.ignored)
        given: dict[str, Any] = {"opset": node.opset, "count": len(node.outputs)} | fixed
        own = fields(cls)[len(fields(Operator)) :]
        return cls(**{item.name: given[item.name] if item.name in given else _read(node, item) for item in own})

    @property
    def static_inputs(self) -> Sequence[int]:
        return self.static

    @property
    def output_count(self) -> int:
        return getattr(self, "count", 1)


class Movement(Operator):
    """It takes every type as it is."""

    narrow_types = "own"


def _read(node: OnnxNode, field: Any) -> Any:
    default = REQUIRED if field.default is MISSING else field.default
    kind = get_args(field.type)[0] if type(None) in get_args(field.type) else field.type
    if item_kinds := get_args(kind):
        return node.get_list(field.name, item_kinds[0], default)
    return node.get(field.name, default, kind)


def translates(*operators: str) -> Callable[[T], T]:
    """Puts an `Operator`, or a function of the node, in the table."""

    def enter(subject: Any) -> Any:
        OPERATORS.update(dict.fromkeys(operators, emitting(subject) if isinstance(subject, type) else subject))
        return subject

    return enter


def emitting(subject: Function | type[Operator], **fixed: Any) -> Translation:
    """The translation into one Function."""
    return partial(_emit, subject, fixed)


def _emit(subject: Function | type[Operator], fixed: dict[str, Any], node: OnnxNode) -> None:
    node.emit(subject if isinstance(subject, Function) else subject.of(node, **fixed))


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
