"""Integer convolution on the CPU. Every variant gives the same bits."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from arm_compute_py.core.cpu import CpuDevice, CpuVariant
from arm_compute_py.core.data_types import FLOAT32, DataType
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.cpu_common import convolution_argument, panel_width
from arm_compute_py.core.kernels.convolution.cpu_depthwise import CpuDepthwise, CpuTiledDepthwise
from arm_compute_py.core.kernels.convolution.cpu_gemm import add_gemm, gemm_cycles
from arm_compute_py.core.kernels.convolution.integer import IntegerConvolutionKernel, zero_point_corrections
from arm_compute_py.core.kernels.convolution.words import folded_in_words, in_whole_words, pack_words
from arm_compute_py.core.kernels.expression import Operand, Operation, cast
from arm_compute_py.core.library import declared
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

INT8, INT16, UINT8 = map(np.dtype, ("int8", "int16", "uint8"))
CHANNELS_IN_A_STEP = {"int16": 2, "int8": 4, "int8_matrix": 8}
# A float32 holds any sum of this many products of bytes exactly.
MAX_FLOAT_TERMS = 2**24 // 255**2
CONVERSION_CYCLES = 0.06


def _byte_format(dtype: DataType, zero_point: int) -> tuple[int, int]:
    return (128, zero_point + 128) if dtype == INT8 else (0, zero_point)


def _byte_type(device: CpuDevice) -> DataType:
    """Of the input to a dot product."""
    return INT8 if device.int8_input_is_signed else UINT8


def _shift_between(have: DataType, want: DataType) -> int:
    return int(np.iinfo(want).min - np.iinfo(have).min)


def _arguments(
    kernel: IntegerConvolutionKernel, weights: View, zeros: int, device: CpuDevice, corrections: View | None = None
) -> dict[str, object]:
    rule: dict[str, object] = {
        "kind": getattr(declared(), kernel.output_kind),
        "input_format": _byte_format(kernel.input.dtype, kernel.input_zero_point),
        "multipliers": kernel.multipliers or (),
        "corrections": corrections or (),
        "rounding": kernel.rounding,
    }
    if (addition := kernel.addition) and kernel.residual:
        rule |= {
            "residual_format": _byte_format(kernel.residual.dtype, addition.residual_zero_point),
            "total_rounding": addition.rounding,
            "scale": addition.scale,
            "residual_scale": addition.residual_scale,
            "total_multiplier": addition.multiplier,
        }
    return convolution_argument(kernel, weights, zeros, device) | {"requantization": rule}


@dataclass(frozen=True)
class CpuIntegerGemm(CpuVariant[IntegerConvolutionKernel]):
    """The "int16" product takes everything. The others need weights that fit int8."""

    method = "gemm"
    skips_zeros = False

    product: str

    @property
    def multiple(self) -> int:
        return CHANNELS_IN_A_STEP[self.product]

    def exists_on(self, device: CpuDevice) -> bool:
        return self.product in device.products

    def accepts(self, kernel: IntegerConvolutionKernel, device: CpuDevice) -> bool:
        return self.product == "int16" or kernel.weights_fit_int8

    def cost(self, kernel: IntegerConvolutionKernel, device: CpuDevice) -> float:
        uneven = kernel.depth % self.multiple or not kernel.input.has_adjacent_columns
        converts = self._input_type(device) != kernel.input.dtype
        conversion = kernel.input.size * (2 if uneven else CONVERSION_CYCLES * converts)
        return self._product_cycles(kernel, kernel.taps, kernel.depth, device) + conversion

    def emit(self, kernel: IntegerConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        kernel = rewrites.sampled(kernel)
        converted, zero_point = self._converted_input(kernel, planner.device)
        image = in_whole_words(kernel.input, converted, self.multiple, planner)
        self._multiply(replace(kernel, input=image, input_zero_point=zero_point), planner)

    def _product_cycles(self, kernel: IntegerConvolutionKernel, taps: int, depth: int, device: CpuDevice) -> float:
        steps = ceil_div(depth, self.multiple)
        return gemm_cycles(kernel, taps, steps * (2 if self.product == "int8_matrix" else 1), device, steps=steps)

    def _input_type(self, device: CpuDevice) -> DataType:
        return INT16 if self.product == "int16" else _byte_type(device)

    def _converted_input(self, kernel: IntegerConvolutionKernel, device: CpuDevice) -> tuple[Operand, int]:
        """In the type that the instruction takes, and the zero point that it then has."""
        x, wanted = kernel.input, self._input_type(device)
        if wanted == x.dtype:
            return x, kernel.input_zero_point
        shift = -kernel.input_zero_point if wanted == INT16 else _shift_between(x.dtype, wanted)
        return Operation("add")(cast(x, wanted), View.filled(shift, x.shape, wanted)), kernel.input_zero_point + shift

    def _packed(self, kernel: IntegerConvolutionKernel, planner: Planner[CpuDevice]) -> View:
        device, is_wide = planner.device, self.product == "int16"
        return pack_words(
            f"{self.product} {kernel.packing}",
            kernel.weights,
            lambda source: cast(kernel.centred_weights(source), INT16 if is_wide else INT8),
            self.multiple,
            panel_width(kernel.channels, device),
            planner,
            planar_lanes=device.lanes if is_wide and device.int16_weights_are_planar else 0,
        )

    def _multiply(self, kernel: IntegerConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        device = planner.device
        kernel = rewrites.channels_last(kernel, planner)
        weights = self._packed(kernel, planner)
        corrections = zero_point_corrections(kernel, planner)
        arguments = partial(
            _arguments,
            weights=weights,
            zeros=round_up(kernel.depth, self.multiple),
            device=device,
            corrections=corrections,
        )
        add_gemm(kernel, self.product, weights, arguments, planner, skips_zeros=self.skips_zeros)


class CpuFoldedIntegerGemm(CpuIntegerGemm):
    """For first layers."""

    method = "folded_gemm"

    def accepts(self, kernel: IntegerConvolutionKernel, device: CpuDevice) -> bool:
        return rewrites.can_fold_columns(kernel) and super().accepts(kernel, device)

    def cost(self, kernel: IntegerConvolutionKernel, device: CpuDevice) -> float:
        depth = kernel.horizontal.taps * kernel.depth
        return self._product_cycles(kernel, kernel.vertical.taps, depth, device) + kernel.input.size / 2

    def emit(self, kernel: IntegerConvolutionKernel, planner: Planner[CpuDevice]) -> None:
        converted, zero_point = self._converted_input(kernel, planner.device)
        self._multiply(
            folded_in_words(replace(kernel, input_zero_point=zero_point), converted, self.multiple, planner), planner
        )


class _OfBytes(CpuDepthwise):
    def accepts(self, kernel: Any, device: CpuDevice) -> bool:
        is_exact = kernel.taps * kernel.depth <= MAX_FLOAT_TERMS
        return is_exact and kernel.output_kind == "OUTPUT_BYTES" and super().accepts(kernel, device)

    def prepare(self, kernel: IntegerConvolutionKernel, planner: Planner[CpuDevice]) -> tuple[str, dict[str, object]]:
        def as_floats(source: View) -> Operand:
            return cast(kernel.centred_weights(source), FLOAT32)

        weights = pack_words(
            f"floats {kernel.packing}", kernel.weights.move_axis(0, 1), as_floats, 1, planner.device.lanes, planner
        )
        return "depthwise_bytes", _arguments(kernel, weights, kernel.groups, planner.device)


class CpuIntegerDepthwise(_OfBytes):
    pass


class CpuTiledIntegerDepthwise(_OfBytes, CpuTiledDepthwise):
    pass


class CpuDotDepthwise(_OfBytes, CpuTiledDepthwise):
    """3x3 filters, with a column of the filter in each word."""

    method = "dot_depthwise"
    tap_cycles = 0.3

    def exists_on(self, device: CpuDevice) -> bool:
        return "int8" in device.products

    def accepts(self, kernel: Any, device: CpuDevice) -> bool:
        return (
            kernel.vertical.span == kernel.vertical.taps == 3
            and kernel.weights_fit_int8
            and super().accepts(kernel, device)
        )

    def filter_name(self, kernel: Any) -> str:
        return ""

    def prepare(self, kernel: IntegerConvolutionKernel, planner: Planner[CpuDevice]) -> tuple[str, dict[str, object]]:
        device, multiple = planner.device, CHANNELS_IN_A_STEP["int8"]
        columns = kernel.weights.move_axis(0, 1).move_axis(2, -1)
        weights = pack_words(
            f"columns {kernel.packing}",
            columns,
            lambda source: cast(kernel.centred_weights(source), INT8),
            multiple,
            multiple * device.lanes,
            planner,
        )
        zero_point = kernel.input_zero_point + _shift_between(kernel.input.dtype, _byte_type(device))
        corrections = zero_point_corrections(replace(kernel, input_zero_point=zero_point), planner)
        return "depthwise_dot", _arguments(kernel, weights, kernel.groups, device, corrections)


CPU_INTEGER_VARIANTS: tuple[CpuVariant[Any], ...] = (
    *(kind(product) for kind in (CpuIntegerGemm, CpuFoldedIntegerGemm) for product in CHANNELS_IN_A_STEP),
    CpuIntegerDepthwise(),
    CpuTiledIntegerDepthwise(),
    CpuDotDepthwise(),
)
