"""What a file says of a tensor, and the contents of its constants."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from arm_compute_py.core.data_types import DATA_TYPES, FLOAT32, INT8, INT64, UINT8, Array, DataType
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.narrow import QUANTIZED_TYPES, NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import View

# A complex number is carried as its eight bytes, so that operators which only move elements take it.
TYPES = {dtype.name.upper(): dtype for dtype in DATA_TYPES} | {"COMPLEX64": INT64}
# Those that only constants may have: the bits of an element, and the type that it is unpacked to.
PACKED_TYPES = {"INT2": (2, INT8), "INT4": (4, INT8), "UINT4": (4, UINT8), "BFLOAT16": (16, FLOAT32)}
# A sparse tensor may stand for this many elements, or for this many times the bytes that it stores.
ALWAYS_DENSIFIED = 2**22
MAX_SPARSITY = 1000


class Compression(NamedTuple):
    """Row i has the elements at `indices[segments[i]:segments[i + 1]]`."""

    segments: Array
    indices: Array


@dataclass(frozen=True)
class Sparsity:
    """The stored elements are the leaves of a tree, with a level for each axis and for each axis of a block."""

    traversal_order: Sequence[int]
    blocked_axes: Sequence[int]
    levels: Sequence[int | Compression]
    """A dense one is its extent."""

    def densify(self, values: Array, shape: Shape) -> Array:
        if math.prod(shape) > max(ALWAYS_DENSIFIED, MAX_SPARSITY * values.nbytes):
            raise Error(f"it has shape {shape} and {values.size} elements, over the limit of sparsity")
        blocks = self._block_extents(shape)
        extents = [*(extent // blocks.get(axis, 1) for axis, extent in enumerate(shape)), *blocks.values()]
        steps = View.empty(shape).strides
        strides = [*(step * blocks.get(axis, 1) for axis, step in enumerate(steps)), *(steps[axis] for axis in blocks)]
        places = np.zeros(1, INT64)
        for axis, level in zip(self.traversal_order, self.levels, strict=True):
            places = _descend(places, level, extents[axis], strides[axis])
        if places.size != values.size:
            raise Error(f"its sparse indices name {places.size} elements, but it has {values.size}")
        dense = np.zeros(shape, values.dtype)
        dense.flat[places] = values
        return dense

    def _block_extents(self, shape: Shape) -> dict[int, int]:
        count = len(shape) + len(self.blocked_axes)
        if sorted(self.traversal_order) != list(range(count)) or len(self.levels) != count:
            raise Error(f"its sparse traversal order is {self.traversal_order}, expected {count} levels")
        blocks = {}
        for index, axis in enumerate(self.blocked_axes, len(shape)):
            extent = self.levels[self.traversal_order.index(index)]
            is_axis = 0 <= axis < len(shape) and axis not in blocks
            if not (is_axis and isinstance(extent, int) and extent > 0 and shape[axis] % extent == 0):
                raise Error(f"its sparse blocks do not divide axis {axis} of shape {shape}")
            blocks[axis] = extent
        return blocks


def _descend(places: Array, level: int | Compression, extent: int, stride: int) -> Array:
    """From the flat index of each node of a level, those of the next."""
    if isinstance(level, int):
        if level != extent:
            raise Error(f"a level of its sparse indices has the extent {level}, expected {extent}")
        return (places[:, None] + np.arange(extent) * stride).ravel()
    counts, indices = np.diff(level.segments.astype(INT64)), level.indices.astype(INT64)
    has_rows = (
        counts.size == places.size and counts.sum() == indices.size and ((counts >= 0) & (counts <= extent)).all()
    )
    if not (has_rows and ((indices >= 0) & (indices < extent)).all()):
        raise Error(f"its sparse indices do not describe {places.size} rows of {extent} elements")
    return np.asarray(places.repeat(counts) + indices * stride)


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    type: str
    shape: Shape
    dynamic_axes: Sequence[int]
    scales: Array
    zero_points: Array
    quantized_axis: int
    is_variable: bool
    data: Array
    sparsity: Sparsity | None

    @property
    def is_constant(self) -> bool:
        return not self.is_variable and (self.data.size > 0 or self.sparsity is not None or 0 in self.shape)

    @property
    def dtype(self) -> DataType:
        if self.type in PACKED_TYPES and self.is_constant:
            return PACKED_TYPES[self.type][1]
        if self.type not in TYPES:
            raise Error(f"tensor {self.name!r} is {self.type}, which is not supported")
        return TYPES[self.type]

    @cached_property
    def quantization(self) -> QuantizationInfo | None:
        """Converters leave scales on floats too, and write a scale of zero for none."""
        if self.dtype not in QUANTIZED_TYPES or not np.count_nonzero(self.scales):
            return None
        with naming(f"tensor {self.name!r}"):
            return NarrowType(self.dtype, self._steps()).quantization

    def info(self, name: str) -> TensorInfo:
        """As an input or an output of that name."""
        shape = [f"{name}:{axis}" if axis in self.dynamic_axes else extent for axis, extent in enumerate(self.shape)]
        with naming(f"tensor {self.name!r}"):
            View.empty(self.shape, self.dtype)  # checks the limits
        return TensorInfo(shape, self.dtype, self.quantization)

    @cached_property
    def contents(self) -> View:
        dtype, quantization = self.dtype, self.quantization
        with naming(f"tensor {self.name!r}"):
            array = self._elements(dtype)
            if dtype == INT64 and np.count_nonzero(self.scales):  # the bias of a layer with 16-bit activations
                with np.errstate(over="ignore"):
                    array = NarrowType(np.dtype("int32"), self._steps()).widen_array(array)
            return View.adopting(array, quantization)

    def _steps(self) -> QuantizationInfo:
        # A bias often has its weights' axis, and a channel of zeros a scale of zero.
        axis = self.quantized_axis if len(self.shape) > 1 else 0
        if self.scales.size > 1 and not (0 <= axis < len(self.shape) and self.shape[axis] == self.scales.size):
            raise Error(f"it has {self.scales.size} scales along axis {axis}, which do not fit shape {self.shape}")
        scales = np.where(self.scales == 0, np.finfo(FLOAT32).tiny, self.scales)
        return QuantizationInfo(scales.tolist(), self.zero_points.tolist() or 0, axis=axis * (scales.size > 1))

    def _elements(self, dtype: DataType) -> Array:
        bits = PACKED_TYPES[self.type][0] if self.type in PACKED_TYPES else 8 * dtype.itemsize
        count = self.data.size * 8 // bits if self.sparsity else View.empty(self.shape, dtype).size
        if self.data.size != (expected := (count * bits + 7) // 8):
            raise Error(f"it has {self.data.size} bytes, expected {expected} for {self.type}{self.shape}")
        if self.type == "BFLOAT16":
            elements = (self.data.view(np.uint16).astype(np.uint32) << 16).view(dtype)
        elif bits < 8:  # the first element has the lowest bits of a byte
            raised = self.data[:, None] << np.arange(8 - bits, -1, -bits, dtype=np.uint8)
            elements = (raised.view(dtype) >> (8 - bits)).ravel()[:count]
        else:
            elements = self.data != 0 if self.type == "BOOL" else self.data.view(dtype)
        return self.sparsity.densify(elements, self.shape) if self.sparsity else elements.reshape(self.shape)
