"""What the GPU benchmarks share: one way to time and to check every contender."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

import arm_compute_py as acl
from arm_compute_py.core.opencl import OpenClDevice

TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2}
ROUNDS = 7
ROUND_SECONDS = 0.02


def milliseconds(run: Callable[[], object], wait: Callable[[], object]) -> float:
    """Of one run, among several that are enqueued back to back and waited for once. The median of some rounds."""

    def timed(repeats: int) -> float:
        wait()
        started = time.perf_counter()
        for _ in range(repeats):
            run()
        wait()
        return (time.perf_counter() - started) / repeats

    timed(2)
    repeats = max(int(ROUND_SECONDS / timed(3)), 2)
    return 1e3 * statistics.median(timed(repeats) for _ in range(ROUNDS))


def checked_error(
    name: str, results: Iterable[Any], expected: Iterable[Any], tolerance: float = TOLERANCES["fp32"]
) -> float:
    """The largest difference, as a share of the largest expected value. Ends the benchmark if it is too large."""
    pairs = zip(results, expected, strict=True)
    error = float(
        np.max([np.abs(np.asarray(result) - wanted).max() / np.abs(wanted).max() for result, wanted in pairs])
    )
    if not error <= tolerance:
        raise SystemExit(f"{name} is off by {error:.1e}, expected at most {tolerance:.0e}")
    return error


def as_embedded(device: OpenClDevice) -> OpenClDevice:
    """With a Mali's small work-groups, and with no local memory at all."""
    limits = {"max_group_size": 256, "max_group_extents": (256, 256, 64), "local_memory_bytes": 0}
    return replace(device, **limits, has_fast_local_memory=False, has_ptx_matrix_units=False)


def embedded_context(target: str) -> acl.Context:
    context = acl.Context(target, tuner_file=False)
    context.backend.device = as_embedded(context.backend.device)
    return context
