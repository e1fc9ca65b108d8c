"""Products with narrow weights on OpenCL."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from arm_compute_py.core.data_types import is_bfloat16
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.block_product.kernel import RUN_LENGTH, BlockProductKernel
from arm_compute_py.core.kernels.convolution.cl_common import QUAD, QUAD_BYTES
from arm_compute_py.core.kernels.convolution.cl_integer import dot_products
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.opencl import Argument, Launch, OpenClDevice, OpenClVariant, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

STRIP_ROWS = 32
STRIP_QUADS = STRIP_ROWS // QUAD
TILE_ROWS = 4
# Of a work-group, for each of its quads. They meet in local memory.
SHARED_SUMS = 32
# An estimate of how many items keep one compute unit busy while some wait for memory.
ITEMS_FOR_A_UNIT = 512


def _interleave(program: str, planner: Planner[OpenClDevice], blocks: View, strips: View) -> None:
    rows, count, _ = blocks.shape
    arguments: list[Argument] = [rows, count, np.int64(blocks.strides[0]), blocks, strips.as_bytes()]
    planner.add(Launch(program, "interleave", arguments, (strips.size,)))


def _quantize(planner: Planner[OpenClDevice], floats: View, output: View) -> None:
    rows, runs = floats.shape[0], floats.shape[1] // RUN_LENGTH
    arguments: list[Argument] = [rows, runs, floats.strides[0], floats, output]
    planner.add(Launch(source("quantize_runs.cl"), "quantize_runs", arguments, (rows * runs,), (32,)))


@dataclass(frozen=True)
class ClStrips(OpenClVariant[BlockProductKernel]):
    """Each item takes the whole depth, and no local memory."""

    method = "strips"

    rows: int | None = None

    def accepts(self, kernel: BlockProductKernel, device: OpenClDevice) -> bool:
        return kernel.has_strips

    def cost(self, kernel: BlockProductKernel, device: OpenClDevice) -> float:
        """Only ranks the two styles, by the runs that an item takes in turn."""
        return ceil_div(kernel.depth, RUN_LENGTH)

    def alternatives(self, kernel: BlockProductKernel, device: OpenClDevice) -> Iterator[Self]:
        return (replace(self, rows=rows) for rows in (8, 2) if rows <= kernel.rows)

    def emit(self, kernel: BlockProductKernel, planner: Planner[OpenClDevice]) -> None:
        device, slices = planner.device, self._slices(kernel, planner.device)
        blocks = kernel.weights.block_format
        program = source(
            "block_product.cl",
            ROWS=self._rows(kernel),
            MOST_SLICES=SHARED_SUMS // self._rows(kernel) if slices else 1,
            **({"FORMAT": blocks.name} if blocks else {"IS_BFLOAT16": is_bfloat16(kernel.weights.dtype)}),
            **dot_products(device),
        )
        weights = kernel.strips(STRIP_ROWS, partial(_interleave, program), planner)
        rows = kernel.input_rows(_quantize, planner)
        pitches = (view.strides[0] for view in (rows, weights, kernel.output, kernel.residual or kernel.output))
        product = (kernel.rows, kernel.columns, kernel.depth, *pitches)
        bias = kernel.bias and with_adjacent_columns(kernel.bias, planner)
        arguments: list[Argument] = [product, rows, weights, kernel.output, bias, kernel.residual]
        quads, tiles = self._grid(kernel)
        group = (STRIP_QUADS, slices, 1) if slices else (4 * STRIP_QUADS, 1, 1)
        # Rounding the grid up gives it as many slices as the device allows a work-group.
        planner.add(Launch(program, "block_product", arguments, (quads, 1, tiles), group, in_place=kernel.in_place))

    def _rows(self, kernel: BlockProductKernel) -> int:
        return self.rows or (1 if kernel.rows == 1 else TILE_ROWS)

    def _grid(self, kernel: BlockProductKernel) -> tuple[int, int]:
        return round_up(kernel.columns, STRIP_ROWS) // QUAD, ceil_div(kernel.rows, self._rows(kernel))

    def _slices(self, kernel: BlockProductKernel, device: OpenClDevice) -> int | None:
        return None


class ClSlicedStrips(ClStrips):
    """A work-group shares out the depth, so that a product of few rows still fills a large GPU."""

    method = "sliced_strips"

    def accepts(self, kernel: BlockProductKernel, device: OpenClDevice) -> bool:
        local_bytes = SHARED_SUMS * STRIP_QUADS * QUAD_BYTES
        return kernel.has_strips and device.fits((STRIP_QUADS, self._slices(kernel, device), 1), local_bytes)

    def cost(self, kernel: BlockProductKernel, device: OpenClDevice) -> float:
        whole = super().cost(kernel, device)
        return 1 + (whole / self._slices(kernel, device) if device.has_fast_local_memory else whole)

    def _slices(self, kernel: BlockProductKernel, device: OpenClDevice) -> int:
        """At least four, which make a warp. Each gets the same number of runs, or nearly."""
        quads, tiles = self._grid(kernel)
        filling = device.compute_units * ITEMS_FOR_A_UNIT // (quads * tiles)
        wanted = min(max(filling, 4), SHARED_SUMS // self._rows(kernel))
        runs = ceil_div(kernel.depth, RUN_LENGTH)
        return ceil_div(runs, ceil_div(runs, wanted))
