"""Convolutions over pictures."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from arm_compute_py.core.data_types import FLOAT32, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.activation import Activation, activation_operation
from arm_compute_py.runtime.functions.checks import checked_integers, require_float, require_rank, require_shape
from arm_compute_py.runtime.functions.spatial import Pair, SlidingFunction, relabel
from arm_compute_py.runtime.program import Program

__all__ = ["ConvolutionLayer", "DeconvolutionLayer", "DepthwiseConvolutionLayer"]

# A transposed convolution is a kernel for each place within a stride that a tap reaches.
MAX_PHASES = 2**13


def by_group(image: View, groups: int) -> View:
    """(batch, height, width, channel) as (group, batch, height, width, channel within the group)."""
    return image.split_axis(-1, (groups, image.shape[-1] // groups)).move_axis(-2, 0)


@dataclass(frozen=True, kw_only=True)
class FilterFunction(SlidingFunction):
    """`weights_layout` is any order of O (output channels), H, W and I (the input channels of one group)."""

    methods: ClassVar[tuple[str, ...]] = ()
    """What a subclass forces. Otherwise a cost model chooses."""

    weights_layout: str = "OHWI"
    activation: Activation = None

    def filters(self, weights: View) -> View:
        """The weights as OHWI."""
        if not isinstance(self.weights_layout, str) or sorted(self.weights_layout) != sorted("OHWI"):
            raise Error(f"weights_layout is {self.weights_layout!r}, expected an order of O, H, W and I")
        require_rank(4, weights=weights)
        return relabel(weights, self.weights_layout, "OHWI")

    def grouped_filters(self, weights: View, depth: int, groups: int) -> View:
        """The weights as (group, O, H, W, I), for an input with `depth` channels."""
        filters = self.filters(weights)
        channels = filters.shape[0]
        if channels == 0 or channels % groups or filters.shape[3] * groups != depth:
            raise Error(
                f"weights of shape {weights.shape} ({self.weights_layout}) do not fit {depth} input channels "
                f"({self.layout}) in {groups} group{'s' * (groups > 1)}: expected I = {depth / groups:g}"
                + f" and O a multiple of {groups}"
                * (groups > 1)
            )
        return filters.split_axis(0, (groups, channels // groups))

    def convolve(self, program: Program, x: View, weights: View, bias: View | None, groups: int) -> View:
        require_float(x=x, weights=weights, bias=bias)
        kernel, output = self.convolution(x, weights, bias, groups)
        program.add(kernel)
        return output

    def convolution(
        self, x: View, weights: View, bias: View | None, groups: int, dtype: DataType = FLOAT32
    ) -> tuple[ConvolutionKernel, View]:
        """The kernel, and the result that it writes."""
        image = self.channels_last(x)
        batch, height, width, depth = image.shape
        filters = self.grouped_filters(weights, depth, groups)
        channels = groups * filters.shape[1]
        require_shape((channels,), bias=bias)
        vertical, horizontal = self.unpadded_slides(filters.shape[2:4])
        vertical, rows, _ = self.slide_over(0, height, vertical)
        horizontal, columns, _ = self.slide_over(1, width, horizontal)
        output = View.empty((batch, rows, columns, channels), dtype)
        kernel = ConvolutionKernel(
            by_group(image, groups),
            filters,
            by_group(output, groups),
            vertical,
            horizontal,
            bias=bias and bias.split_axis(0, filters.shape[:2]),
            activation=activation_operation(self.activation),
            methods=self.methods,
        )
        return kernel, self.in_layout(output)


@dataclass(frozen=True, kw_only=True)
class ConvolutionLayer(FilterFunction):
    """A 2-D convolution. A cost model picks the method."""

    groups: int = 1

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        [groups] = checked_integers("groups", self.groups, 1, minimum=1)
        return self.convolve(program, x, weights, bias, groups)


class DepthwiseConvolutionLayer(FilterFunction):
    """A convolution with a group for each input channel. The weights have I = 1, and O sets the depth multiplier."""

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        return self.convolve(program, x, weights, bias, groups=self.channels_last(x).shape[-1])


@dataclass(frozen=True, kw_only=True)
class DeconvolutionLayer(FilterFunction):
    """A transposed convolution: input i adds to the outputs i * stride - padding + tap * dilation.

    In a `weights_layout` that starts with I, as PyTorch's and ONNX's "IOHW" does, I counts all the input channels
    and O those of one group. `output_padding` adds rows and columns at the end. "same" gives stride times the input.
    """

    groups: int = 1
    output_padding: Pair = 0

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        require_float(x=x, weights=weights, bias=bias)
        [groups] = checked_integers("groups", self.groups, 1, minimum=1)
        image = self.channels_last(x)
        batch, height, width, depth = image.shape
        filters = self.grouped_filters(weights, depth, groups)
        channels = groups * filters.shape[1]
        require_shape((channels,), bias=bias)
        vertical, horizontal = self.unpadded_slides(filters.shape[2:4])
        vertical, rows = self._spread(0, height, vertical)
        horizontal, columns = self._spread(1, width, horizontal)
        output = View.empty((batch, rows, columns, channels))

        def convolve(taps: View, part: View, row_slide: Slide, column_slide: Slide) -> None:
            program.add(
                ConvolutionKernel(
                    by_group(image, groups),
                    taps,
                    by_group(part, groups),
                    row_slide,
                    column_slide,
                    bias=bias and bias.split_axis(0, filters.shape[:2]),
                    activation=activation_operation(self.activation),
                    methods=self.methods,
                )
            )

        # The outputs that are a whole number of strides apart meet the same taps, so each such set is a convolution.
        if math.prod(min(slide.stride, slide.taps) for slide in (vertical, horizontal)) > MAX_PHASES:
            raise Error(f"both the stride and the window cover more pixels than the limit of {MAX_PHASES:,}")
        phases = list(itertools.product(_phases(vertical, rows), _phases(horizontal, columns)))
        if len(phases) < min(vertical.stride, rows) * min(horizontal.stride, columns):
            # Only the bias reaches the other sets: a tap that reads padding alone gives that.
            convolve(filters[:, :, :1, :1], output, Slide(padding=-height), Slide())
        for (top, row_taps, row_slide), (left, column_taps, column_slide) in phases:
            part = output[:, top :: vertical.stride, left :: horizontal.stride]
            convolve(filters[:, :, row_taps, column_taps], part, row_slide, column_slide)
        return self.in_layout(output)

    def grouped_filters(self, weights: View, depth: int, groups: int) -> View:
        filters = self.filters(weights)
        if not self.weights_layout.startswith("I"):
            return super().grouped_filters(weights, depth, groups)
        if filters.shape[0] == 0 or depth % groups or filters.shape[3] != depth:
            raise Error(
                f"weights of shape {weights.shape} ({self.weights_layout}) do not fit {depth} input channels "
                f"({self.layout}): expected I = {depth}, a multiple of groups ({groups})"
            )
        return by_group(filters, groups)

    def _spread(self, axis: int, extent: int, slide: Slide) -> tuple[Slide, int]:
        full = slide.padded_extent(extent) + checked_integers("output_padding", self.output_padding, 2, minimum=0)[axis]
        before, after = self.sides(axis, max(full - extent * slide.stride, 0))
        outputs = extent * slide.stride if self.padding in ("same", "same_lower") else full - before - after
        if outputs < 1:
            raise Error(f"padding {self.padding!r} leaves none of the output's {full} {('rows', 'columns')[axis]}")
        return slide._replace(padding=before), outputs


def _phases(slide: Slide, outputs: int) -> Iterator[tuple[int, slice, Slide]]:
    """For each set of outputs that taps reach: its first output, those taps, last first, and how they slide."""
    step = slide.stride // math.gcd(slide.stride, slide.dilation)
    for first_tap in range(min(step, slide.taps)):
        taps = range(first_tap, slide.taps, step)
        distance, first_output = divmod(taps[-1] * slide.dilation - slide.padding, slide.stride)
        if first_output < outputs:
            dilation = step * slide.dilation // slide.stride
            yield first_output, slice(taps[-1], None, -step), Slide(len(taps), 1, dilation, distance)
