"""ncnn's blobs as a graph's values.

Blobs have no batch axis. Inside the graph each gets one, so that the ordinary Functions and passes apply.
A blob's own name is a view without it, which is dead unless someone asks for that tensor.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, Array, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.ncnn.adapters import AddBatchAxis, DropBatchAxis, Unbatched
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.graph.importers.ncnn.weights import WeightReader
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Function

Operand: TypeAlias = Value | View | Array | None
Translation: TypeAlias = Callable[["Builder", NcnnLayer], None]

OPEN_PICTURE = ("channels", "height", "width")


class Builder:
    def __init__(self, weights: WeightReader) -> None:
        self.graph = Graph()
        self.weights = weights
        self.blobs: dict[str, Value] = {}
        self._shared: dict[tuple[Function, Value], Value] = {}

    def inputs(self, layer: NcnnLayer, count: int | None = None) -> list[Value]:
        if len(layer.inputs) != (count or max(len(layer.inputs), 1)):
            raise Error(f"has {len(layer.inputs)} inputs, expected {count or 'at least 1'}")
        if missing := [name for name in layer.inputs if name not in self.blobs]:
            raise Error(f"no earlier layer computes its input {missing[0]!r}")
        return [self.blobs[name] for name in layer.inputs]

    def add_input(self, layer: NcnnLayer, shape: Sequence[int | str]) -> None:
        source = self.graph.input(TensorInfo(shape), layer.output)
        source.is_resizable = True
        self.blobs[source.name] = self.step(layer, AddBatchAxis(), source)

    def settle(self, blob: Value, shape: Sequence[int | str], dtype: DataType = FLOAT32) -> None:
        """What an input leaves open follows from the layer that reads it."""
        for name, source in self.graph.inputs.items():
            if self.blobs[name] is blob and source.info:
                declared = shape if source.info.shape == OPEN_PICTURE else source.info.shape
                if len(declared) == len(shape):
                    declared = [new if isinstance(old, str) else old for old, new in zip(declared, shape, strict=True)]
                source.info = TensorInfo(declared, dtype)

    def steps(self, layer: NcnnLayer, function: Function, *operands: Operand) -> tuple[Value, ...]:
        """Intermediate results."""
        inputs = [View.adopting(operand) if isinstance(operand, np.ndarray) else operand for operand in operands]
        while inputs and inputs[-1] is None:
            inputs.pop()
        # No blob's name has a space.
        names = [self.graph.unused_name(f"{layer.name} {index}") for index in range(function.output_count)]
        self.graph.add(function, *inputs, name=layer.name, outputs=names)
        return tuple(self.graph.values[name] for name in names)

    def step(self, layer: NcnnLayer, function: Function, *operands: Operand) -> Value:
        [result] = self.steps(layer, function, *operands)
        return result

    def shared_step(self, layer: NcnnLayer, function: Function, x: Value) -> Value:
        """Computed once, however many layers ask for it."""
        if (function, x) not in self._shared:
            self._shared[function, x] = self.step(layer, function, x)
        return self._shared[function, x]

    def emit(self, layer: NcnnLayer, function: Function, *operands: Operand) -> None:
        """Compute the layer's outputs."""
        if len(layer.outputs) != function.output_count:
            raise Error(f"has {len(layer.outputs)} outputs, expected {function.output_count}")
        for blob, value in zip(layer.outputs, self.steps(layer, function, *operands), strict=True):
            self.define(layer, blob, value)

    def emit_unbatched(self, layer: NcnnLayer, function: Function, *operands: Operand) -> None:
        """The same, with a Function that sees blobs and arrays in ncnn's own shapes."""
        batched = (operand[None] if isinstance(operand, np.ndarray) else operand for operand in operands)
        self.emit(layer, Unbatched(function), *batched)

    def add_unbatched(self, layer: NcnnLayer, function: Function, *operands: Value) -> None:
        """Compute the layer's outputs with a Function whose results have no batch axis."""
        added = self.graph.add(function, *operands, name=layer.name, outputs=layer.outputs)
        for result in added if isinstance(added, tuple) else (added,):
            self.blobs[result.name] = self.step(layer, AddBatchAxis(), result)

    def emit_custom(self, layer: NcnnLayer, function: Function) -> None:
        """A user's Function sees blobs as ncnn has them, with no batch axis."""
        self.add_unbatched(layer, function, *(self.step(layer, DropBatchAxis(), blob) for blob in self.inputs(layer)))

    def define(self, layer: NcnnLayer, blob: str, value: Value) -> None:
        self.blobs[blob] = value
        self.graph.add(DropBatchAxis(), value, name=layer.name, outputs=[blob])


def of_one_blob(make: Callable[[NcnnLayer], Function]) -> Translation:
    return lambda builder, layer: builder.emit(layer, make(layer), *builder.inputs(layer, 1))


def unbatched(make: Callable[[NcnnLayer], Function], count: int | None = 1) -> Translation:
    """For a layer with no weights, and `count` inputs or any number."""
    return lambda builder, layer: builder.emit_unbatched(layer, make(layer), *builder.inputs(layer, count))
