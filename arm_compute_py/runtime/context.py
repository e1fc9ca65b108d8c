"""Where Functions run, and everything that they share there."""

import importlib
import os
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Kernel, Variant
from arm_compute_py.runtime.backend import Backend
from arm_compute_py.runtime.cache import RecentlyUsed
from arm_compute_py.runtime.cpu.backend import CpuBackend
from arm_compute_py.runtime.opencl.backend import OpenClBackend
from arm_compute_py.runtime.weights import WeightStore

CACHED_LAYERS = 256


class Context:
    """A back end with its scheduler, scratch memory and packed weights.

    Args:
        target: "cpu" or "opencl". "opencl:1" picks a device by its place, and "opencl:mali" by part of its name.
        threads: How many share a CPU run, the caller included. The default follows affinity, quota and core classes.
        cores: Pins the workers to these cores. The calling thread stays where it is, and counts as the first.
        memory_limit: In bytes. A plan whose weights and intermediates need more is refused.
        cache_dir: For built OpenCL programs. False keeps none, and the default is `ARM_COMPUTE_CACHE_DIR` or the
            user's cache folder.
        queue: A caller's in-order `pyopencl.CommandQueue` to run on, which then decides the device.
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
        cache_dir: str | os.PathLike[str] | Literal[False] | None = None,
        queue: Any = None,
        instruction_set: str | None = None,
        variants: Iterable[str] = (),
    ) -> None:
        self.target = target
        self._cache_dir = cache_dir
        self.backend: Backend
        if target == "cpu" and queue is None:
            self.backend = CpuBackend(threads, cores, instruction_set)
        elif isinstance(target, str) and target.partition(":")[0] == "opencl":
            self.backend = OpenClBackend(target.partition(":")[2], queue, self.cache_dir)
        else:
            expected = "'opencl' with a queue" if queue else "'cpu', 'opencl' or 'opencl:' and a device"
            raise Error(f"target is {target!r}, expected {expected}")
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

    @property
    def cache_dir(self) -> Path | None:
        if self._cache_dir is False:
            return None
        chosen = self._cache_dir or os.environ.get("ARM_COMPUTE_CACHE_DIR")
        return Path(chosen or importlib.import_module("platformdirs").user_cache_dir("arm_compute_py"))

    def choose_variant(self, kernel: Kernel) -> Variant[Any, Any]:
        device = self.backend.device
        able = kernel.able_variants(device)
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
