"""Integer convolution on OpenCL, with the same bits as on the CPU."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT8, INT32, DataType
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.cl_chain import bits_name
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import cl_costs, rewrites
from arm_compute_py.core.kernels.convolution.cl_common import QUAD, convolution_source, convolution_struct
from arm_compute_py.core.kernels.convolution.cl_depthwise import column_rows, is_unrolled
from arm_compute_py.core.kernels.convolution.integer import (
    Addition,
    IntegerConvolutionKernel,
    Rounding,
    zero_point_corrections,
)
from arm_compute_py.core.kernels.convolution.words import in_whole_words, pack_words
from arm_compute_py.core.kernels.expression import cast
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, is_aligned
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

WORD_BYTES = 4
WIDE_LOAD_WORDS = 4
NO_ADDITION = Addition(0, 0, 0, 0, Rounding())
# Rough times in microseconds, for one step of a quad's sums: in a busy compute unit, and for an item alone.
QUAD_STEP, STEP_LATENCY = 1.3e-4, 0.05


def _estimate(quads: int, steps: int, device: OpenClDevice) -> float:
    return cl_costs.launch(quads * steps * QUAD_STEP / device.compute_units, steps * STEP_LATENCY, 0, device)


def _flip(dtype: DataType) -> int:
    """What makes a byte signed, and is then missing from its zero point."""
    return 128 if dtype.kind == "u" else 0


def with_signed_weights(kernel: IntegerConvolutionKernel) -> IntegerConvolutionKernel:
    """Its centred weights fit int8, whatever the real zero points are."""
    return replace(kernel, weights_zero_points=(_flip(kernel.weights.dtype),))


def weight_offsets(kernel: IntegerConvolutionKernel) -> View | None:
    """What those weights are then too large by, for each group and channel."""
    excess = np.subtract(kernel.weights_zero_points, _flip(kernel.weights.dtype), dtype=INT32)
    return None if kernel.weights_fit_int8 else View.adopting(np.resize(excess, kernel.weights.shape[:2]))


def integer_arguments(kernel: IntegerConvolutionKernel) -> list[Argument]:
    """For INTEGER_PARAMETERS."""
    addition = kernel.addition or NO_ADDITION
    input_flip, residual_flip = _flip(kernel.input.dtype), _flip((kernel.residual or kernel.input).dtype)
    formats = (
        input_flip,
        kernel.input_zero_point - input_flip,
        residual_flip,
        addition.residual_zero_point - residual_flip,
    )
    with np.errstate(over="ignore"):
        roundings = [
            (np.float32(low), np.float32(high), zero) for low, high, zero in (kernel.rounding, addition.rounding)
        ]
    scales = (addition.scale, addition.residual_scale, addition.multiplier)
    rule = struct.pack("=4i 2fi 2fi 3f", *formats, *roundings[0], *roundings[1], *scales)
    tensors = [kernel.input, kernel.output, kernel.residual, kernel.bias, kernel.multipliers]
    return [convolution_struct(kernel), rule, *tensors]


def integer_source(file: str, kernel: IntegerConvolutionKernel, **definitions: int | str) -> str:
    """The kernel's channels are those that lie together."""
    output = {"OUTPUT_KIND": kernel.output_kind, "OUTPUT_TYPE": bits_name(kernel.output.dtype)}
    return convolution_source(
        file, replace(kernel, output=replace(kernel.output, dtype=FLOAT32), bias=None), **output, **definitions
    )


def dot_products(device: OpenClDevice) -> dict[str, bool]:
    """The macros of `cl_kernels/byte_dots.h`."""
    return {
        "HAS_KHRONOS_DOT": "cl_khr_integer_dot_product" in device.extensions,
        "HAS_ARM_DOT": "cl_arm_integer_dot_product_int8" in device.extensions,
        "HAS_ARM_DOT_ACCUMULATE": "cl_arm_integer_dot_product_accumulate_int8" in device.extensions,
        "HAS_PTX_DOT": device.has_ptx_dot_product,
    }


@dataclass(frozen=True)
class ClIntegerGemm(FlatVariant[IntegerConvolutionKernel]):
    """Takes every integer convolution, on every device."""

    method = "register_gemm"

    rows: int | None = None

    def cost(self, kernel: IntegerConvolutionKernel, device: OpenClDevice) -> float:
        quads = kernel.groups * kernel.pixels * ceil_div(kernel.channels, QUAD)
        filling = 2 * cl_costs.LAUNCH if kernel.depth % WORD_BYTES else 0
        return filling + _estimate(quads, kernel.taps * ceil_div(kernel.depth, WORD_BYTES), device)

    def alternatives(self, kernel: IntegerConvolutionKernel, device: OpenClDevice) -> Iterator[Self]:
        yield from (replace(self, rows=rows) for rows in (8, 4, 2, 1) if rows <= kernel.pixels)
        yield from super().alternatives(kernel, device)

    def emit(self, kernel: IntegerConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        kernel = rewrites.sampled(kernel)
        image = in_whole_words(kernel.input, kernel.input, WORD_BYTES, planner, kernel.input_zero_point)
        kernel = rewrites.single_row(rewrites.channels_last(replace(kernel, input=image), planner))

        # More rows than these would not fit in a Mali's 64 registers.
        embedded_rows = 3 if kernel.is_pointwise else 2
        rows = self.rows or (4 if cl_costs.prefers_local_memory(planner.device) else embedded_rows)

        # Both operands become signed, since Arm's dot product takes no mixed signs.
        signed = replace(
            with_signed_weights(kernel), input_zero_point=kernel.input_zero_point - _flip(kernel.input.dtype)
        )
        weights = pack_words(
            "signed bytes",
            kernel.weights,
            lambda source: cast(signed.centred_weights(source), INT8),
            WORD_BYTES,
            round_up(kernel.channels, QUAD),
            planner,
        )
        offsets = weight_offsets(kernel)

        program = integer_source(
            "integer_gemm.cl",
            kernel,
            ROWS=rows,
            WORDS=WIDE_LOAD_WORDS if is_aligned(kernel.input, WIDE_LOAD_WORDS * WORD_BYTES) else 1,
            OFFSET_WEIGHTS=offsets is not None,
            **dot_products(planner.device),
        )
        quads, tiles = ceil_div(kernel.channels, QUAD), ceil_div(kernel.pixels, rows)
        arguments = [*integer_arguments(kernel), zero_point_corrections(signed, planner), offsets, weights]
        arguments += map(divisor, (quads, tiles, kernel.horizontal.taps))
        items = kernel.groups * tiles * quads
        planner.add(Launch(program, "integer_gemm", arguments, (items,), self.group, in_place=kernel.in_place))


class ClIntegerDepthwise(FlatVariant[IntegerConvolutionKernel]):
    """A lane for each output channel, which suits narrow groups."""

    method = "depthwise"

    def accepts(self, kernel: IntegerConvolutionKernel, device: OpenClDevice) -> bool:
        return kernel.groups > 1 and rewrites.can_be_depthwise(kernel)

    def cost(self, kernel: IntegerConvolutionKernel, device: OpenClDevice) -> float:
        quads = kernel.pixels * ceil_div(kernel.groups * kernel.channels, QUAD)
        return _estimate(quads, kernel.taps * kernel.depth, device)

    def emit(self, kernel: IntegerConvolutionKernel, planner: Planner[OpenClDevice]) -> None:
        kernel = rewrites.as_depthwise(kernel, planner)
        weights = pack_words(
            f"int32 {kernel.packing}",
            kernel.weights.move_axis(0, 1),
            lambda source: cast(kernel.centred_weights(source), INT32),
            1,
            round_up(kernel.groups, QUAD),
            planner,
        )
        images = {name: view for name in ("input", "output", "residual") if (view := getattr(kernel, name))}
        by_channel = replace(kernel, **{name: view.permute((4, 1, 2, 3, 0)) for name, view in images.items()})
        rows = column_rows(kernel, planner.device) if is_unrolled(kernel, planner.device) else 1
        stride = kernel.vertical.stride if rows > 1 else 1
        program = integer_source("integer_depthwise.cl", by_channel, ROWS=rows, STRIDE=stride, SINGLE_ROW=False)
        _, batch, height, width, _ = kernel.output.shape
        quads, tiles_down = ceil_div(kernel.groups, QUAD), ceil_div(height, rows)
        arguments = [*integer_arguments(kernel), weights, divisor(quads), divisor(tiles_down)]
        items = batch * tiles_down * width * quads
        planner.add(Launch(program, "integer_depthwise", arguments, (items,), self.group, in_place=kernel.in_place))
