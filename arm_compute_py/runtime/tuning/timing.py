"""Telling which of two things is faster, on a machine that is doing other work too."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

Sample = TypeVar("Sample")

MIN_ROUNDS = 5
MAX_ROUNDS = 101
MIN_GAIN = 0.03


def in_turns(runs: Sequence[Callable[[], Sample]], seconds: float) -> list[list[Sample]]:
    """Each run's samples, from rounds that go on for about that long. Taking turns shares out any drift."""
    deadline = time.monotonic() + seconds
    samples: list[list[Sample]] = [[] for _ in runs]
    turns = list(zip(runs, samples, strict=True))
    for round_number in range(MAX_ROUNDS):
        if round_number >= MIN_ROUNDS and time.monotonic() > deadline:
            break
        for run, taken in turns:
            taken.append(run())
        turns.reverse()
    return samples


def is_clearly_faster(challenger: Sequence[float], holder: Sequence[float]) -> bool:
    """By a margin that is worth having, and with the middle halves of their times apart."""
    _, our_median, our_upper_quartile = statistics.quantiles(challenger)
    their_lower_quartile, their_median, _ = statistics.quantiles(holder)
    return our_median < their_median * (1 - MIN_GAIN) and our_upper_quartile < their_lower_quartile
