"""What a model file holds, found without running it."""

import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import Storage, View
from arm_compute_py.graph import Graph
from arm_compute_py.graph.control import Nesting
from arm_compute_py.graph.importers import read_graph
from arm_compute_py.graph.importers.support import Placeholder, UnsupportedOperators
from arm_compute_py.graph.nodes import Node, Value
from arm_compute_py.graph.profiling import work
from arm_compute_py.graph.tracer import Tracer, is_constant
from arm_compute_py.runtime import Context, passes
from arm_compute_py.runtime.program import Truncated


@dataclass(frozen=True)
class TensorSummary:
    name: str
    dtype: str | None = None
    shape: tuple[int | str, ...] | None = None

    @classmethod
    def of(cls, name: str, info: TensorInfo | None) -> "TensorSummary":
        return cls(name, info.dtype.name, info.shape) if info else cls(name)

    def __str__(self) -> str:
        return f"{self.dtype}{self.shape}" if self.dtype else "?"


@dataclass(frozen=True)
class LayerSummary:
    """An input, or a layer as the file has it, before any fusion. A count is None where its shapes are unknown."""

    name: str
    kind: str
    outputs: list[TensorSummary]
    sources: list[int] = field(default_factory=list)
    """The places of the layers that it reads."""
    operations: int | None = 0
    weight_bytes: int = 0
    activation_bytes: int | None = 0
    problem: str | None = None


@dataclass(frozen=True)
class Inspection:
    inputs: list[TensorSummary]
    outputs: list[TensorSummary]
    layers: list[LayerSummary]
    operations: int
    """This and `activation_bytes` are sums over the layers whose shapes are known."""
    weight_bytes: int
    activation_bytes: int
    arena_bytes: int | None
    """What the activations take once layers are fused and share memory. None if there is no one plan."""
    unsupported: dict[str, list[str]]
    """The names of the layers, by operator."""
    problems: list[str]


@dataclass(frozen=True)
class PartialModel:
    graph: Graph
    unsupported: dict[str, list[str]] = field(default_factory=dict)
    problems: Sequence[str] = ()


def read_partially(path: str | os.PathLike[str]) -> PartialModel:
    """A placeholder stands for each operator that is not supported."""
    try:
        return PartialModel(read_graph(path))
    except UnsupportedOperators as refusal:
        unsupported = refusal.layers
    try:
        return PartialModel(read_graph(path, {name: Placeholder(operator=name) for name in unsupported}), unsupported)
    except Error as error:
        return PartialModel(Graph(), unsupported, [str(error)])


def inspect_model(
    model: PartialModel, *, input_shapes: Mapping[str, Sequence[int]] | None = None, context: Context | None = None
) -> Inspection:
    """An open batch size is 1. Any other open dimension leaves the shapes that follow from it unknown."""
    graph = model.graph
    inputs = {name: _one_item(info) for name, info in graph.resized_inputs(input_shapes or {}).items()}
    walk = _Walk({graph.inputs[name]: info for name, info in inputs.items()})
    for name, nodes in itertools.groupby(graph.nodes, key=lambda node: node.name):
        walk.add_layer(name, list(nodes))
    walk.count_operations(graph.outputs.values())

    problems = [*model.problems, *walk.problems]
    arena_bytes = None
    if not (problems or model.unsupported):
        try:
            shapes = {name: info.shape for name, info in inputs.items()}
            network = graph.finalize(input_shapes=shapes, context=context)
            with suppress(Error):  # its plans depend on the data
                arena_bytes = network.plan().arena_bytes
        except Error as error:
            problems.append(str(error))
    return Inspection(
        inputs=[TensorSummary.of(name, info) for name, info in inputs.items()],
        outputs=[TensorSummary.of(name, walk.info(value)) for name, value in graph.outputs.items()],
        layers=walk.layers,
        operations=sum(layer.operations or 0 for layer in walk.layers),
        weight_bytes=_weight_bytes(graph.nodes),
        activation_bytes=sum(layer.activation_bytes or 0 for layer in walk.layers),
        arena_bytes=arena_bytes,
        unsupported=model.unsupported,
        problems=problems,
    )


class _Walk:
    """Lowers layers one at a time, so that a failure hides only the shapes that follow from it."""

    def __init__(self, inputs: Mapping[Value, TensorInfo]) -> None:
        self.tracer = Tracer({value: View.of_info(info) for value, info in inputs.items() if info.is_static})
        self.layers = [
            LayerSummary(value.name, "input", [TensorSummary.of(value.name, info)]) for value, info in inputs.items()
        ]
        self.problems: list[str] = []
        self._places = {value: place for place, value in enumerate(inputs)}
        self._named: dict[str, int] = {}
        self._owners: dict[int, int] = {}
        """The place of each step's layer, by the step's id."""
        self._failed: list[Node] = []

    def info(self, value: Value) -> TensorInfo | None:
        return result.info if (result := self.tracer.result_of(value)) else None

    def add_layer(self, name: str, nodes: Sequence[Node]) -> None:
        """An importer may spell one layer as several nodes."""
        steps = self.tracer.program.steps
        first_step, computing, problem = len(steps), [], None
        for node in nodes:
            before = len(steps)
            if failure := self._lower(node):
                problem = failure
                self._failed.append(node)
            if len(steps) > before or isinstance(node.function, Placeholder):
                computing.append(node)

        read = [value for node in nodes for value in node.inputs if value]
        outputs = [value for node in nodes for value in node.outputs if value not in read]
        results = [result for value in outputs if (result := self.tracer.result_of(value))]
        is_known = len(results) == len(outputs)
        written = [result for result in results if computing and isinstance(result, View) and not is_constant(result)]
        layer = LayerSummary(
            name=name,
            kind=" + ".join(
                dict.fromkeys(map(_kind, computing or [max(nodes, key=lambda node: _weight_bytes([node]))]))
            ),
            outputs=[TensorSummary.of(value.name, self.info(value)) for value in outputs],
            sources=sorted({self._places[value] for value in read if value in self._places}),
            operations=0 if is_known else None,
            weight_bytes=_weight_bytes(nodes),
            activation_bytes=sum(view.info.nbytes for view in written) if is_known else None,
            problem=problem,
        )
        place = self._named[name] = len(self.layers)
        self._places |= {value: place for node in nodes for value in node.outputs}
        self._owners |= {id(step): self._named.get(step.layer, place) for step in steps[first_step:]}
        self.layers.append(layer)

    def count_operations(self, outputs: Iterable[Value]) -> None:
        """Quantizing a result adds its kernel again in integer form, so only the steps that are read count."""
        ends = [*outputs, *(value for node in [*self._failed, *self.tracer.waiting] for value in node.inputs if value)]
        results = filter(None, map(self.tracer.result_of, ends))
        views = [result.view if isinstance(result, Truncated) else result for result in results]
        counts: Counter[int] = Counter()
        for step in passes.optimize(self.tracer.program.steps, views, fuse=False):
            counts[self._owners[id(step)]] += work.operations(step.kernel)
        for place, count in (+counts).items():
            self.layers[place] = replace(self.layers[place], operations=count)

    def _lower(self, node: Node) -> str | None:
        """What is wrong with it, if anything."""
        if isinstance(node.function, Placeholder):
            return "unsupported"
        try:
            self.tracer.lower([node])
        except Error as error:
            self.problems.append(str(error))
            return str(error)
        return None


def _kind(node: Node) -> str:
    return node.function.operator if isinstance(node.function, Placeholder) else type(node.function).__name__


def _one_item(info: TensorInfo) -> TensorInfo:
    """With an open batch size made 1, if that fixes the shape."""
    if info.is_static or any(isinstance(extent, str) for extent in info.shape[1:]):
        return info
    return TensorInfo((1, *info.shape[1:]), info.dtype, info.quantization)


def _weight_bytes(nodes: Iterable[Node]) -> int:
    return sum(storage.nbytes for storage in set(_constants(nodes)))


def _constants(nodes: Iterable[Node]) -> Iterator[Storage]:
    for node in nodes:
        yield from (value.constant.storage for value in node.inputs if value and value.constant)
        for body in node.function.bodies if isinstance(node.function, Nesting) else ():
            yield from _constants(body.nodes)
