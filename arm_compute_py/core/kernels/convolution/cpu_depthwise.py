"""Convolution on the CPU with a vector lane for each output channel, which suits narrow groups."""

from dataclasses import dataclass
from typing import Any

from arm_compute_py.core.banding import Banding
from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import is_bfloat16
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cpu_common import FLOAT_BYTES, POINTER_BYTES, convolution_argument
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.window import Window, ceil_div

TILE_WIDTH = 4
TILED_FILTERS = {(3, 1), (3, 2), (5, 1), (5, 2)}


@dataclass(frozen=True)
class CpuDepthwise(CpuVariant[ConvolutionKernel]):
    """Any filter, tap by tap."""

    method = "depthwise"
    tap_cycles = 1.5

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        return kernel.groups > 1 and rewrites.can_be_depthwise(kernel)

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        vectors = ceil_div(kernel.groups * kernel.channels, device.lanes)
        rearranging = 0 if kernel.depth == kernel.channels == 1 else kernel.input.size * kernel.channels
        return kernel.pixels * (vectors + 1) * (kernel.taps * kernel.depth * self.tap_cycles + 2) + rearranging

    def filter_name(self, kernel: ConvolutionKernel) -> str:
        """How the C kernel's name ends."""
        return ""

    def prepare(self, kernel: Any, planner: Planner[CpuDevice]) -> tuple[str, dict[str, object]]:
        """How the C kernel's name begins, and its arguments."""
        weights = rewrites.pack_panels(kernel.weights.move_axis(0, 1), planner.device.lanes, planner)
        name = "depthwise_bfloat16" if is_bfloat16(kernel.input.dtype) else "depthwise"
        return name, convolution_argument(kernel, weights, kernel.groups, planner.device)

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        kernel = rewrites.as_depthwise(kernel, planner)
        channels = kernel.groups
        name, arguments = self.prepare(kernel, planner)
        _, batch, height, _, _ = kernel.output.shape
        source, result = (view.move_axis(0, -1) for view in (kernel.input, kernel.output))
        cycles = self.cost(kernel, device)
        pieces = device.split(batch * height, channels, cycles, column_step=4 * device.lanes)
        planner.add(
            CpuCommand(
                device.kernel(name + self.filter_name(kernel)),
                "Convolution",
                arguments,
                pieces,
                scratch_bytes=kernel.taps * TILE_WIDTH * POINTER_BYTES + channels * FLOAT_BYTES,
                in_place=kernel.in_place,
                banding=Banding.of_pictures(
                    source, result, Window.covering(batch * height, channels), cycles, kernel.vertical
                ),
            )
        )


@dataclass(frozen=True)
class CpuTiledDepthwise(CpuDepthwise):
    """The common square filters, where neighbouring outputs share their loads."""

    method = "tiled_depthwise"
    tap_cycles = 0.7

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        taps, stride, dilation, _ = kernel.vertical
        square = kernel.horizontal[:3] == kernel.vertical[:3] and kernel.depth == 1 and 1 in (stride, dilation)
        return square and (taps, stride) in TILED_FILTERS and super().accepts(kernel, device)

    def filter_name(self, kernel: ConvolutionKernel) -> str:
        taps, stride, _, _ = kernel.vertical
        return f"_{taps}x{taps}_s{stride}"
