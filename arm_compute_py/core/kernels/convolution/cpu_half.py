"""Convolution on the CPU with 16-bit floats, where a network's precision asks for them and they are faster."""

from dataclasses import dataclass, replace
from functools import partial

from arm_compute_py.core.cpu import CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT32, data_type
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cpu_common import convolution_argument, panel_width
from arm_compute_py.core.kernels.convolution.cpu_gemm import add_gemm, gemm_cycles
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.convolution.words import folded_in_words, in_whole_words, pack_words
from arm_compute_py.core.kernels.expression import Operand, cast
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

PRECISIONS = {"bfloat16": "bf16", "float16": "fp16"}
CONVERSION_CYCLES = 0.15


@dataclass(frozen=True)
class CpuHalfGemm(CpuVariant[ConvolutionKernel]):
    """The operands of the products are rounded. With bfloat16, the tensors on either side may be stored so too."""

    method = "half_gemm"

    product: str

    def exists_on(self, device: CpuDevice) -> bool:
        return self.product in device.products

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        return kernel.precision == PRECISIONS[self.product]

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        is_simple = kernel.depth % 2 == 0 and kernel.input.has_adjacent_columns
        conversion = kernel.input.size * (CONVERSION_CYCLES * (kernel.input.dtype == FLOAT32) if is_simple else 2)
        return gemm_cycles(kernel, kernel.taps, ceil_div(kernel.depth, 2), device) + conversion

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        kernel = rewrites.sampled(kernel)
        self._multiply(
            replace(kernel, input=in_whole_words(kernel.input, self._rounded(kernel.input), 2, planner)), planner
        )

    def _multiply(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        kernel = rewrites.channels_last(kernel, planner)
        # A vector of float16 has one step of depth for twice as many columns.
        planar_lanes = 2 * device.lanes if self.product == "float16" else 0
        width = round_up(panel_width(kernel.channels, device), planar_lanes or 1)
        weights = pack_words(self.product, kernel.weights, self._rounded, 2, width, planner, planar_lanes=planar_lanes)
        arguments = partial(
            convolution_argument, packed_weights=weights, zeros=round_up(kernel.depth, 2), device=device
        )
        add_gemm(kernel, self.product, weights, arguments, planner)

    def _rounded(self, x: View) -> Operand:
        return cast(x, data_type(self.product))


class CpuFoldedHalfGemm(CpuHalfGemm):
    """For first layers."""

    method = "folded_half_gemm"

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        return rewrites.can_fold_columns(kernel) and super().accepts(kernel, device)

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        words = ceil_div(kernel.horizontal.taps * kernel.depth, 2)
        return gemm_cycles(kernel, kernel.vertical.taps, words, device) + kernel.input.size / 2

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        self._multiply(folded_in_words(kernel, self._rounded(kernel.input), 2, planner), planner)
