"""How a tensor's integers stand for real numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.data_types import DataType
from arm_compute_py.core.errors import Error


@dataclass(frozen=True, init=False)
class QuantizationInfo:
    """real = scale * (integer - zero_point), with one pair for the tensor or one for each index along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int

    def __init__(self, scale: float | Sequence[float], zero_point: int | Sequence[int] = 0, *, axis: int = 0) -> None:
        scales, zero_points = np.ravel(scale).astype(np.float32).tolist(), np.ravel(zero_point).tolist()
        if not scales or not all(0 < value < math.inf for value in scales):
            raise Error(f"scale is {scale!r}, expected positive finite numbers")
        if len(zero_points) not in (1, len(scales)) or not all(isinstance(value, int) for value in zero_points):
            raise Error(f"zero_point is {zero_point!r}, expected one integer or one for each scale")
        object.__setattr__(self, "scales", tuple(scales))
        object.__setattr__(self, "zero_points", tuple(zero_points * (len(scales) // len(zero_points))))
        if not isinstance(axis, int | np.integer):
            raise Error(f"axis is {axis!r}, expected an integer")
        # With one scale the axis means nothing, and must not make two of these differ.
        object.__setattr__(self, "axis", int(axis) if len(scales) > 1 else 0)

    @property
    def per_channel(self) -> bool:
        return len(self.scales) > 1

    @classmethod
    def spanning(cls, low: float, width: float, dtype: DataType) -> "QuantizationInfo":
        """The type's lowest value stands for `low`, and the one after its highest would for `low + width`."""
        scale = width / 256**dtype.itemsize
        return cls(scale, int(np.iinfo(dtype).min) - round(low / scale))
