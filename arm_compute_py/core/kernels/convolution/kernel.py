"""What a convolution computes."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from arm_compute_py.core.data_types import FLOAT32
from arm_compute_py.core.kernel import Device, Kernel, Variant
from arm_compute_py.core.kernels.expression import Operation
from arm_compute_py.core.kernels.spatial import Slide
from arm_compute_py.core.view import View


@dataclass(frozen=True)
class ConvolutionKernel(Kernel):
    """output = activation(input * weights + bias + residual), with zeros round the input.

    Input, output and residual are (group, batch, height, width, channel), and the output's channels are adjacent.
    Weights are (group, output channel, height, width, input channel), and the bias (group, output channel).
    A batched matrix product is a 1x1 convolution with a group for each matrix.
    On OpenCL, with a precision of "fp16", the input, the output and the residual may each be float16.
    """

    family = "convolution"
    takes_any_pitch = True

    channel_vectors: ClassVar[tuple[str, ...]] = ("bias",)
    """The fields that are (group, output channel)."""

    input: View
    weights: View
    output: View
    vertical: Slide = Slide()
    horizontal: Slide = Slide()
    bias: View | None = None
    residual: View | None = None
    activation: Operation | None = None
    precision: str | None = None
    """Either "fp16" or "bf16" lets a variant round the input and the weights to that, where it is faster."""
    is_rectified: bool = False
    """The input comes from a ReLU, and so probably has many zeros. Only estimates of cost may rely on it."""
    methods: tuple[str, ...] = ()
    """If there are any, only variants whose method contains one of these words may run it."""

    def able_variants(self, device: Device) -> list[Variant[Any, Any]]:
        able = super().able_variants(device)
        return [variant for variant in able if not self.methods or any(word in variant.method for word in self.methods)]

    @property
    def padding_value(self) -> float:
        return 0.0

    @property
    def groups(self) -> int:
        return self.weights.shape[0]

    @property
    def channels(self) -> int:
        """Of one group's output."""
        return self.weights.shape[1]

    @property
    def depth(self) -> int:
        """The channels of one group's input."""
        return self.weights.shape[4]

    @property
    def taps(self) -> int:
        return self.vertical.taps * self.horizontal.taps

    @property
    def filter_taps(self) -> int:
        """Of a depthwise filter that comes first, if there is one."""
        return 0

    @property
    def pixels(self) -> int:
        """Of the output, over the whole batch."""
        return math.prod(self.output.shape[1:4])

    @property
    def is_pointwise(self) -> bool:
        same_pixels = self.input.shape[:4] == self.output.shape[:4]
        return same_pixels and self.vertical.is_identity and self.horizontal.is_identity

    @property
    def is_float32(self) -> bool:
        return all(view.dtype == FLOAT32 for view in (self.input, self.output, self.residual) if view)

    @property
    def in_place(self) -> list[tuple[View, View]]:
        return [] if self.residual is None else [(self.residual, self.output)]
