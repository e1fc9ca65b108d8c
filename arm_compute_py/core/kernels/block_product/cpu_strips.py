"""Products with narrow weights on the CPU."""

from dataclasses import dataclass
from functools import partial

from arm_compute_py.core.cpu import PIECES_PER_THREAD, CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.data_types import data_type
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.block_product.kernel import RUN_LENGTH, BlockProductKernel, rows_of_bytes
from arm_compute_py.core.kernels.convolution.cpu_common import (
    FLOAT_BYTES,
    MULTIPLY_ADDS_PER_CYCLE,
    WEIGHT_BYTES_PER_CYCLE,
)
from arm_compute_py.core.kernels.convolution.cpu_half import PRECISIONS
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.kernels.elementwise import assignment
from arm_compute_py.core.kernels.expression import cast
from arm_compute_py.core.library import declared
from arm_compute_py.core.view import View
from arm_compute_py.core.window import Window, ceil_div, round_up

MAX_ROW_BLOCK = 264
# Fewer rows than this would not repay a worker's own fetching and unpacking of all the weights.
MIN_BAND_ROWS = 48
# A band of 16-bit products may end in a short tile, of a multiple of this many rows.
HALF_ROW_STEP = 2
QUANTIZE_RUN_CYCLES = 20
# Of products of bytes over those of floats, with the scaling of each group counted.
BLOCK_SPEEDUP = 3


def _interleave(name: str, planner: Planner[CpuDevice], blocks: View, strips: View) -> None:
    rows, count, _ = blocks.shape
    arguments = {"input": blocks, "output": strips, "input_pitch": blocks.strides[0], "rows": rows, "blocks": count}
    pieces = planner.device.split(strips.shape[0], 1, blocks.size)
    planner.add(CpuCommand(planner.device.kernel(f"interleave_{name}"), "InterleaveArguments", arguments, pieces))


def _quantize(planner: Planner[CpuDevice], floats: View, output: View) -> None:
    rows, runs = floats.shape[0], floats.shape[1] // RUN_LENGTH
    arguments = {"input": floats, "output": output, "input_pitch": floats.strides[0], "runs": runs}
    pieces = planner.device.split(rows, runs, rows * runs * QUANTIZE_RUN_CYCLES, column_step=1)
    planner.add(CpuCommand(planner.device.kernel("quantize_runs"), "QuantizeRunsArguments", arguments, pieces))


def _round(planner: Planner[CpuDevice], floats: View, halves: View) -> None:
    planner.run(assignment(cast(floats, halves.dtype), halves))


def _tile(kernel: BlockProductKernel, device: CpuDevice) -> tuple[int, int]:
    """The steps in which rows and columns are best cut."""
    limits, widest = declared(), max(device.gemm_rows)
    if kernel.rows <= limits.MOST_STREAMED_ROWS:
        return 1, device.lanes
    if kernel.weights.block_format:
        return limits.BLOCK_TILE_ROWS_MULTIPLE, limits.BLOCK_TILE_STRIPS * device.lanes
    return device.gemm_rows[widest], widest


def _multiplying_cycles(kernel: BlockProductKernel, device: CpuDevice) -> float:
    vectors = kernel.output.size * kernel.depth / device.lanes
    return vectors / MULTIPLY_ADDS_PER_CYCLE / (BLOCK_SPEEDUP if kernel.weights.block_format else 1)


def _pieces(kernel: BlockProductKernel, device: CpuDevice) -> list[Window]:
    """With many rows a worker keeps a band of them from layer to layer. With few, it reads only some of the weights."""
    fetching = kernel.weights.size * kernel.weights.dtype.itemsize / WEIGHT_BYTES_PER_CYCLE
    cycles = max(fetching, _multiplying_cycles(kernel, device))
    count = min(int(cycles // device.min_piece_cycles), device.threads * PIECES_PER_THREAD)
    whole = Window.covering(kernel.rows, kernel.columns)
    if device.threads == 1 or count < 2:
        return [whole]
    count -= count % device.threads if count > device.threads else 0
    divisors = (parts for parts in range(1, device.threads + 1) if device.threads % parts == 0)
    band_count = max(parts for parts in divisors if parts == 1 or kernel.rows >= parts * MIN_BAND_ROWS)
    height, width = _tile(kernel, device)
    bands = whole.split_rows(band_count, height if kernel.weights.block_format else HALF_ROW_STEP)
    return [piece for band in bands for piece in band.split_columns(ceil_div(count, len(bands)), width)]


@dataclass(frozen=True)
class CpuStrips(CpuVariant[BlockProductKernel]):
    method = "strips"

    def accepts(self, kernel: BlockProductKernel, device: CpuDevice) -> bool:
        return kernel.has_strips

    def cost(self, kernel: BlockProductKernel, device: CpuDevice) -> float:
        return _multiplying_cycles(kernel, device)

    def emit(self, kernel: BlockProductKernel, planner: Planner[CpuDevice]) -> None:
        self._multiply(kernel, kernel.format, kernel.input_rows(_quantize, planner), kernel.weights.shape[1], planner)

    def _multiply(
        self, kernel: BlockProductKernel, name: str, rows: View, blocks: int, planner: Planner[CpuDevice]
    ) -> None:
        device, limits = planner.device, declared()
        weights = kernel.strips(device.lanes, partial(_interleave, kernel.format), planner)
        # The input under a block of rows takes up to half the L2 cache.
        most_rows = min(max(device.level2_bytes // 2 // rows.shape[1], MIN_BAND_ROWS), MAX_ROW_BLOCK)
        height, width = _tile(kernel, device)
        row_block = round_up(min(kernel.rows, most_rows), height)
        arguments: dict[str, object] = {
            "input": rows,
            "weights": weights,
            "output": kernel.output,
            "bias": with_adjacent_columns(kernel.bias, planner) if kernel.bias else {},
            "residual": kernel.residual or {},
            "input_pitch": rows.strides[0],
            "strip_pitch": weights.strides[0],
            "output_pitch": kernel.output.strides[0],
            "residual_pitch": kernel.residual.strides[0] if kernel.residual else 0,
            "rows": kernel.rows,
            "blocks": blocks,
            "row_block": row_block,
        }
        scratch_bytes = limits.UNPACKED_BYTES + row_block * width * FLOAT_BYTES
        planner.add(
            CpuCommand(
                device.kernel(f"multiply_{name}_strips"),
                "BlockProductArguments",
                arguments,
                _pieces(kernel, device),
                scratch_bytes if kernel.rows > limits.MOST_STREAMED_ROWS else 0,
                in_place=kernel.in_place,
            )
        )


@dataclass(frozen=True)
class CpuHalfStrips(CpuStrips):
    """Multiplies 16-bit weights in 16 bits, where a network's precision allows that and the rows are many."""

    method = "half_strips"

    product: str

    def exists_on(self, device: CpuDevice) -> bool:
        return self.product in device.products

    def accepts(self, kernel: BlockProductKernel, device: CpuDevice) -> bool:
        is_allowed = kernel.precision == PRECISIONS[self.product] and kernel.format in ("float16", self.product)
        return is_allowed and kernel.rows > declared().MOST_STREAMED_ROWS and kernel.depth % 2 == 0

    def cost(self, kernel: BlockProductKernel, device: CpuDevice) -> float:
        return super().cost(kernel, device) / 2

    def emit(self, kernel: BlockProductKernel, planner: Planner[CpuDevice]) -> None:
        halves = planner.prepare(self.product, kernel.input, kernel.input.shape, _round, data_type(self.product))
        self._multiply(kernel, f"{self.product}_by_{kernel.format}", rows_of_bytes(halves), kernel.depth // 2, planner)
