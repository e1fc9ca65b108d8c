"""Where Functions run, and everything that they share there."""

import os
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, TypeAlias

from arm_compute_py.core.errors import Error, require_choice, require_instance
from arm_compute_py.core.kernel import Kernel, Variant
from arm_compute_py.runtime.backend import Allocator, Backend
from arm_compute_py.runtime.cache import RecentlyUsed
from arm_compute_py.runtime.cpu.backend import CpuBackend
from arm_compute_py.runtime.cpu.schedulers import RunPieces
from arm_compute_py.runtime.tuning.choices import TunedChoices, checked_names, named_variant, ranked_variants
from arm_compute_py.runtime.tuning.file import DEFAULT_NAME, TunerFile
from arm_compute_py.runtime.weights import WeightStore

CACHED_LAYERS = 256
PRECISIONS = (None, "fp32", "fp16", "bf16")

Place: TypeAlias = str | os.PathLike[str] | Literal[False] | None
"""A path, False for none, or None for the default."""


class Context:
    """A back end with its scheduler, scratch memory and packed weights.

    Args:
        target: "cpu" or "opencl". "opencl:1" picks a device by its place, and "opencl:mali" by part of its name.
        threads: How many share a CPU run, the caller included. The default follows affinity, quota and core classes.
        cores: Pins the workers to these cores. The calling thread stays where it is, and counts as the first.
        scheduler: Replaces the CPU's workers. It gets each command's pieces, as a list of callables to run.
        allocator: From a size in bytes to a buffer, for Tensors, intermediates and packed weights.
        precision: "fp16" or "bf16" lets convolutions and matrix products round their operands, where that is faster.
        memory_limit: In bytes. A plan whose weights and intermediates need more is refused.
        cache_dir: For built OpenCL programs and tuning results. False keeps none, and the default is
            `ARM_COMPUTE_CACHE_DIR` or the user's cache folder.
        tuner_file: Where `acl.tune` writes its results, and planning finds them. It need not exist yet. False uses
            none, and the default is a file in `cache_dir`.
        queue: A caller's in-order `pyopencl.CommandQueue` to run on, which then decides the device.
        instruction_set: Forces a CPU kernel library, as `ARM_COMPUTE_ISA` does.
        variants: Kernel variants, by method or full name, to use wherever they apply, whatever was tuned.
    """

    def __init__(
        self,
        target: str = "cpu",
        *,
        threads: int | None = None,
        cores: Sequence[int] | None = None,
        scheduler: RunPieces | None = None,
        allocator: Allocator | None = None,
        precision: str | None = None,
        memory_limit: int | None = None,
        cache_dir: Place = None,
        tuner_file: Place = None,
        queue: Any = None,
        instruction_set: str | None = None,
        variants: Iterable[str] = (),
    ) -> None:
        require_choice("precision", precision, PRECISIONS)
        self.target = target
        self.precision = precision
        self.cache_dir = default_cache_dir() if cache_dir is None else _path("cache_dir", cache_dir)
        self.backend: Backend
        if target == "cpu" and queue is None:
            self.backend = CpuBackend(threads, cores, instruction_set, scheduler, allocator)
        elif isinstance(target, str) and target.partition(":")[0] == "opencl":
            if scheduler is not None:
                raise Error("a scheduler runs CPU kernels, expected queue= to choose where OpenCL's run")
            from arm_compute_py.runtime.opencl.backend import OpenClBackend  # here, so that the CPU starts sooner

            self.backend = OpenClBackend(target.partition(":")[2], queue, self.cache_dir, allocator)
        elif target == "auto":
            raise Error("target 'auto' times a network, so it is for `acl.load` and `finalize`, with no other context")
        else:
            expected = "'opencl' with a queue" if queue else "'cpu', 'opencl' or 'opencl:' and a device"
            raise Error(f"target is {target!r}, expected {expected}")
        if not (memory_limit is None or (isinstance(memory_limit, int | float) and memory_limit >= 0)):
            raise Error(f"memory_limit is {memory_limit!r}, expected a number of bytes")
        self.memory_limit = memory_limit
        self.forced_variants = checked_names(variants)
        self.tuning = TunedChoices(self.backend.device, _tuner_file(tuner_file, self.cache_dir))
        self._options: dict[str, Any] = {
            "threads": threads,
            "precision": precision,
            "memory_limit": memory_limit,
            "tuner_file": tuner_file,
            "variants": self.forced_variants,
        }
        self.weights = WeightStore()
        self.layers: RecentlyUsed[Any] = RecentlyUsed(CACHED_LAYERS)
        """The plans of one-shot calls."""

    def choose_variant(self, kernel: Kernel) -> Variant[Any, Any]:
        ranked = ranked_variants(kernel, self.backend.device)
        return self.forced_variant(kernel, ranked) or self.tuning.find(kernel) or ranked[0]

    def forced_variant(self, kernel: Kernel, ranked: Sequence[Variant[Any, Any]]) -> Variant[Any, Any] | None:
        names = self.forced_variants
        return named_variant(names, ranked, kernel, self.backend.device) if names else None

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the options that mean the same on another machine."""
        return partial(Context, **self._options), (self.target,)

    def __repr__(self) -> str:
        return f"<Context {self.backend}>"


@cache
def default_context() -> Context:
    """The CPU context of calls that name none."""
    return Context()


def given_or_default(context: Context | None) -> Context:
    if context is None:
        return default_context()
    require_instance("context", context, Context)
    return context


def default_cache_dir() -> Path | None:
    """None for a user who has no home."""
    if chosen := os.environ.get("ARM_COMPUTE_CACHE_DIR"):
        return _path("ARM_COMPUTE_CACHE_DIR", chosen)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arm_compute_py"
    except RuntimeError:
        return None


def _tuner_file(place: Place, cache_dir: Path | None) -> TunerFile | None:
    if place is None:
        return TunerFile(cache_dir / DEFAULT_NAME, is_cache=True) if cache_dir else None
    path = _path("tuner_file", place)
    return TunerFile(path, is_cache=False) if path else None


def _path(option: str, place: Place) -> Path | None:
    if place is False:
        return None
    if not isinstance(place, str | os.PathLike) or not place:
        raise Error(f"{option} is {place!r}, expected a path or False")
    return Path(place).absolute()
