"""Quantization. ONNX's integer tensors carry no scales of their own, so the other operators see plain integers.

A QOperator is its float operator between dequantizing and quantizing. Where the scales are constants, lowering turns
those three steps into an integer kernel, as it does for a QDQ model.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import FLOAT16, FLOAT32, INT32, UINT8, DataType
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Operation, cast
from arm_compute_py.core.narrow import QUANTIZED_TYPES, NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div
from arm_compute_py.graph.importers.functions.arithmetic import Add, Mul
from arm_compute_py.graph.importers.functions.base import Movement, like, positions
from arm_compute_py.graph.importers.functions.convolution import Filter
from arm_compute_py.graph.importers.functions.matrices import MatMul
from arm_compute_py.graph.importers.functions.windows import in_rank_of, with_height
from arm_compute_py.graph.importers.onnx.messages import TensorProto
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import MICROSOFT, OPERATORS, emitting, translates, with_attributes
from arm_compute_py.graph.importers.onnx.operators.convolution import convolution_of
from arm_compute_py.graph.importers.onnx.operators.elementwise import activation_of
from arm_compute_py.graph.importers.onnx.operators.matrices import Gemm
from arm_compute_py.graph.importers.onnx.operators.normalization import Softmax
from arm_compute_py.graph.importers.onnx.operators.pooling import AveragePool, GlobalPool
from arm_compute_py.graph.importers.onnx.operators.recurrent import LSTM
from arm_compute_py.graph.importers.onnx.tensors import element_type
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_axis, require_shape, require_types
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program

SCALE_TYPES = (FLOAT32, FLOAT16)
HALF = NarrowType(FLOAT16, None)


class Linear(Movement):
    """A scale and a zero point for the tensor, for each index along `axis`, or for each block of them."""

    axis: int = 1
    block_size: int = 0
    to: int = 0
    """The attribute output_dtype."""

    def known_type(self, dtype: DataType, scale: View, zero_point: View | None) -> NarrowType | None:
        """If the parameters are constants of the kind that integer kernels take."""
        if self.block_size or scale.rank > 1 or not scale.is_constant or (zero_point and not zero_point.is_constant):
            return None
        scales = scale.value.ravel()
        if not (scales.size and ((scales > 0) & np.isfinite(scales)).all()):
            return None
        zero_points = zero_point.value.ravel().tolist() if zero_point else 0
        return NarrowType(
            dtype, QuantizationInfo(scales.tolist(), zero_points, axis=self.axis if scales.size > 1 else 0)
        )

    def spread(self, program: Program, parameter: View, x: View) -> View:
        """So that it broadcasts to x."""
        if parameter.size == 1 and not self.block_size:
            return parameter.restride((), ())
        if not self.block_size and parameter.rank > 1:
            return parameter.broadcast_to(x.shape)
        axis = checked_axis(self.axis, x.rank)
        if not self.block_size:
            require_shape((x.shape[axis],), scale=parameter)
            return parameter[(slice(None), *[None] * (x.rank - 1 - axis))]
        blocks = ceil_div(x.shape[axis], self.block_size)
        require_shape((*x.shape[:axis], blocks, *x.shape[axis + 1 :]), scale=parameter)
        places = positions(program, x.shape[axis])
        owners = program.compute(Operation("divide")(places, like(places, self.block_size)))
        return functions.Gather(axis=axis).lower(program, parameter, owners)


class QuantizeLinear(Linear):
    ignored = ("saturate", "precision")

    def lower(self, program: Program, x: View, scale: View, zero_point: View | None = None) -> View:
        dtype = zero_point.dtype if zero_point else element_type(self.to) if self.to else UINT8
        require_choice("the quantized type", dtype, QUANTIZED_TYPES)
        require_types((*SCALE_TYPES, INT32), x=x)
        require_types(SCALE_TYPES, scale=scale)
        real = program.widen(x, HALF) if x.dtype == FLOAT16 else program.compute(cast(x, FLOAT32))
        if kind := self.known_type(dtype, scale, zero_point):
            return replace(narrow(program, real, kind), quantization=None)
        steps = Operation("round")(Operation("divide")(real, cast(self.spread(program, scale, x), FLOAT32)))
        shifted = ADD(steps, cast(self.spread(program, zero_point, x), FLOAT32)) if zero_point else steps
        return program.compute(cast(shifted, dtype))


class DequantizeLinear(Linear):
    def lower(self, program: Program, x: View, scale: View, zero_point: View | None = None) -> View:
        require_types(QUANTIZED_TYPES, x=x, zero_point=zero_point)
        require_types(SCALE_TYPES, scale=scale)
        dtype = element_type(self.to) if self.to else scale.dtype
        require_choice("output_dtype", dtype, SCALE_TYPES)
        if kind := self.known_type(x.dtype, scale, zero_point):
            real = program.widen(x, kind)
        else:
            steps = cast(x, FLOAT32)
            if zero_point:
                steps = Operation("subtract")(steps, cast(self.spread(program, zero_point, x), FLOAT32))
            real = program.compute(MULTIPLY(steps, cast(self.spread(program, scale, x), FLOAT32)))
        return real if dtype == FLOAT32 else narrow(program, real, HALF)


def _linear(kind: type[Linear], node: OnnxNode) -> None:
    node.emit(with_attributes(kind, node, to=node.get("output_dtype", 0)))


def dequantized(node: OnnxNode, *operands: Any, axis: int = 1) -> Any:
    """From integers, their scale and their zero point."""
    return node.step(DequantizeLinear(axis=axis, to=TensorProto.FLOAT), *operands)


def _operand(node: OnnxNode, index: int, axis: int = 1) -> Any:
    """An input whose scale and zero point come next."""
    return dequantized(node, *map(node.input, range(index, index + 3)), axis=axis)


class QuantizeLike(Movement):
    """With no zero point, the type is that of another tensor."""

    def lower(self, program: Program, real: View, other: View, scale: View, zero_point: View | None = None) -> View:
        return QuantizeLinear().lower(program, real, scale, zero_point or like(other, 0).broadcast_to(scale.shape))


def _finish(node: OnnxNode, real: Any, scale: int, typed: int = 0) -> None:
    node.emit(QuantizeLike(), real, node.input(typed), node.input(scale), node.input(scale + 1))


def _bias(node: OnnxNode, index: int, factor: float = 1.0) -> Any:
    """It counts in steps of the input's scale times the weights'."""
    if not (bias := node.input(index)):
        return None
    scales = node.step(
        Mul(scale=factor), *(node.step(functions.Cast("float32"), node.input(place)) for place in (1, 4))
    )
    return dequantized(node, bias, scales, axis=-1)


@translates("QLinearConv")
def _convolution(node: OnnxNode) -> None:
    _finish(
        node, node.step(convolution_of(node, weights=3), _operand(node, 0), _operand(node, 3, 0), _bias(node, 8)), 6
    )


@translates("QLinearMatMul")
def _matrix_product(node: OnnxNode) -> None:
    _finish(node, node.step(MatMul(), _operand(node, 0, -2), _operand(node, 3, -1)), 6)


@translates(MICROSOFT + "QGemm")
def _gemm(node: OnnxNode) -> None:
    gemm = with_attributes(Gemm, node)
    real = node.step(gemm, _operand(node, 0), _operand(node, 3, 0 if gemm.transB else 1), _bias(node, 6, gemm.alpha))
    if node.input(7):
        _finish(node, real, 7)
    else:
        node.finish(real)


def _binary(function: Function, node: OnnxNode) -> None:
    _finish(node, node.step(function, _operand(node, 0), _operand(node, 3)), 6)


class MoveChannels(Movement):
    source: int
    destination: int

    def lower(self, program: Program, x: View) -> View:
        return x.move_axis(checked_axis(self.source, x.rank), self.destination)


def _unary(function_of: Callable[[OnnxNode], Function], node: OnnxNode) -> None:
    x, is_last = _operand(node, 0), node.get("channels_last", 0)
    real = node.step(function_of(node), node.step(MoveChannels(source=-1, destination=1), x) if is_last else x)
    _finish(node, node.step(MoveChannels(source=1, destination=-1), real) if is_last else real, 3)


def _softmax(node: OnnxNode) -> Function:
    return Softmax(axis=node.get("axis", -1), flattens=node.get("opset", kind=int) < 13)


@translates(MICROSOFT + "QLinearConcat")
def _concatenation(node: OnnxNode) -> None:
    parts = [_operand(node, index) for index in range(2, len(node.inputs), 3)]
    _finish(node, node.step(functions.ConcatenateLayer(axis=node.get("axis", kind=int)), *parts), 0, typed=2)


@translates(MICROSOFT + "QLinearWhere")
def _where(node: OnnxNode) -> None:
    _finish(node, node.step(functions.Select(), node.input(0), _operand(node, 1), _operand(node, 4)), 7, typed=1)


@translates("ConvInteger")
class ConvInteger(Filter):
    narrow_types = "own"

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        x_zero_point: View | None = None,
        zero_points: View | None = None,
    ) -> View:
        if (axes := self.check(x, weights)) == 3:
            raise Error(f"x has shape {x.shape}, expected one or two spatial axes")
        layer = functions.DynamicConvolutionLayer(**self.options(axes), groups=self.group, weights_layout="OIHW")
        return in_rank_of(x, layer.lower(program, with_height(x), with_height(weights), x_zero_point, zero_points))


def _dynamic_product(order: tuple[int | None, ...], node: OnnxNode) -> None:
    """`order` has the node's input for each operand of the Function."""
    node.emit(functions.DynamicMatMul(), *(None if index is None else node.input(index) for index in order))


@translates(MICROSOFT + "DynamicQuantizeLSTM")
def _dynamic_lstm(node: OnnxNode) -> None:
    """The weights are dequantized once, and the layer runs in float32."""
    weights = [node.step(RecurrentWeights(), *map(node.input, places)) for places in ((1, 8, 9), (2, 10, 11))]
    node.emit(with_attributes(LSTM, node), node.input(0), *weights, *node.inputs[3:8])


class RecurrentWeights(Movement):
    """From (direction, inputs, gates), with parameters for each direction, or each of its columns."""

    def lower(self, program: Program, weights: View, scale: View, zero_point: View) -> View:
        if weights.rank != 3 or scale.rank not in (1, 2) or zero_point.shape != scale.shape:
            raise Error(f"weights of shape {weights.shape} do not fit scales of shape {scale.shape}")
        parameters = (view[:, None, None] if view.rank == 1 else view[:, None] for view in (scale, zero_point))
        return DequantizeLinear().lower(program, weights, *parameters).move_axis(1, 2)


class BlockWeights(Movement):
    """The (K, N) matrix of MatMulNBits, whose rows of blocks hold several weights in a byte, the lowest bits first."""

    ignored = ("accuracy_level",)

    K: int
    N: int
    block_size: int
    bits: int = 4

    def lower(self, program: Program, packed: View, scales: View, zero_points: View | None = None) -> View:
        require_choice("bits", self.bits, (2, 4, 8))
        require_types([UINT8], B=packed)
        require_types(SCALE_TYPES, scales=scales)
        if min(self.K, self.N, self.block_size) < 1:
            raise Error(f"K, N and block_size are {self.K}, {self.N} and {self.block_size}, expected positive numbers")
        blocks = (self.N, ceil_div(self.K, self.block_size))

        def shaped(x: View, *shape: int) -> View:
            return functions.ReshapeLayer(shape).lower(program, x)

        if zero_points is None:
            middles = View.filled(2.0 ** (self.bits - 1))
        elif zero_points.dtype == UINT8:
            middles = shaped(shaped(self._unpacked(program, zero_points), self.N, -1)[:, : blocks[1]], *blocks, 1)
        else:
            middles = shaped(zero_points, *blocks, 1)
        steps = shaped(self._unpacked(program, packed), *blocks, self.block_size)
        centred = Operation("subtract")(cast(steps, FLOAT32), cast(middles, FLOAT32))
        real = program.compute(cast(MULTIPLY(centred, cast(shaped(scales, *blocks, 1), FLOAT32)), scales.dtype))
        return shaped(real, self.N, -1)[:, : self.K].permute((1, 0))

    def _unpacked(self, program: Program, packed: View) -> View:
        shifts = View.adopting(np.arange(0, 8, self.bits, dtype=UINT8))
        fields = View.empty((*packed.shape, shifts.size), UINT8)
        lowered = Operation("shift_right")(packed.insert_axis(-1), shifts)
        program.evaluate(Operation("bitwise_and")(lowered, like(packed, 2**self.bits - 1)), fields)
        return fields


@translates(MICROSOFT + "MatMulNBits")
def _block_product(node: OnnxNode) -> None:
    if node.input(4):
        raise Error("the input g_idx is not supported")
    weights = node.step(with_attributes(BlockWeights, node), *node.inputs[1:4])
    node.emit(functions.FullyConnectedLayer(weights_layout="IO"), node.input(0), weights, node.input(5))


OPERATORS.update(
    {
        "DequantizeLinear": partial(_linear, DequantizeLinear),
        "DynamicQuantizeLinear": emitting(functions.DynamicQuantizationLayer()),
        "MatMulInteger": partial(_dynamic_product, (0, 1, 2, 3)),
        "QuantizeLinear": partial(_linear, QuantizeLinear),
        MICROSOFT + "DequantizeLinear": partial(_linear, DequantizeLinear),
        MICROSOFT + "DynamicQuantizeMatMul": partial(_dynamic_product, (0, 1, None, 3, None, 2, 4)),
        MICROSOFT + "MatMulIntegerToFloat": partial(_dynamic_product, (0, 1, 4, 5, 2, 3, 6)),
        MICROSOFT + "QLinearAdd": partial(_binary, Add()),
        MICROSOFT + "QLinearAveragePool": partial(_unary, partial(with_attributes, AveragePool)),
        MICROSOFT + "QLinearGlobalAveragePool": partial(_unary, lambda node: GlobalPool(kind="average")),
        MICROSOFT + "QLinearLeakyRelu": partial(_unary, partial(activation_of, "LeakyRelu")),
        MICROSOFT + "QLinearMul": partial(_binary, Mul()),
        MICROSOFT + "QLinearSigmoid": partial(_unary, partial(activation_of, "Sigmoid")),
        MICROSOFT + "QLinearSoftmax": partial(_unary, _softmax),
        MICROSOFT + "QuantizeLinear": partial(_linear, QuantizeLinear),
    }
)
