"""2-D convolutions: plain, grouped, depthwise and transposed."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import ConvolutionLayer, DeconvolutionLayer, DepthwiseConvolutionLayer
from arm_compute_py.runtime.functions.convolution import FilterFunction
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, constant, reference, summed
from arm_compute_py.validation.families.activation import activate, draw_activation
from arm_compute_py.validation.families.spatial import (
    both,
    draw_padding,
    draw_picture,
    draw_sliding,
    padding_sides,
    relabelled,
    shape_in,
    sweep,
    under_each_tap,
)
from arm_compute_py.validation.values import Values, normal, values, with_specials

WORKLOADS = {DepthwiseConvolutionLayer: "DepthwiseConvolution", DeconvolutionLayer: "TransposeConvolution2d"}


def mixed(pixels: Array, tap: Array, groups: int) -> Array:
    """NHWC pixels times one tap's (output channel, input channel of its group) weights."""
    pixels, tap = np.ascontiguousarray(pixels), np.ascontiguousarray(tap)  # which a real layer needs, to be quick
    by_group = pixels.reshape(*pixels.shape[:3], groups, tap.shape[1])
    products = np.einsum("nhwgi,goi->nhwgo", by_group, tap.reshape(groups, -1, tap.shape[1]))
    return np.asarray(products).reshape(*pixels.shape[:3], len(tap))


def _finished(layer: FilterFunction, sums: Array, bias: Array | None, filters: Array) -> Expected:
    result = activate(layer.activation, sums if bias is None else sums + bias)
    return summed(relabelled(result, "NHWC", layer.layout), filters[0].size)


@reference(ConvolutionLayer, DepthwiseConvolutionLayer)
def convolution(layer: FilterFunction, x: Array, weights: Array, bias: Array | None = None) -> Expected:
    image, filters = relabelled(x, layer.layout, "NHWC"), relabelled(weights, layer.weights_layout, "OHWI")
    rows, columns = (sweep(layer, axis, image.shape[axis + 1], filters.shape[axis + 1]) for axis in (0, 1))
    groups = image.shape[3] // filters.shape[3]
    taps = zip(np.ndindex(filters.shape[1:3]), under_each_tap(image, rows, columns, 0), strict=True)
    sums = np.sum([mixed(pixels, filters[:, y, x], groups) for (y, x), pixels in taps], axis=0)
    return _finished(layer, sums, bias, filters)


def _reached(layer: DeconvolutionLayer, axis: int, extent: int, taps: int) -> tuple[list[slice], int, slice]:
    """Along one axis: the outputs that each tap adds to, how many there are before cropping, and those that stay."""
    stride, dilation = both(layer.stride)[axis], both(layer.dilation)[axis]
    reach = (extent - 1) * stride + 1
    full = reach + (taps - 1) * dilation + both(layer.output_padding)[axis]
    before, after = padding_sides(layer.padding, axis, max(full - extent * stride, 0))
    end = before + extent * stride if layer.padding in ("same", "same_lower") else full - after
    return (
        [slice(tap * dilation, tap * dilation + reach, stride) for tap in range(taps)],
        max(full, end),
        slice(before, end),
    )


@reference(DeconvolutionLayer)
def transposed_convolution(layer: DeconvolutionLayer, x: Array, weights: Array, bias: Array | None = None) -> Expected:
    image, filters = relabelled(x, layer.layout, "NHWC"), relabelled(weights, layer.weights_layout, "OHWI")
    if layer.weights_layout.startswith("I"):
        filters = np.concatenate(np.split(filters, layer.groups, axis=3))
    rows, height, kept_rows = _reached(layer, 0, image.shape[1], filters.shape[1])
    columns, width, kept_columns = _reached(layer, 1, image.shape[2], filters.shape[2])
    sums = np.zeros((len(image), height, width, len(filters)))
    for row, column in np.ndindex(filters.shape[1:3]):
        sums[:, rows[row], columns[column]] += mixed(image, filters[:, row, column], layer.groups)
    return _finished(layer, sums[:, kept_rows, kept_columns], bias, filters)


def unit_weights(terms: int) -> Values:
    """They give sums of about unit size."""
    return normal(float(f"{1 / math.sqrt(max(terms, 1)):.2g}"))


def filter_case(
    draw: Draw,
    layer: FilterFunction,
    taps: tuple[int, int],
    depth: int,
    channels: int,
    *,
    groups: int = 1,
    room: int = 12,
    values: Values | None = None,
) -> Case:
    """`depth` and `channels` are those of one group's input and output."""
    x = Operand(draw_picture(draw, layer, taps, groups * depth, room), values=values)
    inputs, outputs = (depth, groups * channels)
    if isinstance(layer, DeconvolutionLayer) and layer.weights_layout.startswith("I"):
        inputs, outputs = groups * depth, channels
    shape = shape_in(layer.weights_layout, O=outputs, H=taps[0], W=taps[1], I=inputs)
    weights = draw.operand(shape, values=unit_weights(math.prod(taps) * depth))
    bias = draw.optional(draw.operand((groups * channels,)))
    return Case(layer, x, weights, bias, serves=WORKLOADS.get(type(layer), "Convolution2d"))


def draw_filtering(draw: Draw, **fixed: Any) -> dict[str, Any]:
    """The attributes of a `FilterFunction`."""
    weights_layout = draw.one_of("OHWI", "OHWI", "OIHW", "HWIO", "IOHW", "IHWO")
    return draw_sliding(draw) | {"weights_layout": weights_layout, "activation": draw_activation(draw)} | fixed


@cases
def any_filters(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(120, 4000):
        taps = draw.one_of(draw.pair(1, 3), draw.pair(1, 5), (7, 7), (1, 7), (7, 1))
        yield filter_case(draw, ConvolutionLayer(**draw_filtering(draw)), taps, draw.extent(17), draw.extent(), room=8)


@cases
def pointwise_filters(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(50, 1500):
        layer = ConvolutionLayer(**draw_filtering(draw, padding=0, stride=draw.one_of(1, 1, 1, 2), dilation=1))
        yield filter_case(draw, layer, (1, 1), draw.extent(), draw.extent(129))


@cases
def three_by_three_filters(draw: Draw) -> Iterator[Case]:
    """Which Winograd's method takes."""
    for _ in draw.times(80, 2000):
        layer = ConvolutionLayer(**draw_filtering(draw, stride=1, dilation=1))
        yield filter_case(draw, layer, (3, 3), draw.extent(33), draw.extent())


@cases
def grouped_filters(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(80, 2500):
        groups = draw.one_of(2, 3, 4, 5, 8, 17)
        depth, channels = draw.pair(1, 5) if groups > 4 else (draw.extent(17), draw.extent(17))
        layer = ConvolutionLayer(groups=groups, **draw_filtering(draw))
        yield filter_case(
            draw, layer, draw.one_of((1, 1), (3, 3), draw.pair(1, 4)), depth, channels, groups=groups, room=7
        )


@cases
def depthwise_filters(draw: Draw) -> Iterator[Case]:
    for taps, stride in itertools.product((3, 5), (1, 2)):
        for _ in draw.times(25, 600):
            layer = DepthwiseConvolutionLayer(**draw_filtering(draw, stride=stride, dilation=1))
            yield filter_case(draw, layer, (taps, taps), 1, draw.one_of(1, 1, 1, 2), groups=draw.extent(), room=17)
    for _ in draw.times(12, 300):
        layer = DepthwiseConvolutionLayer(**draw_filtering(draw, stride=1, dilation=draw.integer(2, 5)))
        yield filter_case(draw, layer, (draw.one_of(3, 5),) * 2, 1, 1, groups=draw.extent(), room=25)
    for _ in draw.times(70, 2000):
        layer = DepthwiseConvolutionLayer(**draw_filtering(draw))
        yield filter_case(draw, layer, draw.pair(1, 7), 1, draw.one_of(1, 1, 2, 3, 8), groups=draw.extent(33), room=9)


@cases
def transposed_filters(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(50, 2000):
        groups = draw.one_of(1, 1, 2, 9)
        stride = draw.one_of(2, draw.pair(1, 4))
        attributes = draw_filtering(draw, stride=stride, padding=draw_padding(draw, 1), output_padding=draw.pair(0, 1))
        layer = DeconvolutionLayer(groups=groups, **attributes)
        depth, channels = draw.pair(1, 2) if groups > 2 else (draw.extent(9), draw.extent(33))
        yield filter_case(draw, layer, draw.pair(3, 5), depth, channels, groups=groups, room=4)


@cases
def transposed_phases(draw: Draw) -> Iterator[Case]:
    """Every way that taps, stride, dilation and padding can line up, along either axis."""
    most = 5 if draw.nightly else 3
    for taps, stride, dilation in itertools.product(range(1, most + 1), repeat=3):
        for before in range(stride + 1):
            sides = (before, draw.integer(0, 1) if before else 0)
            down = DeconvolutionLayer(stride=(stride, 1), dilation=dilation, padding=(sides, (0, 0)))
            yield Case(down, (1, 4, 2, 2), constant((3, taps, 1, 2)), constant((3,)))
            across = DeconvolutionLayer(stride=(1, stride), dilation=dilation, padding=((0, 0), sides))
            yield Case(across, (1, 2, 4, 2), constant((3, 1, taps, 2)), constant((3,)))


@cases
def filters_over_special_values(draw: Draw) -> Iterator[Case]:
    for kind, groups in ((ConvolutionLayer, 1), (DepthwiseConvolutionLayer, 9), (DeconvolutionLayer, 1)):
        for _ in draw.times(15, 150):
            layer = kind(**draw_filtering(draw, padding="same"))
            depth = draw.integer(1, 5) if groups == 1 else 1
            taps = draw.one_of((1, 1), (3, 3), (5, 5), (2, 3))
            yield filter_case(draw, layer, taps, depth, draw.extent(9), groups=groups, values=with_specials(0.01))


@cases
def large_filters(draw: Draw) -> Iterator[Case]:
    """Sums deep enough to be cut into blocks, and pictures with several blocks of rows and of tiles."""
    shapes: list[tuple[Shape, Shape]] = [
        ((1, 3, 3, 20011), (17, 1, 1)),
        ((1, 4, 5, 1031), (33, 3, 3)),
        ((1, 5, 5, 4099), (5, 2, 2)),
    ]
    shapes += [((1, 37, 41, 5), (19, 3, 3)), ((2, 31, 23, 9), (17, 1, 1)), ((1, 4, 4, 16), (300, 3, 3))]
    if draw.nightly:
        shapes += [((1, 56, 56, 64), (64, 3, 3)), ((1, 7, 7, 512), (512, 3, 3)), ((1, 224, 224, 3), (16, 7, 7))]
    for (x, filters), activation in itertools.product(shapes, (None, "relu", "logistic")):
        weights = constant((*filters, x[3]), values=unit_weights(math.prod(filters[1:]) * x[3]))
        yield Case(ConvolutionLayer(padding="same", activation=activation), x, weights, constant(filters[:1]))
    yield Case(ConvolutionLayer(padding=1), (0, 5, 5, 3), constant((4, 3, 3, 3)))


@values
def rectified(rng: Generator, shape: Shape, share: float) -> Array:
    """As a ReLU leaves them: a share of the channels is zero in most pixels, and some others in a few."""
    alive = (rng.random(shape[-1]) > share) | (rng.random(shape) < 0.05)
    return np.where(alive & (rng.random(shape) > 0.2), rng.standard_normal(shape), 0)


@cases
def filters_over_zeros(draw: Draw) -> Iterator[Case]:
    """Which the CPU skips, in tiles of a few rows and blocks of 64 channels."""
    for _ in draw.times(50, 1500):
        layer = ConvolutionLayer(**draw_filtering(draw, layout="NHWC", weights_layout="OHWI"))
        taps, depth = draw.one_of((1, 1), (1, 1), (2, 3)), draw.one_of(32, 63, 64, 65, 128, 150)
        x = Operand(draw_picture(draw, layer, taps, depth, room=5), values=rectified(draw.one_of(0.5, 0.95)))
        channels = draw.one_of(12, 24, 47, 48, 49, 64, 65, 96, 128, 129, 160, 200)
        weights = constant((channels, *taps, depth), values=unit_weights(math.prod(taps) * depth))
        yield Case(layer, x, weights, draw.optional(constant((channels,))))
    infinite = constant((64, 1, 1, 64), values=with_specials(0.002))
    yield Case(ConvolutionLayer(), Operand((1, 3, 4, 64), values=rectified(0.9)), infinite)
