"""What ncnn does differently from the ordinary Functions, where that depends on shapes."""

from dataclasses import dataclass, replace

from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import FlattenLayer, FullyConnectedLayer, PoolingLayer
from arm_compute_py.runtime.functions.checks import checked_integers
from arm_compute_py.runtime.program import Program


class AddBatchAxis(Function):
    def lower(self, program: Program, x: View) -> View:
        return x[None]


class DropBatchAxis(Function):
    def lower(self, program: Program, x: View) -> View:
        return x[0]


@dataclass(frozen=True, kw_only=True)
class InnerProduct(FullyConnectedLayer):
    """Only a matrix whose rows fit the weights keeps its rows. Any other blob is flattened."""

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        by_rows = x.rank == 3 and x.shape[-1] == weights.shape[-1]
        return super().lower(program, x if by_rows else FlattenLayer().lower(program, x), weights, bias)


@dataclass(frozen=True, kw_only=True)
class FullPooling(Function):
    """Pads the end until the last window fits, even one that lies wholly in padding, which ceil mode would drop."""

    pooling: PoolingLayer

    def lower(self, program: Program, x: View) -> View:
        pooling = self.pooling
        extents = pooling.channels_last(x).shape[1:3]
        padding = []
        for axis, slide in enumerate(pooling.unpadded_slides(checked_integers("size", pooling.size, 2))):
            before, after = pooling.sides(axis, 0)
            room = before + extents[axis] + after - slide.taps
            padding.append((before, after + (-room % slide.stride if room > 0 else 0)))
        return replace(pooling, padding=(padding[0], padding[1])).lower(program, x)
