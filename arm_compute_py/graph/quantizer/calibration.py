"""The values that tensors take, gathered in one pass and in bounded memory."""

import math
from typing import NamedTuple

import numpy as np

from arm_compute_py.core.data_types import Array

STEPS = 255
# A value's bin is its leading 16 bits, so bins are under 1% wide at any magnitude, and never need moving.
BIN_SHIFT = 16
BIN_COUNT = 1 << (32 - BIN_SHIFT)
RISING_BINS = np.concatenate([np.arange(BIN_COUNT // 2, BIN_COUNT)[::-1], np.arange(BIN_COUNT // 2)])
# Keeps the product of an input's scale and a weight's a normal float32.
MIN_SCALE = 1e-15


class Range(NamedTuple):
    """The real values that a uint8 tensor covers. They include zero, which must be exact."""

    low: float
    high: float

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def scale(self) -> np.float32:
        return np.float32(max(self.span / STEPS, MIN_SCALE) if self.span else 1 / STEPS)

    @property
    def zero_point(self) -> np.uint8:
        return np.uint8(round(-self.low / float(self.scale)))

    def joined(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high))

    def clamps_to(self, low: float, high: float) -> bool:
        """Whether quantizing gives the same bytes with and without a clamp before it."""
        first, last = np.rint(np.array([low, high]) / float(self.scale)) + int(self.zero_point)
        return bool(first <= 0 and last >= STEPS)


class Statistics:
    """Of one float32 tensor, over all the samples."""

    def __init__(self, *, has_histogram: bool, has_means: bool) -> None:
        self.extremes = Range(0.0, 0.0)
        self.is_finite = True
        self._counts = np.zeros(BIN_COUNT, np.int64) if has_histogram else None
        self._has_means = has_means
        self._channel_sums: Array = np.zeros(())
        self._channel_size = 0

    def add(self, array: Array) -> None:
        seen = Range(float(array.min(initial=0)), float(array.max(initial=0)))
        self.is_finite &= math.isfinite(seen.span)
        if not (self.is_finite and array.size):
            return
        self.extremes = self.extremes.joined(seen)
        if self._counts is not None:
            self._counts += np.bincount(array.ravel().view(np.uint32) >> BIN_SHIFT, minlength=BIN_COUNT)
        if self._has_means:
            self._channel_sums = self._channel_sums + array.sum((0, *range(2, array.ndim)))
            self._channel_size += array.size // array.shape[1]

    @property
    def channel_means(self) -> Array:
        """Along the second axis."""
        return self._channel_sums / max(self._channel_size, 1)

    def range(self, percentile: float | None) -> Range:
        """At most 100 - percentile percent of the values lie beyond each end. With None, none do."""
        if percentile is None or self._counts is None:
            return self.extremes
        cumulative = np.cumsum(self._counts[RISING_BINS])
        tail = math.floor(cumulative[-1] * (100 - percentile) / 100)
        places = np.searchsorted(cumulative, [min(tail + 1, cumulative[-1]), cumulative[-1] - tail])
        outer_edges = ((RISING_BINS[places] + 1 << BIN_SHIFT) - 1).astype(np.uint32).view(np.float32)
        low, high = np.where(np.abs(outer_edges) > MIN_SCALE, outer_edges, 0).tolist()
        clipped = Range(min(max(low, self.extremes.low), 0.0), max(min(high, self.extremes.high), 0.0))
        return clipped if clipped.span else self.extremes  # a tensor of nearly all zeros keeps the rest
