"""Normalizations that take their statistics from the input."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import reduce as fold
from typing import ClassVar, NamedTuple

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import pad
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, MULTIPLY_ADD, Operand, Operation
from arm_compute_py.core.kernels.normalize import NormalizeKernel
from arm_compute_py.core.view import View, inverse_order
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_axes, checked_integers, require_float, require_shape
from arm_compute_py.runtime.functions.reduction import reduce, starts_with_short_runs
from arm_compute_py.runtime.functions.spatial import SpatialFunction, channel_axis
from arm_compute_py.runtime.program import Program, empty_like

__all__ = [
    "GroupNorm",
    "InstanceNormalizationLayer",
    "L2NormalizeLayer",
    "LayerNorm",
    "MeanStdDevNormalizationLayer",
    "NormalizationLayer",
    "RMSNorm",
]

# A longer row would leave the cache between the passes over it, and would keep one core busy alone.
MAX_FUSED_ROW = 1 << 16
MAX_WINDOW = 255
SUBTRACT = Operation("subtract")


class Statistics(NamedTuple):
    """As in `NormalizeKernel`."""

    centres: bool = True
    factor: float = 1.0
    epsilon: float = 0.0
    floor: float = 0.0


def standardize(
    program: Program,
    x: View,
    axes: Sequence[int],
    statistics: Statistics,
    scale: View | None = None,
    shift: View | None = None,
) -> View:
    """Over some axes, with a scale and a shift that broadcast to x. The fastest axes take one kernel."""
    require_float(x=x, scale=scale, shift=shift)
    if x.size == 0:
        return x
    affine = [(scale or View.filled(1.0)).broadcast_to(x.shape), (shift or View.filled(0.0)).broadcast_to(x.shape)]
    order = [*(axis for axis in x.order if axis not in axes), *(axis for axis in x.order if axis in axes)]
    shape = (*(x.shape[axis] for axis in order if axis not in axes), math.prod(x.shape[axis] for axis in axes))
    rows, *factors = (view.permute(order).try_reshape(shape) for view in (x, *affine))
    if rows is None or not rows.has_adjacent_columns or shape[-1] > MAX_FUSED_ROW:
        return program.compute(MULTIPLY_ADD(_by_reductions(program, x, axes, statistics), *affine))

    fused = [view for view in factors if view and (view.has_adjacent_columns or view.strides[-1] == 0)]
    row_scale, row_shift = fused if len(fused) == 2 else (View.filled(1.0, shape), View.filled(0.0, shape))
    output = View.empty(shape)
    program.add(NormalizeKernel(rows, output, row_scale, row_shift, *statistics))
    result = program.reshape(output, x.permute(order).shape).permute(inverse_order(order))
    return result if len(fused) == 2 else program.compute(MULTIPLY_ADD(result, *affine))


def _by_reductions(program: Program, x: View, axes: Sequence[int], statistics: Statistics) -> Operand:
    mean = reduce(program, "sum", x, axes, mean=True) if statistics.centres else None
    variance = reduce(program, "sum_square", x, axes, mean=True, centre=mean)
    spread = Operation("linear", statistics.factor, statistics.epsilon)(variance)
    factor = program.compute(Operation("rsqrt")(Operation("clamp", statistics.floor, math.inf)(spread)))
    if starts_with_short_runs(x, axes):
        # Repeated along the run, they merge with the axis before it into rows that are worth walking.
        fastest = [axis for axis in x.order if x.shape[axis] > 1][-1]
        shape = [x.shape[axis] if axis == fastest else extent for axis, extent in enumerate(factor.shape)]
        factor = _repeated(program, factor, empty_like(x, shape))
        mean = mean and _repeated(program, mean, empty_like(x, shape))
    return MULTIPLY(SUBTRACT(x, mean) if mean else x, factor)


def _repeated(program: Program, source: View, target: View) -> View:
    program.place(source.broadcast_to(target.shape), target)
    return target


@dataclass(frozen=True, kw_only=True)
class LayerNorm(Function):
    """(x - mean) / sqrt(variance + epsilon) * gamma + beta, over an axis or several. gamma and beta broadcast to x."""

    centres: ClassVar[bool] = True

    axis: int | tuple[int, ...] = -1
    epsilon: float = 1e-5

    def lower(self, program: Program, x: View, gamma: View | None = None, beta: View | None = None) -> View:
        statistics = Statistics(self.centres, epsilon=self.epsilon)
        return standardize(program, x, checked_axes(self.axis, x.rank), statistics, gamma, beta)


class RMSNorm(LayerNorm):
    """x / sqrt(mean of squares + epsilon) * gamma + beta, over an axis or several. gamma and beta broadcast to x."""

    centres = False


@dataclass(frozen=True, kw_only=True)
class MeanStdDevNormalizationLayer(Function):
    """(x - mean) / sqrt(variance + epsilon), along the last axis."""

    epsilon: float = 1e-8

    def lower(self, program: Program, x: View) -> View:
        return LayerNorm(epsilon=self.epsilon).lower(program, x)


@dataclass(frozen=True, kw_only=True)
class L2NormalizeLayer(Function):
    """x / sqrt(max(sum of squares, epsilon)), over an axis or several."""

    axis: int | tuple[int, ...] = -1
    epsilon: float = 1e-12

    def lower(self, program: Program, x: View) -> View:
        axes = checked_axes(self.axis, x.rank)
        count = math.prod(x.shape[axis] for axis in axes)
        return standardize(program, x, axes, Statistics(centres=False, factor=count, floor=self.epsilon))


@dataclass(frozen=True, kw_only=True)
class InstanceNormalizationLayer(Function):
    """(x - mean) / sqrt(variance + epsilon) * gamma + beta, over each channel of each item of the batch.

    The channels are the last axis for "NHWC" and the second for "NCHW", with any number of spatial axes.
    gamma and beta are scalars, or have a value for each channel.
    """

    layout: str = "NHWC"
    epsilon: float = 1e-12

    def group_count(self, channels: int) -> int:
        return max(channels, 1)

    def lower(self, program: Program, x: View, gamma: View | None = None, beta: View | None = None) -> View:
        if x.rank < 2:
            raise Error(f"x has shape {x.shape}, expected a batch and channels")
        axis = channel_axis(self.layout, x)
        channels, groups = x.shape[axis], self.group_count(x.shape[axis])
        require_shape(
            (channels,), **{name: view for name, view in (("gamma", gamma), ("beta", beta)) if view and view.rank}
        )

        def by_group(view: View) -> View:
            """(batch, ..., group, channel within the group)"""
            return view.split_axis(-1, (groups, channels // groups))

        grouped = by_group(x.move_axis(axis, -1))
        axes = [axis for axis in range(1, grouped.rank) if axis != grouped.rank - 2]
        scale, shift = (view and by_group(view.broadcast_to((channels,))) for view in (gamma, beta))
        result = standardize(program, grouped, axes, Statistics(epsilon=self.epsilon), scale, shift)
        return program.reshape(result, (*grouped.shape[:-2], channels)).move_axis(-1, axis)


@dataclass(frozen=True, kw_only=True)
class GroupNorm(InstanceNormalizationLayer):
    """As `InstanceNormalizationLayer`, but the statistics cover each of `groups` runs of neighbouring channels."""

    groups: int
    epsilon: float = 1e-5

    def group_count(self, channels: int) -> int:
        [groups] = checked_integers("groups", self.groups, 1, minimum=1)
        if channels % groups:
            raise Error(f"x has {channels} channels ({self.layout}), expected a multiple of groups ({groups})")
        return groups


@dataclass(frozen=True)
class NormalizationLayer(SpatialFunction):
    """Local response normalization: x / (kappa + alpha * s) ** beta, where s sums the squares in a window round x.

    The window has `size` channels for "cross_map", `size` columns for "in_map_1d", and `size` rows too for
    "in_map_2d". An even one reaches further forward. If `is_scaled`, s is divided by the window's area.
    """

    kind: str = "cross_map"
    _: KW_ONLY
    size: int = 5
    alpha: float = 1e-4
    beta: float = 0.5
    kappa: float = 1.0
    is_scaled: bool = True

    def lower(self, program: Program, x: View) -> View:
        require_float(x=x)
        window_axes = {"cross_map": (3,), "in_map_1d": (2,), "in_map_2d": (1, 2)}
        require_choice("kind", self.kind, window_axes)
        [size] = checked_integers("size", self.size, 1, minimum=1)
        if size > MAX_WINDOW:
            raise Error(f"size is {size}, over the limit of {MAX_WINDOW}")
        image = self.channels_last(x)
        sums = program.compute(Operation("square")(image))
        for axis in window_axes[self.kind]:
            sums = _window_sums(program, sums, axis, size)
        area = size ** len(window_axes[self.kind]) if self.is_scaled else 1
        base = Operation("linear", self.alpha / area, self.kappa)(sums)
        return self.in_layout(program.compute(MULTIPLY(image, _inverse_power(base, self.beta))))


def _inverse_power(base: Operand, exponent: float) -> Operand:
    """The usual exponents take square roots, which are several times as quick as a power."""
    inverse_root = Operation("rsqrt")(base)
    if exponent == 0.75:
        return MULTIPLY(inverse_root, Operation("sqrt")(inverse_root))
    return inverse_root if exponent == 0.5 else Operation("power")(base, View.filled(-exponent))


def _window_sums(program: Program, x: View, axis: int, size: int) -> View:
    extent = x.shape[axis]
    padded = empty_like(x, [*x.shape[:axis], extent + size - 1, *x.shape[axis + 1 :]])
    pad(x, padded, [(size - 1) // 2 * (other == axis) for other in range(x.rank)], 0.0, program.add)
    shifted = (padded.slice_axis(axis, tap, tap + extent) for tap in range(size))
    return fold(lambda total, term: program.compute(ADD(total, term)), shifted)
