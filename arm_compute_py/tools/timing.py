"""How long a network takes."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.graph import Network

PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
MIN_RUNS = 10


@dataclass(frozen=True)
class Timing:
    """Whole calls of `run`, with their inputs and outputs in host memory."""

    milliseconds: list[float]
    outputs: dict[str, Any]
    """Of the last run, so that a fast wrong answer can be noticed."""

    @property
    def statistics(self) -> dict[str, float]:
        """The mean and the percentiles, in milliseconds."""
        percentiles = {name: float(np.percentile(self.milliseconds, rank)) for name, rank in PERCENTILES.items()}
        return percentiles | {"mean": float(np.mean(self.milliseconds))}


def benchmark(
    network: Network, inputs: Any = None, *, warmup: int = 5, runs: int | None = None, seconds: float = 2.0
) -> Timing:
    """Time so many `runs`, or else run for `seconds` and at least ten times. Inputs are `seeded_inputs` by default."""
    inputs = seeded_inputs(network.inputs) if inputs is None else inputs
    return time_runs(network.run, inputs, warmup=warmup, runs=runs, seconds=seconds)


def time_runs(
    run: Callable[[Any], dict[str, Any]], inputs: Any, *, warmup: int, runs: int | None = None, seconds: float
) -> Timing:
    """As `benchmark`, for any runtime."""
    if warmup < 0 or (runs is not None and runs < 1):
        raise Error(f"warmup is {warmup} and runs {runs}, expected at least 0 and at least 1")
    if not 0 <= seconds < float("inf"):
        raise Error(f"seconds is {seconds}, expected a finite time")
    for _ in range(warmup):
        run(inputs)
    milliseconds = []
    for _ in range(runs) if runs else _counting_for(seconds):
        start = time.perf_counter()
        outputs = run(inputs)
        milliseconds.append((time.perf_counter() - start) * 1e3)
    return Timing(milliseconds, outputs)


def seeded_inputs(inputs: Mapping[str, TensorInfo], seed: int = 0) -> dict[str, Array]:
    """Normal floats, any bytes, and 0 or 1 for wider integers, which may be indices. An open batch size is 1."""
    generator = np.random.default_rng(seed)
    arrays = {}
    for name, info in inputs.items():
        if any(isinstance(extent, str) for extent in info.shape[1:]):
            raise Error(f"input {name!r} is {info}: fix its shape with --input-shape or input_shapes=")
        shape = [1 if isinstance(extent, str) else extent for extent in info.shape]
        if info.dtype in (np.int8, np.uint8):
            values: Any = generator.integers(256, size=shape)
        else:
            values = generator.integers(2, size=shape) if info.dtype.kind in "iub" else generator.standard_normal(shape)
        arrays[name] = np.asarray(values).astype(info.dtype)
    return arrays


def _counting_for(seconds: float) -> Iterator[int]:
    end = time.perf_counter() + seconds
    return itertools.takewhile(lambda count: count < MIN_RUNS or time.perf_counter() < end, itertools.count())
