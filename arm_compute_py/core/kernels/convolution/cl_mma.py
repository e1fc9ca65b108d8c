"""Convolution of halves and of bytes on a GPU's matrix units."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

from arm_compute_py.core.data_types import FLOAT16, INT8, DataType
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import cl_costs, rewrites
from arm_compute_py.core.kernels.convolution.cl_common import (
    OCTET,
    convolution_arguments,
    convolution_source,
    filter_arguments,
    filter_macros,
    has_aligned_output,
)
from arm_compute_py.core.kernels.convolution.cl_costs import Product
from arm_compute_py.core.kernels.convolution.cl_integer import (
    integer_arguments,
    integer_source,
    weight_offsets,
    with_signed_weights,
)
from arm_compute_py.core.kernels.convolution.integer import IntegerConvolutionKernel, zero_point_corrections
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.convolution.rewrites import AnyConvolution
from arm_compute_py.core.kernels.convolution.words import in_aligned_words
from arm_compute_py.core.kernels.copy import CopyKernel, with_adjacent_columns
from arm_compute_py.core.kernels.elementwise import assignment
from arm_compute_py.core.kernels.expression import Operand, cast
from arm_compute_py.core.opencl import Argument, Launch, OpenClDevice, OpenClVariant, is_aligned, type_name
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

CHUNK_BYTES = 16
ALIGNMENT_BYTES = 128
WARP = 32
# Every work-group reads these few weights, and would queue for them in the shared cache.
MAX_CACHED_WEIGHTS = 16384
# Up to this depth, gathering an input that is not in whole chunks costs less than copying it.
MAX_GATHERED_DEPTH = 24


class MmaTile(NamedTuple):
    """The macros of `cl_kernels/mma_tile.h` and `mma_sums.h`."""

    rows: int
    columns: int
    chunks: int
    warp_rows: int
    warp_columns: int
    stages: int
    slices: int = 1

    @property
    def items(self) -> int:
        return self.rows // self.warp_rows * (self.columns // self.warp_columns) * self.slices * WARP

    @property
    def local_bytes(self) -> int:
        return self.stages * (self.rows + self.columns) * self.chunks * CHUNK_BYTES + ALIGNMENT_BYTES

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}x{self.chunks}"


class Timing(NamedTuple):
    """In microseconds, as fitted on an H100."""

    turn: float
    """For which one tile occupies a compute unit, which is mostly the time to fetch it."""
    ending: float
    """The same, for a work-group's start and end."""
    latency: float
    """Of a turn, for a work-group that is alone."""


TILES = {
    MmaTile(128, 128, 4, 64, 64, 2): Timing(0.33, 1.3, 0.45),
    MmaTile(128, 64, 4, 32, 64, 3): Timing(0.192, 0.46, 0.27),
    MmaTile(128, 32, 4, 32, 32, 2): Timing(0.134, 0.28, 0.29),
    MmaTile(64, 64, 8, 32, 32, 2): Timing(0.233, 0.27, 0.28),
    MmaTile(64, 32, 8, 16, 32, 3): Timing(0.140, 0.24, 0.23),
    MmaTile(32, 128, 8, 32, 32, 2): Timing(0.249, 0.23, 0.29),
    MmaTile(32, 64, 8, 16, 32, 3): Timing(0.147, 0.19, 0.23),
    MmaTile(32, 32, 8, 16, 32, 5, slices=2): Timing(0.089, 0.27, 0.17),
    MmaTile(16, 32, 16, 16, 32, 3, slices=4): Timing(0.107, 0.25, 0.21),
    MmaTile(16, 32, 16, 16, 32, 3, slices=8): Timing(0.114, 0.51, 0.18),
}
# What each way of reading the input adds to a turn for each of its chunks, and to a turn's latency.
SLIDING = 2.1e-4
GATHERING, GATHERING_LATENCY = 1.15e-3, 1.5
FILTER_TAP, FILTER_TAP_LATENCY = 4.7e-4, 0.23
# The last two also delay the first turn.
START_LATENCY = 1.5


def _estimate(product: Product, tile: MmaTile, steps: int, gathers: bool, device: OpenClDevice) -> float:
    timing = TILES[tile]
    tiles = product.groups * ceil_div(product.rows, tile.rows) * ceil_div(product.columns, tile.columns)
    turns = ceil_div(product.taps * product.depth, steps * tile.chunks)
    reading = SLIDING * (product.taps > 1) + GATHERING * gathers + FILTER_TAP * product.filter_taps
    work_group = turns * (timing.turn + reading * tile.rows * tile.chunks) + timing.ending
    latency = timing.latency + GATHERING_LATENCY * gathers + FILTER_TAP_LATENCY * product.filter_taps
    busy = ceil_div(tiles, device.compute_units) * work_group
    start = START_LATENCY if gathers or product.filter_taps else 0
    return cl_costs.launch(busy, start + turns * latency, product.floats, device)


@lru_cache(maxsize=1024)
def _ranked(product: Product, steps: int, gathers: bool, device: OpenClDevice) -> list[tuple[float, MmaTile]]:
    """Estimates with their tiles, the best first."""
    fitting = (tile for tile in TILES if device.fits((tile.items,), tile.local_bytes))
    return sorted((_estimate(product, tile, steps, gathers, device), tile) for tile in fitting)


@dataclass(frozen=True)
class _MmaGemm(OpenClVariant[AnyConvolution]):
    """With no tile, it follows the estimates."""

    steps: ClassVar[int]
    """Of the sum, in a chunk."""

    tile: MmaTile | None = None

    def exists_on(self, device: OpenClDevice) -> bool:
        return device.has_ptx_matrix_units

    def accepts(self, kernel: AnyConvolution, device: OpenClDevice) -> bool:
        return any(self.tile in (None, tile) for _, tile in self._ranked(kernel, device))

    def cost(self, kernel: AnyConvolution, device: OpenClDevice) -> float:
        gathers = self._gathers(kernel)
        copied = [] if kernel.weights.is_constant else [kernel.weights]
        copied += [] if gathers or kernel.filter_taps or self._is_in_chunks(kernel.input) else [kernel.input]
        copying = sum(cl_costs.launch(0, 0, 1.5 * view.size, device) for view in copied)
        return copying + _estimate(Product.of(kernel), self._tile(kernel, device), self.steps, gathers, device)

    def alternatives(self, kernel: AnyConvolution, device: OpenClDevice) -> Iterator[Self]:
        return (replace(self, tile=tile) for _, tile in self._ranked(kernel, device)[1:])

    def _ranked(self, kernel: AnyConvolution, device: OpenClDevice) -> list[tuple[float, MmaTile]]:
        return _ranked(Product.of(kernel), self.steps, self._gathers(kernel), device)

    def _tile(self, kernel: AnyConvolution, device: OpenClDevice) -> MmaTile:
        return self.tile or self._ranked(kernel, device)[0][1]

    def _is_in_chunks(self, image: View) -> bool:
        return image.dtype.itemsize * self.steps == CHUNK_BYTES and is_aligned(image, self.steps)

    def _gathers(self, kernel: AnyConvolution) -> bool:
        return kernel.depth <= MAX_GATHERED_DEPTH and not (kernel.filter_taps or self._is_in_chunks(kernel.input))

    def _readable(self, kernel: AnyConvolution, dtype: DataType, planner: Planner[OpenClDevice]) -> AnyConvolution:
        """With the input in chunks of that type, and the depth filled up to match, unless it is gathered."""
        if kernel.filter_taps or self._gathers(kernel):
            ends = rewrites.channels_last(replace(kernel, input=kernel.output), planner)
            return rewrites.single_row(replace(ends, input=kernel.input))
        kernel = rewrites.sampled(kernel)
        image = with_adjacent_columns(kernel.input, planner)
        image = in_aligned_words(image, cast(image, dtype), self.steps, planner, kernel.padding_value)
        return rewrites.single_row(rewrites.channels_last(replace(kernel, input=image), planner))

    def _weight_rows(
        self, kernel: AnyConvolution, packing: str, convert: Callable[[View], Operand], planner: Planner[OpenClDevice]
    ) -> View:
        """(group, channel, step of the sum), with each tap as deep as the input and each row in whole chunks."""
        depth = kernel.input.shape[-1]
        length = round_up(kernel.taps * depth, self.steps)

        def write(planner: Planner[Any], source: View, rows: View) -> None:
            if length > kernel.taps * kernel.depth:
                planner.run(CopyKernel(View.filled(0, rows.shape, rows.dtype), rows))
            taps = rows[:, :, : kernel.taps * depth].split_axis(2, (*source.shape[2:4], depth))
            values = convert(with_adjacent_columns(source, planner))
            planner.run(assignment(values, taps.slice_axis(-1, 0, kernel.depth)))

        distinct = kernel.weights[:1] if kernel.weights.strides[0] == 0 else kernel.weights
        shape = (*distinct.shape[:2], length)
        rows = planner.prepare(f"rows of {packing}, {depth} deep", distinct, shape, write, convert(distinct).dtype)
        return rows.broadcast_to((kernel.groups, *shape[1:]))

    def _macros(self, kernel: AnyConvolution, tile: MmaTile, device: OpenClDevice) -> dict[str, int | str]:
        macros = {name.upper(): value for name, value in tile._asdict().items()} | filter_macros(kernel)
        aligned = self._is_in_chunks(kernel.input)
        return macros | {
            "ALIGNED_INPUT": aligned,
            "HAS_PTX_MMA": device.has_ptx_matrix_units,
            "CACHED_WEIGHTS": kernel.weights.size <= MAX_CACHED_WEIGHTS,
        }

    def _launch(
        self, kernel: AnyConvolution, tile: MmaTile, program: str, arguments: list[Argument], weights: View
    ) -> Launch:
        grid = (ceil_div(kernel.channels, tile.columns), ceil_div(kernel.pixels, tile.rows))
        divisors = map(divisor, (*grid, kernel.input.shape[-1], kernel.horizontal.taps))
        pitches = [stride // self.steps for stride in weights.strides[:2]]
        arguments = [*arguments, weights, (*(part for parts in divisors for part in parts), *pitches)]
        items = kernel.groups * math.prod(grid) * tile.items
        return Launch(
            program, self.method, arguments, (items,), (tile.items,), group_is_fixed=True, in_place=kernel.in_place
        )


@dataclass(frozen=True)
class ClMmaHalfGemm(_MmaGemm[ConvolutionKernel]):
    method = "mma_half_gemm"
    steps = 8

    def accepts(self, kernel: ConvolutionKernel, device: OpenClDevice) -> bool:
        can_filter = not kernel.filter_taps or is_aligned(kernel.input, OCTET)
        return kernel.precision == "fp16" and can_filter and super().accepts(kernel, device)

    def emit(self, kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        tile = self._tile(kernel, planner.device)
        kernel = self._readable(kernel, FLOAT16, planner)
        weights = self._weight_rows(kernel, "halves", lambda source: cast(source, FLOAT16), planner)
        program = convolution_source(
            "mma_half_gemm.cl",
            kernel,
            ALIGNED_OUTPUT=has_aligned_output(kernel, OCTET),
            INTEGERS=False,
            OFFSET_WEIGHTS=False,
            **self._macros(kernel, tile, planner.device),
        )
        planner.add(
            self._launch(
                kernel, tile, program, [*convolution_arguments(kernel), *filter_arguments(kernel, planner)], weights
            )
        )


@dataclass(frozen=True)
class ClMmaIntegerGemm(_MmaGemm[IntegerConvolutionKernel]):
    method = "mma_integer_gemm"
    steps = 16

    def emit(self, kernel: IntegerConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        tile, dtype = self._tile(kernel, planner.device), kernel.input.dtype
        kernel = self._readable(kernel, dtype, planner)
        signed, offsets = with_signed_weights(kernel), weight_offsets(kernel)
        weights = self._weight_rows(
            kernel, "signed bytes", lambda source: cast(signed.centred_weights(source), INT8), planner
        )
        program = integer_source(
            "mma_integer_gemm.cl",
            kernel,
            INTEGERS=True,
            INPUT_BYTE=type_name(dtype),
            INPUT_BYTES="s8" if dtype == INT8 else "u8",
            OFFSET_WEIGHTS=offsets is not None,
            **self._macros(kernel, tile, planner.device),
        )
        arguments = [*integer_arguments(kernel), zero_point_corrections(signed, planner), offsets]
        planner.add(self._launch(kernel, tile, program, arguments, weights))
