"""One ONNX node, as an operator's translation sees it."""

from typing import TYPE_CHECKING, Any

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.onnx.tensors import read_constant
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import Copy

if TYPE_CHECKING:
    from arm_compute_py.graph.importers.onnx.scope import Scope

REQUIRED: Any = object()
ATTRIBUTE_FIELDS = {"FLOAT": "f", "INT": "i", "STRING": "s", "GRAPH": "g", "TYPE_PROTO": "tp"} | {
    kind: kind.lower() for kind in ("FLOATS", "INTS", "STRINGS", "TENSORS", "GRAPHS")
}


class OnnxNode:
    """Remembers which attributes were asked for, so that none is passed over."""

    def __init__(self, scope: "Scope", proto: Any, name: str, opset: int) -> None:
        self.scope = scope
        self.proto = proto
        self.name = name
        self.opset = opset
        self.outputs: list[str] = _without_trailing_blanks(list(proto.output))
        self.inputs: list[Value | None] = _without_trailing_blanks(list(map(scope.input, proto.input)))
        self.attributes = {name: self._decoded(item) for name, item in scope.attributes_of(proto).items()}
        self._read: set[str] = set()
        if not self.outputs:
            raise Error("has no outputs")

    def get(self, attribute: str, default: Any = REQUIRED, kind: type | None = None) -> Any:
        """An attribute, which must be of that kind, or have the default's type. A tuple has items of the kind."""
        self._read.add(attribute)
        if attribute not in self.attributes:
            if default is REQUIRED:
                raise Error(f"attribute {attribute} is missing")
            return default
        value = self.attributes[attribute]
        kind = kind or (None if default is REQUIRED or default is None else type(default))
        if kind and not isinstance(value, kind):
            raise Error(f"attribute {attribute} is {value!r:.60}, expected {kind.__name__}")
        return value

    def get_list(self, attribute: str, kind: type, default: Any = REQUIRED) -> Any:
        items = self.get(attribute, default, tuple)
        if items is not default and not all(isinstance(item, kind) for item in items):
            raise Error(f"attribute {attribute} is {items!r:.60}, expected a list of {kind.__name__}")
        return items

    def plain_attributes(self) -> dict[str, Any]:
        return {name: value.value if isinstance(value, View) else value for name, value in self.attributes.items()}

    def ignore(self, *attributes: str) -> None:
        self._read.update(attributes)

    def refuse_unread(self) -> None:
        for attribute in self.attributes:
            if attribute not in self._read:
                raise Error(f"the attribute {attribute} is not supported")

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def known(self, index: int) -> Array | None:
        """The contents of an input, if it is a constant of the file."""
        return value.constant.value if (value := self.input(index)) and value.constant else None

    def operands_behind(self, value: Value | None, *functions: Function) -> tuple[Value | None, ...]:
        """The inputs of the node that computes a value, if it is one of these. Otherwise there are none."""
        producer = self.scope.source.producers.get(value)
        return producer.inputs if producer and producer.function in functions else ()

    def emit(self, function: Function, *inputs: Any) -> None:
        """Compute the node's outputs, from its own inputs unless others are given."""
        count = function.output_count
        if len(self.outputs) > count:
            raise Error(f"has {len(self.outputs)} outputs, expected at most {count}")
        self._add(function, inputs or self.inputs, self.outputs + [""] * (count - len(self.outputs)))

    def emit_constant(self, contents: View) -> None:
        if len(self.outputs) != 1:
            raise Error(f"has {len(self.outputs)} outputs, expected 1")
        self.scope.bind_constant(self.outputs[0], contents)

    def step(self, function: Function, *inputs: Any) -> Any:
        """An intermediate result, or a tuple of them."""
        return self._add(function, inputs, [""] * function.output_count)

    def finish(self, *results: Value | None) -> None:
        """The node's outputs are these intermediate results."""
        for index, name in enumerate(self.outputs):
            if name and (index >= len(results) or results[index] is None):
                raise Error(f"its output {name!r} is not supported")
            if name:
                self._add(Copy(), results[index : index + 1], [name])

    def _add(self, function: Function, inputs: Any, outputs: list[str]) -> Any:
        scope = self.scope
        names = [
            scope.name_in_graph(name) if name else scope.graph.unused_name(f"{self.name}:{index}")
            for index, name in enumerate(outputs)
        ]
        added = scope.graph.add(function, *inputs, name=self.name, outputs=names)
        values = added if isinstance(added, tuple) else (added,)
        scope.source.producers |= dict.fromkeys(values, scope.graph.nodes[-1])
        scope.values |= {name: value for name, value in zip(outputs, values, strict=True) if name}
        return added

    def _decoded(self, attribute: Any) -> Any:
        if attribute.type in (attribute.TENSOR, attribute.SPARSE_TENSOR):
            tensor = attribute.t if attribute.type == attribute.TENSOR else attribute.sparse_tensor
            return read_constant(tensor, self.scope.source.folder)
        if not (field := ATTRIBUTE_FIELDS.get(kind := attribute.AttributeType.Name(attribute.type))):
            raise Error(f"attribute {attribute.name} has the type {kind.lower()}, which is not supported")
        try:
            value = getattr(attribute, field)
            return tuple(map(_as_text, value)) if kind.endswith("S") else _as_text(value)
        except ValueError as error:
            raise Error(f"attribute {attribute.name} cannot be read: {error}") from error


def _as_text(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else value


def _without_trailing_blanks(items: list[Any]) -> list[Any]:
    while items and not items[-1]:
        items.pop()
    return items
