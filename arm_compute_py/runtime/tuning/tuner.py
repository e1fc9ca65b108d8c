"""Tunes a plan: profiles it, searches its slowest kernels first, and keeps the winners that hold up in the whole."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from statistics import fmean, median
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.progress import progress_bar
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.planner import CommandPlanner
from arm_compute_py.runtime.tensor import as_operand
from arm_compute_py.runtime.tuning.bench import capture
from arm_compute_py.runtime.tuning.choices import AnyVariant, exact_variant
from arm_compute_py.runtime.tuning.keys import signature
from arm_compute_py.runtime.tuning.report import KernelReport, TuningReport
from arm_compute_py.runtime.tuning.samples import sample_input
from arm_compute_py.runtime.tuning.search import MODES, Search
from arm_compute_py.runtime.tuning.steps import opened_steps
from arm_compute_py.runtime.tuning.timing import MIN_ROUNDS, in_turns, is_clearly_faster

Profile = dict[str, float]
"""Seconds, by signature."""

PROFILING_RUNS = 3
# The whole plan is timed for this many times as long as one candidate.
CONFIRMATION_DUELS = 10


def tune_plan(
    plan: Plan, inputs: Sequence[Any] | None, *, mode: str, budget: float | None, progress: bool | None
) -> TuningReport:
    """Records the results in the plan's context, where later planning finds them."""
    require_choice("mode", mode, MODES)
    if budget is not None and not (isinstance(budget, Real) and budget > 0):
        raise Error(f"budget is {budget!r}, expected a positive number of seconds")
    plan.context.tuning.record({})  # a file that cannot be written is better found now
    with progress_bar("Tuning", is_shown=progress) as show:
        operands, seconds = _checked_inputs(plan, inputs), budget or MODES[mode].budget
        report = _Tuner(plan, operands, mode, seconds, lambda share: show(share, 1)).run()
        show(1, 1)
    return report


class _Tuner:
    def __init__(
        self, plan: Plan, inputs: Sequence[Array], mode: str, budget: float, show: Callable[[float], None]
    ) -> None:
        self._started = time.monotonic()
        self._plan, self._mode, self._budget, self._show = plan, mode, budget, show
        self._inputs = [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in inputs]
        self._steps = list(opened_steps(plan.context, plan.steps))
        self._signatures = [signature(kernel) for _, kernel in self._steps]
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for index, key in enumerate(self._signatures):
            self._places[key].append(index)
        searches = {key: Search(plan.context, self._steps[at[0]], MODES[mode]) for key, at in self._places.items()}
        self._searches = {
            key: search for key, search in searches.items() if not (search.is_finished or search.is_forced)
        }

    def run(self) -> TuningReport:
        run_defaults = self._link({key: search.default for key, search in self._searches.items()})
        profiles = [run_defaults() for _ in range(PROFILING_RUNS)]
        weights = {key: min(profile[key] for profile in profiles) for key in self._searches}
        weights = dict(sorted(weights.items(), key=lambda item: -item[1]))
        confirmation_seconds = CONFIRMATION_DUELS * MODES[self._mode].duel_seconds
        reserve = max(confirmation_seconds, 2 * MIN_ROUNDS * sum(profiles[-1].values()))
        keep_winners = partial(self._keep_winners, run_defaults, weights, min(confirmation_seconds, self._budget / 2))
        try:
            self._search(weights, self._started + max(self._budget - reserve, self._budget / 2))
            return keep_winners()
        except KeyboardInterrupt:
            keep_winners()  # which a second one stops
            raise

    def _keep_winners(self, run_defaults: Callable[[], Profile], weights: Profile, seconds: float) -> TuningReport:
        """A variant that wins alone, with its weights in the cache, may lose among the other layers."""
        winners = {key: search.best for key, search in self._searches.items() if search.has_started}
        earlier = {key: search.earlier or search.default for key, search in self._searches.items()}
        run_winners = self._link(earlier | winners)
        defaults, tuned = in_turns([run_defaults, run_winners], seconds)
        kernels = [self._conclude(key, _times(defaults, key), _times(tuned, key)) for key in weights]

        entries = {kernel.signature: _entry(kernel) for kernel in kernels if kernel.signature in winners}
        file = self._plan.context.tuning.record(entries)
        default_seconds = sum(median(_times(defaults, key)) for key in self._places)
        return TuningReport(
            device=str(self._plan.context.backend),
            mode=self._mode,
            kernels=kernels,
            default_seconds=default_seconds,
            tuned_seconds=default_seconds - sum(kernel.default_seconds - kernel.chosen_seconds for kernel in kernels),
            elapsed_seconds=time.monotonic() - self._started,
            file=str(file) if file else None,
        )

    def _search(self, weights: Profile, deadline: float) -> None:
        """Time is shared out as the plan's own is. What quick searches leave of it goes round again."""
        plan, started = self._plan, time.monotonic()
        inputs = dict(zip(plan.input_storages, self._inputs, strict=True))
        captured = capture(plan.context, self._steps, inputs, {self._places[key][0] for key in weights})
        waiting = list(weights)
        while waiting:
            for index, key in enumerate(waiting):
                if (now := time.monotonic()) >= deadline:
                    return
                share = weights[key] / (sum(weights[later] for later in waiting[index:]) or 1)
                for _ in self._searches[key].trials(captured[self._places[key][0]]):
                    done = fmean(search.share_done for search in self._searches.values())
                    self._show(max(done, (time.monotonic() - started) / (deadline - started)))
                    if time.monotonic() > now + share * (deadline - now):
                        break
            waiting = [key for key in waiting if not self._searches[key].is_finished]

    def _link(self, variants: Mapping[str, AnyVariant]) -> Callable[[], Profile]:
        """The whole plan with these variants, as a call that profiles it."""
        plan, planner = self._plan, CommandPlanner(self._plan.context)
        owners: list[str] = []
        for key, (planner.layer, kernel) in zip(self._signatures, self._steps, strict=True):
            # Another kernel of the same signature need not accept it.
            variant = exact_variant(variants[key].name, kernel, planner.device) if key in variants else None
            planner.run(kernel, variant)
            owners += [key] * (len(planner.entries) - len(owners))
        executable = planner.link(plan.input_storages, plan.output_storages)
        outputs = [plan.context.backend.empty((storage.nbytes,), np.dtype("uint8")) for storage in plan.output_storages]

        def profile() -> Profile:
            seconds: list[float] = []
            executable.run(self._inputs, outputs, seconds)
            totals = dict.fromkeys(self._places, 0.0)
            for key, taken in zip(owners, seconds, strict=True):
                totals[key] += taken
            return totals

        return profile

    def _conclude(self, key: str, defaults: Sequence[float], tuned: Sequence[float]) -> KernelReport:
        search = self._searches[key]
        if search.has_started:
            chosen = search.best if is_clearly_faster(tuned, defaults) else search.default
        else:
            chosen = search.earlier or search.default
        return KernelReport(
            signature=key,
            layers=[self._steps[index].layer for index in self._places[key]],
            default=search.default.name,
            chosen=chosen.name,
            default_seconds=median(defaults),
            chosen_seconds=median(defaults if chosen == search.default else tuned),
            timings=search.timings,
            discarded=search.discarded,
            is_complete=search.is_finished,
        )


def _times(profiles: Sequence[Profile], key: str) -> list[float]:
    return [profile[key] for profile in profiles]


def _entry(kernel: KernelReport) -> dict[str, Any]:
    return {
        "variant": kernel.chosen,
        "microseconds": round(kernel.chosen_seconds / len(kernel.layers) * 1e6, 2),
        "default": kernel.default,
        "default_microseconds": round(kernel.default_seconds / len(kernel.layers) * 1e6, 2),
    }


def _checked_inputs(plan: Plan, given: Sequence[Any] | None) -> list[Array]:
    """A run checks them, and shows whether the plan takes made-up ones."""
    if given is not None:
        plan.run(given)
        return [np.asarray(as_operand(operand)) for operand in given]
    samples = [sample_input(info) for info in plan.inputs.values()]
    try:
        plan.run(samples)
    except Error as error:
        raise Error(f"{error}, on made-up inputs: give real ones to tune with") from error
    return samples
