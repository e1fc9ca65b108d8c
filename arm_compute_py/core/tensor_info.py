"""A tensor's shape and type, without its data."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import SupportsIndex, TypeAlias

from numpy.typing import DTypeLike

from arm_compute_py.core.block_formats import block_format, counting_numbers, tensor_type, type_label
from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.quantization import QuantizationInfo

Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, init=False)
class TensorInfo:
    """A shape in NumPy's order, a type and any quantization. A dimension that varies between runs is a string.

    The type may be a block format, such as "q4_0". The shape still counts numbers.
    """

    shape: tuple[int | str, ...]
    dtype: DataType
    quantization: QuantizationInfo | None

    def __init__(
        self,
        shape: Iterable[SupportsIndex | str],
        dtype: DTypeLike = "float32",
        quantization: QuantizationInfo | None = None,
    ) -> None:
        if isinstance(shape, str):
            raise Error(f"shape is the string {shape!r}, expected a sequence")
        try:
            extents = tuple(extent if isinstance(extent, str) else operator.index(extent) for extent in shape)
        except TypeError as error:
            raise Error(f"shape is {shape!r}, expected a sequence of integers and names") from error
        if any(isinstance(extent, int) and extent < 0 for extent in extents):
            raise Error(f"shape {extents} has a negative dimension")
        object.__setattr__(self, "shape", extents)
        object.__setattr__(self, "dtype", tensor_type(dtype))
        object.__setattr__(self, "quantization", quantization)
        if self.dtype.names and (blocks := block_format(self.dtype)):
            if not extents or (isinstance(extents[-1], int) and extents[-1] % blocks.length):
                raise Error(f"{self} does not hold whole blocks, expected a last axis of a multiple of {blocks.length}")
            if quantization:
                raise Error(f"{self} has scales in its blocks, expected no quantization")

    @classmethod
    def of_stored(cls, shape: Shape, dtype: DataType, quantization: QuantizationInfo | None = None) -> "TensorInfo":
        """From the shape of an array or a view, which counts blocks if it has them."""
        return cls(counting_numbers(shape, dtype), dtype, quantization)

    @property
    def is_static(self) -> bool:
        return all(isinstance(extent, int) for extent in self.shape)

    @property
    def static_shape(self) -> Shape:
        if not self.is_static:
            raise Error(f"{self} has a symbolic dimension, expected numbers only")
        return tuple(map(int, self.shape))

    @property
    def stored_shape(self) -> Shape:
        """That of the array that holds the tensor."""
        shape, blocks = self.static_shape, block_format(self.dtype)
        return (*shape[:-1], shape[-1] // blocks.length) if blocks else shape

    @property
    def nbytes(self) -> int:
        return math.prod(self.stored_shape) * self.dtype.itemsize

    def admits(self, shape: tuple[int | str, ...]) -> bool:
        """Whether a tensor may have that shape."""
        return len(shape) == len(self.shape) and all(
            isinstance(wanted, str) or wanted == extent for wanted, extent in zip(self.shape, shape, strict=True)
        )

    def __str__(self) -> str:
        return f"{type_label(self.dtype)}{self.shape}"
