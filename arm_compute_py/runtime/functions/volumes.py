"""Convolution and pooling over volumes, as their 2-D kernels over planes."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.convolution import ConvolutionKernel
from arm_compute_py.core.kernels.copy import pad
from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.narrow import Twin
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import Activation, activation_operation
from arm_compute_py.runtime.functions.checks import checked_integers, require_float, require_rank, require_shape
from arm_compute_py.runtime.functions.convolution import ConvolutionLayer, by_group
from arm_compute_py.runtime.functions.pooling import PoolingLayer
from arm_compute_py.runtime.functions.spatial import relabel
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program

__all__ = ["Conv3D", "Pooling3dLayer"]

Triple: TypeAlias = int | tuple[int, int, int]

# A convolution is a kernel for each volume and plane of the filter.
MAX_KERNELS = 2**16


@dataclass(frozen=True, kw_only=True)
class VolumeFunction(Function):
    """The layout is "NDHWC" or "NCDHW". Triples are (depth, height, width). `padding` also takes a (before, after)
    for each of those, "valid", "same" or "same_lower"."""

    layout: str = "NDHWC"
    stride: Triple = 1
    padding: Triple | tuple[tuple[int, int], ...] | str = 0
    dilation: Triple = 1

    def channels_last(self, x: View) -> View:
        require_choice("layout", self.layout, ("NDHWC", "NCDHW"))
        require_rank(5, x=x)
        volume = relabel(x, self.layout, "NDHWC")
        if 0 in volume.shape[1:]:
            raise Error(f"x has shape {x.shape}, expected at least one voxel and one channel")
        return volume

    def sliding(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The attributes of a 2-D Function over (height, width), and of one over (depth, anything)."""
        stride, dilation = (
            checked_integers(name, getattr(self, name), 3, minimum=1) for name in ("stride", "dilation")
        )
        padding = self.padding if isinstance(self.padding, tuple) else (self.padding,) * 3
        if len(padding) != 3:
            raise Error(f"padding is {self.padding!r}, expected one amount, or one for each of depth, height and width")
        rule = self.padding if isinstance(self.padding, str) else None
        return (
            {"stride": stride[1:], "dilation": dilation[1:], "padding": rule or padding[1:]},
            {"stride": (stride[0], 1), "dilation": (dilation[0], 1), "padding": rule or (padding[0], 0)},
        )


def _as_pictures(
    program: Program, volume: View, planes: View, slide: Slide, layers: int, groups: int
) -> tuple[View, View]:
    """With the filter's planes as more channels, in the volume and in the DOHWI weights, so that there is one sum."""
    (batch, _, height, width, inputs), (taps, *filter_shape, depth) = volume.shape, planes.shape
    item, layer, row, column, channel = volume.strides
    steps = (item, layer * slide.stride, row, column, channel * depth, layer * slide.dilation, channel)
    windows = volume.restride((batch, layers, height, width, groups, taps, depth), steps)
    pictures = program.reshape(windows, (batch * layers, height, width, taps * inputs))
    return pictures, program.reshape(planes.move_axis(0, 3), (*filter_shape, taps * depth))


@dataclass(frozen=True, kw_only=True)
class Conv3D(VolumeFunction):
    """A 3-D convolution. `weights_layout` is any order of O, D, H, W and I (the input channels of one group)."""

    weights_layout: str = "ODHWI"
    groups: int = 1
    activation: Activation = None

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        require_float(x=x, weights=weights, bias=bias)
        if not isinstance(self.weights_layout, str) or sorted(self.weights_layout) != sorted("ODHWI"):
            raise Error(f"weights_layout is {self.weights_layout!r}, expected an order of O, D, H, W and I")
        require_rank(5, weights=weights)
        [groups] = checked_integers("groups", self.groups, 1, minimum=1)
        volume, planes = self.channels_last(x), relabel(weights, self.weights_layout, "DOHWI")
        batch, depth, height, width, inputs = volume.shape
        taps, channels = planes.shape[:2]
        require_shape((channels,), bias=bias)

        flat, deep = (ConvolutionLayer(**attributes) for attributes in self.sliding())
        vertical, horizontal = flat.unpadded_slides(planes.shape[2:4])
        vertical, rows, _ = flat.slide_over(0, height, vertical)
        horizontal, columns, _ = flat.slide_over(1, width, horizontal)
        slide, layers, (before, after) = deep.slide_over(0, depth, deep.unpadded_slides((taps, 1))[0])
        if before or after:
            padded = View.empty((batch, before + depth + after, height, width, inputs))
            pad(volume, padded, (0, before, 0, 0, 0), 0.0, program.add)
            volume = padded
        if (twin := Twin.of(x)) and twin.type.is_plain_byte and Twin.of(weights):
            flat.grouped_filters(planes[0], inputs, groups)
            volume = program.widen(narrow(program, volume, twin.type), twin.type)
            pictures, filters = _as_pictures(program, volume, planes, slide, layers, groups)
            result = replace(flat, activation=self.activation).convolve(program, pictures, filters, bias, groups)
            return relabel(result.split_axis(0, (batch, layers)), "NDHWC", self.layout)

        # The planes of one volume are a batch of pictures. Each plane of the filter adds to what the others gave.
        if batch * taps > MAX_KERNELS:
            raise Error(f"the batch times the filter's depth is {batch * taps:,}, over the limit of {MAX_KERNELS:,}")
        output = View.empty((batch, layers, rows, columns, channels))
        for item in range(batch):
            total = None
            for tap in range(taps):
                last = tap == taps - 1
                filters = flat.grouped_filters(planes[tap], inputs, groups)
                result = by_group(output[item] if last else View.empty(output.shape[1:]), groups)
                pictures = by_group(volume[item, tap * slide.dilation :: slide.stride][:layers], groups)
                kernel = ConvolutionKernel(pictures, filters, result, vertical, horizontal, residual=total)
                if last:
                    shift = bias and bias.split_axis(0, filters.shape[:2])
                    kernel = replace(kernel, bias=shift, activation=activation_operation(self.activation))
                program.add(kernel)
                total = result
        return relabel(output, "NDHWC", self.layout)


@dataclass(frozen=True, kw_only=True)
class Pooling3dLayer(VolumeFunction):
    """`PoolingLayer` over volumes."""

    kind: str = field(default="max", kw_only=False)
    size: Triple | None = None
    ceil_mode: bool = False
    count_padding: bool = False

    def lower(self, program: Program, x: View) -> View:
        volume = self.channels_last(x)
        batch, depth, *plane = volume.shape
        size = volume.shape[1:4] if self.size is None else checked_integers("size", self.size, 3, minimum=1)
        pooling = PoolingLayer(self.kind, ceil_mode=self.ceil_mode, count_padding=self.count_padding)
        flat, deep = self.sliding()

        planes = replace(pooling, size=(size[1], size[2]), **flat).lower(
            program, program.reshape(volume, (batch * depth, *plane))
        )
        _, rows, columns, channels = planes.shape
        stacked = program.reshape(planes, (batch, depth, rows * columns, channels))
        pooled = replace(pooling, size=(size[0], 1), **deep).lower(program, stacked)
        return relabel(pooled.split_axis(2, (rows, columns)), "NDHWC", self.layout)
