"""Quantized integers, which must give the same bits on every back end, and products in lower precision."""

from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import (
    ConvolutionLayer,
    DepthwiseConvolutionLayer,
    DequantizationLayer,
    QuantizationLayer,
)
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, constant, exact, reference
from arm_compute_py.validation.families.convolution import draw_filtering, filter_case
from arm_compute_py.validation.families.fusions import Composite
from arm_compute_py.validation.values import given, integers, normal, whole_range


def _scales_and_zero_points(quantization: QuantizationInfo | None, rank: int) -> tuple[Array, Array]:
    assert quantization is not None
    shape = [-1 if axis == quantization.axis % rank else 1 for axis in range(rank)]
    return np.array(quantization.scales, np.float32).reshape(shape), np.reshape(quantization.zero_points, shape)


@reference(QuantizationLayer)
def quantize(layer: QuantizationLayer, x: Array) -> Array:
    scales, zero_points = _scales_and_zero_points(layer.output_quantization, x.ndim)
    limits = np.iinfo(layer.output_dtype or "uint8")
    steps = np.rint((x * (1 / scales)).astype(np.float32))
    return np.asarray(np.clip(steps + zero_points, limits.min, limits.max), limits.dtype)


@reference(DequantizationLayer)
def dequantize(layer: DequantizationLayer, x: Array) -> Expected:
    scales, zero_points = _scales_and_zero_points(layer.quantization, x.ndim)
    return exact(((x - zero_points) * scales).astype(np.float32))


def _draw_quantization(draw: Draw, shape: Shape, dtype: str) -> QuantizationInfo:
    """For the whole tensor, or for each index along a short axis."""
    axis, limits = draw.integer(0, len(shape) - 1), np.iinfo(dtype)
    count = shape[axis] if shape[axis] <= 9 and draw.chance() else 1
    scales = [draw.one_of(0.02, 1 / 64, 0.1, 1.0) for _ in range(count)]
    return QuantizationInfo(scales, [draw.integer(limits.min, limits.max) for _ in range(count)], axis=axis)


@cases
def quantizations(draw: Draw) -> Iterator[Case]:
    ties = given([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, -129.0, 300.0])
    for _ in draw.times(30, 600):
        shape, dtype = draw.shape(), draw.one_of("uint8", "int8")
        quantization = _draw_quantization(draw, shape, dtype)
        layer = QuantizationLayer(output_quantization=quantization, output_dtype=dtype)
        yield Case(layer, Operand(shape, values=draw.one_of(normal(3), ties, whole_range())), serves="Quantize")
        yield Case(DequantizationLayer(quantization=quantization), Operand(shape, dtype), serves="Dequantize")


def _quantized_filter_case(draw: Draw, float_case: Case) -> Case:
    """The same layer between quantized tensors. With powers of two for scales, floats give exactly what integers do."""
    x, weights = (operand.shape for operand in float_case.operands[:2] if operand)
    dtype, weights_type = draw.one_of("uint8", "int8"), draw.one_of("int8", "int8", "uint8")
    zero_points = [draw.integer(-20, 20) + 128 * (dtype == "uint8") for _ in range(2)]
    weights_quantization = QuantizationInfo(1 / 128, 0 if weights_type == "int8" else draw.integer(100, 150))
    steps = (
        (DequantizationLayer(quantization=QuantizationInfo(1 / 64, zero_points[0])), 0),
        (DequantizationLayer(quantization=weights_quantization), 1),
        (float_case.function, 2, 3),
        (QuantizationLayer(output_quantization=QuantizationInfo(1 / 16, zero_points[1]), output_dtype=dtype), 4),
    )
    return Case(Composite(steps), Operand(x, dtype), constant(weights, weights_type))


def _draw_filter(draw: Draw) -> Case:
    attributes = draw_filtering(draw, activation=draw.one_of(None, "relu", "relu6"))
    taps = draw.one_of((1, 1), (3, 3), (3, 3), (5, 5), draw.pair(1, 4))
    if draw.chance(0.4):
        layer = DepthwiseConvolutionLayer(**attributes)
        return filter_case(draw, layer, taps, 1, draw.one_of(1, 1, 2), groups=draw.extent(33), room=9)
    return filter_case(draw, ConvolutionLayer(**attributes), taps, draw.extent(17), draw.extent(), room=6)


@cases
def quantized_filters(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(60, 1500):
        yield _quantized_filter_case(draw, _draw_filter(draw))


@cases
def filters_in_lower_precision(draw: Draw) -> Iterator[Case]:
    """Sixteen bits hold small whole numbers exactly, so the sums must be as good as ever."""
    for _ in draw.times(30, 600):
        drawn = _draw_filter(draw)
        x, weights = (operand.shape for operand in drawn.operands[:2] if operand)
        operands = Operand(x, values=integers(-2, 2)), constant(weights, values=integers(-1, 1))
        yield Case(drawn.function, *operands, precision=draw.one_of("bf16", "fp16"))
