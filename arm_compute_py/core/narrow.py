"""Tensors that stand for floats in fewer bits: quantized integers, float16 and bfloat16.

Functions compute on float32 views of them. Such a view remembers the narrow tensor behind it, so that kernels which
take that can use it instead, and the floats are then never made.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, Array, DataType, is_bfloat16, is_half
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Expression, Operand, Operation, cast, compare, select
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import Constant, Storage, View

QUANTIZED_TYPES = tuple(map(np.dtype, ("uint8", "int8", "uint16", "int16", "int32")))


@dataclass(frozen=True)
class NarrowType:
    """To quantize is to multiply by the scale's float32 reciprocal, round to even, add the zero point and clamp.

    A NaN gives the lowest integer.
    """

    dtype: DataType
    quantization: QuantizationInfo | None

    def __post_init__(self) -> None:
        if self.quantization is None:
            return
        if self.dtype not in QUANTIZED_TYPES:
            raise Error(f"a quantized tensor is {self.dtype}, expected {', '.join(map(str, QUANTIZED_TYPES))}")
        low, high = self.limits
        if not all(low <= zero_point <= high for zero_point in self.quantization.zero_points):
            raise Error(f"a zero point of {self.dtype} is outside [{low}, {high}]")

    @classmethod
    def of(cls, view: View) -> "NarrowType | None":
        return cls(view.dtype, view.quantization) if view.quantization or is_half(view.dtype) else None

    @property
    def is_moved_as_is(self) -> bool:
        """Whether its elements mean the same wherever they lie, and every kernel that moves data takes them."""
        return not (self.is_per_channel or is_bfloat16(self.dtype))

    @property
    def is_per_channel(self) -> bool:
        return bool(self.quantization and self.quantization.per_channel)

    @property
    def is_plain_byte(self) -> bool:
        """8 bits with one scale, which is what the integer kernels read and write."""
        return self.dtype.itemsize == 1 and not self.is_per_channel

    @property
    def limits(self) -> tuple[int, int]:
        limits = np.iinfo(self.dtype)
        return int(limits.min), int(limits.max)

    @property
    def scale(self) -> float:
        return self.quantization.scales[0] if self.quantization else 1.0

    @property
    def zero_point(self) -> int:
        return self.quantization.zero_points[0] if self.quantization else 0

    @property
    def reciprocal(self) -> float:
        return float(np.float32(1) / np.float32(self.scale))

    def holds(self, value: float) -> bool:
        """Whether an element stands for exactly that number."""
        number = np.array(value, np.float32)
        return not self.is_per_channel and bool(self.widen_array(self.narrow_array(number)) == number)

    def widen(self, x: View) -> Operand:
        if self.quantization is None:
            return cast(x, FLOAT32)
        if self.is_plain_byte:
            return Expression(Operation("dequantize", self.scale, self.zero_point), (x,), FLOAT32)
        scales, zero_points = map(View.adopting, self.parameters(x.shape))
        return MULTIPLY(Operation("subtract")(cast(x, FLOAT32), zero_points), scales)

    def narrow(self, x: Operand) -> Operand:
        if self.quantization is None:
            return cast(x, self.dtype)
        if self.is_plain_byte:
            return Expression(Operation(f"quantize_{self.dtype}", self.reciprocal, self.zero_point), (x,), self.dtype)
        scales, zero_points = self.parameters(x.shape if isinstance(x, View) else ())
        steps = Operation("round")(MULTIPLY(x, View.adopting(1 / scales)))
        numbers = select(compare("equal", x, x), ADD(steps, View.adopting(zero_points)), View.filled(-math.inf))
        return cast(numbers, self.dtype)

    def widen_array(self, array: Array) -> Array:
        if self.quantization is None:
            return array.astype(np.float32)
        scales, zero_points = self.parameters(array.shape)
        return np.asarray((array.astype(np.float32) - zero_points) * scales)

    def narrow_array(self, array: Array) -> Array:
        scales, zero_points = self.parameters(array.shape)
        with np.errstate(all="ignore"):
            if self.quantization is None:
                return array.astype(self.dtype)
            steps = (np.rint(array * (1 / scales)) + zero_points).astype(np.float64)
        low, high = self.limits
        return np.asarray(np.clip(np.nan_to_num(steps, nan=low), low, high), self.dtype)

    def parameters(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """The scales and zero points, as float32 that broadcasts to the shape."""
        info = self.quantization
        if not (info and info.per_channel):
            return np.array(self.scale, np.float32), np.array(self.zero_point, np.float32)
        if not -len(shape) <= info.axis < len(shape) or shape[info.axis] != len(info.scales):
            raise Error(f"there are {len(info.scales)} scales along axis {info.axis}, which do not fit shape {shape}")
        trailing = (-1, *[1] * (len(shape) - 1 - info.axis % len(shape)))
        scales, zero_points = np.array([info.scales, info.zero_points], np.float32)
        return scales.reshape(trailing), zero_points.reshape(trailing)


@dataclass(eq=False)
class Widened(Storage):
    """Floats that have the layout of `narrow`, a contiguous view of the whole of its own storage."""

    narrow: View = field(repr=False)


class WidenedConstant(Constant):
    """The same for a constant. Its floats are made only if something reads them."""

    def __init__(self, narrow: View) -> None:
        self.nbytes, self.narrow = narrow.size * FLOAT32.itemsize, narrow

    @cached_property
    def array(self) -> Array:  # type: ignore[override]
        return NarrowType(self.narrow.dtype, self.narrow.quantization).widen_array(self.narrow.value)

    @property
    def held_arrays(self) -> list[Array]:
        return self.narrow.storage.held_arrays + ([self.array] if "array" in vars(self) else [])


@dataclass(frozen=True)
class Twin:
    """The narrow elements behind a float view."""

    view: View
    type: NarrowType
    _whole: View

    @classmethod
    def of(cls, floats: View) -> "Twin | None":
        if not isinstance(floats.storage, Widened | WidenedConstant):
            return None
        whole = floats.storage.narrow
        view = View(whole.storage, whole.dtype, floats.shape, floats.strides, floats.offset)
        return cls(view, NarrowType(whole.dtype, whole.quantization), whole)

    def own_type(self) -> NarrowType | None:
        """The type under the view's own axes, unless its scales vary along more than one of them."""
        if not self.type.is_per_channel:
            return self.type
        for axis in range(self.view.rank if self.view.size else 0):
            if found := replace(self, view=self.view.move_axis(axis, 0)).parameters(rank=1):
                return NarrowType(self.type.dtype, QuantizationInfo(found[0].tolist(), found[1].tolist(), axis=axis))
        return None

    def parameters(self, rank: int) -> tuple[Array, Array] | None:
        """The scale and the zero point for each index of the first axes, unless they vary along the others too."""
        info, view = self.type.quantization, self.view
        if info is None:
            return None
        channels = np.zeros(view.shape[:rank], np.intp)
        if info.per_channel:
            step = math.prod(self._whole.shape[info.axis % self._whole.rank + 1 :])
            grids = np.ix_(*map(np.arange, view.shape[:rank]))
            starts = (
                view.offset + sum(grid * stride for grid, stride in zip(grids, view.strides, strict=False)) + channels
            )
            others = zip(view.shape[rank:], view.strides[rank:], strict=True)
            reaches = [(extent - 1) * stride for extent, stride in others if stride % (step * len(info.scales))]
            lowest, highest = (starts + sum(pick(reach, 0) for reach in reaches) for pick in (min, max))
            if (lowest // step != highest // step).any():
                return None
            channels = starts // step % len(info.scales)
        return np.array(info.scales, np.float32)[channels], np.array(info.zero_points)[channels]
