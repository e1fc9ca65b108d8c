"""The table of operators.

A translation never sees a shape or a type. Whatever depends on those is in a Function's `lower`.
"""

from collections.abc import Callable
from dataclasses import MISSING
from functools import partial
from typing import Any, TypeAlias, TypeVar, get_args

from arm_compute_py.graph.importers.functions.base import (
    Operator,
    own_fields,
)
from arm_compute_py.graph.importers.onnx.node import REQUIRED, OnnxNode
from arm_compute_py.runtime.function import Function

Translation: TypeAlias = Callable[[OnnxNode], None]
T = TypeVar("T")
OperatorT = TypeVar("OperatorT", bound=Operator)

MICROSOFT = "com.microsoft."
OPERATORS: dict[str, Translation] = {}


def with_attributes(kind: type[OperatorT], node: OnnxNode, /, **fixed: Any) -> OperatorT:
    """Each field gets the node's attribute of that name.

    One named `opset` gets the model's, and one named `count` the number of the node's outputs.
    """
    node.ignore(*kind.ignored)
    given: dict[str, Any] = {"opset": node.opset, "count": len(node.outputs)} | fixed
    own = own_fields(kind)
    return kind(**{item.name: given[item.name] if item.name in given else _read(node, item) for item in own})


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
    node.emit(subject if isinstance(subject, Function) else with_attributes(subject, node, **fixed))
