"""The search for one kernel's fastest variant."""

import statistics
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

from arm_compute_py.core.errors import Error
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.program import Step
from arm_compute_py.runtime.tuning.bench import Bench, Contents, require_agreement
from arm_compute_py.runtime.tuning.choices import AnyVariant, alternatives, ranked_variants
from arm_compute_py.runtime.tuning.timing import in_turns, is_clearly_faster

# A candidate that is this many times slower than the best, twice running, is timed no further.
HOPELESS_RATIO = 2


class Mode(NamedTuple):
    """Every mode times each variant in the family's table, and then some alternatives of the fastest."""

    finalists: int | None
    alternatives: int | None
    """For each finalist."""
    duel_seconds: float
    budget: float


MODES = {
    "rapid": Mode(finalists=1, alternatives=3, duel_seconds=0.01, budget=15),
    "normal": Mode(finalists=2, alternatives=16, duel_seconds=0.03, budget=120),
    "exhaustive": Mode(finalists=None, alternatives=None, duel_seconds=0.1, budget=1800),
}


class Search:
    """Each candidate that gives the default's output is timed in turns with the best so far."""

    def __init__(self, context: Context, step: Step, mode: Mode) -> None:
        self.step = step
        self._context, self._mode = context, mode
        self._ranked = ranked_variants(step.kernel, context.backend.device)
        self.default = self.best = self._ranked[0]
        self.earlier = context.tuning.find(step.kernel)
        """The choice of an earlier search, which is the first to be tried."""
        self.timings: dict[str, float] = {}
        """Seconds, by variant."""
        self.discarded: dict[str, str] = {}
        """Reasons, by variant."""
        self.has_started = False
        """Whether a candidate has had its whole trial."""
        self._candidates = self._untried_candidates()
        self._next = next(self._candidates, None)

    @property
    def is_finished(self) -> bool:
        return self._next is None

    @property
    def share_done(self) -> float:
        """An estimate, since which alternatives are tried depends on the timings."""
        return 1 if self.is_finished else min((len(self.timings) + len(self.discarded)) / self._expected_trials, 1)

    @cached_property
    def _expected_trials(self) -> int:
        return len(self._ranked) + sum(1 for _ in self._alternatives_of(self._ranked))

    @property
    def is_forced(self) -> bool:
        return self._context.forced_variant(self.step.kernel, self._ranked) is not None

    def trials(self, before: Contents) -> Iterator[None]:
        """Yields after each candidate. The caller may stop there, and go on later with another call."""
        bench = Bench(self._context, self.step, before)
        best = bench.link(self.default)
        expected = bench.results(best)
        self.timings.setdefault(self.default.name, min(bench.seconds(best) for _ in range(2)))
        if self.best != self.default:
            best = bench.link(self.best)

        while (variant := self._next) is not None:
            try:
                candidate = bench.link(variant)
                require_agreement(self.step.kernel, bench.results(candidate), expected)
                if self._wins(variant, partial(bench.seconds, candidate), partial(bench.seconds, best)):
                    self.best, best = variant, candidate
            except Error as error:
                self.discarded[variant.name] = str(error)
            self.has_started = True
            self._next = next(self._candidates, None)
            yield

    def _wins(self, variant: AnyVariant, challenger: partial[float], holder: partial[float]) -> bool:
        self.timings[variant.name] = min(challenger(), challenger())
        if self.timings[variant.name] > HOPELESS_RATIO * self.timings[self.best.name]:
            return False
        ours, theirs = in_turns([challenger, holder], self._mode.duel_seconds)
        self.timings |= {variant.name: statistics.median(ours), self.best.name: statistics.median(theirs)}
        return is_clearly_faster(ours, theirs)

    def _untried_candidates(self) -> Iterator[AnyVariant]:
        seen = {self.default.name}
        for variant in self._candidates_in_order():
            if variant.name not in seen:
                seen.add(variant.name)
                yield variant

    def _candidates_in_order(self) -> Iterator[AnyVariant]:
        if self.earlier:
            yield self.earlier
        yield from self._ranked
        # By now those have been timed. One that was discarded comes last, since other settings of it may work.
        by_speed = sorted(self._ranked, key=lambda variant: self.timings.get(variant.name, float("inf")))
        yield from self._alternatives_of(by_speed)

    def _alternatives_of(self, best_first: Sequence[AnyVariant]) -> Iterator[AnyVariant]:
        for variant in best_first[: self._mode.finalists]:
            others = alternatives(variant, self.step.kernel, self._context.backend.device)
            yield from islice(others, self._mode.alternatives)
