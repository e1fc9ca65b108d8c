"""Quantization with scales and zero points that are tensors."""

from collections.abc import Callable, Iterator
from dataclasses import fields

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import (
    ConvolutionLayer,
    DynamicConvolutionLayer,
    DynamicMatMul,
    DynamicQuantizationLayer,
)
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, require_clear, summed
from arm_compute_py.validation.families.convolution import convolution, draw_filtering
from arm_compute_py.validation.families.spatial import draw_picture, shape_in
from arm_compute_py.validation.values import given, normal, uniform

BYTES = ("uint8", "int8")


def _nearest(steps: Array) -> Array:
    """A device's division may be a few last places off."""
    require_clear(np.abs(steps), np.floor(np.abs(steps)) + 0.5, 1e-6)
    return np.asarray(np.rint(steps))


@reference(DynamicQuantizationLayer)
def dynamic_quantization(
    layer: object, x: Array, *, nearest: Callable[[Array], Array] = _nearest
) -> tuple[Array, Array, Array]:
    lowest, highest = x.min(initial=0), x.max(initial=0)
    scale = (highest - lowest) / 255 or 1.0
    zero_point = nearest(-lowest / scale)
    return np.clip(nearest(x / scale) + zero_point, 0, 255).astype(np.uint8), np.array(scale), zero_point.astype("u1")


@reference(DynamicMatMul)
def dynamic_product(layer: DynamicMatMul, a: Array, b: Array, *operands: Array | None) -> Expected:
    a_zero, b_zero, a_scale, b_scale, bias = (*operands, *[None] * 5)[:5]
    if a.dtype.kind == "f":
        a, a_scale, a_zero = dynamic_quantization(layer, a)

    def by_row(vector: Array | None, default: int) -> Array | int:
        return default if vector is None else vector[:, None] if vector.ndim == 1 else vector

    sums = (a.astype(np.int64) - by_row(a_zero, 0)) @ (b.astype(np.int64) - (0 if b_zero is None else b_zero))
    if a_scale is None and b_scale is None:
        return exact(sums.astype(np.int32))
    product = sums * by_row(a_scale, 1) * (1 if b_scale is None else b_scale)
    return Expected(product) if bias is None else summed(product + bias, 2, np.abs(bias))


@reference(DynamicConvolutionLayer)
def dynamic_convolution(
    layer: DynamicConvolutionLayer, x: Array, weights: Array, x_zero: Array | None, weights_zero: Array | None
) -> Expected:
    centred = x.astype(float) - (0 if x_zero is None else x_zero)
    along_outputs = [-1 if letter == "O" else 1 for letter in layer.weights_layout]
    filters = weights.astype(float) - (0 if weights_zero is None else weights_zero.reshape(along_outputs))
    plain = ConvolutionLayer(**{field.name: getattr(layer, field.name) for field in fields(layer)})
    return exact(convolution(plain, centred, filters).values.astype(np.int32))


@cases
def dynamic_quantizations(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(12, 300):
        values = draw.one_of(None, normal(100, 30), uniform(1, 3), uniform(-3, -1))
        yield Case(DynamicQuantizationLayer(), Operand(draw.shape(size=1000), values=values))
    yield Case(DynamicQuantizationLayer(), Operand((2, 3), values=given([0])))
    yield Case(DynamicQuantizationLayer(), (0, 3))


@cases
def dynamic_products(draw: Draw) -> Iterator[Case]:
    def parameter(dtype: str, *shapes: Shape) -> Operand | None:
        values = uniform(0.01, 0.1) if dtype == "float32" else None
        return draw.optional(draw.operand(draw.one_of((), (), (1,), *shapes), dtype, values))

    for _ in draw.times(50, 1500):
        rows, depth, columns = draw.extent(9), draw.extent(), draw.extent()
        batch = draw.shape(draw.integer(0, 2), size=6)
        a = Operand((*draw.broadcastable(batch), rows, depth), draw.one_of(*BYTES, "float32"))
        b = draw.operand((*draw.one_of((), draw.broadcastable(batch)), depth, columns), draw.one_of(*BYTES))
        by_row, by_column = [(rows,), (*a.shape[:-1], 1)], [(columns,), (*b.shape[:-2], 1, columns)]
        a_zero, b_zero = parameter(str(a.dtype), *by_row), parameter(str(b.dtype), *by_column)
        a_scale, b_scale = parameter("float32", *by_row), parameter("float32", *by_column)
        bias = draw.optional(draw.operand((columns,))) if b_scale else None
        if a.dtype == "float32":
            yield Case(DynamicMatMul(), a, b, None, b_zero, None, b_scale, bias)
        else:
            yield Case(DynamicMatMul(), a, b, a_zero, b_zero, *[a_scale, b_scale, bias] * draw.chance())
    for left, right in (((5,), (5, 3)), ((3, 5), (5,)), ((3, 0), (0, 4)), ((0, 3), (3, 4))):
        yield Case(DynamicMatMul(), Operand(left, "uint8"), Operand(right, "int8"), Operand((), "uint8"))


@cases
def dynamic_convolutions(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(25, 800):
        groups, taps = draw.one_of(1, 1, 2, 9), draw.pair(1, 3)
        depth, channels = draw.pair(1, 2) if groups > 2 else (draw.extent(9), draw.extent(17))
        layer = DynamicConvolutionLayer(groups=groups, **draw_filtering(draw, activation=None))
        x = Operand(draw_picture(draw, layer, taps, groups * depth, 5), draw.one_of(*BYTES))
        shape = shape_in(layer.weights_layout, O=groups * channels, H=taps[0], W=taps[1], I=depth)
        weights = draw.operand(shape, draw.one_of(*BYTES))
        zero_points = draw.operand((), x.dtype), draw.operand(draw.one_of((), (groups * channels,)), weights.dtype)
        yield Case(layer, x, weights, *map(draw.optional, zero_points))
