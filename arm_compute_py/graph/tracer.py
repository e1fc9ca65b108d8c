"""Lowers nodes to a program, as far as can be done before the data is seen."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar, cast

from arm_compute_py.core.cpu_info import require_memory
from arm_compute_py.core.errors import naming
from arm_compute_py.core.view import View
from arm_compute_py.graph.control import Inlined, Repeated
from arm_compute_py.graph.nodes import Node, Value
from arm_compute_py.runtime.context import default_context
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.program import Program, Result, Truncated

# A result is made a constant if it is small, or not much larger than its inputs, as unpacked weights are.
ALWAYS_FOLDED_BYTES = 2**24
MAX_FOLDING_GROWTH = 16
MAX_FOLDED_BYTES = 2**30

Key = TypeVar("Key")


class Tracer:
    """Remembers the view of each value. What follows from constants and shapes alone becomes a constant."""

    def __init__(self, inputs: Mapping[Value, View], precision: str | None = None, *, will_run: bool = False) -> None:
        self.program = Program(precision)
        self.waiting: list[Node] = []
        """Loops, nodes that need the contents or the length of something computed, and all that read those."""
        self._results: dict[Value, Result] = dict(inputs)
        self._will_run = will_run
        self._folded: dict[object, Sequence[View] | None] = {}

    def lower(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            operands = self.operands_of(node)
            if operands is None or isinstance(node.function, Repeated) or self.deciding_inputs(node):
                self.waiting.append(node)
            elif isinstance(node.function, Inlined):
                with naming(f"layer {node.name!r}"):
                    self.lower(node.function.expand(node, operands))
            else:
                if self._will_run:
                    _require_memory(node, operands)
                results = self._fold(node, operands) or node.function.apply(self.program, operands, node.name)
                self._results.update(zip(node.outputs, results, strict=True))

    def result_of(self, value: Value) -> Result | None:
        """None if its node is waiting."""
        return value.constant or self._results.get(value)

    def results_of(self, values: Mapping[Key, Value]) -> dict[Key, Result]:
        return {key: value.constant or self._results[value] for key, value in values.items()}

    def operands_of(self, node: Node) -> list[View | None] | None:
        """None unless the shapes of all are known."""
        operands: list[View | None] = []
        for value in node.inputs:
            result = None if value is None else value.constant or self._results.get(value)
            if isinstance(result, Truncated) or (value and not result):
                return None
            operands.append(result)
        return operands

    def deciding_inputs(self, node: Node) -> list[Value]:
        """Those that the program computes or is given, and whose contents the node needs before it can be lowered."""
        static = (node.inputs[index] for index in node.function.static_inputs if index < len(node.inputs))
        return [value for value in static if value and (found := self.result_of(value)) and not is_constant(found)]

    def _fold(self, node: Node, operands: Sequence[View | None]) -> Sequence[View] | None:
        if not can_fold(node, operands):
            return None
        key = (node.function, *operands)  # exporters repeat the same arithmetic on shapes in every layer
        if key not in self._folded:
            self._folded[key] = fold(node, operands)
        return self._folded[key]


def _require_memory(node: Node, operands: Sequence[View | None]) -> None:
    """Before the node is lowered, which may make tables as long as an operand's axes."""
    sizes = [math.prod(filter(None, view.shape)) * view.dtype.itemsize for view in operands if view]
    require_memory(f"an input of layer {node.name!r}", max(sizes, default=0))


def is_constant(result: Result) -> bool:
    return isinstance(result, View) and result.is_constant


def can_fold(node: Node, operands: Sequence[View | None]) -> bool:
    return node.function.is_foldable and all(view is None or view.is_constant for view in operands)


def fold(node: Node, operands: Sequence[View | None]) -> Sequence[View] | None:
    """The results of a node for constant operands, unless they are too large to keep."""
    program = Program()
    results = node.function.apply(program, operands, node.name)
    if all(map(is_constant, results)):
        return cast(Sequence[View], results)
    views = [result.view if isinstance(result, Truncated) else result for result in results]
    sizes = [*(storage.nbytes for storage in program.writers), *(view.info.nbytes for view in views)]
    allowed = max(ALWAYS_FOLDED_BYTES, MAX_FOLDING_GROWTH * sum(view.storage.nbytes for view in operands if view))
    if max(sizes) > min(allowed, MAX_FOLDED_BYTES):
        return None
    plan = Plan(default_context(), program, {}, {f"output {index}": result for index, result in enumerate(results)})
    return [View.adopting(array, view.quantization) for array, view in zip(plan.run(()), views, strict=True)]
