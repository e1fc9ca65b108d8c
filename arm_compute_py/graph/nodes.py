"""A network as plain data, which importers make, passes rewrite and pickles hold."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.program import Program, Result


@dataclass(eq=False)
class Value:
    """An input, a constant, or an output of a node."""

    name: str
    info: TensorInfo | None = None
    """As declared: always for an input, and for an output where the model says."""
    constant: View | None = field(default=None, repr=False)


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


@dataclass(frozen=True)
class Model:
    """Each node comes after those that it reads."""

    inputs: Mapping[str, Value]
    nodes: Sequence[Node]
    outputs: Mapping[str, Value]

    def use_counts(self) -> Counter[Value | None]:
        return Counter([*(value for node in self.nodes for value in node.inputs), *self.outputs.values()])


class Tracer:
    """Lowers nodes to a program, and remembers the view of each value."""

    def __init__(self, inputs: Mapping[Value, View], precision: str | None = None) -> None:
        self.program = Program(precision)
        self._results: dict[Value, Result] = dict(inputs)

    def lower(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            operands = [self.result_of(value) if value else None for value in node.inputs]
            self._results.update(zip(node.outputs, node.function.apply(self.program, operands, node.name), strict=True))

    def result_of(self, value: Value) -> Result:
        return value.constant or self._results[value]
