"""What got worse between two reports, such as those from before and after a new driver."""

from dataclasses import dataclass
from typing import NamedTuple

from arm_compute_py.core.errors import Error
from arm_compute_py.validation.report import Report, Result

SLOWDOWN_FACTOR = 1.5
# A smaller difference is within the noise of timing one short run.
SLOWDOWN_SECONDS = 20e-6


class Slowdown(NamedTuple):
    id: str
    old_seconds: float
    new_seconds: float

    @property
    def factor(self) -> float:
        return self.new_seconds / self.old_seconds


@dataclass(frozen=True)
class Comparison:
    new_failures: list[Result]
    new_skips: list[Result]
    slowdowns: list[Slowdown]
    """The worst first."""
    missing: list[str]
    """The ids that only the old report has."""

    @property
    def is_worse(self) -> bool:
        return bool(self.new_failures or self.new_skips or self.slowdowns or self.missing)


def compare_reports(old: Report, new: Report, *, slowdown: float = SLOWDOWN_FACTOR) -> Comparison:
    """Cases are matched by id. One that takes over `slowdown` times as long has slowed down."""
    if not slowdown >= 1:
        raise Error(f"slowdown is {slowdown!r}, expected a factor of at least 1")
    before = {result.id: result for result in old.results}
    changed = [result for result in new.results if result.id not in before or before[result.id].status != result.status]
    timed = [
        Slowdown(result.id, seconds, result.seconds)
        for result in new.results
        if result.seconds and result.id in before and (seconds := before[result.id].seconds)
    ]
    slower = [one for one in timed if one.factor > slowdown and one.new_seconds - one.old_seconds > SLOWDOWN_SECONDS]
    return Comparison(
        new_failures=[result for result in changed if result.status == "failed"],
        new_skips=[result for result in changed if result.status == "skipped"],
        slowdowns=sorted(slower, key=lambda one: -one.factor),
        missing=sorted(before.keys() - {result.id for result in new.results}),
    )
