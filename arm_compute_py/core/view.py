"""Tensors as kernels see them: strided views of storage that has no address until a plan is linked.

Permuting, slicing, broadcasting and most reshapes only make another view, so they cost nothing at run time.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Final, TypeAlias

import numpy as np

from arm_compute_py.core.block_formats import BlockFormat, block_format, tensor_type
from arm_compute_py.core.data_types import FLOAT32, UINT8, Array, DataType, contiguous_array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape, TensorInfo

Index: TypeAlias = int | slice | None

# Far more than any device holds, and small enough that no offset overflows in a kernel.
MAX_TENSOR_BYTES = 2**39
# The most that NumPy broadcasts.
MAX_AXES = 32
# Planning asks the same questions of the same few layouts, in layer after layer.
CACHED_LAYOUTS = 1024


@dataclass(eq=False)
class Storage:
    """Bytes that will lie in the arena, or in an input or output of the plan."""

    nbytes: int

    @property
    def held_arrays(self) -> list[Array]:
        """What it keeps in the host's memory just now, other than a back end's own."""
        return []

    def release(self) -> None:
        """Lets go of any memory whose contents can be had again."""


@dataclass(eq=False)
class Constant(Storage):
    """Bytes that are known when the plan is made."""

    array: Array = field(repr=False)

    @property
    def held_arrays(self) -> list[Array]:
        return [self.array]

    @cached_property
    def findings(self) -> dict[Hashable, float]:
        """What variants have worked out from its values, so that each new plan need not."""
        return {}

    @cached_property
    def is_finite(self) -> bool:
        return bool(np.isfinite([self.array.min(initial=0), self.array.max(initial=0)]).all())


@dataclass(eq=False)
class Resident(Storage):
    """A constant in a back end's own memory, usually packed."""

    memory: object = field(repr=False)
    earlier_stage: "Resident | None" = field(default=None, repr=False)
    """What it was packed from. The next plan finds this packing through that one, so it must live as long."""


@dataclass(unsafe_hash=True)
class View:
    """Strides and the offset count elements.

    It never changes. Planning makes so many that this is left to the type checker: a frozen one takes thrice as long.
    """

    storage: Final[Storage] = field(repr=False)
    dtype: Final[DataType]
    shape: Final[Shape]
    strides: Final[Shape]
    offset: Final[int] = 0
    quantization: Final[QuantizationInfo | None] = None

    @classmethod
    def empty(cls, shape: Sequence[int], dtype: DataType = FLOAT32, order: Sequence[int] | None = None) -> "View":
        """A view of new storage. `order` lists the axes from the slowest in memory to the fastest."""
        if len(shape) > MAX_AXES:
            raise Error(f"a tensor of {len(shape)} axes is over the limit of {MAX_AXES}")
        strides, size = [0] * len(shape), 1
        for axis in reversed(range(len(shape)) if order is None else order):
            strides[axis] = size
            size *= shape[axis]
        if (size or math.prod(filter(None, shape))) * dtype.itemsize > MAX_TENSOR_BYTES:
            raise Error(f"a tensor of {dtype}{tuple(shape)} is over the limit of {MAX_TENSOR_BYTES >> 30} GiB")
        return cls(Storage(size * dtype.itemsize), dtype, tuple(shape), tuple(strides))

    @classmethod
    def of_info(cls, info: TensorInfo) -> "View":
        return replace(cls.empty(info.stored_shape, info.dtype), quantization=info.quantization)

    @classmethod
    def of_array(cls, array: Array, quantization: QuantizationInfo | None = None) -> "View":
        """A constant. It has a copy of its own, so a later write to the array does not reach it."""
        return cls.adopting(np.array(array, order="C"), quantization)

    @classmethod
    def adopting(cls, array: Array, quantization: QuantizationInfo | None = None) -> "View":
        """A constant over an array that nothing will write to again."""
        array = contiguous_array(array)
        dense = cls.empty(array.shape, tensor_type(array.dtype))
        return cls(Constant(array.nbytes, array), dense.dtype, dense.shape, dense.strides, 0, quantization)

    @classmethod
    def filled(cls, value: float, shape: Sequence[int] = (), dtype: DataType = FLOAT32) -> "View":
        try:
            with np.errstate(over="raise"):
                element = np.array(value, dtype)
        except (ArithmeticError, ValueError) as error:
            raise Error(f"the value {value!r} does not fit {dtype}") from error
        return cls.adopting(element).broadcast_to(shape)

    @property
    def info(self) -> TensorInfo:
        return TensorInfo.of_stored(self.shape, self.dtype, self.quantization)

    @property
    def block_format(self) -> BlockFormat | None:
        """If there is one, each element is a block."""
        return block_format(self.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.storage, (Constant, Resident))

    @property
    def value(self) -> Array:
        """The contents of a constant."""
        if not isinstance(self.storage, Constant):
            raise Error(f"{self.info} is computed at run time, expected a constant")
        size = self.dtype.itemsize
        strides, start = [stride * size for stride in self.strides], self.offset * size if self.size else 0
        contents: Array = np.ndarray(self.shape, self.dtype, self.storage.array.reshape(-1).view(UINT8), start, strides)
        contents.flags.writeable = False
        return contents

    @property
    def order(self) -> tuple[int, ...]:
        """The axes from the slowest in memory to the fastest."""
        return _order(self.shape, self.strides)

    @property
    def extremes(self) -> tuple[int, int]:
        """The offsets of the first and the last element in memory."""
        reaches = [(extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        below, above = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
        return self.offset + below, self.offset + above

    @property
    def is_contiguous(self) -> bool:
        return self.size <= 1 or _merged(self.shape, (self.strides,))[1] == ((1,),)

    @property
    def covers_storage(self) -> bool:
        """Whether this is the whole of its storage, with the axes in any order."""
        size = self.size
        return size * self.dtype.itemsize == self.storage.nbytes and (size <= 1 or _is_dense(self.shape, self.strides))

    @property
    def has_adjacent_columns(self) -> bool:
        return self.rank == 0 or self.shape[-1] == 1 or self.strides[-1] == 1

    def steps_like(self, other: "View") -> bool:
        """Whether both have one shape, and lay it out alike."""
        return self.shape == other.shape and all(
            extent == 1 or ours == theirs
            for extent, ours, theirs in zip(self.shape, self.strides, other.strides, strict=True)
        )

    def permute(self, order: Sequence[int]) -> "View":
        return self.restride(*_permuted(self.shape, self.strides, tuple(order)))

    def move_axis(self, source: int, destination: int) -> "View":
        order = list(range(self.rank))
        moved = order.pop(source)
        order.insert(destination % self.rank, moved)
        return self.permute(order)

    def insert_axis(self, position: int) -> "View":
        """With a new axis of extent one, which is at `position` in the result."""
        return self[None].move_axis(0, position)

    def split_axis(self, axis: int, extents: Sequence[int]) -> "View":
        """One axis as several, the slowest first."""
        axis %= self.rank
        strides = [self.strides[axis] * math.prod(extents[index + 1 :]) for index in range(len(extents))]
        return self.restride(
            [*self.shape[:axis], *extents, *self.shape[axis + 1 :]],
            [*self.strides[:axis], *strides, *self.strides[axis + 1 :]],
        )

    def broadcast_to(self, shape: Sequence[int]) -> "View":
        return self.restride(shape, _broadcast(self.shape, self.strides, tuple(shape)))

    def try_reshape(self, shape: Sequence[int]) -> "View | None":
        """The same elements in C order under another shape of the same size, if strides can express that."""
        strides = _reshaped(self.shape, self.strides, tuple(shape))
        return None if strides is None else self.restride(shape, strides)

    def as_words(self, dtype: DataType) -> "View":
        """Runs of adjacent elements along the last axis, each as one of a wider type. They must be aligned."""
        count = dtype.itemsize // self.dtype.itemsize
        shape, strides = (
            (*self.shape[:-1], self.shape[-1] // count),
            (*(stride // count for stride in self.strides[:-1]), 1),
        )
        return View(self.storage, dtype, shape, strides, self.offset // count)

    def as_bytes(self) -> "View":
        """With a new last axis, over the bytes of each element."""
        size = self.dtype.itemsize
        strides = (*(stride * size for stride in self.strides), 1)
        return View(self.storage, UINT8, (*self.shape, size), strides, self.offset * size)

    def restride(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> "View":
        return View(self.storage, self.dtype, tuple(shape), tuple(strides), self.offset + shift, self.quantization)

    def slice_axis(self, axis: int, begin: int | None, end: int | None, step: int = 1) -> "View":
        return self[(*[slice(None)] * (axis % self.rank), slice(begin, end, step))]

    def __getitem__(self, key: Index | tuple[Index, ...]) -> "View":
        """NumPy's basic indexing, without the ellipsis."""
        shape, strides, shift, axis = [], [], 0, 0
        for index in key if isinstance(key, tuple) else (key,):
            if index is None:
                shape.append(1)
                strides.append(0)
                continue
            picked = range(self.shape[axis])[index]
            if isinstance(picked, range):
                shape.append(len(picked))
                strides.append(self.strides[axis] * (picked.step if len(picked) > 1 else 1))
                shift += self.strides[axis] * picked.start if picked else 0
            else:
                shift += self.strides[axis] * picked
            axis += 1
        return self.restride([*shape, *self.shape[axis:]], [*strides, *self.strides[axis:]], shift)


def merge_axes(views: Sequence[View], order: tuple[int, ...] | None = None) -> tuple[Shape, list[Shape]]:
    """The fewest axes that walk views of one shape, in C's order or another: their extents, and each view's strides."""
    extents, strides = _merged(views[0].shape, tuple([view.strides for view in views]), order)
    return extents, list(strides)


@lru_cache(CACHED_LAYOUTS)
def _permuted(shape: Shape, strides: Shape, order: tuple[int, ...]) -> tuple[Shape, Shape]:
    return tuple(shape[axis] for axis in order), tuple(strides[axis] for axis in order)


@lru_cache(CACHED_LAYOUTS)
def _broadcast(shape: Shape, strides: Shape, wanted: Shape) -> Shape:
    added = len(wanted) - len(shape)
    if added < 0 or any(ours not in (1, theirs) for ours, theirs in zip(shape, wanted[added:], strict=True)):
        raise Error(f"shape {shape} does not broadcast to {wanted}")
    return (0,) * added + tuple(stride if extent != 1 else 0 for extent, stride in zip(shape, strides, strict=True))


@lru_cache(CACHED_LAYOUTS)
def _reshaped(shape: Shape, strides: Shape, wanted: Shape) -> Shape | None:
    if math.prod(shape) <= 1:
        return (1,) * len(wanted)
    extents, (steps,) = _merged(shape, (strides,))
    runs = list(zip(extents, steps, strict=True))
    backwards: list[int] = []
    remaining, stride = runs.pop()
    for extent in reversed(wanted):
        if remaining == 1 and extent > 1:
            remaining, stride = runs.pop()
        if remaining % extent:
            return None
        backwards.append(stride)
        remaining, stride = remaining // extent, stride * extent
    return tuple(reversed(backwards))


@lru_cache(CACHED_LAYOUTS)
def _order(shape: Shape, strides: Shape) -> tuple[int, ...]:
    return tuple(sorted(range(len(shape)), key=lambda axis: (-abs(strides[axis]), shape[axis] == 1)))


@lru_cache(CACHED_LAYOUTS)
def _is_dense(shape: Shape, strides: Shape) -> bool:
    return _merged(shape, (strides,), _order(shape, strides))[1] == ((1,),)


@lru_cache(CACHED_LAYOUTS)
def _merged(
    shape: Shape, layouts: tuple[Shape, ...], order: tuple[int, ...] | None = None
) -> tuple[Shape, tuple[Shape, ...]]:
    extents: list[int] = []
    axes: list[Shape] = []
    for axis in range(len(shape)) if order is None else order:
        extent, strides = shape[axis], [layout[axis] for layout in layouts]
        if extent == 1:
            continue
        if axes and all(outer == inner * extent for outer, inner in zip(axes[-1], strides, strict=True)):
            extents[-1] *= extent
            axes[-1] = tuple(strides)
        else:
            extents.append(extent)
            axes.append(tuple(strides))
    return tuple(extents), tuple(tuple(strides[index] for strides in axes) for index in range(len(layouts)))


def inverse_order(order: Sequence[int]) -> tuple[int, ...]:
    """The permutation that undoes `order`."""
    return tuple(sorted(range(len(order)), key=order.__getitem__))
