"""One ONNX node, as an operator's translation sees it."""

from pathlib import Path
from typing import Any

import onnx

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.onnx.tensors import read_constant
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Function

_REQUIRED: Any = object()


class OnnxNode:
    """Remembers which attributes were asked for, so that none is passed over."""

    def __init__(self, graph: Graph, proto: Any, name: str, opset: int, folder: Path) -> None:
        self.graph = graph
        self.name = name
        self.opset = opset
        self.outputs = _without_trailing_blanks(proto.output)
        self.inputs = [self._value(name) if name else None for name in _without_trailing_blanks(proto.input)]
        self.attributes = {attribute.name: _attribute_value(attribute, folder) for attribute in proto.attribute}
        self._read: set[str] = set()

    def get(self, attribute: str, default: Any = _REQUIRED) -> Any:
        """An attribute, which must have the default's type if there is one."""
        self._read.add(attribute)
        value = self.attributes.get(attribute, default)
        if value is _REQUIRED:
            raise Error(f"attribute {attribute} is missing")
        if default is not _REQUIRED and default is not None and type(value) is not type(default):
            raise Error(f"attribute {attribute} is {value!r}, expected a value like {default!r}")
        return value

    def ignore(self, *attributes: str) -> None:
        self._read.update(attributes)

    def refuse_unread(self) -> None:
        for attribute in self.attributes:
            if attribute not in self._read:
                raise Error(f"the attribute {attribute} is not supported")

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def constant_input(self, index: int) -> Array | None:
        """The contents of an optional input that has to be known when the model is loaded."""
        value = self.input(index)
        if value and not value.constant:
            raise Error(f"input {value.name!r} is computed, and only a constant is supported there")
        return value.constant.value if value and value.constant else None

    def emit(self, function: Function, *inputs: Any) -> None:
        """Compute the node's outputs, from its own inputs unless others are given."""
        self.graph.add(function, *(inputs or self.inputs), name=self.name, outputs=self.outputs)

    def emit_constant(self, contents: Any) -> None:
        if len(self.outputs) != 1:
            raise Error(f"has {len(self.outputs)} outputs, expected 1")
        self.graph.constant(contents, self.outputs[0])

    def step(self, function: Function, *inputs: Any) -> Any:
        """An intermediate result."""
        return self.graph.add(function, *inputs, name=self.name, outputs=[self.graph.unused_name(self.name)])

    def _value(self, name: str) -> Value:
        if name not in self.graph.values:
            raise Error(f"no earlier node computes its input {name!r}")
        return self.graph.values[name]


def _without_trailing_blanks(names: Any) -> list[str]:
    kept = list(names)
    while kept and not kept[-1]:
        kept.pop()
    return kept


def _attribute_value(attribute: Any, folder: Path) -> Any:
    if attribute.type == attribute.TENSOR:
        return read_constant(attribute.t, folder)
    try:
        value = onnx.helper.get_attribute_value(attribute)
        return value.decode() if isinstance(value, bytes) else tuple(value) if isinstance(value, list) else value
    except ValueError as error:
        raise Error(f"attribute {attribute.name} cannot be read: {error}") from error
