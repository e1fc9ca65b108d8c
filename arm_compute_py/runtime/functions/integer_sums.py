"""Convolutions and matrix products of plain bytes, whose zero points and scales may come only at run time."""

import math
from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT8, INT32, UINT8
from arm_compute_py.core.kernels.convolution import ConvolutionKernel, IntegerConvolutionKernel
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Operation, cast
from arm_compute_py.core.view import Constant, View
from arm_compute_py.runtime.functions.matrix import as_convolution, product_shape
from arm_compute_py.runtime.functions.reduction import reduce
from arm_compute_py.runtime.program import Program
from arm_compute_py.runtime.weights import derived_constant

BYTE_TYPES = (UINT8, INT8)
SUBTRACT = Operation("subtract")


def multiply_bytes(
    program: Program, a: View, b: View, a_zero: View | None, b_zero: View | None, scales: View | None = None
) -> View:
    """(a - a_zero) times (b - b_zero), as int32, or with `scales` as float32 and times them.

    Each zero point broadcasts to its matrices, and is the same along the depth. The scales broadcast to the result.
    """
    shape = product_shape(a, b)
    if not (a.size and b.size):
        return View.filled(0, shape, FLOAT32 if scales else INT32)
    by_column = scales is not None and math.prod(scales.shape[:-1]) == 1
    output = View.empty(shape, FLOAT32 if by_column else INT32)
    kernel = as_convolution(program, a, b, output)
    if a_zero and a_zero.size > 1:
        a_zero = program.reshape(a_zero.broadcast_to((*shape[:-1], 1)), (*kernel.input.shape[:-1], 1))
    if b_zero:
        batch = shape[:-2] if kernel.groups > 1 else b.shape[:-2]
        b_zero = program.reshape(b_zero.broadcast_to((*batch, 1, shape[-1])), kernel.weights.shape[:2])
    multipliers = program.reshape(scales, (scales.size,)) if scales and by_column else None
    add_integer_sums(program, kernel, a_zero, b_zero, multipliers)
    return program.compute(MULTIPLY(cast(output, FLOAT32), scales)) if scales and not by_column else output


def add_integer_sums(
    program: Program,
    convolution: ConvolutionKernel,
    input_zero: View | None,
    weights_zeros: View | None,
    multipliers: View | None = None,
) -> None:
    """Adds a convolution of bytes less their zero points. Its output is int32, or float32 with `multipliers`.

    The input has one zero point, or under a 1x1 filter one for each pixel. The others are (group, output channel).
    """
    kernel = IntegerConvolutionKernel(
        convolution.input,
        convolution.weights,
        convolution.output,
        convolution.vertical,
        convolution.horizontal,
        multipliers=multipliers and multipliers.broadcast_to(convolution.weights.shape[:2]),
    )
    if weights_zeros and isinstance(weights_zeros.storage, Constant):
        zero_points = weights_zeros.value.ravel()
        if zero_points.any():
            kernel = kernel.with_weights_zero_points(zero_points.tolist())
        weights_zeros = None
    if input_zero and input_zero.size == 1 and isinstance(input_zero.storage, Constant):
        kernel, input_zero = replace(kernel, input_zero_point=input_zero.value.item()), None
    if weights_zeros is None and (input_zero is None or input_zero.size == 1):
        program.add(_with_input_zero(program, kernel, input_zero) if input_zero else kernel)
        return

    # Each zero point that the kernel cannot take multiplies the sum of the other operand.
    sums = _sums(program, kernel, input_zero)
    if weights_zeros:
        ones = View.filled(1, (kernel.groups, 1, *kernel.weights.shape[2:]), INT8)
        totals = _sums(program, replace(kernel, weights=ones, weights_zero_points=(0,)), input_zero)
        sums = program.compute(SUBTRACT(sums, MULTIPLY(totals, cast(_along_channels(weights_zeros), INT32))))
    scaled = kernel.multipliers and MULTIPLY(cast(sums, FLOAT32), _along_channels(kernel.multipliers))
    program.evaluate(scaled or sums, kernel.output)


def _along_channels(vectors: View) -> View:
    return vectors[:, None, None, None]


def _sums(program: Program, kernel: IntegerConvolutionKernel, input_zero: View | None) -> View:
    sums = View.empty((*kernel.output.shape[:-1], kernel.channels), INT32)
    kernel = replace(kernel, output=sums, multipliers=None)
    if input_zero is None or input_zero.size == 1:
        program.add(_with_input_zero(program, kernel, input_zero) if input_zero else kernel)
        return sums
    program.add(kernel)
    lacking = MULTIPLY(cast(input_zero, INT32), _along_channels(_negated_sums(program, kernel)))
    return program.compute(ADD(sums, lacking))


def _with_input_zero(program: Program, kernel: IntegerConvolutionKernel, zero: View) -> IntegerConvolutionKernel:
    """A run-time zero point becomes a bias, and fills any padding."""
    zero, bias = zero.restride((), ()), View.empty(kernel.weights.shape[:2], INT32)
    program.evaluate(MULTIPLY(_negated_sums(program, kernel), cast(zero, INT32)), bias)
    groups, batch, height, width, depth = kernel.input.shape
    top, left = kernel.vertical.padding, kernel.horizontal.padding
    rows = max(kernel.vertical.padded_extent(kernel.output.shape[2]), top + height)
    columns = max(kernel.horizontal.padded_extent(kernel.output.shape[3]), left + width)
    if (rows, columns) == (height, width):
        return replace(kernel, bias=bias)
    padded = View.empty((groups, batch, rows, columns, depth), kernel.input.dtype, (1, 2, 3, 0, 4))
    program.add(CopyKernel(zero.broadcast_to(padded.shape), padded))
    program.add(CopyKernel(kernel.input, padded[:, :, top : top + height, left : left + width]))
    vertical, horizontal = (slide._replace(padding=0) for slide in (kernel.vertical, kernel.horizontal))
    return replace(kernel, input=padded, bias=bias, vertical=vertical, horizontal=horizontal)


def _negated_sums(program: Program, kernel: IntegerConvolutionKernel) -> View:
    """Of the weights less their zero points, for each group and output channel."""
    weights = kernel.weights
    if isinstance(weights.storage, Constant):

        def add_up() -> View:
            zero_points = np.resize(kernel.weights_zero_points, weights.shape[:2])
            sums = weights.value.sum(axis=(2, 3, 4), dtype=np.int64) - zero_points * kernel.taps * kernel.depth
            return View.adopting((-sums).astype(INT32))

        return derived_constant(weights, ("negated sums", kernel.weights_zero_points), add_up)
    terms = program.compute(Operation("negate")(cast(kernel.centred_weights(weights), INT32)))
    return reduce(program, "sum", terms, (2, 3, 4))[:, :, 0, 0, 0]
