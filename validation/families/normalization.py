"""Softmax, and the normalizations whose statistics are given."""

from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import BatchNormalizationLayer, LogSoftmaxLayer, ScaleLayer, SoftmaxLayer
from arm_compute_py.runtime.functions.normalization import ChannelFunction
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, reference, summed
from arm_compute_py.validation.families.activation import activate, draw_activation
from arm_compute_py.validation.values import given, normal, uniform, with_specials


def _by_channel(layer: ChannelFunction, x: Array, vector: Array | None, absent: float = 0) -> Array | float:
    if vector is None:
        return absent
    return vector if layer.layout == "NHWC" else vector.reshape(-1, *[1] * (x.ndim - 2))


@reference(ScaleLayer)
def scale_and_shift(layer: ChannelFunction, x: Array, scale: Array | None, shift: Array | None = None) -> Expected:
    scaled = x * _by_channel(layer, x, scale, 1)
    return summed(activate(layer.activation, scaled + _by_channel(layer, x, shift)), 1, 1 + np.abs(scaled))


@reference(BatchNormalizationLayer)
def batch_normalization(
    layer: BatchNormalizationLayer,
    x: Array,
    mean: Array,
    variance: Array,
    beta: Array | None = None,
    gamma: Array | None = None,
) -> Expected:
    normalized = (x - _by_channel(layer, x, mean)) / _by_channel(layer, x, np.sqrt(variance + layer.epsilon))
    return scale_and_shift(layer, normalized, gamma, beta)


def _log_softmax(layer: SoftmaxLayer, x: Array) -> Array:
    shifted = layer.beta * x - np.max(layer.beta * x, layer.axis, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(layer.axis, keepdims=True)))


@reference(SoftmaxLayer)
def softmax(layer: SoftmaxLayer, x: Array) -> Expected:
    return summed(np.exp(_log_softmax(layer, x)), x.shape[layer.axis], scale=1e-6)


@reference(LogSoftmaxLayer)
def log_softmax(layer: SoftmaxLayer, x: Array) -> Expected:
    return summed(_log_softmax(layer, x), x.shape[layer.axis])


def _channels(layout: str, shape: Shape) -> Shape:
    return shape[1:2] if layout == "NCHW" and len(shape) > 1 else shape[-1:]


@cases
def channel_normalizations(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(25, 600):
        scale = ScaleLayer(layout=draw.one_of("NHWC", "NCHW"), activation=draw_activation(draw))
        shape = draw.shape()
        vector = _channels(scale.layout, shape)
        yield Case(scale, shape, draw.operand(vector), draw.optional(draw.operand(vector)))
    for _ in draw.times(35, 1000):
        layout, shape = draw.one_of("NHWC", "NCHW"), draw.shape()
        layer = BatchNormalizationLayer(layout=layout, epsilon=draw.one_of(1e-5, 0.1), activation=draw_activation(draw))
        vector = _channels(layout, shape)
        statistics = draw.operand(vector), draw.operand(vector, values=uniform(0, 2))
        affine = draw.optional(draw.operand(vector)), draw.optional(draw.operand(vector))
        yield Case(layer, shape, *statistics, *affine, serves="BatchNormalizationFloat")


@cases
def softmaxes(draw: Draw) -> Iterator[Case]:
    for kind, workload in ((SoftmaxLayer, "Softmax"), (LogSoftmaxLayer, "LogSoftmax")):
        for _ in draw.times(40, 1000):
            shape = draw.shape()
            layer = kind(axis=draw.axis(len(shape)), beta=draw.one_of(1.0, 1.0, 0.3, 2.0, -1.0))
            yield Case(layer, Operand(shape, values=draw.one_of(normal(3), with_specials(0.03))), serves=workload)
        for values in (normal(3, 1e4), normal(3, -1e4), normal(1e4), given([0.5, -np.inf, -np.inf]), given([-np.inf])):
            yield Case(kind(), Operand((3, 19), values=values))
        for classes in (1, 2, 3, 4, 5, 21, 32, 33):
            values = draw.one_of(normal(3), normal(1e4), with_specials(0.03))
            yield Case(kind(beta=draw.one_of(1.0, -0.3)), Operand((2, 75, classes), values=values))
        yield Case(kind(axis=1), (2, 3, 70))
        yield Case(kind(), (2, 32003))
        yield Case(kind(), (0, 5))
