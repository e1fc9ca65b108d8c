"""Dense float32 products on cores whose adders work beside their multipliers. `neon_kernels/pairs.h` says how."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from arm_compute_py.core.cpu import CpuDevice, CpuVariant
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cpu_common import convolution_argument
from arm_compute_py.core.kernels.convolution.cpu_gemm import add_gemm, gemm_cycles
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.library import declared
from arm_compute_py.core.view import Constant, View

# Of the plain product's time. It would be two thirds if the loads and the clock kept up.
SHARE_OF_CYCLES = 0.78
# To scale one row: for each vector of it, and beyond that. Each panel then costs it, and its columns, a little more.
VECTOR_CYCLES, ROW_CYCLES, EXTRA_STEPS, EXTRA_ROWS = 6, 100, 4, 2
MIN_PIXELS, MIN_DEPTH, MIN_CHANNELS = 16, 48, 96
# An input or an output whose weights are this much smaller than the others' would be lost in their rounding.
MAX_IMBALANCE = 8
MIN_DENSITY, SAMPLED_OUTPUTS = 0.9, 16
SIZES = (2.0**-30, 2.0**30)


def _weight_size(weights: View) -> float:
    """Their root mean square, or zero if they are not constant or too uneven."""
    if not isinstance(weights.storage, Constant):
        return 0
    known, layout = weights.storage.findings, ("even size", weights.shape, weights.strides, weights.offset)
    if layout not in known:
        matrix = weights.value[0, :, 0, 0]
        with np.errstate(all="ignore"):
            by_output, by_input = (np.einsum(f"oi,oi->{axis}", matrix, matrix) for axis in "oi")
            size = float(np.sqrt(by_output.mean() / matrix.shape[1]))
            is_even = all(squares.min() * MAX_IMBALANCE**2 >= squares.mean() for squares in (by_output, by_input))
        known[layout] = size if is_even and SIZES[0] < size < SIZES[1] and _are_dense(matrix) else 0
    return known[layout]


def _are_dense(matrix: Array) -> bool:
    """A matrix of mostly zeros picks some inputs out, and the others' rounding must not reach them."""
    sample = matrix[:: len(matrix) // SAMPLED_OUTPUTS or 1]
    return bool(np.count_nonzero(sample) >= MIN_DENSITY * sample.size)


def _width(device: CpuDevice) -> int:
    return int(declared().PAIRED_VECTORS * device.lanes)


@dataclass(frozen=True)
class CpuPairedGemm(CpuVariant[ConvolutionKernel]):
    method = "paired_gemm"

    def exists_on(self, device: CpuDevice) -> bool:
        return device.has_spare_pipes

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        """After a ReLU, skipping zeros saves more."""
        is_matrix = kernel.groups == kernel.taps == 1 and kernel.is_float32 and not kernel.is_rectified
        is_large = kernel.pixels >= MIN_PIXELS and kernel.depth >= MIN_DEPTH and kernel.channels >= MIN_CHANNELS
        return is_matrix and is_large and _weight_size(kernel.weights) > 0

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        steps = (kernel.depth * SHARE_OF_CYCLES + EXTRA_STEPS) * (1 + EXTRA_ROWS / kernel.pixels)
        scaling = kernel.pixels * (kernel.depth / device.lanes * VECTOR_CYCLES + ROW_CYCLES)
        return gemm_cycles(kernel, 1, kernel.depth, device, steps=steps, width=_width(device)) + scaling

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        device, size = planner.device, _weight_size(kernel.weights)
        kernel = rewrites.channels_last(kernel, planner)
        weights = rewrites.pack_panels(kernel.weights, _width(device), planner)
        arguments = partial(convolution_argument, packed_weights=weights, zeros=kernel.depth, device=device)
        add_gemm(kernel, "float32_paired", weights, arguments, planner, weight_size=size)
