"""How near a real layer's result must be to its reference. Its operands are not of unit size, as a case's are."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.view import View
from arm_compute_py.validation.models.operations import is_float
from arm_compute_py.validation.tolerances import TOLERANCES, tolerance

# By the arithmetic of the products. An integer product rounds a float bias to the steps of its sum.
ARITHMETIC = {
    "fp32": TOLERANCES["float32"][math.inf],
    "int8": TOLERANCES["float16"][1],
    "fp16": TOLERANCES["float16 sums"][math.inf],
    "bf16": TOLERANCES["bfloat16"][math.inf],
    # Weights of ggml's formats meet an input that is rounded to 8 bits of each block's largest element.
    "blocks": 4 * TOLERANCES["bfloat16"][math.inf],
}
NUDGE_SHARE = 0.25


@dataclass(frozen=True)
class Verdict:
    error: float
    """The largest difference, over the root mean square of what was expected."""
    failure: str | None = None


def judge(found: Array, expected: Array, allowed: float, nudged: Iterable[Array] = ()) -> Verdict:
    """Each element may be off by `allowed` times its own size plus the tensor's, and a narrow integer by a step.

    Where that is not enough, the layer may just be sensitive, as when large terms cancel. So it may also be off by
    twice as much as the reference itself moves for operands that are nudged by a rounding error. Those results are
    taken from `nudged` only while they are needed.
    """
    if found.shape != expected.shape:
        return Verdict(math.inf, f"has shape {found.shape}, expected {expected.shape}")
    wanted, errors = expected.astype(np.float64), _differences(found, expected)
    finite = wanted[np.isfinite(wanted)]
    with np.errstate(all="ignore"):
        size = math.sqrt(np.mean(finite**2)) if finite.size else 0.0
    error = float(errors.max(initial=0)) / (size or 1)
    bounds = plain = _bounds(np.nan_to_num(np.abs(wanted), posinf=0) + size, expected.dtype, allowed)
    others = iter(nudged if allowed else ())
    while (errors > bounds).any() and (other := next(others, None)) is not None:
        moves = _differences(other, expected) if other.shape == found.shape else np.zeros(0)
        move = moves[np.isfinite(moves)].max(initial=0)
        bounds = np.maximum(bounds, plain + 2 * move if is_float(expected.dtype) else move)
    if not (count := np.count_nonzero(errors > bounds)):
        return Verdict(error)
    worst = tuple(map(int, np.unravel_index(np.argmax(errors - bounds), errors.shape)))
    return Verdict(
        error,
        f"has {count} of {found.size} elements wrong: at {worst} it is {found[worst]!s}, "
        f"expected {expected[worst]!s} within {bounds[worst]:.2g}",
    )


def nudge(tensor: View, allowed: float, rng: Generator, *, is_rounded: bool) -> View:
    """Floats move by a share of the tolerance. Narrow integers move by a step, if they were rounded out of sight."""
    values, signs = tensor.value, rng.integers(2, size=tensor.shape) * 2 - 1
    if is_float(values.dtype):
        moved = values * (1 + signs * NUDGE_SHARE * max(allowed, tolerance(values.dtype, 9)))
    elif is_rounded and _is_narrow_integer(values.dtype):
        moved = np.clip(values + signs, np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
    else:
        return tensor
    with np.errstate(all="ignore"):
        return View.adopting(np.asarray(moved, values.dtype), tensor.quantization)


def _differences(found: Array, expected: Array) -> Array:
    """Equal infinities and NaNs agree. Any other value that is not finite is infinitely far off."""
    with np.errstate(all="ignore"):
        ours, theirs = found.astype(np.float64), expected.astype(np.float64)
        agree = (found == expected) | (np.isnan(ours) & np.isnan(theirs))
        return np.where(agree, 0, np.nan_to_num(np.abs(ours - theirs), nan=np.inf, posinf=np.inf))


def _bounds(sizes: Array, dtype: DataType, allowed: float) -> Array:
    if allowed and is_float(dtype):
        smallest = np.finfo(np.float16 if dtype == np.float16 else np.float32).smallest_normal  # devices may flush
        return np.asarray(max(allowed, tolerance(dtype, 9)) * sizes + smallest)
    return np.full(np.shape(sizes), float(bool(allowed) and _is_narrow_integer(dtype)))


def _is_narrow_integer(dtype: DataType) -> bool:
    return dtype.kind in "iu" and dtype.itemsize <= 2
