"""Normalizations, scaling and softmax."""

import math
from dataclasses import dataclass, replace
from functools import partial

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import MULTIPLY, Operation
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn.adapters import along_channels
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation, of_one_blob, unbatched
from arm_compute_py.graph.importers.ncnn.param import UNSET, NcnnLayer
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import LayerNorm, ReductionOperation
from arm_compute_py.runtime.program import Program

# ncnn's batch normalization divides by the root of this where it would divide by zero.
STAND_IN_VARIANCE = 1e-8
DEFAULT_EPSILON = 0.001


@dataclass(frozen=True)
class TrailingNorm(Function):
    """Over the last axes that hold `size` elements, or else all but the first."""

    norm: LayerNorm
    size: int

    def lower(self, program: Program, x: View, *vectors: View) -> View:
        most = max(x.rank - 1, 1)
        count = next((count for count in range(1, most) if math.prod(x.shape[-count:]) == self.size), most)
        if vectors and math.prod(x.shape[-count:]) != self.size:
            raise Error(f"has weights for {self.size} elements, which do not fit a blob of shape {x.shape}")
        weights = (program.reshape(vector, x.shape[-count:]) for vector in vectors)
        return replace(self.norm, axis=tuple(range(-count, 0))).lower(program, x, *weights)


@dataclass(frozen=True, kw_only=True)
class Normalize(Function):
    """x over the root of its sum of squares, to which `epsilon` is added, or which is at least `floor`."""

    across_channels: bool
    across_space: bool
    epsilon: float
    floor: float

    def lower(self, program: Program, x: View, scales: View) -> View:
        # A blob of one or two axes is one channel.
        picture = x[None] if x.rank < 3 else x
        axes = (0,) * self.across_channels + tuple(range(1, picture.rank)) * self.across_space
        squares = ReductionOperation("sum_square", axis=axes).lower(program, picture)
        bounded = Operation("clamp", self.floor, math.inf)(Operation("linear", 1, self.epsilon)(squares))
        factors = program.compute(Operation("rsqrt")(bounded))
        result = program.compute(MULTIPLY(MULTIPLY(picture, factors), along_channels(scales, picture)))
        return result[0] if x.rank < 3 else result


@dataclass(frozen=True, kw_only=True)
class MeanVarianceNorm(Function):
    """`epsilon` is added to the deviation, not to the variance."""

    divides: bool
    across_channels: bool
    epsilon: float

    def lower(self, program: Program, x: View) -> View:
        mean = ReductionOperation("mean", axis=None if self.across_channels or x.rank < 3 else tuple(range(1, x.rank)))
        centred = program.compute(Operation("subtract")(x, mean.lower(program, x)))
        if not self.divides:
            return centred
        variance = mean.lower(program, program.compute(Operation("square")(centred)))
        deviation = program.compute(Operation("linear", 1, self.epsilon)(Operation("sqrt")(variance)))
        return program.compute(Operation("divide")(centred, deviation))


def _vectors(builder: Builder, layer: NcnnLayer, size_key: int, count: int) -> list[Array]:
    layer.ignore(size_key)
    return [builder.weights.floats(layer.count(size_key)) for _ in range(count)]


def _batch_norm(builder: Builder, layer: NcnnLayer) -> None:
    gamma, mean, variance, beta = _vectors(builder, layer, 0, 4)
    epsilon = layer.real(1)
    if epsilon == 0:
        variance[variance == 0] = STAND_IN_VARIANCE
    function = functions.BatchNormalizationLayer(layout="NCHW", epsilon=epsilon)
    builder.emit(layer, function, *builder.inputs(layer, 1), mean, variance, beta, gamma)


def _scale(builder: Builder, layer: NcnnLayer) -> None:
    function = functions.ScaleLayer(layout="NCHW")
    if layer.integer(0) == UNSET:
        layer.refuse(1, "a bias with a scale from a blob")
        x, scales = builder.inputs(layer, 2)
        builder.emit(layer, function, x, builder.step(layer, functions.ReshapeLayer((-1,)), scales))
    else:
        vectors = _vectors(builder, layer, 0, 2 if layer.integer(1) else 1)
        builder.emit(layer, function, *builder.inputs(layer, 1), *vectors)


def _trailing_norm(kind: type[LayerNorm], builder: Builder, layer: NcnnLayer) -> None:
    vectors = _vectors(builder, layer, 0, (2 if kind.centres else 1) if layer.integer(2, 1) else 0)
    function = TrailingNorm(kind(epsilon=layer.real(1, DEFAULT_EPSILON)), layer.integer(0))
    builder.emit_unbatched(layer, function, *builder.inputs(layer, 1), *vectors)


def _instance_norm(builder: Builder, layer: NcnnLayer) -> None:
    function = functions.InstanceNormalizationLayer(layout="NCHW", epsilon=layer.real(1, DEFAULT_EPSILON))
    builder.emit(
        layer, function, *builder.inputs(layer, 1), *_vectors(builder, layer, 0, 2 * bool(layer.integer(2, 1)))
    )


def _group_norm(builder: Builder, layer: NcnnLayer) -> None:
    function = functions.GroupNorm(layout="NCHW", groups=layer.count(0, 1), epsilon=layer.real(2, DEFAULT_EPSILON))
    builder.emit(
        layer, function, *builder.inputs(layer, 1), *_vectors(builder, layer, 1, 2 * bool(layer.integer(3, 1)))
    )


def _normalize(builder: Builder, layer: NcnnLayer) -> None:
    across_space, across_channels, given = bool(layer.integer(0)), bool(layer.integer(4, 1)), layer.real(2, 1e-4)
    if not (across_space or across_channels):
        raise Error("is across neither space (parameter 0) nor channels (parameter 4)")
    epsilon, floor = layer.choice(9, "epsilon mode", {0: (given, 0.0), 1: (0.0, given * given), 2: (0.0, given)})
    function = Normalize(across_channels=across_channels, across_space=across_space, epsilon=epsilon, floor=floor)
    [scales] = _vectors(builder, layer, 3, 1)
    builder.emit_unbatched(layer, function, *builder.inputs(layer, 1), scales[:1] if layer.integer(1) else scales)


def _mean_variance_norm(layer: NcnnLayer) -> Function:
    divides, across_channels = bool(layer.integer(0)), bool(layer.integer(1))
    return MeanVarianceNorm(divides=divides, across_channels=across_channels, epsilon=layer.real(2, 1e-4))


def _local_response(layer: NcnnLayer) -> Function:
    kind, size = layer.choice(0, "region", {0: "cross_map", 1: "in_map_2d"}), layer.count(1, 5)
    if size % 2 == 0:
        raise Error("an even size (parameter 1) is not supported")
    alpha, beta, kappa = layer.real(2, 1), layer.real(3, 0.75), layer.real(4, 1)
    return functions.NormalizationLayer(kind, layout="NCHW", size=size, alpha=alpha, beta=beta, kappa=kappa)


def _softmax(layer: NcnnLayer) -> Function:
    axis, axis_is_fixed = layer.integer(0), layer.integer(1)
    if axis and not axis_is_fixed:
        raise Error("is for an ncnn that got this axis wrong, and ncnn refuses it too: convert the model again")
    return functions.SoftmaxLayer(axis=axis)


LAYERS: dict[str, Translation] = {
    "BatchNorm": _batch_norm,
    "GroupNorm": _group_norm,
    "InstanceNorm": _instance_norm,
    "LRN": of_one_blob(_local_response),
    "LayerNorm": partial(_trailing_norm, LayerNorm),
    "MVN": unbatched(_mean_variance_norm),
    "Normalize": _normalize,
    "RMSNorm": partial(_trailing_norm, functions.RMSNorm),
    "Scale": _scale,
    "Softmax": unbatched(_softmax),
}
