"""The Arm Compute Library has a function for each method. Here each name forces that method on the one convolution."""

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.convolution import ConvolutionLayer, DeconvolutionLayer
from arm_compute_py.runtime.program import Program

__all__ = [
    "DirectConvolutionLayer",
    "DirectDeconvolutionLayer",
    "FFTConvolutionLayer",
    "GEMMConv2d",
    "GEMMConvolutionLayer",
    "GEMMDeconvolutionLayer",
    "IndirectConvolutionLayer",
    "WinogradConvolutionLayer",
]


class DirectConvolutionLayer(ConvolutionLayer):
    """A `ConvolutionLayer` that multiplies each tap with the input where it lies, and transforms nothing."""

    methods = ("gemm", "depthwise")


class IndirectConvolutionLayer(ConvolutionLayer):
    """A `ConvolutionLayer` that is a matrix product whose rows are read through an indirection."""

    methods = ("gemm",)


class GEMMConv2d(IndirectConvolutionLayer):
    """The name that `IndirectConvolutionLayer` has on ACL's CPU back end."""


class GEMMConvolutionLayer(ConvolutionLayer):
    """A `ConvolutionLayer` that unfolds its input into a matrix (im2col), and multiplies that."""

    methods = ("im2col",)


class WinogradConvolutionLayer(ConvolutionLayer):
    """A `ConvolutionLayer` by Winograd's method: 3x3, with a stride and a dilation of one, in one group."""

    methods = ("winograd",)

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        slides = self.unpadded_slides(self.filters(weights).shape[1:3])
        if self.groups != 1 or any(slide[:3] != (3, 1, 1) for slide in slides):
            raise Error("expected a 3x3 filter with a stride and a dilation of one, in one group")
        return super().lower(program, x, weights, bias)


class FFTConvolutionLayer(ConvolutionLayer):
    """A `ConvolutionLayer` by Fourier transforms of overlapping tiles. A NaN spreads over its tiles."""

    methods = ("fft",)


class DirectDeconvolutionLayer(DeconvolutionLayer):
    """A `DeconvolutionLayer` that is direct convolutions, one for each place within a stride."""

    methods = DirectConvolutionLayer.methods


class GEMMDeconvolutionLayer(DeconvolutionLayer):
    """A `DeconvolutionLayer` that is matrix products, one for each place within a stride."""

    methods = ("gemm",)
