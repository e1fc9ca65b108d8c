"""Kernels whose float inputs are widened bytes, as kernels that read the bytes."""

from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import Array, is_bfloat16
from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.kernels.convolution import ConvolutionKernel, IntegerConvolutionKernel
from arm_compute_py.core.kernels.convolution.integer import Rounding
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel, fits_one_kernel
from arm_compute_py.core.kernels.expression import UNCLAMPED, Operand
from arm_compute_py.core.narrow import Twin
from arm_compute_py.core.view import View

# Leaves half of an int32 for the sum of products.
MAX_BIAS_STEPS = 2**30
# More products of bytes than this could overflow an int32.
MAX_INTEGER_TERMS = 2**31 // 255**2


def integer_form(kernel: Kernel) -> list[Kernel]:
    """The kernels that stand for it, which may be itself."""
    if isinstance(kernel, ElementwiseKernel) and any(map(Twin.of, kernel.expression.inputs())):
        expression = kernel.expression.mapped(_widened_in_place)
        return [replace(kernel, expression=expression) if fits_one_kernel(expression) else kernel]
    if type(kernel) is not ConvolutionKernel:
        return [kernel]
    if all((twin := Twin.of(view)) and is_bfloat16(twin.type.dtype) for view in (kernel.input, kernel.weights)):
        return [replace(kernel, precision="bf16")]  # which rounds nothing
    if not (integer := _integer_convolution(kernel)):
        return [kernel]
    activation = kernel.activation or UNCLAMPED
    if activation.name == "clamp":
        return [replace(integer, rounding=Rounding(activation.alpha, activation.beta))]
    sums = View.empty(kernel.output.shape)
    return [replace(integer, output=sums), ElementwiseKernel(activation(sums), kernel.output)]


def _widened_in_place(view: View) -> Operand:
    twin = Twin.of(view)
    return twin.type.widen(twin.view) if twin and (twin.type.is_plain_byte or not twin.type.quantization) else view


def _integer_convolution(kernel: ConvolutionKernel) -> IntegerConvolutionKernel | None:
    x, weights = Twin.of(kernel.input), Twin.of(kernel.weights)
    if not (x and weights and x.type.is_plain_byte and weights.type.dtype.itemsize == 1):
        return None
    if (
        kernel.residual
        or kernel.taps * kernel.depth > MAX_INTEGER_TERMS
        or not (parameters := weights.parameters(rank=2))
    ):
        return None
    scales, zero_points = np.float32(x.type.scale) * parameters[0], parameters[1].ravel().tolist()
    bias = kernel.bias and _integer_bias(kernel.bias, scales)
    if kernel.bias and not bias:
        return None
    filters = weights.view
    if (
        bias
        and bias.is_constant
        and filters.is_constant
        and np.abs(bias.value, dtype=float).max(initial=0) > MAX_BIAS_STEPS
    ):
        filters, bias, scales = _without_overflow(filters.value, parameters[1], bias.value, scales)
    return IntegerConvolutionKernel(
        x.view,
        filters,
        kernel.output,
        kernel.vertical,
        kernel.horizontal,
        bias=bias,
        input_zero_point=x.type.zero_point,
        multipliers=View.adopting(scales),
    ).with_weights_zero_points(zero_points)


def _without_overflow(weights: Array, zero_points: Array, bias: Array, scales: Array) -> tuple[View, View, Array]:
    """A channel whose sum could wrap counts in steps of twice the size. Its bias dwarfs what its weights lose.

    Quantizers give a channel of vanishing weights a scale at which its bias only just fits an int32.
    """
    middles = zero_points[..., None, None, None]
    centred = weights - middles.astype(float)
    reach = np.abs(bias, dtype=float) + 255 * np.abs(centred).sum(axis=(2, 3, 4))
    factors = np.where(reach >= 2**31, 2, 1)
    coarser = (np.rint(centred / factors[..., None, None, None]) + middles).astype(weights.dtype)
    return (
        View.adopting(coarser),
        View.adopting(np.rint(bias / factors).astype(bias.dtype)),
        scales * factors.astype(scales.dtype),
    )


def _integer_bias(bias: View, scales: Array) -> View | None:
    twin = Twin.of(bias)
    own = twin.parameters(rank=2) if twin and twin.type.dtype == np.int32 else None
    if twin and own and not own[1].any() and np.allclose(own[0], scales, rtol=1e-6, atol=0):
        return twin.view
    if not bias.is_constant:
        return None
    with np.errstate(all="ignore"):
        steps = np.rint(bias.value / scales.astype(np.float64))
    return View.adopting(steps.astype(np.int32)) if (np.abs(steps) <= MAX_BIAS_STEPS).all() else None
