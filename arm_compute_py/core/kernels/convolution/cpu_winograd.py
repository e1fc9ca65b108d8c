"""3x3 convolution on the CPU with fewer multiplies."""

from dataclasses import dataclass

from arm_compute_py.core.cpu import CACHE_LINE, CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cpu_common import (
    FLOAT_BYTES,
    POINTER_BYTES,
    convolution_argument,
    overlapped,
    panel_width,
    product_cycles,
    shares_columns,
)
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

CACHE_LINE_FLOATS = CACHE_LINE // FLOAT_BYTES
# To transform one vector at one position of a tile, on the way in or out.
TRANSFORM_CYCLES = 3.5
MIN_TILE_BLOCK = 12
MAX_TILE_BLOCK = 64


@dataclass(frozen=True)
class CpuWinograd(CpuVariant[ConvolutionKernel]):
    """F(tile x tile, 3x3). Larger tiles multiply less, but have more weights to fetch."""

    method = "winograd"

    tile: int

    @property
    def positions(self) -> int:
        return (self.tile + 2) ** 2

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        return kernel.groups == 1 and all(slide[:3] == (3, 1, 1) for slide in (kernel.vertical, kernel.horizontal))

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        tiles = self._tile_count(kernel)
        products = product_cycles(tiles, kernel.channels, kernel.depth, panel_width(kernel.channels, device), device)
        vectors = ceil_div(kernel.depth, device.lanes) + ceil_div(kernel.channels, device.lanes)
        weights = kernel.depth * kernel.channels
        repacking = 0 if kernel.weights.is_constant else weights
        return self.positions * (overlapped(products, weights) + tiles * (vectors * TRANSFORM_CYCLES + 1) + repacking)

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        kernel = rewrites.channels_last(kernel, planner)
        width, tiles = panel_width(kernel.channels, device), self._tile_count(kernel)
        shape = (ceil_div(kernel.channels, width), self.positions, kernel.depth, width)
        weights = planner.prepare(f"{self.name} panels of {width}", kernel.weights, shape, self._write_weights)

        depth = round_up(kernel.depth, device.lanes)
        tile_bytes = self.positions * (depth + width) * FLOAT_BYTES
        weight_bytes = weights.size * FLOAT_BYTES
        # Small weights stay in the L2 cache beside the tiles. Large ones stream through it, once for each block.
        room = max(device.level2_bytes * 3 // 4 - weight_bytes, 0) or device.level2_bytes * 7 // 8
        tile_block = min(max(room // tile_bytes, MIN_TILE_BLOCK), MAX_TILE_BLOCK, tiles)
        # The extra line keeps the positions of a tile out of each other's cache sets.
        input_pitch, product_pitch = (
            round_up(tile_block * row, 2 * CACHE_LINE_FLOATS) + CACHE_LINE_FLOATS for row in (depth, width)
        )
        arguments = {
            "convolution": convolution_argument(kernel, weights, kernel.depth, device),
            "tile_size": self.tile,
            "panel_width": width,
            "tile_block": tile_block,
            "input_pitch": input_pitch,
            "product_pitch": product_pitch,
        }
        scratch_bytes = (
            self.positions * (input_pitch + product_pitch) + width
        ) * FLOAT_BYTES + 2 * tile_block * POINTER_BYTES
        # Every piece transforms its own rows' inputs and fetches its own columns' weights, so there are few.
        pieces = device.split(
            tiles,
            kernel.channels,
            self.cost(kernel, device),
            column_step=width,
            columns_first=shares_columns(kernel, weights.size, device),
            pieces_per_thread=min(ceil_div(tiles, tile_block * device.threads), 4),
        )
        planner.add(
            CpuCommand(
                device.kernel("winograd"),
                "WinogradArguments",
                arguments,
                pieces,
                scratch_bytes,
                in_place=kernel.in_place,
            )
        )

    def _tile_count(self, kernel: ConvolutionKernel) -> int:
        _, batch, height, width, _ = kernel.output.shape
        return batch * ceil_div(height, self.tile) * ceil_div(width, self.tile)

    def _write_weights(self, planner: Planner[CpuDevice], weights: View, transformed: View) -> None:
        count, _, depth, width = transformed.shape
        panels = View.empty(rewrites.panel_shape(weights, width))
        rewrites.write_panels(planner, weights, panels)
        arguments = {"input": panels, "output": transformed, "tile_size": self.tile, "panel_size": depth * width}
        pieces = planner.device.split(count, depth * width, transformed.size / 4, column_step=width)
        planner.add(
            CpuCommand(planner.device.kernel("winograd_weights"), "WinogradWeightsArguments", arguments, pieces)
        )
