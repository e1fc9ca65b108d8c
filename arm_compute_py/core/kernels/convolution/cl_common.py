"""The arguments that the OpenCL convolution kernels share, and the sums that they cut into parts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from arm_compute_py.core.data_types import FLOAT16
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.cl_divisor import divisor
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.convolution.separable import SeparableKernel
from arm_compute_py.core.kernels.expression import UNCLAMPED, Operation
from arm_compute_py.core.kernels.spatial import image_struct
from arm_compute_py.core.opencl import Argument, Launch, OpenClDevice, is_aligned, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up

QUAD = 4
OCTET = 8
QUAD_BYTES = 16
# Up to this depth, as in a first layer, gathering channels that are not adjacent costs less than copying them.
MAX_GATHERED_DEPTH = 4
_ANY_FLOATS = View.empty(())


def has_aligned_output(kernel: ConvolutionKernel, width: int = QUAD) -> bool:
    return all(is_aligned(view, width) for view in (kernel.output, kernel.residual, kernel.bias) if view)


def _symbol(activation: Operation | None) -> str:
    return (activation or UNCLAMPED)(_ANY_FLOATS).symbol


def _element(view: View) -> str:
    return "ushort" if view.dtype == FLOAT16 else "float"


def convolution_source(file: str, kernel: ConvolutionKernel, **definitions: int | str) -> str:
    """With the macros of `cl_kernels/convolution.h`. Fixing one that a kernel gains nothing from saves programs."""
    shared: dict[str, int | str] = {
        "ACTIVATION": _symbol(kernel.activation),
        "ALIGNED_INPUT": is_aligned(kernel.input, QUAD),
        "ALIGNED_OUTPUT": has_aligned_output(kernel),
        "INPUT_ELEMENT": _element(kernel.input),
        "OUTPUT_ELEMENT": _element(kernel.output),
        "RESIDUAL_ELEMENT": _element(kernel.residual or kernel.output),
        "LANES": QUAD,
        "SINGLE_ROW": kernel.is_pointwise and kernel.pixels == kernel.output.shape[3],
    }
    return source(file, **shared | definitions)


def convolution_struct(kernel: ConvolutionKernel) -> tuple[int, ...]:
    groups, _, height, width, channels = kernel.output.shape
    return (
        *image_struct(kernel.input),
        *image_struct(kernel.output),
        *image_struct(kernel.residual or kernel.output),
        *kernel.vertical,
        *kernel.horizontal,
        *divisor(width),
        *divisor(height),
        groups,
        kernel.pixels,
        kernel.depth,
        channels,
        kernel.input.strides[-1],
        kernel.bias.strides[0] if kernel.bias else 0,
    )


def convolution_arguments(kernel: ConvolutionKernel) -> list[Argument]:
    """For CONVOLUTION_PARAMETERS."""
    activation = kernel.activation or UNCLAMPED
    tensors = [kernel.input, kernel.output, kernel.residual, kernel.bias]
    return [convolution_struct(kernel), *tensors, float(activation.alpha), float(activation.beta)]


def readable(kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> ConvolutionKernel:
    """With operands that the kernels can read quickly, in one row if it is pointwise."""
    if kernel.depth > MAX_GATHERED_DEPTH:
        return rewrites.single_row(rewrites.channels_last(kernel, planner))
    ends = rewrites.channels_last(replace(kernel, input=kernel.output), planner)
    return rewrites.single_row(replace(ends, input=kernel.input))


def as_matrix(weights: View) -> View | None:
    """The weights as (group, step of the sum, channel), if they lie in rows of whole, aligned quads."""
    groups, channels, *_ = weights.shape
    matrix = weights.move_axis(1, -1).try_reshape((groups, weights.size // (groups * channels), channels))
    return matrix if matrix and is_aligned(matrix, QUAD) else None


def weight_matrix(weights: View, planner: Planner[OpenClDevice]) -> View:
    """The weights as they lie or else packed. All variants share this packing, so tuning needs no other."""
    if matrix := as_matrix(weights):
        return matrix
    width = round_up(weights.shape[1], QUAD)
    panels = rewrites.pack_panels(weights, width, planner)
    return panels.restride((weights.shape[0], panels[0].size // width, width), (panels.strides[0], width, 1))


def weight_arguments(weights: View, planner: Planner[OpenClDevice]) -> list[Argument]:
    """For WEIGHT_PARAMETERS."""
    matrix = weight_matrix(weights, planner)
    return [matrix, *matrix.strides[:2]]


def filter_macros(kernel: ConvolutionKernel) -> dict[str, int | str]:
    """Those of `cl_kernels/filter.h`."""
    if not isinstance(kernel, SeparableKernel):
        return {"FILTER_TAPS": 0, "FILTER_ACTIVATION": _symbol(None)}
    return {"FILTER_TAPS": kernel.vertical.taps, "FILTER_ACTIVATION": _symbol(kernel.filter_activation)}


def filter_arguments(kernel: ConvolutionKernel, planner: Planner[OpenClDevice]) -> list[Argument]:
    """For FILTER_PARAMETERS."""
    if not isinstance(kernel, SeparableKernel):
        return []
    matrix = weight_matrix(kernel.filter.move_axis(0, 1), planner)
    bias = kernel.filter_bias and weight_matrix(kernel.filter_bias.move_axis(0, 1)[:, :, None, None, None], planner)
    activation = kernel.filter_activation or UNCLAMPED
    return [matrix, matrix.strides[1], bias, float(activation.alpha), float(activation.beta)]


def cut_sum(steps: int, parts: int, multiple: int) -> tuple[int, int]:
    """The count and the length of at most that many parts, none of them empty."""
    length = round_up(ceil_div(steps, parts), multiple)
    return ceil_div(steps, length), length


@contextmanager
def summing_parts(
    kernel: ConvolutionKernel, count: int, length: int, planner: Planner[OpenClDevice]
) -> Iterator[tuple[ConvolutionKernel, tuple[int, ...]]]:
    """Gives the convolution to launch and its `Parts`. Several parts are then added, in a fixed order."""
    if count == 1:
        yield kernel, (*divisor(1), length, 0)
        return
    width = round_up(kernel.channels, QUAD)
    sums = View.empty((count, *kernel.output.shape[:-1], width))
    parts = (*divisor(count), length, sums.strides[0])
    yield replace(kernel, output=sums[0], bias=None, residual=None, activation=None), parts

    ending = replace(kernel, input=sums[0])
    program = convolution_source("add_parts.cl", ending, ALIGNED_OUTPUT=False, LANES=1, SINGLE_ROW=False)
    arguments = [*convolution_arguments(ending), parts, divisor(width), divisor(kernel.pixels)]
    planner.add(Launch(program, "add_parts", arguments, (sums[0].size,), in_place=kernel.in_place))
