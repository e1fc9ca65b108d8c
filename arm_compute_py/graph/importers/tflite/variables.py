"""What a model remembers between runs: variable tensors, and resource variables."""

from collections.abc import Hashable
from dataclasses import replace

from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.tflite.tensors import Tensor
from arm_compute_py.graph.nodes import Value


class Variables:
    """A variable that is read before it is written becomes an input, which the network carries over.

    A variable tensor is known by itself, and a resource by its container and name.
    """

    def __init__(self, graph: Graph) -> None:
        self.handles: dict[Tensor, tuple[str, str]] = {}
        self.initial: dict[Hashable, Value] = {}
        self.current: dict[Hashable, Value] = {}
        self._graph = graph
        self._inputs: dict[Hashable, Value] = {}

    def resource(self, handle: Tensor) -> tuple[str, str]:
        if handle not in self.handles:
            raise Error(f"tensor {handle.name!r} is not the output of a VAR_HANDLE")
        return self.handles[handle]

    def read_tensor(self, tensor: Tensor) -> Value:
        if tensor not in self.current:
            self._add_input(tensor, tensor.name, replace(tensor, dynamic_axes=()).info(tensor.name))
        return self.current[tensor]

    def read_resource(self, handle: Tensor, result: Tensor) -> Value:
        key = _, name = self.resource(handle)
        if key not in self.current:
            if key not in self.initial or not (first := self.initial[key].constant):
                raise Error(f"variable {name!r} is read before anything is assigned to it")
            is_dynamic = result.dynamic_axes and len(result.shape) == first.rank
            shape = result.info(name).shape if is_dynamic else first.shape
            self._add_input(key, name, TensorInfo(shape, first.dtype, first.quantization))
        return self.current[key]

    def close(self) -> None:
        """One that nothing wrote to is a constant, as the weights of a trainable model are."""
        graph, unchanged = self._graph, {}
        for key, value in self._inputs.items():
            first = self.initial.get(key)
            if first and first.constant and self.current[key] is value:
                unchanged[graph.inputs.pop(value.name)] = graph.values[value.name] = first
            else:
                graph.carry(value, self.current[key], first.constant.value if first and first.constant else None)
        graph.nodes[:] = [node.reading(unchanged) for node in graph.nodes]

    def _add_input(self, key: Hashable, name: str, info: TensorInfo) -> None:
        name = name if name and name not in self._graph.values else self._graph.unused_name(name)
        self.current[key] = self._inputs[key] = self._graph.input(info, name)
