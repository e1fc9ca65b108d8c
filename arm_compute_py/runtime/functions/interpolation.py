"""Where the outputs of a resize lie in its input, and the weights of the pixels round them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.resize import TapTable

INTERPOLATIONS = ("nearest", "bilinear", "cubic", "area")
BORDERS = ("replicate", "constant", "exclude")
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_ceil": lambda positions: np.floor(positions + 0.5),
    "round_prefer_floor": lambda positions: np.ceil(positions - 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
MAX_TABLE_ENTRIES = 2**22


def require_table_size(entries: float) -> None:
    if entries > MAX_TABLE_ENTRIES:
        raise Error(f"one axis needs {entries:,.0f} weights, over the limit of {MAX_TABLE_ENTRIES:,}")


@dataclass(frozen=True)
class Filter:
    """The attributes of `Scale` that turn positions into taps."""

    interpolation: str
    rounding: str
    border: str
    cubic_coefficient: float
    antialias: bool

    def __post_init__(self) -> None:
        require_choice("interpolation", self.interpolation, INTERPOLATIONS)
        require_choice("rounding", self.rounding, ROUNDINGS)
        require_choice("border", self.border, BORDERS)

    def table(self, positions: Array, spacing: float, extent: int, blank: Array | None = None) -> TapTable:
        """Pixel i is at position i, and an output spans `spacing` pixels. A `blank` output is the border alone."""
        if self.interpolation == "nearest":
            indices = ROUNDINGS[self.rounding](positions).clip(0, extent - 1)[:, None]
            weights = np.ones(indices.shape)
        else:
            indices, weights = self._blended(positions, spacing, extent)
        if blank is not None:
            indices[blank], weights[blank] = -1, 0
            weights[blank, 0] = 1
        # A tap that adds nothing reads the heaviest one's pixel, so that it brings in no NaN from elsewhere.
        heaviest = np.take_along_axis(indices, weights.argmax(axis=1, keepdims=True), axis=1)
        indices = np.where(weights == 0, heaviest, indices)
        used = weights.any(axis=0)
        return TapTable.of_arrays(indices[:, used], weights[:, used])

    def _blended(self, positions: Array, spacing: float, extent: int) -> tuple[Array, Array]:
        stretch = max(spacing, 1.0) if self.antialias else 1.0
        reach = {"bilinear": stretch, "cubic": 2 * stretch, "area": (spacing + 1) / 2}[self.interpolation]
        require_table_size(2 * reach * len(positions))
        indices = np.floor(positions - reach)[:, None] + 1 + np.arange(math.ceil(2 * reach))
        distances = np.abs(indices - positions[:, None])
        if self.interpolation == "cubic":
            weights = self._cubic(distances / stretch)
        else:
            weights = (reach - distances).clip(0, min(spacing, 1.0) if self.interpolation == "area" else None)
        if self.border == "exclude":
            inside = np.where((indices >= 0) & (indices < extent), weights, 0)
            weights = np.where(inside.sum(axis=1, keepdims=True) > 0, inside, weights)
        margin = int(self.border == "constant")
        return indices.clip(-margin, extent - 1 + margin), weights / weights.sum(axis=1, keepdims=True)

    def _cubic(self, distances: Array) -> Array:
        """Keys's kernel, in factors, which make its zeros exact."""
        a, t = self.cubic_coefficient, distances.clip(max=2)
        return np.asarray((t - 1) * np.where(t < 1, (a + 2) * t * t - t - 1, a * (t - 2) ** 2))
