"""A tensor's shape and type, without its data."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import SupportsIndex, TypeAlias

from numpy.typing import DTypeLike

from arm_compute_py.core.data_types import DataType, data_type
from arm_compute_py.core.errors import Error
from arm_compute_py.core.quantization import QuantizationInfo

Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, init=False)
class TensorInfo:
    """A shape in NumPy's order, a type and any quantization. A dimension that varies between runs is a string."""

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
        object.__setattr__(self, "dtype", data_type(dtype))
        object.__setattr__(self, "quantization", quantization)

    @property
    def is_static(self) -> bool:
        return all(isinstance(extent, int) for extent in self.shape)

    @property
    def static_shape(self) -> Shape:
        if not self.is_static:
            raise Error(f"{self} has a symbolic dimension, expected numbers only")
        return tuple(map(int, self.shape))

    @property
    def nbytes(self) -> int:
        return math.prod(self.static_shape) * self.dtype.itemsize

    def admits(self, shape: tuple[int | str, ...]) -> bool:
        """Whether a tensor may have that shape."""
        return len(shape) == len(self.shape) and all(
            isinstance(wanted, str) or wanted == extent for wanted, extent in zip(self.shape, shape, strict=True)
        )

    def __str__(self) -> str:
        return f"{self.dtype}{self.shape}"
