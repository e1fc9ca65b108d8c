"""Convolutions and matrix products."""

import struct
from typing import Any

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div
from arm_compute_py.graph.importers.functions.base import Ints, Operator, integers
from arm_compute_py.graph.importers.tflite.file import decoding
from arm_compute_py.graph.importers.tflite.node import TfliteNode, translates
from arm_compute_py.graph.importers.tflite.operators.shapes import dilated
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.activation import Activation
from arm_compute_py.runtime.functions.checks import checked_integers, require_rank
from arm_compute_py.runtime.program import Program

PADDINGS: dict[int, Any] = {0: "same", 1: 0}


def window_options(node: TfliteNode, axes: str = "hw") -> dict[str, Any]:
    return {
        "stride": tuple(node.option(f"stride_{axis}") for axis in axes),
        "padding": node.choice("padding", PADDINGS),
    }


def _filter_options(node: TfliteNode, axes: str = "hw") -> dict[str, Any]:
    dilation = tuple(node.option(f"dilation_{axis}_factor") for axis in axes)
    return window_options(node, axes) | {"dilation": dilation, "activation": node.activation}


def _operands(node: TfliteNode) -> tuple[Any, ...]:
    return node.input(0), node.weights(1), node.input(2)


@translates("CONV_2D")
def _convolution(node: TfliteNode) -> None:
    x, weights = node.tensor(0), node.tensor(1)
    is_known = len(x.shape) == len(weights.shape) == 4 and weights.shape[3] > 0
    groups = max(x.shape[3] // weights.shape[3], 1) if is_known else 1
    node.emit(functions.ConvolutionLayer(groups=groups, **_filter_options(node)), *_operands(node))


@translates("DEPTHWISE_CONV_2D")
def _depthwise(node: TfliteNode) -> None:
    node.emit(functions.DepthwiseConvolutionLayer(weights_layout="IHWO", **_filter_options(node)), *_operands(node))


@translates("CONV_3D")
def _volume_convolution(node: TfliteNode) -> None:
    node.emit(functions.Conv3D(weights_layout="DHWIO", **_filter_options(node, "dhw")), *_operands(node))


class Transposed(Operator):
    """The gradient of the convolution, with these attributes, of a tensor of `output_shape`."""

    static = (3,)

    stride: Any
    padding: str | int
    activation: Activation
    dilation: Any = (1, 1)

    def crops(self, x: View, taps: Ints, output_shape: View | None, channels: int) -> list[tuple[int, int]]:
        """What each axis loses before and after. It gains where that is negative."""
        shape = integers("output_shape", output_shape) if output_shape else ()
        if len(shape) != x.rank or (shape[0], shape[-1]) != (x.shape[0], channels) or min(shape) < 1:
            raise Error(f"output_shape is {shape}, expected {x.rank} axes: ({x.shape[0]}, ..., {channels})")
        strides = checked_integers("stride", self.stride, minimum=1)
        checked_integers("dilation", self.dilation, minimum=1)
        crops = []
        for axis, (stride, wanted) in enumerate(zip(strides, shape[1:-1], strict=True)):
            span = (taps[axis] - 1) * self.dilation[axis] + 1
            overhang = (ceil_div(wanted, stride) - 1) * stride + span - wanted if self.padding == "same" else 0
            before = max(overhang, 0) // 2
            crops.append((before, (x.shape[axis + 1] - 1) * stride + span - before - wanted))
        return crops


class TransposeConv(Transposed):
    def lower(
        self, program: Program, x: View, weights: View, bias: View | None = None, output_shape: View | None = None
    ) -> View:
        require_rank(4, x=x, weights=weights)
        (top, bottom), (left, right) = self.crops(x, weights.shape[1:3], output_shape, weights.shape[0])
        return functions.DeconvolutionLayer(
            stride=self.stride,
            padding=((top, max(bottom, 0)), (left, max(right, 0))),
            output_padding=(max(-bottom, 0), max(-right, 0)),
            activation=self.activation,
        ).lower(program, x, weights, bias)


class Conv3DTranspose(Transposed):
    """A convolution with the flipped filter, of the input with zeros between its elements."""

    def lower(
        self, program: Program, x: View, weights: View, bias: View | None = None, output_shape: View | None = None
    ) -> View:
        require_rank(5, x=x, weights=weights)
        crops = self.crops(x, weights.shape[:3], output_shape, weights.shape[3])
        reaches = [(taps - 1) * step for taps, step in zip(weights.shape, self.dilation, strict=False)]
        sides = [(reach - before, reach - after) for reach, (before, after) in zip(reaches, crops, strict=True)]
        spread = dilated(program, x, (1, *self.stride, 1), 0)
        padded = functions.PadLayer(((0, 0), *sides, (0, 0))).lower(program, spread)
        convolution = functions.Conv3D(dilation=self.dilation, weights_layout="DHWOI", activation=self.activation)
        return convolution.lower(program, padded, weights[::-1, ::-1, ::-1], bias)


@translates("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE")
def _transposed(node: TfliteNode) -> None:
    function: Transposed
    if node.layer.operator == "TRANSPOSE_CONV":
        function = TransposeConv(activation=node.activation, **window_options(node))
    else:
        function = Conv3DTranspose(**_filter_options(node, "dhw"))
    node.emit(function, node.input(2), node.weights(1), node.input(3), node.input(0))


class TransposeConvBias(Operator):
    """MediaPipe's custom operator, which ends its segmentation models. It has its own rule for "same"."""

    stride: tuple[int, int]
    is_same: bool

    def lower(self, program: Program, x: View, weights: View, bias: View) -> View:
        require_rank(4, x=x, weights=weights)
        strides = checked_integers("stride", self.stride, minimum=1)
        rows, columns = (
            max(taps - 1 - (extent - 1) % stride, 0) * self.is_same
            for taps, extent, stride in zip(weights.shape[1:3], x.shape[1:3], strides, strict=True)
        )
        padding = (rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2)
        return functions.DeconvolutionLayer(stride=self.stride, padding=padding).lower(program, x, weights, bias)


@translates("Convolution2DTransposeBias")
def _transposed_with_bias(node: TfliteNode) -> None:
    """Its options are a C struct, in which padding is 1 for "same" and 2 for none."""
    with decoding("its options cannot be read"):
        padding, stride_w, stride_h = struct.unpack("<3i", node.layer.custom_options or b"")
    require_choice("padding", padding, (1, 2))
    node.emit(TransposeConvBias(stride=(stride_h, stride_w), is_same=padding == 1))


class FullyConnected(Operator):
    """x is any number of rows, each as long as those of the weights."""

    activation: Activation
    keep_num_dims: bool

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        require_rank(2, weights=weights)
        if not self.keep_num_dims:
            x = functions.ReshapeLayer((-1, weights.shape[1])).lower(program, x)
        elif x.shape[-1:] != weights.shape[1:]:
            raise Error(f"x has shape {x.shape}, but the weights take {weights.shape[1]} inputs")
        bias = bias and program.reshape(bias, (bias.size,))
        return functions.FullyConnectedLayer(activation=self.activation).lower(program, x, weights, bias)


@translates("FULLY_CONNECTED")
def _fully_connected(node: TfliteNode) -> None:
    node.refuse("weights_format")  # first, since shuffled weights come with a second output
    node.emit(FullyConnected(activation=node.activation, **node.options("keep_num_dims")), *_operands(node))


@translates("BATCH_MATMUL")
def _batch_matmul(node: TfliteNode) -> None:
    product = functions.MatMul(transpose_a=node.option("adj_x"), transpose_b=node.option("adj_y"))
    if node.output().type == "INT32":
        raise Error("an INT32 output is not supported")
    node.emit(product)
