"""What ncnn does differently from the ordinary Functions, where that depends on shapes."""

from dataclasses import dataclass, replace

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ConvolutionLayer, FlattenLayer, FullyConnectedLayer, PoolingLayer
from arm_compute_py.runtime.functions.arithmetic import BinaryFunction
from arm_compute_py.runtime.functions.checks import checked_integers
from arm_compute_py.runtime.program import Program


class AddBatchAxis(Function):
    def lower(self, program: Program, x: View) -> View:
        return x[None]


class DropBatchAxis(Function):
    def lower(self, program: Program, x: View) -> View:
        return x[0]


@dataclass(frozen=True)
class Unbatched(Function):
    """A Function of the blobs themselves, so that its axis counts as ncnn's does."""

    function: Function

    def lower(self, program: Program, *blobs: View) -> View:
        result = self.function.lower(program, *(blob[0] for blob in blobs))
        assert isinstance(result, View)
        return result[None]


@dataclass(frozen=True)
class Eltwise(Function):
    """Does not broadcast."""

    function: BinaryFunction

    def lower(self, program: Program, a: View, b: View) -> View:
        if a.shape != b.shape:
            raise Error(f"the inputs have shapes {a.shape[1:]} and {b.shape[1:]}, expected one shape")
        return self.function.lower(program, a, b)


@dataclass(frozen=True)
class BinaryOp(Function):
    """Broadcasts a blob with fewer axes by its first axis, where NumPy goes by the last."""

    function: BinaryFunction

    def lower(self, program: Program, a: View, b: View) -> View:
        return self.function.lower(program, _aligned(a, b), _aligned(b, a))


def _aligned(blob: View, other: View) -> View:
    """With as many axes as the other. A vector that does not match the other's first axis lies along its last."""
    along_last = blob.rank == 2 < other.rank and blob.shape[1] != other.shape[1]
    while blob.rank < other.rank:
        blob = blob.insert_axis(1 if along_last else -1)
    return blob


class Convolution(ConvolutionLayer):
    """A 1x1 filter also takes a vector, as global pooling leaves."""

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        if x.rank == 2 and self.filters(weights).shape[1:3] == (1, 1):
            return replace(self, padding=0).lower(program, x[:, :, None, None], weights, bias)[:, :, 0, 0]
        return super().lower(program, x, weights, bias)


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
