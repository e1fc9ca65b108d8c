"""Matrix products."""

import math
from dataclasses import dataclass, replace

import numpy as np

from arm_compute_py.core.data_types import is_half
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.block_product import BlockProductKernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.expression import ADD, Operation
from arm_compute_py.core.narrow import Twin
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.core.view import View
from arm_compute_py.runtime.block_operands import decoded
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import Activation, activation_operation
from arm_compute_py.runtime.functions.checks import require_float, require_rank, require_shape
from arm_compute_py.runtime.program import Program, broadcast_shapes

__all__ = ["GEMM", "FullyConnectedLayer", "MatMul"]


def multiply_matrices(
    program: Program, a: View, b: View, bias: View | None = None, activation: Activation = None
) -> View:
    """(..., rows, depth) times (..., depth, columns), with broadcast batches and a bias for each column.

    The depth of `b` may count blocks.
    """
    output, operation = View.empty(product_shape(a, b)), activation_operation(activation)
    if not output.size:
        return output
    if a.shape[-1] == 0:
        a, b = View.filled(0.0, (*output.shape[:-1], 1)), View.filled(0.0, (1, b.shape[-1]))
    if narrow := _narrow_weights(a, b):
        _multiply_narrow(program, a, narrow.move_axis(-1, -2), bias, output)
        return program.compute(operation(output)) if operation else output
    kernel = as_convolution(program, a, b, output)
    program.add(replace(kernel, bias=bias and bias.broadcast_to(kernel.weights.shape[:2]), activation=operation))
    return output


def _narrow_weights(a: View, b: View) -> View | None:
    """Blocks, or one constant matrix of 16-bit floats that meets float32. Neither is ever widened as a whole."""
    if b.block_format:
        return b
    twin, is_one_constant = Twin.of(b), b.is_constant and math.prod(b.shape[:-2]) == 1
    return twin.view if twin and is_half(twin.view.dtype) and is_one_constant and not Twin.of(a) else None


def _multiply_narrow(program: Program, a: View, weights: View, bias: View | None, output: View) -> None:
    """A kernel for each matrix of weights, which are (..., columns, depth)."""
    (*batch, rows, columns), depth = output.shape, a.shape[-1]
    bias = bias and bias.broadcast_to((columns,))
    if math.prod(weights.shape[:-2]) == 1:
        height, matrix = output.size // columns, weights[(0,) * (weights.rank - 2)]
        tall_input, tall_output = program.reshape(a, (height, depth)), program.reshape(output, (height, columns))
        program.add(BlockProductKernel(tall_input, matrix, tall_output, bias))
        return
    a, weights = a.broadcast_to((*batch, rows, depth)), weights.broadcast_to((*batch, *weights.shape[-2:]))
    for index in np.ndindex(*batch):
        program.add(BlockProductKernel(a[index], weights[index], output[index], bias))


def _depth_of(b: View) -> int:
    return b.shape[-2] * (b.block_format.length if b.block_format else 1)


def _checked_weights(program: Program, name: str, weights: View, *, depth_is_last: bool) -> View:
    """Blocks stay as they are if they lie along the sum."""
    if weights.block_format:
        return weights if depth_is_last else decoded(program, weights)
    require_float(**{name: weights})
    return weights


def product_shape(a: View, b: View) -> Shape:
    (rows, depth), b_depth, columns = a.shape[-2:], _depth_of(b), b.shape[-1]
    if depth != b_depth:
        b_shape = (*b.shape[:-2], b_depth, columns)
        raise Error(f"cannot multiply shapes {a.shape} and {b_shape}: {depth} columns meet {b_depth} rows")
    return (*broadcast_shapes([a.shape[:-2], b.shape[:-2]]), rows, columns)


def as_convolution(program: Program, a: View, b: View, output: View) -> ConvolutionKernel:
    """The product as a 1x1 filter. The output is contiguous, and not empty."""
    (*batch, rows, columns), depth = output.shape, a.shape[-1]
    # With one matrix on the right, the whole batch is one tall product.
    groups = 1 if math.prod(b.shape[:-2]) == 1 else math.prod(batch)
    height = output.size // columns // groups
    b = b if groups == 1 else b.broadcast_to((*batch, depth, columns))
    return ConvolutionKernel(
        program.reshape(a.broadcast_to((*batch, rows, depth)), (groups, 1, 1, height, depth)),
        program.reshape(b, (groups, 1, 1, depth, columns)).move_axis(-1, 1),
        program.reshape(output, (groups, 1, 1, height, columns)),
    )


@dataclass(frozen=True, kw_only=True)
class MatMul(Function):
    """The matrix product as NumPy's `matmul` has it, of operands whose last two axes may be swapped first.

    With `transpose_b`, a b of a block format is multiplied [as blocks](quantization.md#products-with-narrow-weights).
    """

    block_operands = ("b",)

    transpose_a: bool = False
    transpose_b: bool = False
    activation: Activation = None

    def lower(self, program: Program, a: View, b: View) -> View:
        require_float(a=a)
        b = _checked_weights(program, "b", b, depth_is_last=self.transpose_b or b.rank == 1)
        if min(a.rank, b.rank) == 0:
            raise Error(f"a has shape {a.shape} and b {b.shape}, expected at least one axis in each")
        left = a[None] if a.rank == 1 else a.move_axis(-1, -2) if self.transpose_a else a
        right = b[:, None] if b.rank == 1 else b.move_axis(-1, -2) if self.transpose_b else b
        product = multiply_matrices(program, left, right, activation=self.activation)
        *batch, rows, columns = product.shape
        return program.reshape(product, (*batch, *[rows] * (a.rank > 1), *[columns] * (b.rank > 1)))


@dataclass(frozen=True, kw_only=True)
class GEMM(MatMul):
    """activation(alpha * a . b + beta * c), where the product is `MatMul`'s and c broadcasts to it."""

    alpha: float = 1.0
    beta: float = 1.0

    def lower(self, program: Program, a: View, b: View, c: View | None = None) -> View:
        require_float(a=a, c=c)
        total = product = MatMul(transpose_a=self.transpose_a, transpose_b=self.transpose_b).lower(program, a, b)
        if self.alpha != 1:
            total = program.compute(Operation("linear", self.alpha)(product))
        if c and self.beta:
            addend = c if self.beta == 1 else program.compute(Operation("linear", self.beta)(c))
            total = program.compute(ADD(total, addend.broadcast_to(product.shape)))
        return program.compute(operation(total)) if (operation := activation_operation(self.activation)) else total


@dataclass(frozen=True, kw_only=True)
class FullyConnectedLayer(Function):
    """x times the weights, plus a bias. The weights are "OI" (outputs, inputs) or "IO".

    If the last axis of x does not hold the inputs, all its axes after the first do, in C order.
    "OI" weights of a block format are multiplied as blocks, as in `MatMul`.
    """

    block_operands = ("weights",)

    weights_layout: str = "OI"
    activation: Activation = None

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        require_float(x=x, bias=bias)
        require_choice("weights_layout", self.weights_layout, ("OI", "IO"))
        weights = _checked_weights(program, "weights", weights, depth_is_last=self.weights_layout == "OI")
        require_rank(2, weights=weights)
        matrix = weights.permute((1, 0)) if self.weights_layout == "OI" else weights
        inputs, outputs = _depth_of(matrix), matrix.shape[1]
        require_shape((outputs,), bias=bias)
        if x.shape[-1:] != (inputs,):
            if x.rank < 3 or math.prod(x.shape[1:]) != inputs:
                raise Error(f"x has shape {x.shape}, but the weights ({self.weights_layout}) take {inputs} inputs")
            x = program.reshape(x, (x.shape[0], inputs))
        product = multiply_matrices(program, x[None], matrix, bias, self.activation)
        return product[0]
