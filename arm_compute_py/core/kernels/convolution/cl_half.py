"""Convolution on OpenCL with float16 operands, where a network's precision asks for them and they are faster."""

from dataclasses import dataclass, replace
from typing import Any

from arm_compute_py.core.data_types import FLOAT16
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import cl_costs, rewrites
from arm_compute_py.core.kernels.convolution.cl_common import (
    QUAD,
    convolution_arguments,
    convolution_source,
    cut_sum,
    summing_parts,
)
from arm_compute_py.core.kernels.convolution.cl_register_gemm import ClRegisterGemm
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.convolution.words import in_aligned_words
from arm_compute_py.core.kernels.expression import cast
from arm_compute_py.core.opencl import Launch, OpenClDevice, is_aligned
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

# An estimate: halves multiply twice as fast, and their blocks must still be added as floats.
HALF_ARITHMETIC_FACTOR = 0.65


def _has_half_arithmetic(device: OpenClDevice) -> bool:
    return "cl_khr_fp16" in device.extensions


def _as_halves(source: View, planner: Planner[Any]) -> View:
    return in_aligned_words(source, cast(source, FLOAT16), QUAD, planner)


@dataclass(frozen=True)
class ClHalfGemm(ClRegisterGemm):
    """Only the operands of the products are rounded."""

    method = "half_gemm"

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        return kernel.precision == "fp16"

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        """With only half storage, the gain is in the weights' traffic."""
        multiplying = super().cost(kernel, device) - cl_costs.LAUNCH
        if _has_half_arithmetic(device):
            multiplying *= HALF_ARITHMETIC_FACTOR
        else:
            multiplying -= cl_costs.moving(kernel.weights.size, device) ** 2 / multiplying / 2
        weights = [] if kernel.weights.is_constant else [kernel.weights]
        is_readable = kernel.input.dtype == FLOAT16 and is_aligned(kernel.input, QUAD)
        copied = weights + [kernel.input] * (0 if is_readable else 2 if kernel.depth % QUAD else 1)
        return cl_costs.LAUNCH + multiplying + sum(cl_costs.launch(0, 0, 1.5 * view.size, device) for view in copied)

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        rows, most_parts = self._settings(kernel, planner.device)
        depth, width = round_up(kernel.depth, QUAD), round_up(kernel.channels, QUAD)
        kernel = rewrites.sampled(kernel)
        kernel = replace(kernel, input=_as_halves(kernel.input, planner))
        kernel = rewrites.single_row(rewrites.channels_last(kernel, planner))

        def write(planner: Planner[Any], source: View, panels: View) -> None:
            rewrites.write_panels(planner, _as_halves(source, planner), panels)

        shape = (kernel.groups, 1, *kernel.weights.shape[2:4], depth, width)
        weights = planner.prepare("a matrix of halves", kernel.weights, shape, write, FLOAT16)
        count, length = cut_sum(depth, most_parts, QUAD)
        quads, tiles = width // QUAD, ceil_div(kernel.pixels, rows)
        with summing_parts(kernel, count, length, planner) as (launched, parts):
            in_halves = _has_half_arithmetic(planner.device)
            program = convolution_source("half_gemm.cl", launched, ROWS=rows, HALF_ARITHMETIC=in_halves)
            arguments = [*convolution_arguments(launched), weights, depth, parts]
            arguments += map(divisor, (quads, tiles, kernel.horizontal.taps))
            items = kernel.groups * count * tiles * quads
            planner.add(Launch(program, "half_gemm", arguments, (items,), self.group, in_place=launched.in_place))
