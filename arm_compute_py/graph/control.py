"""Nodes that hold graphs of their own."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import Copy
from arm_compute_py.runtime.program import Program

RunBody: TypeAlias = Callable[[Sequence[Array]], list[Array]]


@dataclass(frozen=True, kw_only=True)
class Nesting(Function):
    """The last `captured` inputs of the node are also the last inputs of each body."""

    is_foldable = False

    count: int
    bodies: tuple[Model, ...] = ()
    captured: int = 0

    @property
    def output_count(self) -> int:
        return self.count

    def lower(self, program: Program, *operands: View) -> View:
        raise Error("holds a graph, so it runs only as part of a network")


class Inlined(Nesting):
    """It gives way to other nodes when a plan is made."""

    @abstractmethod
    def body_for(self, operands: Sequence[View | None]) -> Model:
        """Its inputs are the last of the operands that are given."""

    def expand(self, node: Node, operands: Sequence[View | None]) -> list[Node]:
        body = self.body_for(operands)
        given = [value for value in node.inputs if value]
        renamed = dict(zip(reversed([*body.inputs.values()]), reversed(given), strict=False))
        renamed |= {value: Value(value.name) for inner in body.nodes for value in inner.outputs}
        nodes = [
            Node(
                inner.function,
                inner.reading(renamed).inputs,
                tuple(map(renamed.__getitem__, inner.outputs)),
                inner.name,
            )
            for inner in body.nodes
        ]
        ends = zip(body.outputs.values(), node.outputs, strict=True)
        return nodes + [Node(Copy(), (renamed.get(value, value),), (output,), node.name) for value, output in ends]


class Repeated(Nesting):
    """Python runs the plans of its one body, between those of the network."""

    @abstractmethod
    def repeat(self, run_body: RunBody, operands: Sequence[Array | None]) -> list[Array]:
        """Neither the operands nor what `run_body` takes include the captured ones."""
