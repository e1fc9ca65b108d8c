"""Where Functions run, and everything that they share there."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernel import Kernel, Variant
from arm_compute_py.runtime.backend import Backend
from arm_compute_py.runtime.cache import RecentlyUsed
from arm_compute_py.runtime.cpu.backend import CpuBackend
from arm_compute_py.runtime.weights import WeightStore

CACHED_LAYERS = 256


class Context:
    """A back end with its scheduler, scratch memory and packed weights.

    Args:
        target: "cpu".
        threads: How many share a CPU run, the caller included. The default follows affinity, quota and core classes.
        cores: Pins the workers to these cores. The calling thread stays where it is, and counts as the first.
        memory_limit: In bytes. A plan whose weights and intermediates need more is refused.
        instruction_set: Forces a CPU kernel library, as `ARM_COMPUTE_ISA` does.
        variants: Kernel variants, by method or full name, to use wherever they apply.
    """

    def __init__(
        self,
        target: str = "cpu",
        *,
        threads: int | None = None,
        cores: Sequence[int] | None = None,
        memory_limit: int | None = None,
        instruction_set: str | None = None,
        variants: Iterable[str] = (),
    ) -> None:
        require_choice("target", target, ["cpu"])
        self.target = target
        self.backend: Backend = CpuBackend(threads, cores, instruction_set)
        self.memory_limit = memory_limit
        self.forced_variants = frozenset([variants] if isinstance(variants, str) else variants)
        self._options: dict[str, Any] = {
            "threads": threads,
            "memory_limit": memory_limit,
            "variants": self.forced_variants,
        }
        self.weights = WeightStore()
        self.layers: RecentlyUsed[Any] = RecentlyUsed(CACHED_LAYERS)
        """The plans of one-shot calls."""

    def choose_variant(self, kernel: Kernel) -> Variant[Any, Any]:
        device = self.backend.device
        able = [
            variant
            for variant in kernel.variants
            if variant.target == device.target and variant.accepts(kernel, device)
        ]
        if not able:
            raise Error(f"no {kernel.family} kernel for {device.target} takes these operands")
        forced = [variant for variant in able if {variant.name, variant.method} & self.forced_variants]
        return min(forced or able, key=lambda variant: variant.cost(kernel, device))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the options that mean the same on another machine."""
        return partial(Context, **self._options), (self.target,)

    def __repr__(self) -> str:
        return f"<Context {self.backend}>"


@cache
def default_context() -> Context:
    """The CPU context of calls that name none."""
    return Context()
