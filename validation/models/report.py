"""What the check of a model found."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class LayerResult:
    name: str
    """The model's own."""
    functions: list[str] = field(default_factory=list)
    error: float = 0.0
    """The largest difference from a reference in any stage, over that tensor's root mean square. It is finite."""
    failure: str | None = None
    stage: str | None = None
    """That it failed in: "alone", "fused" or "planned"."""
    fused_with: list[str] = field(default_factory=list)
    """The layers before it whose results the failing network never stores."""
    variants: list[str] = field(default_factory=list)
    """The kernel variants that ran where it failed."""
    skipped: str | None = None
    """Why some of it could not be checked."""

    @property
    def status(self) -> str:
        return "failed" if self.failure else "skipped" if self.skipped else "passed"


@dataclass(frozen=True)
class ModelReport:
    device: str
    precision: str | None
    layers: list[LayerResult]
    """In the model's order, without those that no output needs."""

    @property
    def first_failure(self) -> LayerResult | None:
        return next((layer for layer in self.layers if layer.failure), None)

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(layer.status for layer in self.layers)
        return {status: found[status] for status in ("passed", "failed", "skipped")}

    @property
    def summary(self) -> str:
        return ", ".join(f"{count} {status}" for status, count in self.counts.items())
