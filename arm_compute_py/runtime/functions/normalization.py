"""Normalizations and softmax."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, MULTIPLY_ADD, Operand, Operation
from arm_compute_py.core.kernels.normalize import SoftmaxKernel
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import Activation, activated, probability_quantization
from arm_compute_py.runtime.functions.checks import checked_axis, require_float, require_shape
from arm_compute_py.runtime.functions.spatial import channel_axis
from arm_compute_py.runtime.program import Program, empty_with_fastest_axis

__all__ = ["BatchNormalizationLayer", "FuseBatchNormalization", "LogSoftmaxLayer", "ScaleLayer", "SoftmaxLayer"]


@dataclass(frozen=True, kw_only=True)
class ChannelFunction(Function):
    """Its operands after x have a value for each channel: the last axis for "NHWC", and the second for "NCHW"."""

    layout: str = "NHWC"
    activation: Activation = None

    def check(self, x: View, **vectors: View | None) -> None:
        require_float(x=x, **vectors)
        require_shape((x.shape[channel_axis(self.layout, x)],), **vectors)

    def along_channels(self, vector: View, x: View) -> View:
        return vector[(slice(None), *[None] * (x.rank - 1 - channel_axis(self.layout, x)))]

    def scale_and_shift(self, program: Program, x: View, values: Operand, scale: View, shift: View | None) -> View:
        factor = self.along_channels(scale, x)
        result = MULTIPLY_ADD(values, factor, self.along_channels(shift, x)) if shift else MULTIPLY(values, factor)
        return program.compute(activated(result, self.activation))


class ScaleLayer(ChannelFunction):
    """x * scale + shift"""

    def lower(self, program: Program, x: View, scale: View, shift: View | None = None) -> View:
        self.check(x, scale=scale, shift=shift)
        return self.scale_and_shift(program, x, x, scale, shift)


@dataclass(frozen=True, kw_only=True)
class BatchNormalizationLayer(ChannelFunction):
    """(x - mean) / sqrt(variance + epsilon) * gamma + beta"""

    epsilon: float = 1e-5

    def lower(
        self, program: Program, x: View, mean: View, variance: View, beta: View | None = None, gamma: View | None = None
    ) -> View:
        self.check(x, mean=mean, variance=variance, beta=beta, gamma=gamma)
        centred = Operation("subtract")(x, self.along_channels(mean, x))
        return self.scale_and_shift(program, x, centred, _channel_scale(program, variance, gamma, self.epsilon), beta)


@dataclass(frozen=True, kw_only=True)
class FuseBatchNormalization(Function):
    """The weights and the bias of one layer that does what a layer and the batch normalization after it do.

    `axis` is the weights' axis of output channels.
    """

    epsilon: float = 1e-5
    axis: int = 0

    @property
    def output_count(self) -> int:
        return 2

    def lower(
        self,
        program: Program,
        weights: View,
        mean: View,
        variance: View,
        bias: View | None = None,
        beta: View | None = None,
        gamma: View | None = None,
    ) -> tuple[View, View]:
        vectors = {"mean": mean, "variance": variance, "bias": bias, "beta": beta, "gamma": gamma}
        require_float(weights=weights, **vectors)
        axis = checked_axis(self.axis, weights.rank)
        require_shape((weights.shape[axis],), **vectors)
        scale = _channel_scale(program, variance, gamma, self.epsilon)
        centred = Operation("subtract")(bias or View.filled(0.0), mean)
        return (
            program.compute(MULTIPLY(weights, scale[(slice(None), *[None] * (weights.rank - 1 - axis))])),
            program.compute(MULTIPLY_ADD(centred, scale, beta or View.filled(0.0))),
        )


def _channel_scale(program: Program, variance: View, gamma: View | None, epsilon: float) -> View:
    deviation = Operation("sqrt")(ADD(variance, View.filled(epsilon)))
    return program.compute(Operation("divide")(gamma or View.filled(1.0), deviation))


@dataclass(frozen=True, kw_only=True)
class SoftmaxLayer(Function):
    """exp(beta * x) over its sum along an axis. By default a quantized result spans 0 to 1."""

    logarithm: ClassVar[bool] = False

    axis: int = -1
    beta: float = 1.0

    def default_quantization(self, dtype: DataType) -> QuantizationInfo:
        return probability_quantization(dtype)

    def lower(self, program: Program, x: View) -> View:
        require_float(x=x)
        axis = checked_axis(self.axis, x.rank)
        output = empty_with_fastest_axis(x, axis)
        program.add(SoftmaxKernel(x.move_axis(axis, -1), output.move_axis(axis, -1), self.beta, self.logarithm))
        return output


class LogSoftmaxLayer(SoftmaxLayer):
    """The logarithm of the softmax. By default a quantized result spans -16 to 0."""

    logarithm = True

    def default_quantization(self, dtype: DataType) -> QuantizationInfo:
        return QuantizationInfo(16 / 256**dtype.itemsize, int(np.iinfo(dtype).max))
