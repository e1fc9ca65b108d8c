"""A network as plain data, which importers make, passes rewrite and pickles hold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function


@dataclass(eq=False)
class Value:
    """An input, a constant, or an output of a node."""

    name: str
    info: TensorInfo | None = None
    """As declared: always for an input, and for an output where the model says."""
    constant: View | None = field(default=None, repr=False)
    is_resizable: bool = False
    """For an input: whether the declared size of a picture or volume, after its channels, is only the usual one."""


@dataclass(frozen=True)
class Node:
    function: Function
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]
    name: str

    @property
    def source(self) -> Value | None:
        """The first input."""
        return self.inputs[0] if self.inputs else None

    def reading(self, replacements: Mapping[Value, Value]) -> "Node":
        return replace(self, inputs=tuple(value and replacements.get(value, value) for value in self.inputs))


@dataclass(frozen=True, eq=False)
class Model:
    """Each node comes after those that it reads."""

    inputs: Mapping[str, Value]
    nodes: Sequence[Node]
    outputs: Mapping[str, Value]

    def use_counts(self) -> Counter[Value | None]:
        return Counter([*(value for node in self.nodes for value in node.inputs), *self.outputs.values()])

    def substituted(self, replacements: Mapping[Value, Value]) -> "Model":
        """Whatever read one of these values reads its replacement."""
        nodes = [node.reading(replacements) for node in self.nodes]
        return Model(self.inputs, nodes, {name: replacements.get(value, value) for name, value in self.outputs.items()})
