"""Building a network node by node."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, Unpack

import numpy as np

from arm_compute_py.core.collector import collector_paused
from arm_compute_py.core.errors import Error, naming, require_instance
from arm_compute_py.core.stored import StoredConstant
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.network import Network, NetworkOptions
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.graph.streaming import Carried, StreamingNetwork
from arm_compute_py.graph.tracer import Tracer
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.tensor import constant_view

LISTED_NAMES = 5

T = TypeVar("T")


class Graph:
    """Functions joined by named values."""

    def __init__(self) -> None:
        self.inputs: dict[str, Value] = {}
        self.outputs: dict[str, Value] = {}
        self.nodes: list[Node] = []
        self.values: dict[str, Value] = {}
        self.carried: dict[str, Carried] = {}
        self._tracer: Tracer | None = None
        self._traced_nodes = 0

    def input(self, info: TensorInfo, name: str = "input") -> Value:
        require_instance(f"the info of input {name!r}", info, TensorInfo)
        self.inputs[name] = self._register(Value(name, info))
        self._tracer = None
        return self.inputs[name]

    def constant(self, source: Any, name: str | None = None) -> Value:
        """From an array, which is copied, a Tensor, or the path of a `.npy` file."""
        if isinstance(source, str | os.PathLike):
            source = View.adopting(read_array(Path(source)))
        view = source if isinstance(source, View) else constant_view(source)
        if view is None:
            raise Error("a constant is None, expected an array, a Tensor or the path of a .npy file")
        return self._register(Value(name or self.unused_name("constant"), constant=view))

    def add(
        self, function: Function, *inputs: Any, name: str | None = None, outputs: Sequence[str] | None = None
    ) -> Any:
        """The function's output, or a tuple of them. An input that is no `Value` becomes a constant.

        Outputs take the layer's name unless `outputs` names them.
        """
        require_instance("function", function, Function)
        name = name or self.unused_name(type(function).__name__)
        count = function.output_count
        names = outputs or ([name] if count == 1 else [f"{name}:{index}" for index in range(count)])
        if len(names) != count:
            raise Error(f"layer {name!r} is given {len(names)} outputs, but {type(function).__name__} has {count}")
        with naming(f"{type(function).__name__} {name!r}"):
            operands = tuple(None if operand is None else self._own(operand) for operand in inputs)
        results = tuple(self._register(Value(output)) for output in names)
        self.nodes.append(Node(function, operands, results, name))
        return results[0] if count == 1 else results

    def output(self, value: Value, name: str | None = None) -> None:
        """With none marked, the outputs are the values that no node reads."""
        value = self._own(value)
        if self.outputs.setdefault(name or value.name, value) is not value:
            raise Error(f"two outputs are named {name or value.name!r}")

    def carry(self, state: Value, following: Value, first: Any = None) -> None:
        """Makes an input the network's state: it is `first`, or zeros, and then the last run's `following`."""
        _look_up("input", self._own(state).name, self.inputs)
        self.carried[state.name] = Carried(self._own(following), None if first is None else np.array(first))

    def info(self, value: Value) -> TensorInfo:
        """A value's shape and type, for inputs of fixed shapes."""
        value = self._own(value)
        if self._tracer is None:
            self._tracer = Tracer({source: View.of_info(source.info) for source in self.inputs.values() if source.info})
            self._traced_nodes = 0
        self._tracer.lower(self.nodes[self._traced_nodes :])
        self._traced_nodes = len(self.nodes)
        if (result := self._tracer.result_of(value)) is None:
            raise Error(f"the shape of {value.name!r} depends on the data")
        return result.info

    @collector_paused()
    def finalize(
        self,
        *,
        outputs: Iterable[str] | None = None,
        input_shapes: Mapping[str, Sequence[int | str]] | None = None,
        state: Mapping[str, str] | None = None,
        **options: Unpack[NetworkOptions],
    ) -> Network:
        """A network that computes `outputs`, which may be any values by name. The options are those of `acl.load`."""
        paired = self._paired({} if state is None else state)
        if outputs is None:
            kept = {source.next for source in paired.values()}
            chosen = {name: value for name, value in self._default_outputs().items() if value not in kept}
        else:
            chosen = self._named_outputs(outputs)
        if not chosen:
            raise Error("the graph has no outputs")
        model = Model(dict(self.inputs), list(self.nodes), chosen)
        infos, carried = self.resized_inputs({} if input_shapes is None else input_shapes), self.carried | paired
        network = StreamingNetwork(model, infos, carried, **options) if carried else Network(model, infos, **options)
        if network.plans_while_running:
            for value in self.values.values():
                if value.constant and isinstance(value.constant.storage, StoredConstant):
                    value.constant.storage.detach()
        return network

    def _paired(self, state: Mapping[str, str]) -> dict[str, Carried]:
        if not isinstance(state, Mapping):
            raise Error(f"state is {state!r}, expected a dict that has an output's name for each input of state")
        return {
            _look_up("input", name, self.inputs).name: Carried(self._named_outputs([following])[following])
            for name, following in state.items()
        }

    def resized_inputs(self, shapes: Mapping[str, Sequence[int | str]]) -> dict[str, TensorInfo]:
        """The inputs' infos, with these shapes in place of the declared ones."""
        if not isinstance(shapes, Mapping):
            raise Error(f"input_shapes is {shapes!r}, expected a dict of shapes by name, for {list(self.inputs)}")
        infos = {name: value.info for name, value in self.inputs.items() if value.info}
        for name, shape in shapes.items():
            declared = _look_up("input", name, infos)
            with naming(f"input {name!r}"):
                infos[name] = TensorInfo(shape, declared.dtype, declared.quantization)
        return infos

    def _named_outputs(self, outputs: Iterable[str]) -> dict[str, Value]:
        names = outputs if isinstance(outputs, Iterable) and not isinstance(outputs, str) else [outputs]
        tensors = self.values | self.outputs
        return {name: _look_up("tensor", name, tensors) for name in names}

    def _default_outputs(self) -> dict[str, Value]:
        if self.outputs:
            return dict(self.outputs)
        read = {value for node in self.nodes for value in node.inputs}
        return {value.name: value for node in self.nodes for value in node.outputs if value not in read}

    def _own(self, operand: Any) -> Value:
        if not isinstance(operand, Value):
            return self.constant(operand)
        if self.values.get(operand.name) is not operand:
            raise Error(f"value {operand.name!r} belongs to another graph")
        return operand

    def _register(self, value: Value) -> Value:
        require_instance("a tensor's name", value.name, str)
        if self.values.setdefault(value.name, value) is not value:
            raise Error(f"two tensors are named {value.name!r}")
        return value

    def unused_name(self, stem: str) -> str:
        name = f"{stem}#{len(self.values)}"
        while name in self.values:
            name += "'"
        return name


def read_array(path: Path) -> Any:
    """The array in a `.npy` file."""
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, EOFError, MemoryError) as error:
        raise Error(f"{path}: cannot be read as a .npy file: {error}") from error


def _look_up(kind: str, name: str, values: Mapping[str, T]) -> T:
    require_instance(f"the name of the {kind}", name, str)
    if name not in values:
        import difflib  # here, so that programs start sooner

        close = difflib.get_close_matches(name, values, LISTED_NAMES, cutoff=0)
        raise Error(f"there is no {kind} named {name!r}; the closest are {', '.join(map(repr, close))}")
    return values[name]
