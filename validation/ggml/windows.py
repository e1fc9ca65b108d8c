"""The operators that slide a window. A one-dimensional one works on a picture of one row."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, Array, data_type
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import (
    ConvolutionLayer,
    DeconvolutionLayer,
    DepthwiseConvolutionLayer,
    Im2Col,
    PoolingLayer,
)
from arm_compute_py.validation.case import Operand
from arm_compute_py.validation.families.spatial import relabelled
from arm_compute_py.validation.ggml.parameters import Parameters, require_size
from arm_compute_py.validation.ggml.row import Computation
from arm_compute_py.validation.tolerances import Expected, exact

Pair: TypeAlias = tuple[int, int]

MAX_TAPS = 2**14
MAX_PRODUCTS = 2**32


class Window(NamedTuple):
    """Each is a height and a width."""

    size: Shape
    stride: Pair
    padding: Pair
    dilation: Pair = (1, 1)

    def _overhangs(self, picture: Shape) -> list[int]:
        """How far the window is longer than a padded NCHW picture, down and across."""
        axes = zip(picture[2:], self.size, self.padding, self.dilation, strict=True)
        return [(size - 1) * dilation + 1 - extent - 2 * padding for extent, size, padding, dilation in axes]

    def places(self, picture: Shape) -> list[int]:
        """ggml's division rounds toward zero, so a window that overhangs by less than a stride still has a place."""
        return [int(-over / stride) + 1 for over, stride in zip(self._overhangs(picture), self.stride, strict=True)]

    def sides(self, picture: Shape) -> list[Pair]:
        """The padding before and after, which takes in any overhang."""
        return [(own, own + max(over, 0)) for own, over in zip(self.padding, self._overhangs(picture), strict=True)]

    def attributes(self, picture: Shape, filters: int = 1) -> dict[str, Any]:
        """For a `SlidingFunction`, once the sizes are checked."""
        if min(*self.stride, *self.dilation) < 1:
            raise Error("a stride or a dilation is 0, expected at least 1")
        if min(self.places(picture)) < 1:
            raise Error("the window is larger than the padded input")
        padded = [extent + sum(sides) for extent, sides in zip(picture[2:], self.sides(picture), strict=True)]
        require_size("the padded input", math.prod([*picture[:2], *padded]))
        require_size("the window", math.prod(self.size), MAX_TAPS, "taps")
        terms = math.prod([filters, *picture[:2], *self.size, *self.places(picture)])
        require_size("the operator", terms, MAX_PRODUCTS, "terms")
        return {"stride": self.stride, "padding": self.sides(picture), "dilation": self.dilation}

    def taps(self, x: Array, fill: float = 0) -> Iterator[Array]:
        """For each in C order, what it reads of an NCHW picture at every place."""
        padded = np.pad(x, [(0, 0), (0, 0), *self.sides(x.shape)], constant_values=fill)
        (rows, columns), (down, across) = self.places(x.shape), self.stride
        for row, column in itertools.product(*map(range, self.size)):
            shifted = padded[:, :, row * self.dilation[0] :: down, column * self.dilation[1] :: across]
            yield shifted[:, :, :rows, :columns]


def _sums(values: Any, terms: int) -> Expected:
    """Of products of standard normal numbers."""
    return Expected(values, terms, math.sqrt(terms), dtype=FLOAT32)


def _require_equal(subject: str, found: int, expected: int) -> None:
    if found != expected:
        raise Error(f"{subject} is {found}, expected {expected}")


def pool_2d(parameters: Parameters) -> Computation:
    kind = parameters.choice("pool_type", {"avg": "average", "max": "max"})
    x = Operand(parameters.shape("ne_input"), parameters.dtype("type_input"))
    size = parameters.pair("k")
    window = Window(size, parameters.pair("s"), parameters.pair("p", 0))
    sliding = window.attributes(x.shape)

    def reference(x: Array) -> Expected:
        if kind == "average":
            return Expected(np.asarray(sum(window.taps(x))) / math.prod(size), math.prod(size), 1, dtype=FLOAT32)
        return replace(exact(functools.reduce(np.maximum, window.taps(x, -np.inf))), dtype=FLOAT32)

    function = PoolingLayer(kind, size=size, count_padding=True, layout="NCHW", output_dtype="float32", **sliding)
    return Computation(function, [x], reference)


def im2col(parameters: Parameters) -> Computation:
    dtype, result_type = parameters.dtype("type_input"), parameters.dtype("dst_type")
    parameters.dtype("type_kernel")  # only its shape matters
    picture, kernel = parameters.shape("ne_input"), parameters.shape("ne_kernel")
    window = Window(kernel[2:], *(parameters.pair(stem, 0) for stem in "spd"))
    if not parameters.flag("is_2d"):
        _require_equal("the last extent of ne_input", picture[0], 1)
        picture, kernel = ((*shape[1:3], 1, shape[3]) for shape in (picture, kernel))
        window = Window(kernel[2:], (1, window.stride[1]), (0, window.padding[1]), (1, window.dilation[1]))
    _require_equal("the kernel's number of channels", kernel[1], picture[1])
    function = Im2Col((kernel[2], kernel[3]), layout="NCHW", output_dtype=result_type, **window.attributes(picture))

    def reference(x: Array) -> Expected:
        patches = np.stack(list(window.taps(x)), axis=-1).transpose(0, 2, 3, 1, 4)
        return replace(exact(patches.reshape(*patches.shape[:3], -1)), dtype=data_type(result_type))

    return Computation(function, [Operand(picture, dtype)], reference)


def _convolution(parameters: Parameters, kernel_type: str, *sliding: Pair, is_depthwise: bool) -> Computation:
    picture, kernel = parameters.shape("ne_input"), parameters.shape("ne_kernel")
    layout, weights_layout = ("NHWC", "HWIO") if parameters.flag("cwhn") else ("NCHW", "OIHW")
    window = Window(kernel[2:], *sliding)
    attributes = window.attributes(picture, 1 if is_depthwise else kernel[0])
    if is_depthwise:
        _require_equal("the number of kernels", kernel[0], picture[1])

    def reference(x: Array, weights: Array) -> Expected:
        filters = relabelled(weights, weights_layout, "HWOI").reshape(-1, *kernel[:2])
        pairs = zip(window.taps(relabelled(x, layout, "NCHW")), filters, strict=True)
        if is_depthwise:
            sums = sum(pixels * taps[:, :, None] for pixels, taps in pairs)
        else:
            sums = sum(np.tensordot(taps, pixels, (1, 1)).swapaxes(0, 1) for pixels, taps in pairs)
        return _sums(relabelled(np.asarray(sums), "NCHW", layout), math.prod(kernel[1:]))

    kind = DepthwiseConvolutionLayer if is_depthwise else ConvolutionLayer
    operands = [
        Operand(tuple(picture["NCHW".index(axis)] for axis in layout)),
        Operand(tuple(kernel["OIHW".index(axis)] for axis in weights_layout), kernel_type),
    ]
    return Computation(kind(layout=layout, weights_layout=weights_layout, **attributes), operands, reference)


def conv_2d(parameters: Parameters) -> Computation:
    sliding = parameters.pair("stride"), parameters.pair("padding", 0), parameters.pair("dilation")
    return _convolution(parameters, parameters.dtype("type_kernel"), *sliding, is_depthwise=False)


def conv_2d_dw(parameters: Parameters) -> Computation:
    sliding = parameters.integer("stride"), parameters.integer("padding", 0), parameters.integer("dilation")
    return _convolution(parameters, "float32", *zip(sliding, sliding, strict=True), is_depthwise=True)


def conv_transpose_1d(parameters: Parameters) -> Computation:
    (*batch, depth, width), (*_, kernel_depth, channels, taps) = map(parameters.shape, ("ne_input", "ne_kernel"))
    stride, padding, dilation = parameters.integer("s0"), parameters.integer("p0", 0), parameters.integer("d0")
    _require_equal("the number of inputs", math.prod(batch), 1)
    _require_equal("the kernel's number of input channels", kernel_depth, depth)
    reach = (width - 1) * stride + 1
    full = reach + (taps - 1) * dilation
    require_size("the window", taps, MAX_TAPS, "taps")
    require_size("the result before it is cropped", channels * full)
    require_size("the operator", width * depth * channels * taps, MAX_PRODUCTS, "terms")

    def reference(x: Array, weights: Array) -> Expected:
        sums = np.zeros((channels, full))
        for tap in range(taps):
            sums[:, tap * dilation : tap * dilation + reach : stride] += weights[:, :, 0, tap].T @ x[0, :, 0]
        return _sums(sums[None, :, None, padding : full - padding], depth * min(taps, width))

    function = DeconvolutionLayer(
        stride=(1, stride), padding=(0, padding), dilation=(1, dilation), layout="NCHW", weights_layout="IOHW"
    )
    return Computation(function, [Operand((1, depth, 1, width)), Operand((depth, channels, 1, taps))], reference)
