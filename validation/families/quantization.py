"""Between floats and quantized integers, which must give the same bits on every back end."""

from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import DequantizationLayer, QuantizationLayer
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.values import given, normal, whole_range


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
