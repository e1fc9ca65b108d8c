"""Quantization whose scales and zero points are tensors, as a transformer's activations need."""

from dataclasses import dataclass

from arm_compute_py.core.data_types import FLOAT32, INT32, UINT8
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.kernels.dynamic_quantization import DynamicQuantizationKernel
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers, require_float, require_shape, require_types
from arm_compute_py.runtime.functions.convolution import FilterFunction
from arm_compute_py.runtime.functions.integer_sums import BYTE_TYPES, add_integer_sums, multiply_bytes
from arm_compute_py.runtime.program import Program

__all__ = ["DynamicConvolutionLayer", "DynamicMatMul", "DynamicQuantizationLayer"]


class DynamicQuantizationLayer(Function):
    """x as uint8, with the float32 scale and the uint8 zero point that span it and zero: ONNX's DynamicQuantizeLinear.

    scale = (highest - lowest) / 255, or 1 if all of x is zero, and the zero point is -lowest / scale. The result is
    x / scale plus the zero point. Both quotients are rounded to nearest even.
    """

    narrow_types = "widen_inputs"

    @property
    def output_count(self) -> int:
        return 3

    def lower(self, program: Program, x: View) -> tuple[View, View, View]:
        require_float(x=x)
        if x.size == 0:
            return View.filled(0, x.shape, UINT8), View.filled(1.0), View.filled(0, dtype=UINT8)
        dense = program.contiguous(x.permute(x.order))
        steps, scale, zero_point = View.empty(x.shape, UINT8, x.order), View.empty(()), View.empty((), UINT8)
        source, output = (view.restride((x.size,), (1,)) for view in (dense, steps))
        program.add(DynamicQuantizationKernel(source, output, scale, zero_point))
        return steps, scale, zero_point


class DynamicMatMul(Function):
    """(a - a_zero_point) times (b - b_zero_point) in int32, with the shapes of `MatMul`: ONNX's MatMulInteger.

    a and b are uint8 or int8, and each zero point has its operand's type. With a scale, the sum is made a float32 and
    multiplied by a_scale * b_scale, and a float32 `bias` for each column is added. A float32 a first goes through
    `DynamicQuantizationLayer`, which gives its scale and zero point: ONNX Runtime's DynamicQuantizeMatMul.

    A scale or a zero point is one number, or one for each row of a, as (rows,) or (..., rows, 1), or for each column
    of b, as (columns,) or (..., 1, columns). It is quickest with one number for a and a constant zero point for b.
    """

    narrow_types = "widen_inputs"

    def lower(
        self,
        program: Program,
        a: View,
        b: View,
        a_zero_point: View | None = None,
        b_zero_point: View | None = None,
        a_scale: View | None = None,
        b_scale: View | None = None,
        bias: View | None = None,
    ) -> View:
        if a.dtype == FLOAT32:
            if a_scale or a_zero_point:
                raise Error("a is float32, expected no a_scale or a_zero_point, which are computed from it")
            a, a_scale, a_zero_point = DynamicQuantizationLayer().lower(program, a)
        require_types(BYTE_TYPES, a=a, a_zero_point=a_zero_point)
        require_types(BYTE_TYPES, b=b, b_zero_point=b_zero_point)
        require_float(a_scale=a_scale, b_scale=b_scale, bias=bias)
        if min(a.rank, b.rank) == 0:
            raise Error(f"a has shape {a.shape} and b {b.shape}, expected at least one axis in each")
        if bias and not (a_scale or b_scale):
            raise Error("bias is given without a scale, expected a_scale or b_scale")
        left, right = a[None] if a.rank == 1 else a, b[:, None] if b.rank == 1 else b
        require_shape(right.shape[-1:], bias=bias)

        by_row, by_column = (*left.shape[:-1], 1), (*right.shape[:-2], 1, right.shape[-1])
        a_zero_point, a_scale = _fitted(by_row, a_zero_point=_upright(a_zero_point), a_scale=_upright(a_scale))
        b_zero_point, b_scale = _fitted(by_column, b_zero_point=b_zero_point, b_scale=b_scale)
        if bias and a_scale and b_scale:  # the bias takes a pass over the product anyway, which a_scale can join
            product = multiply_bytes(program, left, right, a_zero_point, b_zero_point, b_scale)
            product = program.compute(ADD(MULTIPLY(product, a_scale), bias))
        else:
            scales = program.compute(MULTIPLY(a_scale, b_scale)) if a_scale and b_scale else a_scale or b_scale
            product = multiply_bytes(program, left, right, a_zero_point, b_zero_point, scales)
            product = program.compute(ADD(product, bias)) if bias else product
        *batch, rows, columns = product.shape
        return program.reshape(product, (*batch, *[rows] * (a.rank > 1), *[columns] * (b.rank > 1)))


def _upright(by_row: View | None) -> View | None:
    return by_row[:, None] if by_row and by_row.rank == 1 else by_row


def _fitted(shape: Shape, **parameters: View | None) -> list[View | None]:
    """The views, which must broadcast to the shape."""
    for name, view in parameters.items():
        with naming(name):
            if view:
                view.broadcast_to(shape)
    return list(parameters.values())


@dataclass(frozen=True, kw_only=True)
class DynamicConvolutionLayer(FilterFunction):
    """A `ConvolutionLayer` of (x - x_zero_point) and (weights - weights_zero_point) in int32: ONNX's ConvInteger.

    Both are uint8 or int8, and each zero point has its operand's type. x has one, which its padding holds. The
    weights have one, or one for each output channel. There is no `activation`.
    """

    narrow_types = "own"

    groups: int = 1

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        x_zero_point: View | None = None,
        weights_zero_point: View | None = None,
    ) -> View:
        if x.quantization or weights.quantization:
            raise Error("an operand is a quantized Tensor, expected plain bytes. `ConvolutionLayer` takes those")
        require_types(BYTE_TYPES, x=x, x_zero_point=x_zero_point)
        require_types(BYTE_TYPES, weights=weights, weights_zero_point=weights_zero_point)
        if self.activation or self.chooses_output_type:
            raise Error("the result is int32, expected no activation, output_quantization or output_dtype")
        [groups] = checked_integers("groups", self.groups, 1, minimum=1)
        kernel, output = self.convolution(x, weights, None, groups, INT32)
        channels = (groups * kernel.channels,)
        _fitted((1,), x_zero_point=x_zero_point)
        _fitted(channels, weights_zero_point=weights_zero_point)
        zeros = weights_zero_point and weights_zero_point.broadcast_to(channels).split_axis(
            0, (groups, kernel.channels)
        )
        add_integer_sums(program, kernel, x_zero_point, zeros)
        return output
