"""How near a result must be to its reference. Every element must meet the one table."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from arm_compute_py.core.data_types import Array, DataType, is_bfloat16

# By type, then by the most terms that are summed for one element. Types that are not here must be exact.
TOLERANCES: dict[str, dict[float, float]] = {
    "bfloat16": {1: 4e-3, math.inf: 8e-3},
    "float16": {1: 1e-3, math.inf: 4e-3},
    # Where precision="fp16" lets up to 32 terms be added as halves, each with a rounding of its own.
    "float16 sums": {math.inf: 8e-3},
    "float32": {1: 4e-6, 8: 1e-5, math.inf: 1e-4},
    "float64": {1: 1e-14, math.inf: 1e-12},
}


class MismatchError(Exception):
    """A result that is not what the reference says."""


class TooCloseError(Exception):
    """Rounding could tip a decision either way, so the case needs other data."""


@dataclass(frozen=True)
class Expected:
    """An element may be off by its type's tolerance for `terms`, times its own magnitude plus `scale`."""

    values: Array
    terms: int = 1
    """0 allows no error."""
    scale: float | Array = 0.0
    _: KW_ONLY
    steps: int = 0
    """How far a quantized integer may be off."""
    dtype: DataType | None = None
    """Of a float result. By default it is that of any float operand."""


def exact(values: ArrayLike) -> Expected:
    """For results that are only moved or chosen."""
    return Expected(np.asarray(values), terms=0)


def summed(values: ArrayLike, terms: int, scale: float | Array = 1.0) -> Expected:
    """For sums, whose terms may cancel. `scale` is their usual size, for all elements or for each."""
    return Expected(np.asarray(values), max(terms, 1), scale)


def require_clear(a: ArrayLike, b: ArrayLike, margin: float = 1e-5) -> None:
    """For a reference that decides by comparing computed values. If any are too near, the data is drawn again."""
    if np.isclose(a, b, rtol=margin, atol=0).any():
        raise TooCloseError


def tolerance(dtype: DataType, terms: int) -> float:
    if terms == 0 or dtype.name not in TOLERANCES:
        return 0.0
    return next(allowed for most, allowed in TOLERANCES[dtype.name].items() if terms <= most)


def compare(result: Array, expected: Expected, *, in_halves: bool = False, nans_spread: bool = False) -> None:
    """Raises a `MismatchError`. With `nans_spread`, any element may be NaN."""
    wanted = expected.values
    if result.shape != wanted.shape:
        raise MismatchError(f"has shape {result.shape}, expected {wanted.shape}")
    with np.errstate(all="ignore"):
        rounded = wanted.astype(result.dtype)
        right = result == rounded
        if result.dtype.name in TOLERANCES:
            right |= np.isnan(result) & (nans_spread | np.isnan(rounded))
        if expected.steps:
            right |= np.abs(result.astype(np.int64) - wanted) <= expected.steps
        allowed = TOLERANCES["float16 sums"][math.inf] if in_halves else tolerance(result.dtype, expected.terms)
        if allowed:
            scale = np.nan_to_num(expected.scale, posinf=0)
            # Devices may flush denormals.
            smallest = np.finfo(np.float32 if is_bfloat16(result.dtype) else result.dtype).smallest_normal
            bound = allowed * (np.abs(wanted) + scale) + smallest
            right |= np.isfinite(wanted) & (np.abs(result - wanted) <= bound)
    if not right.all():
        wrong = np.argwhere(~right)
        first = tuple(wrong[0].tolist())
        raise MismatchError(
            f"has {len(wrong)} of {result.size} elements wrong: "
            f"at {first} it is {result[first]!s}, expected {wanted[first]!s} (tolerance {expected.steps or allowed:g})"
        )
