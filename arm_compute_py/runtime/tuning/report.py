"""What a tuning run found."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class KernelReport:
    """One distinct kernel. Its times are within the plan, and summed over the layers that have it."""

    signature: str
    layers: list[str]
    default: str
    chosen: str
    default_seconds: float
    chosen_seconds: float
    timings: dict[str, float]
    """The seconds that each variant took when it ran alone."""
    discarded: dict[str, str]
    """Why a variant was not timed: its output was wrong, or it did not build or launch."""
    is_complete: bool
    """False if the budget ran out first."""


@dataclass(frozen=True, kw_only=True)
class TuningReport:
    device: str
    mode: str
    kernels: list[KernelReport]
    """Those with more than one way to run, the slowest first."""
    default_seconds: float
    """Of all the plan's kernels."""
    tuned_seconds: float
    elapsed_seconds: float
    file: str | None
    """Where the results were written, if anywhere."""

    @property
    def improved(self) -> list[KernelReport]:
        return [kernel for kernel in self.kernels if kernel.chosen != kernel.default]

    def __str__(self) -> str:
        unfinished = sum(not kernel.is_complete for kernel in self.kernels)
        return (
            f"{len(self.improved)} of {len(self.kernels)} kernels improved on {self.device}: "
            f"{self.default_seconds * 1e3:.3f} ms to {self.tuned_seconds * 1e3:.3f} ms, "
            f"in {self.elapsed_seconds:.1f} s"
            + (f"; the budget cut {unfinished} of the searches short" if unfinished else "")
        )
