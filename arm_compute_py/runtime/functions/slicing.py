"""Functions that take parts of a tensor of any type, or repeat or stack it. The parts are views, and cost nothing."""

from dataclasses import dataclass, replace

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.copy import reshape_contiguous
from arm_compute_py.core.view import Index, View
from arm_compute_py.core.window import ceil_div
from arm_compute_py.runtime.functions.checks import checked_axes, checked_axis, checked_integers
from arm_compute_py.runtime.functions.movement import ConcatenateLayer, MovingFunction
from arm_compute_py.runtime.program import Program

__all__ = ["Reverse", "Slice", "Split", "StackLayer", "StridedSlice", "Tile", "Unstack"]

# Each repeated axis is two in the copy, which walks a limited number.
TILED_AXES_PER_COPY = 2


def _checked_slices(starts: object, ends: object, steps: object) -> list[slice]:
    if not (isinstance(starts, tuple) and isinstance(ends, tuple) and len(starts) == len(ends)):
        raise Error(f"starts is {starts!r} and ends is {ends!r}, expected sequences of one length")
    if not all(isinstance(bound, int | None) for bound in starts + ends):
        raise Error(f"starts is {starts} and ends is {ends}, expected integers or None")
    checked_steps = checked_integers("steps", steps, len(starts))
    if 0 in checked_steps:
        raise Error(f"steps is {steps}, expected none to be zero")
    return list(map(slice, starts, ends, checked_steps))


@dataclass(frozen=True, kw_only=True)
class Slice(MovingFunction):
    """x[start:end:step] along each of `axes`, which by default are the first ones.

    As in Python, a negative bound counts from the end, one past the end is clamped, and None is all the way.
    """

    starts: tuple[int | None, ...]
    ends: tuple[int | None, ...]
    steps: tuple[int, ...] | int = 1
    axes: tuple[int, ...] | None = None

    def lower(self, program: Program, x: View) -> View:
        slices = _checked_slices(self.starts, self.ends, self.steps)
        axes = range(x.rank)[: len(slices)] if self.axes is None else checked_axes(self.axes, x.rank)
        if len(axes) != len(slices):
            raise Error(f"there are {len(slices)} starts for {len(axes)} axes, expected one for each")
        by_axis = dict(zip(axes, slices, strict=True))
        return x[tuple(by_axis.get(axis, slice(None)) for axis in range(x.rank))]


@dataclass(frozen=True, kw_only=True)
class StridedSlice(MovingFunction):
    """TensorFlow's spelling of NumPy's basic indexing: entry i is `starts[i]:ends[i]:steps[i]`.

    | where bit i is set in | entry i |
    |---|---|
    | `begin_mask`; `end_mask` | has no start; has no end |
    | `shrink_axis_mask` | is the single index `starts[i]`, which drops the axis |
    | `new_axis_mask` | adds an axis of extent one |
    | `ellipsis_mask` | stands for as many whole axes as the other entries leave |
    """

    starts: tuple[int | None, ...]
    ends: tuple[int | None, ...]
    steps: tuple[int, ...] | int = 1
    begin_mask: int = 0
    end_mask: int = 0
    shrink_axis_mask: int = 0
    new_axis_mask: int = 0
    ellipsis_mask: int = 0

    def lower(self, program: Program, x: View) -> View:
        for name in ("begin_mask", "end_mask", "shrink_axis_mask", "new_axis_mask", "ellipsis_mask"):
            if not isinstance(getattr(self, name), int):
                raise Error(f"{name} is {getattr(self, name)!r}, expected an integer")
        slices = _checked_slices(self.starts, self.ends, self.steps)
        ellipses = [place for place in range(len(slices)) if self.ellipsis_mask >> place & 1]
        key = [self._entry(1 << place, part) for place, part in enumerate(slices) if place not in ellipses]
        spare = x.rank - sum(entry is not None for entry in key)
        if spare < 0 or len(ellipses) > 1:
            raise Error(f"the entries do not suit shape {x.shape}, expected at most one an axis and one ellipsis")
        for place in ellipses:
            key[place:place] = [slice(None)] * spare
        try:
            return x[tuple(key)]
        except IndexError as error:
            raise Error(f"starts is {self.starts}, expected an index within {x.shape} where an axis shrinks") from error

    def _entry(self, bit: int, part: slice) -> Index:
        if self.new_axis_mask & bit:
            return None
        start = None if self.begin_mask & bit else part.start
        if self.shrink_axis_mask & bit:
            return start or 0
        return slice(start, None if self.end_mask & bit else part.stop, part.step)


@dataclass(frozen=True, kw_only=True)
class Reverse(MovingFunction):
    """x with the order along each of `axes` reversed, or along every axis if there are none."""

    axes: tuple[int, ...] | int | None = None

    def lower(self, program: Program, x: View) -> View:
        for axis in checked_axes(self.axes, x.rank):
            x = x.slice_axis(axis, None, None, -1)
        return x


@dataclass(frozen=True, kw_only=True)
class Split(MovingFunction):
    """Cuts x along an `axis` into `parts`.

    That is their extents, one of which may be -1 for whatever is left. Or it is how many there are: they are equal,
    but for a shorter last one where the axis does not divide.
    """

    parts: tuple[int, ...] | int
    axis: int = -1

    @property
    def output_count(self) -> int:
        if isinstance(self.parts, tuple) and self.parts:
            return len(self.parts)
        return checked_integers("parts", self.parts, 1, minimum=1)[0]

    def lower(self, program: Program, x: View) -> tuple[View, ...]:
        axis, count = checked_axis(self.axis, x.rank), self.output_count
        total = x.shape[axis]
        if isinstance(self.parts, tuple):
            extents = checked_integers("parts", self.parts, minimum=-1)
        else:
            extents = (ceil_div(total, count),) * min(count - 1, total + 1) + (-1,)
        rest = total - sum(extent for extent in extents if extent != -1)
        if rest < 0 or len(extents) != count or extents.count(-1) > 1 or (rest and -1 not in extents):
            raise Error(f"parts is {self.parts}, which does not cut up the {total} of axis {axis} of shape {x.shape}")
        parts, begin = [], 0
        for extent in extents:
            parts.append(x.slice_axis(axis, begin, begin + (rest if extent == -1 else extent)))
            begin += parts[-1].shape[axis]
        return tuple(parts)


@dataclass(frozen=True, kw_only=True)
class Unstack(MovingFunction):
    """The `count` slices of x along an `axis` of that extent, each without the axis."""

    count: int
    axis: int = 0

    @property
    def output_count(self) -> int:
        return checked_integers("count", self.count, 1, minimum=1)[0]

    def lower(self, program: Program, x: View) -> tuple[View, ...]:
        slices = x.move_axis(checked_axis(self.axis, x.rank), 0)
        if slices.shape[0] != self.output_count:
            raise Error(f"count is {self.count}, expected the {slices.shape[0]} of axis {self.axis} of shape {x.shape}")
        return tuple(slices[index] for index in range(self.output_count))


@dataclass(frozen=True, kw_only=True)
class StackLayer(MovingFunction):
    """Joins tensors of one shape along a new axis, which is `axis` of the result."""

    axis: int = 0

    def lower(self, program: Program, *parts: View) -> View:
        if len({part.shape for part in parts}) > 1:
            raise Error(f"the shapes are {' and '.join(str(part.shape) for part in parts)}, expected one shape")
        raised = [part.insert_axis(checked_axis(self.axis, part.rank + 1)) for part in parts]
        return ConcatenateLayer(axis=self.axis).lower(program, *raised)


@dataclass(frozen=True)
class Tile(MovingFunction):
    """x repeated along each axis as often as `multiples` says. As in NumPy, the shorter gains leading ones."""

    multiples: tuple[int, ...]

    def lower(self, program: Program, x: View) -> View:
        multiples = checked_integers("multiples", self.multiples, minimum=0)
        x = x[(None,) * (len(multiples) - x.rank)]
        repeated = [axis for axis in range(-1, -len(multiples) - 1, -1) if multiples[axis] != 1]
        for first in range(0, len(repeated), TILED_AXES_PER_COPY):
            shape, copies, copy_strides = list(x.shape), list(x.shape), list(x.strides)
            for axis in repeated[first : first + TILED_AXES_PER_COPY]:
                shape[axis] *= multiples[axis]
                copies.insert(x.rank + axis, multiples[axis])
                copy_strides.insert(x.rank + axis, 0)
            tiled = replace(View.empty(shape, x.dtype), quantization=x.quantization)
            program.place(x.restride(copies, copy_strides), reshape_contiguous(tiled, copies))
            x = tiled
        return x
