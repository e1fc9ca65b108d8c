"""Translates one subgraph, and keeps track of its tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flatbuffers import flexbuffers

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.support import CustomOperators, custom_function, refuse_unsupported
from arm_compute_py.graph.importers.tflite.file import Layer, ModelFile, Subgraph, decoding
from arm_compute_py.graph.importers.tflite.node import OPERATORS, TfliteNode
from arm_compute_py.graph.importers.tflite.tensors import Tensor
from arm_compute_py.graph.importers.tflite.variables import Variables
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Function

MAX_NESTING = 32
MAX_LAYERS = 2**18
TAKING_COMPLEX = frozenset(
    {"COMPLEX_ABS", "IMAG", "REAL", "RFFT2D", "CONCATENATION", "EXPAND_DIMS", "GATHER", "PACK", "RESHAPE", "SHAPE"}
    | {"SLICE", "SPLIT", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE", "UNPACK"}
)


@dataclass(frozen=True)
class Source:
    file: ModelFile
    custom: CustomOperators

    def check(self, subgraph: int) -> None:
        """Refuses, at once, all that it and the subgraphs which it calls need and lack."""
        unsupported: dict[int, tuple[str, str]] = {}
        for count, layer in enumerate(self._layers(subgraph, 0)):
            if count == MAX_LAYERS:
                raise Error(f"with its subgraphs written out, it is over the limit of {MAX_LAYERS:,} layers")
            if layer.operator not in OPERATORS and layer.operator not in self.custom:
                unsupported[id(layer)] = layer.operator, layer.name
        refuse_unsupported(unsupported.values())

    def _layers(self, subgraph: int, depth: int) -> Iterator[Layer]:
        if depth > MAX_NESTING:
            raise Error(f"its subgraphs call themselves, or nest beyond the limit of {MAX_NESTING}")
        for layer in self.file.subgraph(subgraph).layers:
            yield layer
            for option, called in layer.options.items():
                if option.endswith("subgraph_index"):
                    # A loop's condition is translated before its body, and again after it.
                    for _ in range(2 if option == "cond_subgraph_index" else 1):
                        yield from self._layers(called, depth + 1)


class Scope:
    def __init__(self, source: Source, graph: Graph, variables: Variables | None = None) -> None:
        self.source = source
        self.graph = graph
        self.values: dict[Tensor, Value] = {}
        self._variables = variables

    @property
    def variables(self) -> Variables:
        if self._variables is None:
            raise Error("a variable inside a branch, a loop or a composite is not supported")
        return self._variables

    def value(self, tensor: Tensor) -> Value:
        if tensor.is_variable:
            return self.variables.read_tensor(tensor)
        if tensor not in self.values:
            if not tensor.is_constant:
                raise Error(f"tensor {tensor.name!r} has no data, and is read before anything computes it")
            self.values[tensor] = self.graph.constant(tensor.contents, *self.names_for([tensor]))
        return self.values[tensor]

    def names_for(self, tensors: Sequence[Tensor]) -> list[str]:
        """A file need not name its tensors, nor name them apart."""
        names: list[str] = []
        for index, tensor in enumerate(tensors):
            is_free = tensor.name and tensor.name not in self.graph.values and tensor.name not in names
            names.append(tensor.name if is_free else self.graph.unused_name(f"{tensor.name}:{index}"))
        return names

    def translate(self, subgraph: Subgraph) -> None:
        """Its inputs have their values already."""
        for layer in subgraph.layers:
            with naming(f"{layer.operator} {layer.name!r}"):
                self._translate(layer)

    def call(self, index: int, inputs: Sequence[Value | None], graph: Graph | None = None) -> list[Value]:
        """Adds the nodes of another subgraph, to this graph or the one given, and returns its outputs."""
        subgraph, inner = self.source.file.subgraph(index), Scope(self.source, graph or self.graph)
        if len(inputs) != len(subgraph.inputs) or not all(inputs):
            raise Error(f"subgraph {index} has {len(subgraph.inputs)} inputs, but is given {sum(map(bool, inputs))}")
        inner.values.update(zip(subgraph.inputs, filter(None, inputs), strict=True))
        inner.translate(subgraph)
        return list(map(inner.value, subgraph.outputs))

    def _translate(self, layer: Layer) -> None:
        node = TfliteNode(self, layer)
        if layer.operator in self.source.custom:
            node.emit(self._custom_function(layer))
            return
        types = {tensor.type for tensor in (*layer.inputs, *layer.outputs) if tensor}
        if "COMPLEX64" in types and layer.operator not in TAKING_COMPLEX:
            raise Error("COMPLEX64 is not supported in this operator")
        OPERATORS[layer.operator](node)
        node.refuse_unread()

    def _custom_function(self, layer: Layer) -> Function:
        given, attributes = self.source.custom[layer.operator], layer.options
        if layer.custom_options and not isinstance(given, Function):
            with decoding("its custom options are not a FlexBuffer map"):
                attributes = flexbuffers.GetRoot(layer.custom_options).AsMap.Value
        return custom_function(given, attributes, len(layer.outputs))
