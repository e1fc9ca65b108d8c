"""Convolution on OpenCL as a matrix product in registers alone, which suits Mali and Adreno."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar, Self

from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import cl_costs
from arm_compute_py.core.kernels.convolution.cl_common import (
    QUAD,
    QUAD_BYTES,
    as_matrix,
    convolution_arguments,
    convolution_source,
    cut_sum,
    filter_arguments,
    filter_macros,
    readable,
    summing_parts,
    weight_matrix,
)
from arm_compute_py.core.kernels.convolution.cl_costs import Product
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, Texture
from arm_compute_py.core.window import ceil_div

PANEL_QUADS = 16
TUNED_ROWS = (1, 2, 4, 8)
# For one compute unit, in microseconds: a quad of steps for a row of an item, and the wait for its loads.
ROW_STEP = 1 / 4000
STEP_LATENCY = 0.86
# An item's weights take as long to load as this many rows take to multiply.
WEIGHT_ROWS = 0.5
# What each tap of a depthwise filter adds to a row's time, and to a step's wait.
FILTER_ROWS = 0.6
FILTER_LATENCY = 0.3


def _most_rows(kernel: ConvolutionKernel) -> int:
    """That fit in a Mali's 64 registers. Sliding a filter takes some of them, and so does gathering channels."""
    return 1 if kernel.depth % QUAD or kernel.filter_taps else 4 if kernel.is_pointwise else 2


def _estimate(product: Product, rows: int, parts: int, device: OpenClDevice) -> float:
    items = product.groups * parts * ceil_div(product.rows, rows) * ceil_div(product.columns, QUAD)
    steps = product.taps * ceil_div(product.depth, parts * QUAD)
    busy = (
        items
        / device.compute_units
        * (steps + 1)
        * (rows * (1 + FILTER_ROWS * product.filter_taps) + WEIGHT_ROWS)
        * ROW_STEP
    )
    multiplying = cl_costs.launch(
        busy, steps * STEP_LATENCY * (1 + FILTER_LATENCY * product.filter_taps), product.floats, device
    )
    return multiplying + cl_costs.adding_parts(product, parts, device)


@lru_cache(maxsize=1024)
def _ranked(product: Product, most_rows: int, device: OpenClDevice) -> list[tuple[float, int, int]]:
    """Estimates with their rows and parts, the best first."""
    counts = {cut_sum(product.depth, parts, QUAD)[0] for parts in cl_costs.part_counts(product)}
    settings = itertools.product((rows for rows in TUNED_ROWS if rows <= most_rows), counts)
    return sorted((_estimate(product, rows, parts, device), rows, parts) for rows, parts in settings)


@dataclass(frozen=True)
class ClRegisterGemm(FlatVariant[ConvolutionKernel]):
    """Takes every convolution, on every device. A field that is None follows the estimates."""

    method = "register_gemm"
    reads_texture: ClassVar[bool] = False

    rows: int | None = None
    parts: int | None = None

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        return _estimate(Product.of(kernel), *self._settings(kernel, device), device)

    def alternatives(self, kernel: ConvolutionKernel, device: OpenClDevice) -> Iterator[Self]:
        best = _ranked(Product.of(kernel), max(TUNED_ROWS), device)[: cl_costs.TUNED_SETTINGS]
        tilings = (replace(self, rows=rows, parts=parts) for _, rows, parts in best)
        by_turns = itertools.zip_longest(tilings, super().alternatives(kernel, device))
        return filter(None, itertools.chain.from_iterable(by_turns))

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        rows, most_parts = self._settings(kernel, planner.device)
        count, length = cut_sum(kernel.depth, most_parts, QUAD)
        kernel = readable(kernel, planner)
        matrix = weight_matrix(kernel.weights, planner)
        weights: list[Argument] = [Texture(matrix), matrix.offset] if self.reads_texture else [matrix]
        quads = ceil_div(kernel.channels, QUAD)
        _, batch, height, width, _ = kernel.output.shape
        panels = ceil_div(quads, PANEL_QUADS)
        grid = (ceil_div(quads, panels), ceil_div(width, rows), batch, panels)
        with summing_parts(kernel, count, length, planner) as (launched, parts):
            program = convolution_source(
                "register_gemm.cl", launched, ROWS=rows, TEXTURE=self.reads_texture, **filter_macros(kernel)
            )
            arguments = [*convolution_arguments(launched), *weights, *matrix.strides[:2], parts]
            arguments += map(divisor, (*grid, kernel.horizontal.taps))
            arguments += filter_arguments(kernel, planner)
            items = kernel.groups * count * height * math.prod(grid)
            planner.add(Launch(program, "register_gemm", arguments, (items,), self.group, in_place=launched.in_place))

    def _settings(self, kernel: ConvolutionKernel, device: OpenClDevice) -> tuple[int, int]:
        _, rows, parts = _ranked(Product.of(kernel), _most_rows(kernel), device)[0]
        return self.rows or rows, self.parts or parts


class ClTextureGemm(ClRegisterGemm):
    """The same, with constant weights read as an image."""

    method = "texture_gemm"
    reads_texture = True

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        weights = kernel.weights
        packed_pixels = weights.size // kernel.channels * ceil_div(kernel.channels, QUAD)
        pixels = weights.storage.nbytes // QUAD_BYTES if as_matrix(weights) else packed_pixels
        return weights.is_constant and pixels <= device.max_image_pixels

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        return super().cost(kernel, device) * (0.9 if cl_costs.prefers_textures(device) else 1.1)
