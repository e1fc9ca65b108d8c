"""Convolution of 8-bit integers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.convolution.kernel import ConvolutionKernel
from arm_compute_py.core.kernels.elementwise import ElementwiseKernel, assignment
from arm_compute_py.core.kernels.expression import MULTIPLY, Operand, Operation, cast
from arm_compute_py.core.kernels.reduce import ReduceKernel
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.view import View


class Rounding(NamedTuple):
    """A number of steps is clamped to [low, high] and rounded to nearest even. Then the zero point is added."""

    low: float = -math.inf
    high: float = math.inf
    zero_point: int = 0

    @classmethod
    def into(cls, result: NarrowType, low: float = -math.inf, high: float = math.inf) -> "Rounding":
        """For real values that are clamped to [low, high], and then quantized."""
        bounds = result.narrow_array(np.array([min(low, high), high], np.float32)).tolist()
        return cls(bounds[0] - result.zero_point, bounds[1] - result.zero_point, result.zero_point)


class Addition(NamedTuple):
    """A quantized add after the convolution: (steps * scale + residual's steps * residual_scale) * multiplier."""

    scale: float
    residual_scale: float
    residual_zero_point: int
    multiplier: float
    rounding: Rounding


@dataclass(frozen=True)
class IntegerConvolutionKernel(ConvolutionKernel):
    """sum = (input - its zero point) * (weights - theirs) + bias, in int32, from uint8 or int8 and an int32 bias.

    An int32 output is the sum. Otherwise it is made a float32 and multiplied, with no fused step. A float32 output is
    then clamped as by `rounding`, and an 8-bit one rounded. A `residual` is 8-bit, and comes with an `addition`.
    There is no `activation`.
    """

    family = "integer_convolution"
    channel_vectors = ("bias", "multipliers")

    input_zero_point: int = 0
    weights_zero_points: tuple[int, ...] = (0,)
    """One, or one for each group and output channel."""
    multipliers: View | None = None
    rounding: Rounding = Rounding()
    addition: Addition | None = None

    @property
    def padding_value(self) -> float:
        return self.input_zero_point

    @property
    def output_kind(self) -> str:
        """The name of C's `OutputKind`."""
        bytes_kind = "OUTPUT_BYTES_AFTER_ADD" if self.addition else "OUTPUT_BYTES"
        return {INT32: "OUTPUT_INT32", FLOAT32: "OUTPUT_FLOAT32"}.get(self.output.dtype, bytes_kind)

    @property
    def weights_fit_int8(self) -> bool:
        """After their zero points are taken off."""
        return set(self.weights_zero_points) == {0 if self.weights.dtype.kind == "i" else 128}

    @property
    def packing(self) -> str:
        """Tells apart packed forms of the centred weights."""
        return f"less {self.weights_zero_points}"

    def with_weights_zero_points(self, zero_points: Sequence[int]) -> Self:
        return replace(self, weights_zero_points=tuple(zero_points if len(set(zero_points)) > 1 else zero_points[:1]))

    def centred_weights(self, weights: View) -> Operand:
        """The weights, or their channels in another arrangement of the first two axes, less their zero points."""
        zero_points = np.array(self.weights_zero_points, np.int16)
        shape = weights.shape[:2] if zero_points.size > 1 else (1, 1)
        offsets = View.adopting(zero_points.reshape(*shape, 1, 1, 1)).broadcast_to(weights.shape)
        return Operation("subtract")(cast(weights, zero_points.dtype), offsets)


def zero_point_corrections(kernel: IntegerConvolutionKernel, planner: Planner[Any]) -> View | None:
    """What each channel's sum has too little, if the input's zero point is not taken off."""
    if not kernel.input_zero_point:
        return None

    def write(planner: Planner[Any], weights: View, corrections: View) -> None:
        terms, sums = View.empty(weights.shape, INT32), View.empty(corrections.shape, INT32)
        planner.run(assignment(cast(kernel.centred_weights(weights), INT32), terms))
        planner.run(
            ReduceKernel("sum", terms.restride((*sums.shape, terms.size // sums.size), (*terms.strides[:2], 1)), sums)
        )
        planner.run(
            ElementwiseKernel(MULTIPLY(sums, View.filled(-kernel.input_zero_point, sums.shape, INT32)), corrections)
        )

    packing = f"corrections for {kernel.input_zero_point} {kernel.packing}"
    return planner.prepare(packing, kernel.weights, kernel.weights.shape[:2], write, INT32)
