"""ncnn's quantization: a real number times a scale, rounded half away from zero and clamped to +-127."""

from dataclasses import dataclass, replace

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import MULTIPLY_ADD, Operation, cast
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn.builder import Builder
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import require_float
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program

INT8 = np.dtype(np.int8)
LIMIT = 127
SCALE_TERMS = (0, 1, 2, 101, 102)
# Added to a layer's scale term if its output is int8 too.
REQUANTIZES = 100
SHARED_SCALE = 2


def _steps_of(scale: float) -> NarrowType:
    if not 0 < scale < np.inf:
        raise Error(f"a blob's int8 scale is {scale}, expected a positive finite number")
    return NarrowType(INT8, QuantizationInfo(1 / scale))


@dataclass(frozen=True)
class Int8Input(Function):
    """Floats with int8 behind them, which integer kernels read. A blob that is int8 already keeps its integers."""

    narrow_types = "own"

    scale: float

    def lower(self, program: Program, x: View) -> View:
        kind = _steps_of(self.scale)
        if x.dtype != INT8:
            require_float(x=x)
            steps = Operation("clamp", -LIMIT, LIMIT)(Operation("linear", self.scale)(x))
            x = program.compute(cast(MULTIPLY_ADD(Operation("sign")(steps), View.filled(0.5), steps), INT8))
        return program.widen(replace(x, quantization=None), kind)


@dataclass(frozen=True)
class Int8Output(Function):
    """Becomes the last step of the integer kernel before it."""

    narrow_types = "own"

    scale: float

    def lower(self, program: Program, x: View) -> View:
        kind = _steps_of(self.scale)
        bound = LIMIT * kind.scale
        return narrow(program, program.compute(Operation("clamp", -bound, bound)(x)), kind)


def scale_term(layer: NcnnLayer, key: int) -> int:
    return layer.choice(key, "int8 scale term", {term: term for term in SCALE_TERMS})


def _integers_and_steps(weights: Array, scales: Array) -> tuple[Array, Array]:
    """The scales belong to equal runs of the weights' first axis. One of zero or infinity silences its run."""
    scales = scales.repeat(len(weights) // len(scales))
    if not (scales >= 0).all():
        raise Error(f"a scale of the weights is {scales.min()}, expected a positive number")
    live = (scales > 0) & np.isfinite(scales)
    scales = np.where(live, scales, scales[live].max(initial=1))
    if weights.dtype != INT8:
        steps = np.nan_to_num(weights * scales.reshape(-1, *[1] * (weights.ndim - 1))).clip(-LIMIT, LIMIT)
        weights = (steps + np.copysign(np.float32(0.5), steps)).astype(INT8)
    weights[~live] = 0
    return weights, 1 / scales


def as_floats(weights: Array, scales: Array) -> Array:
    """For the layers whose inputs have no scale of their own, which are computed in float32."""
    integers, steps = _integers_and_steps(weights.reshape(-1, weights.shape[-1]), scales)
    return np.asarray(integers * steps[:, None]).reshape(weights.shape)


def emit_weighted(
    builder: Builder, layer: NcnnLayer, function: Function, x: Value, weights: Array, bias: Array | None
) -> None:
    """A convolution or an inner product, in int8 if it has the scales for that."""
    if not (term := scale_term(layer, 8)):
        builder.emit(layer, function, x, weights, bias)
        return
    scale_count = len(weights)
    if layer.kind == "ConvolutionDepthWise":
        scale_count = 1 if term % REQUANTIZES == SHARED_SCALE else layer.count(7, 1)
    integers, steps = _integers_and_steps(weights, builder.weights.floats(scale_count))
    x = builder.shared_step(layer, Int8Input(builder.weights.floats(1).item()), x)
    operands = x, View.adopting(integers, QuantizationInfo(steps.tolist())), bias
    if term > REQUANTIZES and layer.kind != "InnerProduct":
        builder.emit(layer, Int8Output(builder.weights.floats(1).item()), builder.step(layer, function, *operands))
    else:
        builder.emit(layer, function, *operands)
