"""ncnn's blobs as a graph's values.

Blobs have no batch axis. Inside the graph each gets one, so that the ordinary Functions and passes apply.
A blob's own name is a view without it, which is dead unless someone asks for that tensor.
"""

from typing import Any, NamedTuple

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.ncnn.adapters import DropBatchAxis
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.graph.importers.ncnn.weights import WeightReader
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Function


class Blob(NamedTuple):
    value: Value
    rank: int
    """Without the batch axis."""


class Builder:
    def __init__(self, weights: WeightReader) -> None:
        self.graph = Graph()
        self.weights = weights
        self.blobs: dict[str, Blob] = {}

    def inputs(self, layer: NcnnLayer, count: int | None = None) -> list[Blob]:
        if len(layer.inputs) != (count or max(len(layer.inputs), 1)):
            raise Error(f"has {len(layer.inputs)} inputs, expected {count or 'at least 1'}")
        if missing := [name for name in layer.inputs if name not in self.blobs]:
            raise Error(f"no earlier layer computes its input {missing[0]!r}")
        return [self.blobs[name] for name in layer.inputs]

    def apply(self, layer: NcnnLayer, function: Function, first: Blob, *others: Any, rank: int | None = None) -> Blob:
        """Operands are blobs, and arrays from the weights file. The result has the first's rank by default."""
        operands = [
            operand.value
            if isinstance(operand, Blob)
            else View.adopting(operand)
            if isinstance(operand, np.ndarray)
            else operand
            for operand in (first, *others)
        ]
        value = self.graph.add(function, *operands, name=layer.name, outputs=[self.graph.unused_name(f"{layer.name} ")])
        return Blob(value, rank or first.rank)

    def finish(self, layer: NcnnLayer, blob: Blob) -> None:
        """The blob is every output of the layer."""
        for name in layer.outputs:
            self.blobs[name] = blob
            self.graph.add(DropBatchAxis(), blob.value, name=layer.name, outputs=[name])
