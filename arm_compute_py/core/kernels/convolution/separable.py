"""A depthwise convolution and the pointwise one after it, as one OpenCL kernel."""

import math
from dataclasses import dataclass, replace
from typing import Any

from arm_compute_py.core.data_types import FLOAT16, FLOAT32
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.expression import Operation
from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.opencl import OpenClDevice, OpenClVariant, is_aligned
from arm_compute_py.core.view import View

FILTER_SIDES = (3, 5)
GROUPS_AS_CHANNELS = (4, 1, 2, 3, 0)


@dataclass(frozen=True, kw_only=True)
class SeparableKernel(ConvolutionKernel):
    """The slides are the depthwise filter's, and the weights are 1x1. There is one group, of aligned quads."""

    family = "separable_convolution"

    filter: View
    filter_bias: View | None
    filter_activation: Operation | None
    """The depthwise convolution's own weights, bias and activation."""

    @property
    def taps(self) -> int:
        return 1

    @property
    def filter_taps(self) -> int:
        return self.vertical.taps * self.horizontal.taps

    @classmethod
    def joining(cls, depthwise: ConvolutionKernel, pointwise: ConvolutionKernel) -> "SeparableKernel | None":
        source, middle = (view.permute(GROUPS_AS_CHANNELS) for view in (depthwise.input, depthwise.output))
        side = depthwise.vertical.taps
        is_square = all(
            slide.taps == side and slide.dilation == 1 for slide in (depthwise.vertical, depthwise.horizontal)
        )
        is_depthwise = depthwise.depth == depthwise.channels == 1 and is_square and side in FILTER_SIDES
        reads_it = pointwise.is_pointwise and pointwise.input.steps_like(middle)
        has_extras = depthwise.residual or depthwise.methods or pointwise.methods
        if has_extras or not (is_depthwise and reads_it and is_aligned(source, 4)):
            return None
        return cls(
            source,
            pointwise.weights,
            pointwise.output,
            depthwise.vertical,
            depthwise.horizontal,
            pointwise.bias,
            pointwise.residual,
            pointwise.activation,
            pointwise.precision,
            filter=depthwise.weights,
            filter_bias=depthwise.bias,
            filter_activation=depthwise.activation,
        )

    def apart(self) -> tuple[ConvolutionKernel, ConvolutionKernel]:
        middle = View.empty((*self.output.shape[:4], self.depth), FLOAT16 if self.precision == "fp16" else FLOAT32)
        source, result = (view.permute(GROUPS_AS_CHANNELS) for view in (self.input, middle))
        depthwise = ConvolutionKernel(source, self.filter, result, self.vertical, self.horizontal, self.filter_bias)
        pointwise = ConvolutionKernel(middle, self.weights, self.output, Slide(), Slide(), self.bias, self.residual)
        return (
            replace(depthwise, activation=self.filter_activation, precision=self.precision),
            replace(pointwise, activation=self.activation, precision=self.precision),
        )


@dataclass(frozen=True)
class ClApart(OpenClVariant[SeparableKernel]):
    """The two kernels after all. They were joined as that seemed better, so only a tuner chooses this."""

    method = "apart"

    def cost(self, kernel: SeparableKernel, device: OpenClDevice) -> float:
        return math.inf

    def emit(self, kernel: SeparableKernel, planner: Planner[Any]) -> None:
        for part in kernel.apart():
            planner.run(part)
