"""Choosing the next token from its logits."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.llm.checks import require_count


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """Divides the logits by the temperature, keeps the `top_k` and of those the `top_p`, and draws one.

    Args:
        temperature: 0 always takes the likeliest token.
        top_k: How many of the likeliest tokens may be drawn. 0 is all.
        top_p: Of those, the fewest whose share of the probability is at least this.
        seed: The same one gives the same draws. None takes a fresh one from the system.
    """

    temperature: float = 0.7
    top_k: int = 40
    top_p: float = 0.9
    seed: int | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.temperature, Real) and 0 <= self.temperature < math.inf):
            raise Error(f"temperature is {self.temperature!r:.60}, expected a finite number of at least 0")
        if not (isinstance(self.top_p, Real) and 0 <= self.top_p <= 1):
            raise Error(f"top_p is {self.top_p!r:.60}, expected a number from 0 to 1")
        require_count("top_k", self.top_k, 0)
        if self.seed is not None:
            require_count("seed", self.seed, 0)

    @cached_property
    def _generator(self) -> "np.random.Generator":
        return np.random.default_rng(self.seed)

    def choose(self, logits: Array) -> int:
        """A token whose logit is -infinity is never chosen."""
        best = int(logits.argmax())
        if not math.isfinite(peak := float(logits[best])):
            raise Error(f"the largest logit is {peak}, expected a finite one: the model's weights may be damaged")
        if self.temperature == 0:
            return best
        if 0 < self.top_k < logits.size:
            candidates = np.flatnonzero(logits >= np.partition(logits, -self.top_k)[-self.top_k])
        else:
            candidates = np.arange(logits.size)
        if self.top_k or self.top_p < 1:
            candidates = candidates[np.argsort(-logits[candidates], kind="stable")[: self.top_k or None]]
        with np.errstate(over="ignore"):
            totals = np.exp((logits[candidates].astype(np.float64) - peak) / self.temperature).cumsum()
        kept = totals[totals.searchsorted(self.top_p * totals[-1])]
        return int(candidates[totals.searchsorted(self._generator.random() * kept, side="right")])
