"""The Arm Compute Library's spelling of a graph: layers appended with `<<`."""

from typing import Any, Self

from arm_compute_py.core.errors import Error, require_instance
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Binding, Function


class SubStream:
    """A branch that starts at another stream's tail, or at one output of its last layer."""

    def __init__(self, parent: "SubStream", output: int = 0) -> None:
        require_instance("parent", parent, SubStream)
        if output not in range(len(parent.tails)):
            raise Error(f"output is {output!r}, but the stream's last layer has {len(parent.tails)}")
        self.graph: Graph = parent.graph
        self.tails: tuple[Value, ...] = (parent.tails[output],)

    @property
    def tail(self) -> Value:
        """What the next layer reads: the last layer's first output."""
        return self.tails[0]

    @property
    def info(self) -> TensorInfo:
        return self.graph.info(self.tail)

    def __lshift__(self, layer: Function | Binding) -> Self:
        binding = layer.bind() if isinstance(layer, Function) else layer
        if not isinstance(binding, Binding):
            raise Error(f"cannot append {layer!r} to a stream, expected an instance of a Function, or its bind(...)")
        operands = [operand.tail if isinstance(operand, SubStream) else operand for operand in binding.operands]
        if not any(isinstance(operand, SubStream) for operand in binding.operands):
            operands.insert(0, self.tail)
        results = self.graph.add(binding.function, *operands, name=binding.name)
        self.tails = results if isinstance(results, tuple) else (results,)
        return self


class Stream(SubStream):
    """Starts at an input, of a new graph or, for a second input, of another stream's."""

    def __init__(self, info: TensorInfo, *, name: str = "input", graph: Graph | None = None) -> None:
        self.graph = graph or Graph()
        require_instance("graph", self.graph, Graph)
        self.tails = (self.graph.input(info, name),)

    def finalize(self, **options: Any) -> Network:
        """Takes the options of `acl.load`. Outputs are those that `graph.output` marked, then the last layer's."""
        if options.get("outputs") is None:
            marked = self.graph.outputs
            options["outputs"] = [*marked, *(tail.name for tail in self.tails if tail not in marked.values())]
        return self.graph.finalize(**options)
