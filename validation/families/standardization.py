"""Normalizations that take their statistics from the input."""

import itertools
from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import (
    FuseBatchNormalization,
    GroupNorm,
    InstanceNormalizationLayer,
    L2NormalizeLayer,
    LayerNorm,
    MeanStdDevNormalizationLayer,
    NormalizationLayer,
    RMSNorm,
)
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, reference, summed
from arm_compute_py.validation.families.reduction import draw_axes
from arm_compute_py.validation.families.spatial import relabelled, shape_in
from arm_compute_py.validation.values import given, normal, uniform, with_specials


def _standard(x: Array, axis: int | tuple[int, ...], epsilon: float, *, centres: bool = True) -> tuple[Array, Array]:
    """The standardized values, and how much the rounding of x is magnified in them."""
    deviations = x - x.mean(axis, keepdims=True) if centres else x
    spread = np.sqrt((deviations**2).mean(axis, keepdims=True) + epsilon)
    return deviations / spread, np.broadcast_to(1 + 0.02 * np.abs(x).max(axis, keepdims=True) / spread, x.shape)


def _affine(values: Array, gain: Array, gamma: Array | None, beta: Array | None) -> Expected:
    scale = 1 if gamma is None else gamma
    return summed(values * scale + (0 if beta is None else beta), 9, 1 + gain * np.abs(scale))


@reference(LayerNorm, RMSNorm)
def layer_norm(layer: LayerNorm, x: Array, gamma: Array | None = None, beta: Array | None = None) -> Expected:
    return _affine(*_standard(x, layer.axis, layer.epsilon, centres=not isinstance(layer, RMSNorm)), gamma, beta)


@reference(MeanStdDevNormalizationLayer)
def mean_and_deviation(layer: MeanStdDevNormalizationLayer, x: Array) -> Expected:
    return _affine(*_standard(x, -1, layer.epsilon), None, None)


@reference(L2NormalizeLayer)
def unit_length(layer: L2NormalizeLayer, x: Array) -> Expected:
    return summed(x / np.sqrt(np.maximum((x**2).sum(layer.axis, keepdims=True), layer.epsilon)), 9, 0)


@reference(InstanceNormalizationLayer, GroupNorm)
def group_norm(
    layer: InstanceNormalizationLayer, x: Array, gamma: Array | None = None, beta: Array | None = None
) -> Expected:
    axis = -1 if layer.layout == "NHWC" else 1
    planar = np.moveaxis(x, axis, 1)
    groups = layer.groups if isinstance(layer, GroupNorm) else planar.shape[1]
    values, gain = (
        np.moveaxis(array.reshape(planar.shape), 1, -1)
        for array in _standard(planar.reshape(len(x), groups, -1), 2, layer.epsilon)
    )
    result = _affine(values, gain, gamma, beta)
    return summed(np.moveaxis(result.values, -1, axis), result.terms, np.moveaxis(np.asarray(result.scale), -1, axis))


@reference(NormalizationLayer)
def local_response(layer: NormalizationLayer, x: Array) -> Expected:
    image = relabelled(x, layer.layout, "NHWC")
    axes = {"cross_map": (3,), "in_map_1d": (2,), "in_map_2d": (1, 2)}[layer.kind]
    padded = np.pad(
        image**2, [((layer.size - 1) // 2, layer.size // 2) if axis in axes else (0, 0) for axis in range(4)]
    )
    windows = np.lib.stride_tricks.sliding_window_view(padded, [layer.size] * len(axes), axes)
    squares = windows.reshape(*image.shape, -1)
    total = squares.mean(-1) if layer.is_scaled else squares.sum(-1)
    return summed(relabelled(image / (layer.kappa + layer.alpha * total) ** layer.beta, "NHWC", layer.layout), 8, 0)


@reference(FuseBatchNormalization)
def fused_parameters(
    layer: FuseBatchNormalization,
    weights: Array,
    mean: Array,
    variance: Array,
    bias: Array | None = None,
    beta: Array | None = None,
    gamma: Array | None = None,
) -> tuple[Array, Expected]:
    scale = (1 if gamma is None else gamma) / np.sqrt(variance + layer.epsilon)
    shift = ((0 if bias is None else bias) - mean) * scale
    scaled = np.moveaxis(np.moveaxis(weights, layer.axis, -1) * scale, -1, layer.axis)
    return scaled, summed(shift + (0 if beta is None else beta), 2, 1 + np.abs(shift))


def _draw_input(draw: Draw, shape: tuple[int, ...]) -> Operand:
    return Operand(shape, values=draw.one_of(None, None, normal(300), normal(1, 100), with_specials(0.003)))


@cases
def layer_norms(draw: Draw) -> Iterator[Case]:
    for kind in (LayerNorm, RMSNorm):
        for _ in draw.times(35, 900):
            shape = draw.shape()
            layer = kind(axis=-1 if draw.chance() else draw_axes(draw, len(shape)), epsilon=draw.one_of(1e-5, 0.01))
            gamma, beta = (
                draw.optional(draw.operand(draw.one_of(shape[-1:], draw.broadcastable(shape)))) for _ in range(2)
            )
            yield Case(layer, _draw_input(draw, shape), gamma, beta)
        for shape in ((4, 768), (1, 70001)):
            yield Case(kind(), shape, shape[-1:], shape[-1:])
        yield Case(kind(epsilon=1e-12), Operand((2, 19), values=given([0.0])))
    for _ in draw.times(15, 300):
        yield Case(MeanStdDevNormalizationLayer(epsilon=draw.one_of(1e-8, 1e-3)), _draw_input(draw, draw.shape()))
    for _ in draw.times(25, 600):
        shape = draw.shape()
        unit = L2NormalizeLayer(axis=draw_axes(draw, len(shape)), epsilon=draw.one_of(1e-12, 2.0))
        yield Case(unit, _draw_input(draw, shape), serves="L2NormalizationFloat")


@cases
def group_norms(draw: Draw) -> Iterator[Case]:
    for grouped in (False, True):
        for _ in draw.times(30, 700):
            layout, groups = draw.one_of("NHWC", "NCHW"), draw.extent(17)
            channels = groups * (draw.extent(9) if grouped else 1)
            spatial = draw.shape(draw.integer(1, 3), size=draw.one_of(60, 400))
            shape = (draw.integer(1, 3), *((*spatial, channels) if layout == "NHWC" else (channels, *spatial)))
            layer = (
                GroupNorm(layout=layout, groups=groups)
                if grouped
                else InstanceNormalizationLayer(layout=layout, epsilon=1e-6)
            )
            affine = (draw.optional(draw.operand(draw.one_of((channels,), (channels,), ()))) for _ in range(2))
            yield Case(layer, _draw_input(draw, shape), *affine, serves=() if grouped else "InstanceNormalization")


@cases
def local_responses(draw: Draw) -> Iterator[Case]:
    for kind, layout in itertools.product(("cross_map", "in_map_1d", "in_map_2d"), ("NHWC", "NCHW")):
        for _ in draw.times(5, 120):
            layer = NormalizationLayer(
                kind,
                layout=layout,
                size=draw.one_of(1, 2, 3, 5, 5, 11),
                alpha=draw.one_of(1e-4, 0.5),
                beta=draw.one_of(0.5, 0.75, 1.0),
                kappa=draw.one_of(1.0, 2.0),
                is_scaled=draw.chance(),
            )
            shape = shape_in(layout, N=draw.integer(1, 2), H=draw.extent(9), W=draw.extent(9), C=draw.extent(33))
            yield Case(layer, shape, serves="NormalizationFloat")


@cases
def fused_normalizations(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(15, 300):
        shape = draw.shape()
        layer = FuseBatchNormalization(axis=draw.axis(len(shape)), epsilon=draw.one_of(1e-5, 1e-3))
        vector = (shape[layer.axis],)
        yield Case(
            layer, shape, vector, Operand(vector, values=uniform(0, 2)), *(draw.optional(vector) for _ in range(3))
        )
