"""Convolution on OpenCL with a lane of a quad for each output channel, which suits narrow groups."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from arm_compute_py.core.data_types import FLOAT16
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import cl_costs, rewrites
from arm_compute_py.core.kernels.convolution.cl_common import (
    QUAD,
    QUAD_BYTES,
    convolution_arguments,
    convolution_source,
    has_aligned_output,
    weight_arguments,
)
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.convolution.separable import GROUPS_AS_CHANNELS
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, OpenClVariant, is_aligned
from arm_compute_py.core.window import ceil_div

# As (taps, stride, dilation), along both axes.
SQUARE_FILTERS = {(taps, stride, 1) for taps in (3, 5, 7) for stride in (1, 2)}
# For one compute unit, from its cache.
READS_PER_MICROSECOND = 20_000
READ_LATENCY = 0.45
# From this many for each compute unit, taller columns still leave enough items.
TALL_COLUMN_OUTPUTS = 8192


def _is_depthwise(kernel: ConvolutionKernel) -> bool:
    return kernel.groups > 1 and rewrites.can_be_depthwise(kernel)


def _is_square(kernel: ConvolutionKernel) -> bool:
    alike = kernel.vertical[:3] == kernel.horizontal[:3]
    return alike and kernel.vertical[:3] in SQUARE_FILTERS and kernel.depth == 1 and _is_depthwise(kernel)


def is_unrolled(kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
    """Whether the device has the registers to take a whole filter at once."""
    return kernel.taps == 9 and _is_square(kernel) and cl_costs.prefers_local_memory(device)


def column_rows(kernel: ConvolutionKernel, device: OpenClDevice) -> int:
    """The outputs of a column that one item takes."""
    is_large = kernel.output.size >= TALL_COLUMN_OUTPUTS * device.compute_units
    return 8 // kernel.vertical.stride if is_large and is_unrolled(kernel, device) else 2


def _as_channels(kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> ConvolutionKernel:
    """As the kernels see it: one group, in which each output channel reads the input channel of its own number."""
    kernel = rewrites.as_depthwise(kernel, planner)
    return replace(
        kernel,
        input=kernel.input.permute(GROUPS_AS_CHANNELS),
        weights=kernel.weights.move_axis(0, 1),
        output=kernel.output.permute(GROUPS_AS_CHANNELS),
        bias=kernel.bias and kernel.bias.move_axis(0, 1),
        residual=kernel.residual and kernel.residual.permute(GROUPS_AS_CHANNELS),
    )


def _tiled(
    kernel: ConvolutionKernel, rows: int, columns: int, lanes: int, planner: Planner[OpenClDevice]
) -> tuple[list[Argument], int]:
    """The arguments for tiles of that size, and how many tiles there are."""
    _, batch, height, width, channels = kernel.output.shape
    grid = (ceil_div(channels, lanes), ceil_div(width, columns), ceil_div(height, rows))
    arguments = [*convolution_arguments(kernel), *weight_arguments(kernel.weights, planner), *map(divisor, grid)]
    return arguments, batch * math.prod(grid)


def _estimate(kernel: ConvolutionKernel, products_per_read: int, waits: int, device: OpenClDevice) -> float:
    product = cl_costs.Product.of(kernel)
    reads = product.outputs * kernel.taps * kernel.depth / products_per_read
    busy = reads / (READS_PER_MICROSECOND * device.compute_units)
    repeats_input = kernel.depth > 1 or kernel.channels > 1
    rearranging = cl_costs.launch(0, 0, 2 * kernel.input.size * kernel.channels, device) if repeats_input else 0
    return rearranging + cl_costs.launch(busy, waits * READ_LATENCY, product.floats, device)


class ClDepthwise(FlatVariant[ConvolutionKernel]):
    """Any filter, tap by tap."""

    method = "depthwise"

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        return _is_depthwise(kernel)

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        return _estimate(kernel, 1, kernel.taps * kernel.depth, device)

    def tiling(self, kernel: ConvolutionKernel, device: OpenClDevice) -> dict[str, int]:
        return {"TAPS": 0, "STRIDE": 1, "ROWS": 1, "UNROLLED": False}

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        tiling = self.tiling(kernel, planner.device)
        kernel = _as_channels(kernel, planner)
        aligned = is_aligned(kernel.input, QUAD) and has_aligned_output(kernel)
        lanes = QUAD if aligned else 1
        program = convolution_source(
            "depthwise.cl",
            kernel,
            ALIGNED_INPUT=aligned,
            ALIGNED_OUTPUT=aligned,
            SINGLE_ROW=False,
            LANES=lanes,
            **tiling,
        )
        arguments, tiles = _tiled(kernel, tiling["ROWS"], 1, lanes, planner)
        planner.add(Launch(program, "depthwise", arguments, (tiles,), self.group, in_place=kernel.in_place))


@dataclass(frozen=True)
class ClTiledDepthwise(ClDepthwise):
    """The common square filters, where neighbouring outputs share their loads in registers."""

    method = "tiled_depthwise"

    rows: int | None = None

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        return _is_square(kernel)

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        if kernel.input.dtype == FLOAT16 and is_unrolled(kernel, device):
            return _estimate(kernel, 8, 1, device)
        return _estimate(kernel, 2, kernel.horizontal.taps, device)

    def alternatives(self, kernel: ConvolutionKernel, device: OpenClDevice) -> Iterator[Self]:
        yield from (replace(self, rows=rows) for rows in (4, 8, 2, 1))
        yield from super().alternatives(kernel, device)

    def tiling(self, kernel: ConvolutionKernel, device: OpenClDevice) -> dict[str, int]:
        taps, stride, _, _ = kernel.vertical
        rows = self.rows or column_rows(kernel, device)
        return {"TAPS": taps, "STRIDE": stride, "ROWS": rows, "UNROLLED": is_unrolled(kernel, device)}


@dataclass(frozen=True)
class ClLocalDepthwise(OpenClVariant[ConvolutionKernel]):
    """The same filters, where a work-group's outputs share their loads in local memory."""

    method = "local_depthwise"
    side = 8

    quads: int = 8
    rows: int = 4

    @property
    def group(self) -> tuple[int, int]:
        return self.quads, self.side**2 // self.rows

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        pixels = kernel.vertical.padded_extent(self.side) ** 2 + kernel.taps
        return _is_square(kernel) and cl_costs.fits_locally(self.group, pixels * self.quads * QUAD_BYTES, device)

    def cost(self, kernel: ConvolutionKernel, device: OpenClDevice) -> float:
        return _estimate(kernel, 4, 1, device) * cl_costs.local_memory_factor(device)

    def alternatives(self, kernel: ConvolutionKernel, device: OpenClDevice) -> Iterator[Self]:
        others = (replace(self, quads=quads, rows=rows) for quads, rows in ((8, 2), (4, 2), (4, 4), (8, 8), (16, 4)))
        return (other for other in others if other.accepts(kernel, device))

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        kernel = _as_channels(kernel, planner)
        taps, stride, _, _ = kernel.vertical
        program = convolution_source(
            "local_depthwise.cl", kernel, TAPS=taps, STRIDE=stride, SIDE=self.side, QUADS=self.quads, ROWS=self.rows
        )
        arguments, tiles = _tiled(kernel, self.side, self.side, self.quads * QUAD, planner)
        items = (tiles * self.quads, self.group[1])
        planner.add(
            Launch(
                program, "local_depthwise", arguments, items, self.group, group_is_fixed=True, in_place=kernel.in_place
            )
        )
