"""Made-up inputs, and whether two results from them agree."""

import numpy as np
from numpy.typing import NDArray

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import TensorInfo


def sample_input(info: TensorInfo) -> Array:
    """Data that any layer should take: floats in [0, 1), and zeros for wide integers, which may be indices."""
    rng, shape = np.random.default_rng(0), info.stored_shape
    if info.dtype.kind == "f":
        return np.asarray(rng.random(shape, np.float32), info.dtype)
    if info.dtype.itemsize == 1:
        return np.asarray(rng.integers(0, 2 if info.dtype.kind == "b" else 128, shape, np.uint8), info.dtype)
    return np.zeros(shape, info.dtype)


def are_close(values: Array, expected: Array, tolerance: float) -> NDArray[np.bool_]:
    """For each element. The tolerance is a share of the largest finite value that is expected."""
    largest = np.abs(expected, dtype=float).max(where=np.isfinite(expected), initial=0)
    with np.errstate(all="ignore"):
        return np.isclose(values, expected, rtol=0, atol=tolerance * largest, equal_nan=True)
