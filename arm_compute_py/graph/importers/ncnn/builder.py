"""ncnn's blobs as a graph's values.

Blobs have no batch axis. Inside the graph each gets one, so that the ordinary Functions and passes apply.
A blob's own name is a view without it, which is dead unless someone asks for that tensor.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.ncnn.adapters import AddBatchAxis, DropBatchAxis
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.graph.importers.ncnn.weights import WeightReader
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Function

Operand: TypeAlias = Value | Array | None


class Builder:
    def __init__(self, weights: WeightReader) -> None:
        self.graph = Graph()
        self.weights = weights
        self.blobs: dict[str, Value] = {}

    def inputs(self, layer: NcnnLayer, count: int | None = None) -> list[Value]:
        if len(layer.inputs) != (count or max(len(layer.inputs), 1)):
            raise Error(f"has {len(layer.inputs)} inputs, expected {count or 'at least 1'}")
        if missing := [name for name in layer.inputs if name not in self.blobs]:
            raise Error(f"no earlier layer computes its input {missing[0]!r}")
        return [self.blobs[name] for name in layer.inputs]

    def add_input(self, layer: NcnnLayer, shape: Sequence[int | str]) -> None:
        source = self.graph.input(TensorInfo(shape), layer.output)
        self.blobs[source.name] = self.step(layer, AddBatchAxis(), source)

    def settle_channels(self, blob: Value, count: int) -> None:
        """An input that leaves its channels open has those of the convolution that reads it."""
        for name, source in self.graph.inputs.items():
            if self.blobs[name] is blob and source.info and isinstance(source.info.shape[0], str):
                source.info = TensorInfo((count, *source.info.shape[1:]))

    def step(self, layer: NcnnLayer, function: Function, *operands: Operand) -> Value:
        """An intermediate result."""
        inputs = [View.adopting(operand) if isinstance(operand, np.ndarray) else operand for operand in operands]
        name = self.graph.unused_name(f"{layer.name} ")  # no blob's name has a space
        result: Value = self.graph.add(function, *inputs, name=layer.name, outputs=[name])
        return result

    def emit(self, layer: NcnnLayer, function: Function, *operands: Operand) -> None:
        """Compute the layer's one output."""
        self.define(layer, layer.output, self.step(layer, function, *operands))

    def emit_custom(self, layer: NcnnLayer, function: Function) -> None:
        """A user's Function sees blobs as ncnn has them, with no batch axis."""
        inputs = [self.step(layer, DropBatchAxis(), blob) for blob in self.inputs(layer)]
        added = self.graph.add(function, *inputs, name=layer.name, outputs=layer.outputs)
        for result in added if isinstance(added, tuple) else (added,):
            self.blobs[result.name] = self.step(layer, AddBatchAxis(), result)

    def define(self, layer: NcnnLayer, blob: str, value: Value) -> None:
        self.blobs[blob] = value
        self.graph.add(DropBatchAxis(), value, name=layer.name, outputs=[blob])
