"""Convolution on OpenCL as a matrix product through tiles in local memory, which suits desktop GPUs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import cl_costs
from arm_compute_py.core.kernels.convolution.cl_common import (
    QUAD,
    QUAD_BYTES,
    convolution_arguments,
    convolution_source,
    cut_sum,
    filter_arguments,
    filter_macros,
    readable,
    summing_parts,
    weight_arguments,
)
from arm_compute_py.core.kernels.convolution.cl_costs import Product
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.opencl import Launch, OpenClDevice, OpenClVariant
from arm_compute_py.core.window import ceil_div


class Tile(NamedTuple):
    """The macros of `cl_kernels/local_tile.h`."""

    rows: int
    columns: int
    depth: int
    item_rows: int
    item_columns: int
    slices: int = 1
    buffers: int = 2
    transposed: bool = False

    @property
    def items(self) -> int:
        return self.rows // self.item_rows * (self.columns // self.item_columns) * self.slices

    @property
    def local_bytes(self) -> int:
        spare_quads = self.depth if self.transposed else self.rows if self.depth >= 8 * QUAD else 0
        operands = (self.rows + self.columns) * self.depth + spare_quads * QUAD
        sums = self.slices * self.rows * self.columns if self.slices > 1 else 0
        return max(self.buffers * operands, sums) // QUAD * QUAD_BYTES

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}x{self.depth}"


# With the microseconds for which multiplying one such tile occupies a compute unit.
TILES = {
    Tile(128, 64, 16, 8, 8, transposed=True): 0.75,
    Tile(64, 128, 16, 8, 8, transposed=True): 0.73,
    Tile(64, 64, 16, 8, 4, transposed=True): 0.39,
    Tile(128, 32, 16, 8, 4): 0.455,
    Tile(128, 16, 16, 4, 4): 0.325,
    Tile(64, 32, 32, 4, 4): 0.46,
    Tile(32, 32, 32, 4, 4): 0.245,
    Tile(48, 64, 32, 6, 4, slices=2): 0.675,
    Tile(48, 32, 64, 6, 4, slices=4): 0.7,
    Tile(16, 32, 32, 4, 4, slices=4): 0.13,
    Tile(28, 32, 128, 7, 4, slices=8, buffers=1): 1.06,
    Tile(32, 16, 128, 4, 4, slices=8, buffers=1): 0.625,
    Tile(16, 32, 128, 8, 4, slices=16, buffers=1): 0.55,
    Tile(16, 16, 256, 4, 4, slices=16, buffers=1): 0.73,
    Tile(8, 16, 256, 4, 4, slices=32, buffers=1): 0.51,
}
# In microseconds: to gather one input of a tile where quads will not do, and to end one sum of one slice.
GATHERING = 1.45e-4
ENDING = 1e-4
# A work-group that is alone in its compute unit takes at least this long for each tile.
TILE_LATENCY = 0.42
# What each tap of a depthwise filter adds to a turn for each input, and to its latency for each of an item's quads.
FILTER_TAP, FILTER_TAP_LATENCY = 8e-5, 0.046


def _estimate(product: Product, tile: Tile, parts: int, device: OpenClDevice) -> float:
    tiles = product.groups * parts * ceil_div(product.rows, tile.rows) * ceil_div(product.columns, tile.columns)
    turns = ceil_div(product.taps * product.depth, parts * tile.depth)
    turn = TILES[tile] + (GATHERING * tile.rows * tile.depth if product.depth % QUAD else 0)
    turn += FILTER_TAP * product.filter_taps * tile.rows * tile.depth
    busy = ceil_div(tiles, device.compute_units) * (turns * turn + ENDING * tile.rows * tile.columns * tile.slices)
    latency = TILE_LATENCY + FILTER_TAP_LATENCY * product.filter_taps * ceil_div(
        tile.rows * tile.depth, QUAD * tile.items
    )
    multiplying = cl_costs.launch(busy, turns * latency, product.floats, device)
    return multiplying + cl_costs.adding_parts(product, parts, device)


@lru_cache(maxsize=1024)
def _ranked(product: Product, device: OpenClDevice) -> list[tuple[float, Tile, int]]:
    """Estimates with their tiles and parts, the best first."""
    return sorted(
        (_estimate(product, tile, parts, device), tile, parts)
        for tile in TILES
        if cl_costs.fits_locally((tile.items,), tile.local_bytes, device)
        for parts in {
            cut_sum(product.taps * product.depth, most, tile.depth)[0] for most in cl_costs.part_counts(product)
        }
    )


@dataclass(frozen=True)
class ClLocalGemm(OpenClVariant[ConvolutionKernel]):
    """A field that is None follows the estimates."""

    method = "local_gemm"

    tile: Tile | None = None
    parts: int | None = None

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        return any(self.tile in (None, tile) for _, tile, _ in _ranked(Product.of(kernel), device))

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        estimate = _estimate(Product.of(kernel), *self._settings(kernel, device), device)
        return estimate * cl_costs.local_memory_factor(device)

    def alternatives(self, kernel: ConvolutionKernel, device: OpenClDevice) -> Iterator[Self]:
        next_best = _ranked(Product.of(kernel), device)[1 : 1 + 2 * cl_costs.TUNED_SETTINGS]
        return (replace(self, tile=tile, parts=parts) for _, tile, parts in next_best)

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        tile, most_parts = self._settings(kernel, planner.device)
        count, length = cut_sum(kernel.taps * kernel.depth, most_parts, tile.depth)
        kernel = readable(kernel, planner)
        weights = weight_arguments(kernel.weights, planner)
        grid = (ceil_div(kernel.channels, tile.columns), ceil_div(kernel.pixels, tile.rows))
        macros = {name.upper(): value for name, value in tile._asdict().items()}
        with summing_parts(kernel, count, length, planner) as (launched, parts):
            arguments = [*convolution_arguments(launched), *weights, parts]
            arguments += map(divisor, (*grid, kernel.depth, kernel.horizontal.taps))
            arguments += filter_arguments(kernel, planner)
            planner.add(
                Launch(
                    convolution_source("local_gemm.cl", launched, **macros, **filter_macros(kernel)),
                    "local_gemm",
                    arguments,
                    (kernel.groups * count * math.prod(grid) * tile.items,),
                    (tile.items,),
                    group_is_fixed=True,
                    in_place=launched.in_place,
                )
            )

    def _settings(self, kernel: ConvolutionKernel, device: OpenClDevice) -> tuple[Tile, int]:
        _, tile, parts = _ranked(Product.of(kernel), device)[0]
        return self.tile or tile, self.parts or parts


@dataclass(frozen=True)
class ClMatrixVector(OpenClVariant[ConvolutionKernel]):
    """For a few rows, as in a classifier's last layer."""

    method = "matrix_vector_gemm"
    max_rows = 4
    adding_slices = 0.5
    step_latency = 0.2

    quads: int = 2
    slices: int = 128

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        fits = cl_costs.fits_locally((self.quads, self.slices), self.quads * self.slices * QUAD_BYTES, device)
        return fits and kernel.is_pointwise and kernel.pixels <= self.max_rows

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        work_groups = kernel.groups * kernel.pixels * ceil_div(kernel.channels, self.quads * QUAD)
        busy = ceil_div(work_groups, device.compute_units) * self.adding_slices
        waiting = ceil_div(kernel.depth, self.slices) * self.step_latency
        estimate = cl_costs.launch(busy, waiting, kernel.pixels * kernel.weights.size, device)
        return estimate * cl_costs.local_memory_factor(device)

    def alternatives(self, kernel: ConvolutionKernel, device: OpenClDevice) -> Iterator[Self]:
        others = (replace(self, quads=quads, slices=slices) for quads, slices in ((4, 64), (8, 32), (1, 256), (4, 16)))
        return (other for other in others if other.accepts(kernel, device))

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        kernel = readable(kernel, planner)
        program = convolution_source(
            "matrix_vector.cl", kernel, ALIGNED_INPUT=False, SINGLE_ROW=False, QUADS=self.quads, SLICES=self.slices
        )
        panels = ceil_div(kernel.channels, self.quads * QUAD)
        arguments = [*convolution_arguments(kernel), *weight_arguments(kernel.weights, planner)]
        arguments += map(divisor, (panels, kernel.pixels))
        items, group = (kernel.groups * kernel.pixels * panels * self.quads, self.slices), (self.quads, self.slices)
        planner.add(
            Launch(program, "matrix_vector", arguments, items, group, group_is_fixed=True, in_place=kernel.in_place)
        )
