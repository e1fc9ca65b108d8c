"""How far one stream of arrays is from another."""

import math

import numpy as np

from arm_compute_py.core.data_types import Array


class Deviation:
    """Equal infinities and NaNs agree. Any other value that is not finite is infinitely far off."""

    def __init__(self) -> None:
        self.largest = 0.0
        self._squared_errors = 0.0
        self._squares = 0.0

    def add(self, expected: Array, found: Array) -> None:
        expected, found = np.ravel(expected).astype(np.float64), np.ravel(found).astype(np.float64)
        agree = (expected == found) | (np.isnan(expected) & np.isnan(found))
        with np.errstate(invalid="ignore", over="ignore"):
            errors = np.abs(found - expected)[~agree]
            errors[np.isnan(errors)] = math.inf
            self.largest = max(self.largest, float(errors.max(initial=0)))
            self._squared_errors += float(np.square(errors).sum())
            self._squares += float(np.square(expected[np.isfinite(expected)]).sum())

    @property
    def relative(self) -> float:
        """The norm of the differences over the norm of what was expected."""
        if not self._squares:
            return math.inf if self._squared_errors else 0.0
        return math.sqrt(self._squared_errors / self._squares)
