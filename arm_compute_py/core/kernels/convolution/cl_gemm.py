"""Convolution on OpenCL as a product of input rows and a matrix of weights."""

from dataclasses import dataclass

from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cl_common import (
    QUAD,
    convolution_arguments,
    convolution_source,
    weight_matrix,
)
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.opencl import FlatVariant, Launch, OpenClDevice
from arm_compute_py.core.window import ceil_div


@dataclass(frozen=True)
class ClRegisterGemm(FlatVariant[ConvolutionKernel]):
    """Takes every convolution, on every device."""

    method = "register_gemm"

    rows: int = 4

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        kernel = rewrites.single_row(rewrites.channels_last(kernel, planner))
        weights = weight_matrix(kernel.weights, planner)
        program = convolution_source("register_gemm.cl", kernel, ROWS=self.rows)
        arguments = [*convolution_arguments(kernel), weights, *weights.strides[:2]]
        items = kernel.groups * ceil_div(kernel.pixels, self.rows) * ceil_div(kernel.channels, QUAD)
        planner.add(Launch(program, "register_gemm", arguments, (items,), self.group, in_place=kernel.in_place))
