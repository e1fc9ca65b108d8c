"""Checks one case on one back end, with every kernel variant that can run it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from arm_compute_py.core.kernel import Device, Kernel, Variant
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.cpu.backend import CpuBackend
from arm_compute_py.validation.case import Case
from arm_compute_py.validation.memory import PoisonedArenas
from arm_compute_py.validation.tolerances import MismatchError
from arm_compute_py.validation.trial import Run, Trial

# An odd count leaves pieces of uneven size.
DEFAULT_THREADS = 3
# These transform whole tiles, so a NaN or an infinity may make NaNs of outputs that do not depend on it.
TRANSFORM_METHODS = ("winograd", "fft")


def variant_label(family: type[Kernel], variant: Variant[Any, Any]) -> str:
    return f"{family.family}/{variant.name}"


def able_variants(kernel: Kernel, device: Device) -> dict[str, Variant[Any, Any]]:
    """By label."""
    on_target = (variant for variant in kernel.variants if variant.target == device.target)
    return {variant_label(type(kernel), variant): variant for variant in on_target if variant.accepts(kernel, device)}


@dataclass
class Outcome:
    failures: list[str] = field(default_factory=list)
    variants: set[str] = field(default_factory=set)
    """The labels of those that ran."""
    seconds: float | None = None
    """Of one run, with the variants that the library chose."""


class _WatchedContext(Context):
    """Notes the variants that planning chose, and those that it could have."""

    def __init__(self, target: str, **options: Any) -> None:
        super().__init__(target, **options)
        self.chosen: set[str] = set()
        self.able: dict[str, Variant[Any, Any]] = {}
        if isinstance(self.backend, CpuBackend):
            self.backend.arenas = PoisonedArenas()
            # Small cases are shared out too, so that pieces begin and end everywhere.
            self.backend.device.min_piece_cycles = 1

    def force(self, *variants: str) -> "_WatchedContext":
        self.forced_variants = frozenset(variants)
        self.chosen, self.able = set(), {}
        return self

    def choose_variant(self, kernel: Kernel) -> Variant[Any, Any]:
        variant = super().choose_variant(kernel)
        self.chosen.add(variant_label(type(kernel), variant))
        self.able |= able_variants(kernel, self.backend.device)
        return variant


class Checker:
    """On the CPU, each variant runs on one thread and on `threads`, which must give the same bits."""

    def __init__(
        self, target: str = "cpu", *, seed: int = 0, threads: int | None = None, instruction_set: str | None = None
    ) -> None:
        self._seed = seed
        self._context = _WatchedContext(target, threads=1, instruction_set=instruction_set)
        self._threaded = None
        if target == "cpu" and threads != 1:
            count = DEFAULT_THREADS if threads is None else threads
            self._threaded = _WatchedContext(target, threads=count, instruction_set=instruction_set)

    @property
    def context(self) -> Context:
        return self._context

    def check(self, case: Case) -> Outcome:
        outcome = Outcome()
        with _recording(outcome, "the reference"):
            trial = Trial(case, self._seed)
        if outcome.failures:
            return outcome

        with _recording(outcome, "the default variants"):
            outcome.seconds = self._check_variant(trial, outcome).seconds
        pending = dict(self._context.able)
        tried = set(self._context.chosen)
        while untried := sorted(pending.keys() - tried):
            with _recording(outcome, untried[0]):
                self._check_variant(trial, outcome, pending[untried[0]].name)
            pending |= self._context.able
            tried |= {untried[0], *self._context.chosen}

        with _recording(outcome, "strided inputs"):
            self._verify(trial, trial.run_strided(self._context.force()), outcome)
        return outcome

    def _check_variant(self, trial: Trial, outcome: Outcome, *forced: str) -> Run:
        run = trial.run(self._context.force(*forced))
        self._verify(trial, run, outcome)
        if self._threaded:
            shared = trial.run(self._threaded.force(*forced))
            if [output.tobytes() for output in run.outputs] != [output.tobytes() for output in shared.outputs]:
                raise MismatchError(f"the bits differ between one thread and {self._threaded.backend}")
        return run

    def _verify(self, trial: Trial, run: Run, outcome: Outcome) -> None:
        chosen = self._context.chosen
        outcome.variants |= chosen
        transforms = any(method in label for label in chosen for method in TRANSFORM_METHODS)
        try:
            trial.verify(run.outputs, nans_may_spread=transforms)
        except MismatchError as error:
            raise MismatchError(f"{error}, from {', '.join(sorted(chosen))}") from None


@contextmanager
def _recording(outcome: Outcome, step: str) -> Iterator[None]:
    """Whatever goes wrong is a failure of this case, and the suite goes on."""
    try:
        yield
    except MismatchError as error:
        outcome.failures.append(f"{step}: {error}")
    except Exception as error:
        outcome.failures.append(f"{step}: {type(error).__name__}: {error}")
