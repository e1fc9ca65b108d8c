"""The same convolution in the forms that particular kernels take, on any back end."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.copy import CopyKernel, pad, reshape_with_adjacent_columns, with_adjacent_columns
from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

AnyConvolution = TypeVar("AnyConvolution", bound=ConvolutionKernel)


def channels_last(kernel: AnyConvolution, planner: Planner[Any]) -> AnyConvolution:
    """With adjacent channels in the input and the residual, and with contiguous vectors."""
    return replace(
        kernel,
        input=with_adjacent_columns(kernel.input, planner),
        residual=kernel.residual and with_adjacent_columns(kernel.residual, planner),
        **_changed_vectors(kernel, planner.contiguous),
    )


def _changed_vectors(kernel: ConvolutionKernel, change: Callable[[View], View]) -> dict[str, Any]:
    return {name: change(vector) for name in kernel.channel_vectors if (vector := getattr(kernel, name))}


def single_row(kernel: AnyConvolution) -> AnyConvolution:
    """A pointwise convolution with all its pixels in one row, where the strides allow."""
    if not kernel.is_pointwise:
        return kernel
    images = {name: view for name in ("input", "output", "residual") if (view := getattr(kernel, name))}
    rows = {
        name: view.try_reshape((kernel.groups, 1, 1, kernel.pixels, view.shape[-1])) for name, view in images.items()
    }
    return replace(kernel, **rows) if all(rows.values()) else kernel


def sampled(kernel: AnyConvolution) -> AnyConvolution:
    """A strided 1x1 filter over only the pixels that it reads, so that no others are converted."""
    _, _, height, width, _ = kernel.output.shape
    vertical, horizontal = kernel.vertical, kernel.horizontal
    pixels = kernel.input[:, :, :: vertical.stride, :: horizontal.stride][:, :, :height, :width]
    if kernel.taps > 1 or vertical.padding or horizontal.padding or pixels.shape[2:4] != (height, width):
        return kernel
    return replace(kernel, input=pixels, vertical=Slide(), horizontal=Slide())


def can_fold_columns(kernel: ConvolutionKernel) -> bool:
    horizontal = kernel.horizontal
    return kernel.groups == 1 and horizontal.taps > 1 and horizontal.dilation == 1 and horizontal.padding >= 0


def fold_columns(kernel: AnyConvolution, planner: Planner[Any], spare: int = 0) -> AnyConvolution:
    """Each row of the filter as one deep tap, for inputs with few channels.

    In a contiguous, padded copy of the input, the pixels under a row of the filter are adjacent.
    `spare` more elements may be read after each.
    """
    horizontal, width = kernel.horizontal, kernel.output.shape[3]
    *outer, input_width, depth = kernel.input.shape
    columns = max(horizontal.padded_extent(width) + ceil_div(spare, depth), horizontal.padding + input_width)
    padded = View.empty((*outer, columns, depth), kernel.input.dtype)
    pad(kernel.input, padded, (0, 0, 0, horizontal.padding, 0), kernel.padding_value, planner.run)
    folded_depth = horizontal.taps * depth
    return replace(
        kernel,
        input=padded.restride((*outer, width, folded_depth), (*padded.strides[:3], horizontal.stride * depth, 1)),
        weights=reshape_with_adjacent_columns(kernel.weights, (*kernel.weights.shape[:3], 1, folded_depth), planner),
        horizontal=Slide(),
    )


def can_be_depthwise(kernel: ConvolutionKernel) -> bool:
    output = _merge_groups(kernel.output)
    adjacent_taps = kernel.depth == 1 or kernel.horizontal.dilation == 1
    return output is not None and output.has_adjacent_columns and adjacent_taps


def as_depthwise(kernel: AnyConvolution, planner: Planner[Any]) -> AnyConvolution:
    """With one input and one output channel in each group, and adjacent groups, for narrow groups of any width.

    A group's input is repeated for each of its outputs, and its channels become neighbouring pixels.
    """
    groups, batch, height, width, depth = kernel.input.shape
    channels = groups * kernel.channels
    repeated = (
        kernel.input.move_axis(0, -1)
        .insert_axis(-1)
        .broadcast_to((batch, height, width, depth, groups, kernel.channels))
    )
    taps, stride, dilation, padding = kernel.horizontal

    def by_channel(view: View, shape: tuple[int, ...]) -> View:
        return reshape_with_adjacent_columns(view, (*shape, channels), planner).move_axis(-1, 0).insert_axis(-1)

    pixels = kernel.output.shape[1:4]
    weights_shape = (channels, 1, kernel.vertical.taps, taps * depth, 1)
    return replace(
        kernel,
        input=by_channel(repeated, (batch, height, width * depth)),
        weights=kernel.weights.try_reshape(weights_shape)
        or reshape_with_adjacent_columns(kernel.weights, weights_shape, planner),
        output=by_channel(kernel.output.move_axis(0, -2), pixels),
        horizontal=Slide(taps * depth, stride * depth, dilation, padding * depth),
        residual=kernel.residual and by_channel(kernel.residual.move_axis(0, -2), pixels),
        **_changed_vectors(kernel, lambda vector: by_channel(vector, ())),
    )


def _merge_groups(image: View) -> View | None:
    return image.move_axis(0, -2).try_reshape((*image.shape[1:4], image.shape[0] * image.shape[4]))


def panel_shape(weights: View, width: int) -> tuple[int, ...]:
    groups, channels, *filter_shape = weights.shape
    return (groups, ceil_div(channels, width), *filter_shape, width)


def write_panels(planner: Planner[Any], weights: View, panels: View) -> None:
    """(group, channel, ...) as (group, panel, ..., channel within the panel). The last panel ends in zeros."""
    width = panels.shape[-1]
    whole = weights.shape[1] // width
    split = weights[:, : whole * width].split_axis(1, (whole, width))
    planner.run(CopyKernel(split.move_axis(2, -1), panels[:, :whole]))
    if whole < panels.shape[1]:
        rest = weights[:, whole * width :].move_axis(1, -1)
        pad(rest, panels[:, whole], [0] * rest.rank, 0.0, planner.run)


def pack_panels(weights: View, width: int, planner: Planner[Any]) -> View:
    """Weights that every group shares are packed once, and broadcast."""
    shape = panel_shape(weights, width)
    distinct = weights[:1] if weights.strides[0] == 0 else weights
    return planner.prepare(f"panels of {width}", distinct, panel_shape(distinct, width), write_panels).broadcast_to(
        shape
    )
