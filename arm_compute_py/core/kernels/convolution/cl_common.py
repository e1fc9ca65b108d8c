"""The arguments that the OpenCL convolution kernels share."""

from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution import rewrites
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.expression import UNCLAMPED
from arm_compute_py.core.kernels.spatial import image_struct
from arm_compute_py.core.opencl import Argument, OpenClDevice, is_aligned, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import round_up

QUAD = 4


def convolution_source(file: str, kernel: ConvolutionKernel, **definitions: int | str) -> str:
    """With the macros of `cl_kernels/convolution.h`."""
    ends = [view for view in (kernel.output, kernel.residual, kernel.bias) if view]
    return source(
        file,
        ACTIVATION=(kernel.activation or UNCLAMPED)(kernel.output).symbol,
        ALIGNED_INPUT=is_aligned(kernel.input, QUAD),
        ALIGNED_OUTPUT=all(is_aligned(view, QUAD) for view in ends),
        **definitions,
    )


def convolution_arguments(kernel: ConvolutionKernel) -> list[Argument]:
    """For CONVOLUTION_PARAMETERS."""
    activation = kernel.activation or UNCLAMPED
    struct = (
        *image_struct(kernel.input),
        *image_struct(kernel.output),
        *image_struct(kernel.residual or kernel.output),
        *kernel.vertical,
        *kernel.horizontal,
        kernel.groups,
        kernel.pixels,
        kernel.depth,
        kernel.channels,
        kernel.bias.strides[0] if kernel.bias else 0,
    )
    tensors = [kernel.input, kernel.output, kernel.residual, kernel.bias]
    return [struct, *tensors, float(activation.alpha), float(activation.beta)]


def weight_matrix(weights: View, planner: Planner[OpenClDevice]) -> View:
    """(group, channel, ...) as (group, step of the sum, channel), in rows of whole, aligned quads."""
    groups, channels, *_ = weights.shape
    steps = weights.size // (groups * channels)
    matrix = weights.move_axis(1, -1).try_reshape((groups, steps, channels))
    if matrix and not matrix.is_constant and is_aligned(matrix, QUAD):
        return matrix
    width = round_up(channels, QUAD)
    panels = rewrites.pack_panels(weights, width, planner)
    return panels.restride((groups, steps, width), (panels.strides[0], width, 1))
