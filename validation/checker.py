"""Checks one case on one back end, with every kernel variant that can run it."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from arm_compute_py import __version__
from arm_compute_py.core.cpu_info import cpu_name
from arm_compute_py.core.kernel import Kernel, Variant
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.cpu.backend import CpuBackend
from arm_compute_py.runtime.opencl.backend import OpenClBackend
from arm_compute_py.validation.case import Case
from arm_compute_py.validation.memory import PoisonedArenas
from arm_compute_py.validation.report import Result, Settings
from arm_compute_py.validation.tolerances import MismatchError
from arm_compute_py.validation.trial import Run, Trial
from arm_compute_py.validation.variants import able_variants, variant_label

# These transform whole tiles, so a NaN or an infinity may make NaNs of outputs that do not depend on it.
TRANSFORM_METHODS = ("winograd", "fft")


class _WatchedContext(Context):
    """Uses no cache on disk, and notes the variants that planning chose and those that it could have."""

    def __init__(self, settings: Settings, threads: int) -> None:
        super().__init__(settings.target, threads=threads, instruction_set=settings.instruction_set, cache_dir=False)
        if isinstance(self.backend, CpuBackend | OpenClBackend):
            self.backend.arenas = PoisonedArenas(self)
        if isinstance(self.backend, CpuBackend):
            # Small cases are shared out too, so that pieces begin and end everywhere.
            self.backend.device.min_piece_cycles = 1
        self.force()

    def force(self, variant: str | None = None, alternative: int | None = None) -> Self:
        """Starts afresh. `alternative` picks among the settings that a tuner could give each variant."""
        self.forced_variants = frozenset([variant] if variant else [])
        self._alternative = alternative
        self.chosen: dict[str, Variant[Any, Any]] = {}
        self.able: dict[str, Variant[Any, Any]] = {}
        self.has_alternatives = False
        return self

    def choose_variant(self, kernel: Kernel) -> Variant[Any, Any]:
        device = self.backend.device
        variant = super().choose_variant(kernel)
        label = variant_label(type(kernel), variant)
        if variant.target != device.target:
            raise MismatchError(f"{label} fell back to the {variant.target}")
        self.able |= able_variants(kernel, device)
        if alternatives := list(variant.alternatives(kernel, device)):
            self.has_alternatives = True
            if self._alternative is not None:
                variant = alternatives[self._alternative % len(alternatives)]
        self.chosen[label] = variant
        return variant


class Checker:
    """On the CPU, each variant runs on one thread and on several, which must give the same bits."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._context = _WatchedContext(settings, threads=1)
        self.device = self._context.backend.device
        shares_out = settings.target == "cpu" and settings.threads != 1
        self._threaded = _WatchedContext(settings, settings.threads) if shares_out else None

    @property
    def environment(self) -> dict[str, str | None]:
        backend = self._context.backend
        gpu = backend.device if isinstance(backend, OpenClBackend) else None
        return {
            "library": __version__,
            "system": platform.platform(),
            "cpu": cpu_name(),
            "instruction_set": backend.device.instruction_set if isinstance(backend, CpuBackend) else None,
            "gpu": gpu.name if gpu else None,
            "driver": gpu.driver if gpu else None,
        }

    def check(self, case: Case) -> Result:
        result = Result(case.id, skipped=case.skipped or self._reason_to_skip(case))
        for context in filter(None, [self._context, self._threaded]):
            context.precision = case.precision
        if not result.skipped:
            with _recording(result, "the reference"):
                self._check_trial(Trial(case, self._settings.seed), result)
        return result

    def _reason_to_skip(self, case: Case) -> str | None:
        if case.matches(self._settings.skips):
            return "asked to skip it"
        backend = self._context.backend
        lacks_doubles = isinstance(backend, OpenClBackend) and "cl_khr_fp64" not in backend.device.extensions
        return "the device has no float64" if lacks_doubles and "float64" in case.id else None

    def _check_trial(self, trial: Trial, result: Result) -> None:
        pending, tried = dict[str, Variant[Any, Any]](), set[str]()

        def check_variant(step: str, forced: str | None) -> None:
            with _recording(result, step):
                run = self._run_everywhere(trial, result, forced)
                if forced is None:
                    result.seconds = run.time()
            pending.update(self._context.able)
            tried.update([step, *self._context.chosen])
            if self._settings.mode == "nightly" and self._context.has_alternatives:
                with _recording(result, f"{step} with a tuner's settings"):
                    self._run_everywhere(trial, result, forced, trial.case.digest)

        check_variant("the default variants", None)
        if self._settings.ggml_cases and self._settings.mode != "nightly":
            return
        while untried := pending.keys() - tried:
            check_variant(min(untried), pending[min(untried)].name)
        with _recording(result, "strided inputs"):
            self._verify(trial, trial.run_strided(self._context.force()), result)

    def _run_everywhere(self, trial: Trial, result: Result, forced: str | None, alternative: int | None = None) -> Run:
        run = trial.run(self._context.force(forced, alternative))
        self._verify(trial, run, result)
        if self._threaded:
            shared = trial.run(self._threaded.force(forced, alternative))
            if run.bits != shared.bits:
                raise MismatchError(f"the bits differ between 1 and {self._settings.threads} threads")
        return run

    def _verify(self, trial: Trial, run: Run, result: Result) -> None:
        chosen = self._context.chosen
        result.variants = sorted({*result.variants, *chosen})
        transforms = any(method in label for label in chosen for method in TRANSFORM_METHODS)
        try:
            trial.verify(run.outputs, nans_may_spread=transforms)
        except MismatchError as error:
            raise MismatchError(f"{error}, from {', '.join(variant.name for variant in chosen.values())}") from None


@contextmanager
def _recording(result: Result, step: str) -> Iterator[None]:
    """Whatever goes wrong is a failure of this case, and the suite goes on."""
    try:
        yield
    except MismatchError as error:
        result.failures.append(f"{step}: {error}")
    except Exception as error:
        result.failures.append(f"{step}: {type(error).__name__}: {error}")
