"""Functions that rearrange elements of any type. Most are views, and cost nothing."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from arm_compute_py.core.data_types import DATA_TYPES
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import pad, pad_from_itself
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_axis, checked_integers, require_types
from arm_compute_py.runtime.functions.scalars import element_for
from arm_compute_py.runtime.program import Program, empty_like

__all__ = ["ConcatenateLayer", "Copy", "FlattenLayer", "PadLayer", "Permute", "ReshapeLayer", "Transpose"]

PADDING_MODES = ("constant", "reflect", "symmetric", "edge", "wrap")


def empty_moved(x: View, shape: Sequence[int]) -> View:
    """New storage for elements of x, laid out like it."""
    return replace(empty_like(x, shape), quantization=x.quantization)


class MovingFunction(Function):
    """Computes nothing, so quantized and float16 elements go as they are."""

    narrow_types = "move"


class Copy(MovingFunction):
    """The same elements. Inside a network, nothing moves."""

    def lower(self, program: Program, x: View) -> View:
        return x


@dataclass(frozen=True)
class ReshapeLayer(MovingFunction):
    """The same elements, in C order, under another shape. One extent may be -1, for whatever is left."""

    shape: tuple[int, ...]

    def lower(self, program: Program, x: View) -> View:
        shape = checked_integers("shape", self.shape, minimum=-1)
        known = math.prod(extent for extent in shape if extent != -1)
        if shape.count(-1) == 1 and known:
            shape = tuple(x.size // known if extent == -1 else extent for extent in shape)
        if -1 in shape or math.prod(shape) != x.size:
            raise Error(f"cannot reshape {x.shape}, which has {x.size} elements, to {self.shape}")
        return program.reshape(x, shape)


@dataclass(frozen=True, kw_only=True)
class FlattenLayer(MovingFunction):
    """A matrix whose rows are the axes before `axis`, and whose columns are the rest."""

    axis: int = 1

    def lower(self, program: Program, x: View) -> View:
        axis = x.rank if self.axis == x.rank else checked_axis(self.axis, x.rank)
        return program.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@dataclass(frozen=True)
class Permute(MovingFunction):
    """Axis i of the output is axis `order[i]` of the input. With no order, the axes are reversed."""

    order: tuple[int, ...] | None = None

    def lower(self, program: Program, x: View) -> View:
        order = range(x.rank)[::-1] if self.order is None else checked_integers("order", self.order)
        if len(order) != x.rank or len({checked_axis(axis, x.rank) for axis in order}) != x.rank:
            raise Error(f"order is {self.order}, expected each axis of shape {x.shape} once")
        return x.permute(order)


class Transpose(MovingFunction):
    """Swaps the last two axes. A vector is a row, so it becomes a column."""

    def lower(self, program: Program, x: View) -> View:
        if x.rank == 0:
            raise Error("x is a scalar, expected at least one axis")
        return x[:, None] if x.rank == 1 else x.move_axis(-1, -2)


@dataclass(frozen=True, kw_only=True)
class ConcatenateLayer(MovingFunction):
    """Joins tensors along an axis. Their producers usually write straight into the result."""

    axis: int = -1

    def lower(self, program: Program, *parts: View) -> View:
        if not parts:
            raise Error("got no inputs, expected at least one")
        require_types(DATA_TYPES, **{f"input {index}": part for index, part in enumerate(parts)})
        axis = checked_axis(self.axis, parts[0].rank)
        if len({(part.rank, *part.shape[:axis], *part.shape[axis + 1 :]) for part in parts}) > 1:
            raise Error(f"shapes {' and '.join(str(part.shape) for part in parts)} differ outside axis {self.axis}")
        if len({part.quantization for part in parts}) > 1:
            raise Error("the inputs are quantized differently, expected one scale and zero point")
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        output = empty_like(max(parts, key=lambda part: part.size), shape)
        begin = 0
        for part in parts:
            program.place(part, output.slice_axis(axis, begin, begin + part.shape[axis]))
            begin += part.shape[axis]
        return replace(output, quantization=parts[0].quantization)


@dataclass(frozen=True)
class PadLayer(MovingFunction):
    """Surrounds a tensor. `padding` has (before, after) for each axis, and a negative amount crops first.

    | mode | two more after 1 2 3 |
    |---|---|
    | constant | `value` twice, which is a real number if x is quantized |
    | reflect | 2 1 |
    | symmetric | 3 2 |
    | edge | 3 3 |
    | wrap | 1 2 |
    """

    padding: tuple[tuple[int, int], ...]
    _: KW_ONLY
    mode: str = "constant"
    value: float = 0.0

    @property
    def adds_only_zeros(self) -> bool:
        pairs = self.padding if isinstance(self.padding, tuple) else (None,)
        is_zeros = self.mode == "constant" and self.value == 0
        return is_zeros and all(np.shape(pair) == (2,) and np.min(pair) >= 0 for pair in pairs)

    def lower(self, program: Program, x: View) -> View:
        if not isinstance(self.padding, tuple) or len(self.padding) != x.rank:
            raise Error(f"padding is {self.padding!r}, expected (before, after) for each axis of shape {x.shape}")
        require_choice("mode", self.mode, PADDING_MODES)
        sides = [checked_integers("padding", pair, 2) for pair in self.padding]
        shape = [before + extent + after for extent, (before, after) in zip(x.shape, sides, strict=True)]
        if min(shape, default=0) < 0:
            raise Error(f"padding {self.padding} crops more than shape {x.shape} has")
        kept = x[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in sides)]
        output, before = empty_moved(x, shape), [max(before, 0) for before, _ in sides]
        if self.mode == "constant":
            pad(kept, output, before, element_for("value", self.value, x).item(), program.add)
        elif kept.size:
            pad_from_itself(kept, output, before, self.mode, program.add)
        elif output.size:
            raise Error(f"padding {self.padding} keeps no element of shape {x.shape} for mode {self.mode!r} to repeat")
        return output
