"""Float layers between a dequantization and a quantization, as ONNX writes them, which become integer kernels."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import (
    ConvolutionLayer,
    DepthwiseConvolutionLayer,
    DequantizationLayer,
    QuantizationLayer,
)
from arm_compute_py.validation import Case, Draw, Operand, cases, constant
from arm_compute_py.validation.families.convolution import draw_filtering, filter_case, filters_over_zeros, rectified
from arm_compute_py.validation.families.fusions import Composite
from arm_compute_py.validation.values import values


@values
def rectified_steps(rng: Generator, shape: Shape, lowest: int) -> Array:
    return np.asarray(np.minimum(np.abs(rectified(0.6).make(rng, shape)) * 20, 255).astype(int) + lowest)


def _quantized_filter_case(draw: Draw, float_case: Case, *, has_zeros: bool = False) -> Case:
    """The same layer between quantized tensors. With powers of two for scales, floats give exactly what integers do."""
    x, weights = (operand.shape for operand in float_case.operands[:2] if operand)
    dtype, weights_type = draw.one_of("uint8", "int8"), draw.one_of("int8", "int8", "uint8")
    zero_points = [draw.integer(-20, 20) + 128 * (dtype == "uint8") for _ in range(2)]
    lowest = 0 if dtype == "uint8" else -128
    zero_points[0] = lowest if has_zeros else zero_points[0]
    weights_quantization = QuantizationInfo(1 / 128, 0 if weights_type == "int8" else draw.integer(100, 150))
    steps = (
        (DequantizationLayer(quantization=QuantizationInfo(1 / 64, zero_points[0])), 0),
        (DequantizationLayer(quantization=weights_quantization), 1),
        (float_case.function, 2, 3),
        (QuantizationLayer(output_quantization=QuantizationInfo(1 / 16, zero_points[1]), output_dtype=dtype), 4),
    )
    rescaling = (
        (DequantizationLayer(quantization=QuantizationInfo(1 / 16, zero_points[1])), 5),
        (QuantizationLayer(output_quantization=QuantizationInfo(1 / 8, zero_points[1]), output_dtype=dtype), 6),
    )
    image = Operand(x, dtype, values=rectified_steps(lowest) if has_zeros else None)
    return Case(Composite(steps + rescaling * draw.chance(0.2)), image, constant(weights, weights_type))


def draw_filter(draw: Draw) -> Case:
    attributes = draw_filtering(draw, activation=draw.one_of(None, "relu", "relu6"))
    taps = draw.one_of((1, 1), (3, 3), (3, 3), (5, 5), draw.pair(1, 4))
    if draw.chance(0.4):
        layer = DepthwiseConvolutionLayer(**attributes)
        return filter_case(draw, layer, taps, 1, draw.one_of(1, 1, 2), groups=draw.extent(33), room=9)
    return filter_case(draw, ConvolutionLayer(**attributes), taps, draw.extent(17), draw.extent(), room=6)


@cases
def quantized_filters(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 1500):
        yield _quantized_filter_case(draw, draw_filter(draw))


@cases
def quantized_filters_over_zeros(draw: Draw) -> Iterator[Case]:
    for case in itertools.islice(filters_over_zeros(draw), 0, None, 2):
        yield _quantized_filter_case(draw, case, has_zeros=True)


@cases
def quantized_depthwise_edges(draw: Draw) -> Iterator[Case]:
    """The dot-product kernel takes four vectors of channels at a time, or two."""
    for channels, stride in itertools.product((7, 9, 16, 17, 32, 33, 64, 65, 130), (1, 2)):
        layer = DepthwiseConvolutionLayer(**draw_filtering(draw, stride=stride, dilation=1, activation="relu"))
        yield _quantized_filter_case(draw, filter_case(draw, layer, (3, 3), 1, 1, groups=channels, room=7))
