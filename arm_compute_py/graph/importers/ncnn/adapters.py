"""Between the axes of ncnn's blobs and those of the ordinary Functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.movement import MovingFunction
from arm_compute_py.runtime.program import Program

AXIS_NAMES = {1: "w", 2: "hw", 3: "chw", 4: "cdhw"}

T = TypeVar("T")


def axis_names(blob: View) -> str:
    """ncnn's letter for each axis."""
    if blob.rank not in AXIS_NAMES:
        raise Error(f"a blob has shape {blob.shape}, expected 1 to 4 axes")
    return AXIS_NAMES[blob.rank]


def by_name(values: Sequence[T]) -> dict[str, T]:
    """From a value for each of the four axes."""
    return dict(zip(AXIS_NAMES[4], values, strict=True))


def extents(blob: View) -> dict[str, int]:
    """An axis that the blob lacks has an extent of one."""
    return by_name([1] * 4) | dict(zip(axis_names(blob), blob.shape, strict=True))


def along_channels(vector: View, blob: View) -> View:
    """A value for each index of the blob's first axis, or one for all, so that it broadcasts."""
    if vector.shape not in ((1,), blob.shape[:1]):
        raise Error(f"has {vector.size} values for a blob of shape {blob.shape}, expected 1 or {blob.shape[0]}")
    return vector[(slice(None), *[None] * (blob.rank - 1))]


class AddBatchAxis(MovingFunction):
    def lower(self, program: Program, x: View) -> View:
        return x[None]


class DropBatchAxis(MovingFunction):
    def lower(self, program: Program, x: View) -> View:
        return x[0]


@dataclass(frozen=True)
class Unbatched(Function):
    """A Function of the blobs themselves, so that its axes count as ncnn's do. A scalar result becomes a vector."""

    function: Function

    @property
    def output_count(self) -> int:
        return self.function.output_count

    def lower(self, program: Program, *blobs: View) -> tuple[View, ...]:
        results = self.function.lower(program, *(blob[0] for blob in blobs))
        views = cast(tuple[View, ...], results if isinstance(results, tuple) else (results,))
        return tuple(view[None] if view.rank else view[None, None] for view in views)


@dataclass(frozen=True)
class OnRows(Function):
    """A Function of pictures, for (batch, channel, width) and any weights of (output, input, width)."""

    function: Function

    def lower(self, program: Program, x: View, *parameters: View) -> View:
        if x.rank != 3:
            raise Error(f"the input has shape {x.shape[1:]}, expected (channels, width)")
        pictures = (view.insert_axis(2) if view.rank == 3 else view for view in (x, *parameters))
        return cast(View, self.function.lower(program, *pictures))[:, :, 0]
