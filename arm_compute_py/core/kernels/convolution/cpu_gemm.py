"""Convolution on the CPU as a product of input rows and packed weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from arm_compute_py.core.banding import Banding
from arm_compute_py.core.cpu import PIECES_PER_THREAD, PRODUCTS, CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cpu_blocking import Blocking
from arm_compute_py.core.kernels.convolution.cpu_common import (
    convolution_argument,
    overlapped,
    panel_width,
    product_cycles,
    shares_columns,
)
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.view import Constant, View
from arm_compute_py.core.window import Window, ceil_div

# Setting up one row for one tap, in each panel.
TAP_CYCLES = 0.5
# A piece of fewer rows would spend much of its time on fetching the weights again.
MIN_PIECE_ROWS = 96

# With less depth or fewer vectors of channels, looking for zeros costs what skipping them saves.
MIN_SPARSE_DEPTH = 32
MIN_SPARSE_VECTORS = 3
# Of the channels after a ReLU, about this share is not zero somewhere in a tile.
RECTIFIED_DENSITY = 0.65


def gemm_cycles(
    kernel: ConvolutionKernel,
    taps: int,
    words: int,
    device: CpuDevice,
    *,
    steps: float | None = None,
    width: int | None = None,
) -> float:
    """For that many taps of that many words each, which take `steps` multiplies if not one a word."""
    width = width or panel_width(kernel.channels, device)
    products = product_cycles(kernel.pixels, kernel.channels, taps * (steps or words), width, device)
    setup = kernel.pixels * taps * ceil_div(kernel.channels, width) * TAP_CYCLES
    return overlapped(kernel.groups * (products + setup), kernel.groups * kernel.channels * taps * words)


def has_finite_weights(kernel: ConvolutionKernel) -> bool:
    """An infinite weight must still meet the zeros, to give NaN."""
    return isinstance(storage := kernel.weights.storage, Constant) and storage.is_finite


def _may_skip_zeros(kernel: ConvolutionKernel, device: CpuDevice) -> bool:
    is_large = kernel.channels >= MIN_SPARSE_VECTORS * device.lanes and kernel.depth >= MIN_SPARSE_DEPTH
    return is_large and has_finite_weights(kernel)


def _sharing(kernel: ConvolutionKernel, prepares_rows: bool, device: CpuDevice) -> tuple[bool, int]:
    """Whether workers share out the columns, and how many pieces each gets."""
    if shares_columns(kernel, kernel.weights.size, device):
        return True, 1 if prepares_rows else PIECES_PER_THREAD
    return False, min(max(kernel.groups * kernel.pixels // (MIN_PIECE_ROWS * device.threads), 1), PIECES_PER_THREAD)


def add_gemm(
    kernel: ConvolutionKernel,
    product: str,
    weights: View,
    convolution: Callable[[Any], Mapping[str, object]],
    planner: Planner[CpuDevice],
    *,
    skips_zeros: bool = False,
    weight_size: float = 0,
) -> None:
    """`weights` are the packed words, and `convolution` gives the C struct."""
    device, (words, width) = planner.device, weights.shape[-2:]
    blocking = Blocking(kernel, product, words, width, skips_zeros, device)
    arguments = {
        "convolution": {**convolution(rewrites.single_row(kernel)), "depth": words},
        "product": PRODUCTS.index(product),
        "weights_group_pitch": weights.strides[0],
        "weight_size": weight_size,
        **blocking.arguments,
    }
    cycles = gemm_cycles(kernel, kernel.taps, words, device)
    by_columns, pieces_per_thread = _sharing(kernel, blocking.arguments["prepared_pitch"] > 0, device)
    pieces = device.split(
        kernel.groups * kernel.pixels,
        kernel.channels,
        cycles,
        column_step=width,
        columns_first=by_columns,
        pieces_per_thread=pieces_per_thread,
    )
    whole = Window.covering(kernel.pixels, kernel.channels)
    banding = Banding.of_pictures(
        kernel.input[0], kernel.output[0], whole, cycles, kernel.vertical, weights.storage.nbytes
    )
    planner.add(
        CpuCommand(
            device.kernel("gemm"),
            "GemmArguments",
            arguments,
            pieces,
            blocking.scratch_bytes,
            in_place=kernel.in_place,
            banding=banding if kernel.groups == 1 else None,
        )
    )


@dataclass(frozen=True)
class CpuGemm(CpuVariant[ConvolutionKernel]):
    """Takes every convolution of float32."""

    method = "gemm"

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        return kernel.is_float32

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        density = RECTIFIED_DENSITY if kernel.is_rectified and _may_skip_zeros(kernel, device) else 1
        return gemm_cycles(kernel, kernel.taps, kernel.depth, device, steps=kernel.depth * density)

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        kernel = rewrites.channels_last(kernel, planner)
        weights = rewrites.pack_panels(kernel.weights, panel_width(kernel.channels, device), planner)
        arguments = partial(convolution_argument, packed_weights=weights, zeros=kernel.depth, device=device)
        add_gemm(kernel, "float32", weights, arguments, planner, skips_zeros=_may_skip_zeros(kernel, device))


@dataclass(frozen=True)
class CpuFoldedGemm(CpuVariant[ConvolutionKernel]):
    """For first layers, whose few channels make single taps too short to be worth setting up."""

    method = "folded_gemm"

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        return kernel.is_float32 and rewrites.can_fold_columns(kernel)

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        extra_copy = kernel.input.size / 2 if kernel.input.has_adjacent_columns else 0
        return gemm_cycles(kernel, kernel.vertical.taps, kernel.horizontal.taps * kernel.depth, device) + extra_copy

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        CpuGemm().emit(rewrites.fold_columns(kernel, planner), planner)
