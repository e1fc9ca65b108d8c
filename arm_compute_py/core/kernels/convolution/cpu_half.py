"""Convolution on the CPU with 16-bit floats, where a network's precision asks for them and they are faster."""

from dataclasses import dataclass, replace
from functools import partial

from arm_compute_py.core.cpu import CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT16, data_type
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cpu_common import convolution_argument, panel_width
from arm_compute_py.core.kernels.convolution.cpu_gemm import add_gemm, gemm_cycles
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.convolution.words import in_whole_words, pack_words
from arm_compute_py.core.kernels.expression import Expression, Operand, Operation, cast
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

PRECISIONS = {"bfloat16": "bf16", "float16": "fp16"}
# A float16 sum takes this many terms before it joins a float32 one. That bounds its error and its size.
FLOAT16_BLOCK_WORDS = 32
CONVERSION_CYCLES = 0.15


@dataclass(frozen=True)
class CpuHalfGemm(CpuVariant[ConvolutionKernel]):
    """Only the operands of the products are rounded. Tensors between layers stay float32."""

    method = "half_gemm"

    product: str

    def exists_on(self, device: CpuDevice) -> bool:
        return self.product in device.products

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        return kernel.precision == PRECISIONS[self.product]

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        is_simple = kernel.depth % 2 == 0 and kernel.input.has_adjacent_columns
        conversion = kernel.input.size * (CONVERSION_CYCLES if is_simple else 2)
        return gemm_cycles(kernel, kernel.taps, ceil_div(kernel.depth, 2), device) + conversion

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        kernel = rewrites.sampled(kernel)
        halves = in_whole_words(kernel.input, self._rounded(kernel.input), 2, planner)
        kernel = rewrites.channels_last(replace(kernel, input=halves), planner)
        # A vector of float16 has one step of depth for twice as many columns.
        planar_lanes = 2 * device.lanes if self.product == "float16" else 0
        width = round_up(panel_width(kernel.channels, device), planar_lanes or 1)
        weights = pack_words(self.product, kernel.weights, self._rounded, 2, width, planner, planar_lanes=planar_lanes)
        arguments = partial(convolution_argument, packed_weights=weights, zeros=halves.shape[-1], device=device)
        add_gemm(
            kernel,
            self.product,
            weights,
            arguments,
            planner,
            FLOAT16_BLOCK_WORDS if self.product == "float16" else None,
        )

    def _rounded(self, x: View) -> Operand:
        if self.product == "float16":
            return cast(x, FLOAT16)
        return Expression(Operation("to_bfloat16"), (x,), data_type("uint16"))
