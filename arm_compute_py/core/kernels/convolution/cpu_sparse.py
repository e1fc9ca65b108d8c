"""The CPU's int8 and bfloat16 products that skip zeros. `neon_kernels/zeros_compacted.h` says how."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from arm_compute_py.core.cpu import CpuDevice
from arm_compute_py.core.data_types import INT8, INT32
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cpu_common import convolution_argument
from arm_compute_py.core.kernels.convolution.cpu_gemm import (
    RECTIFIED_DENSITY,
    add_gemm,
    gemm_cycles,
    has_finite_weights,
)
from arm_compute_py.core.kernels.convolution.cpu_half import CpuHalfGemm
from arm_compute_py.core.kernels.convolution.cpu_integer import CpuIntegerGemm
from arm_compute_py.core.kernels.convolution.integer import IntegerConvolutionKernel
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.elementwise import assignment
from arm_compute_py.core.kernels.expression import Operand, cast
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

# Channels are numbered in 16 bits.
MAX_TERMS = 2**16
# Shuffles stay within such parts of a vector.
QUARTERS = 4
# For one vector of one row, and what each row costs beyond that, in the compaction and again in each panel.
COMPACTION_CYCLES, ROW_CYCLES = 4, 6


def _width(device: CpuDevice) -> int:
    return max(device.gemm_rows)


def _cycles(kernel: ConvolutionKernel, multiple: int, expects_zeros: bool, device: CpuDevice) -> float:
    words, width = kernel.depth // multiple, _width(device)
    products = gemm_cycles(
        kernel, kernel.taps, words, device, steps=words * (RECTIFIED_DENSITY if expects_zeros else 1), width=width
    )
    row = (
        kernel.taps * ceil_div(words, device.lanes) * COMPACTION_CYCLES
        + (1 + ceil_div(kernel.channels, width)) * ROW_CYCLES
    )
    return products + kernel.groups * kernel.pixels * row


def _pack_planes(packing: str, weights: View, convert: Callable[[View], Operand], planner: Planner[CpuDevice]) -> View:
    """Panels with a row for each channel, as (..., word, width) of int32. Weaving puts their columns in order."""
    lanes, width, dtype = planner.device.lanes, _width(planner.device), convert(weights).dtype
    multiple = INT32.itemsize // dtype.itemsize

    def write(planner: Planner[Any], source: View, packed: View) -> None:
        converted, panels = View.empty(source.shape, dtype), View.empty(rewrites.panel_shape(source, width), dtype)
        planner.run(assignment(convert(source), converted))
        rewrites.write_panels(planner, converted, panels)
        run = lanes // QUARTERS
        shape = (panels.size // (multiple * lanes), multiple, QUARTERS, run)
        in_order = View(panels.storage, dtype, shape, (multiple * lanes, lanes, run, 1))
        woven = View(packed.storage, dtype, shape, (multiple * lanes, run, multiple * run, 1))
        planner.run(CopyKernel(in_order.as_words(INT32), woven.as_words(INT32)))

    *outer, depth, _ = rewrites.panel_shape(weights, width)
    return planner.prepare(f"{packing} planes", weights, (*outer, depth // multiple, width), write, INT32)


@dataclass(frozen=True)
class CpuSparseHalfGemm(CpuHalfGemm):
    """It rounds a float32 input on the way, so it may suit one with no zeros too."""

    method = "sparse_half_gemm"

    def exists_on(self, device: CpuDevice) -> bool:
        return device.has_spare_pipes and super().exists_on(device)

    def accepts(self, kernel: ConvolutionKernel, device: CpuDevice) -> bool:
        is_whole = kernel.depth % 2 == 0 and 0 < kernel.taps * kernel.depth < MAX_TERMS
        return is_whole and has_finite_weights(kernel) and super().accepts(kernel, device)

    def cost(self, kernel: ConvolutionKernel, device: CpuDevice) -> float:
        return _cycles(kernel, 2, kernel.is_rectified, device)

    def emit(self, kernel: ConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        kernel = rewrites.channels_last(rewrites.sampled(kernel), planner)
        weights = _pack_planes(self.product, kernel.weights, self._rounded, planner)
        arguments = partial(convolution_argument, packed_weights=weights, zeros=kernel.depth, device=planner.device)
        add_gemm(kernel, self.product, weights, arguments, planner, skips_zeros=True)


@dataclass(frozen=True)
class CpuSparseIntegerGemm(CpuIntegerGemm):
    method = "sparse_gemm"
    skips_zeros = True

    def exists_on(self, device: CpuDevice) -> bool:
        return device.has_spare_pipes and super().exists_on(device)

    def accepts(self, kernel: IntegerConvolutionKernel, device: CpuDevice) -> bool:
        is_whole = kernel.depth % self.multiple == 0 and 0 < kernel.taps * kernel.depth < MAX_TERMS
        return is_whole and super().accepts(kernel, device)

    def _product_cycles(self, kernel: IntegerConvolutionKernel, taps: int, depth: int, device: CpuDevice) -> float:
        _, zero_point = self._converted_input(kernel, device)
        return _cycles(kernel, self.multiple, zero_point == 0, device)

    def _packed(self, kernel: IntegerConvolutionKernel, planner: Planner[CpuDevice]) -> View:
        packing = f"{self.product} {kernel.packing}"
        return _pack_planes(packing, kernel.weights, lambda source: cast(kernel.centred_weights(source), INT8), planner)
