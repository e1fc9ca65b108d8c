"""Loads, runs and drops models for ten minutes, and fails unless memory, threads and file descriptors end level.

    python benchmarks/soak.py MODEL... [--minutes 10] [--targets cpu opencl] [--pause 0]

Each round gives every model to every target, from two threads at once. An answer that changes, or a round that never
ends, fails too. It reads Linux's /proc.
"""

import argparse
import faulthandler
import itertools
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from process import resident_mib, trim_heap

import arm_compute_py as acl
from arm_compute_py.tools.timing import seeded_inputs

WATCHDOG_SECONDS = 600
# The rounds fall into this many periods. Caches fill during the first, so the last is compared with the second.
PERIODS = 5
LEVEL_MIB = 4


class Usage(NamedTuple):
    mib: float
    threads: float
    descriptors: float

    @classmethod
    def now(cls) -> "Usage":
        trim_heap()
        return cls(resident_mib(), *(len(list(Path("/proc/self", folder).iterdir())) for folder in ("task", "fd")))


def use(model: Path, target: str, round_number: int) -> dict[str, Any]:
    """The rounds go through the ways to get a context, to pass data and to let go."""
    network = acl.load(model, target=target, threads=(None, 1, 3)[round_number % 3])
    inputs = seeded_inputs(network.inputs)
    if round_number % 4 == 3:
        inputs = {name: acl.Tensor(array).to(network.context) for name, array in inputs.items()}
    with ThreadPoolExecutor(2) as callers:
        first, second = callers.map(lambda twin: twin.run(inputs), [network.fork(), network.fork()])
    first, second = ({name: np.asarray(result) for name, result in results.items()} for results in (first, second))
    np.testing.assert_equal(first, second)
    if round_number % 5 == 0:
        network.close()
    return first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+", help="whose inputs have fixed shapes")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--targets", nargs="+", default=["cpu", "opencl"])
    parser.add_argument("--pause", type=float, default=0, help="seconds between rounds")
    arguments = parser.parse_args()

    jobs = list(itertools.product(arguments.models, arguments.targets))
    expected = [use(model, target, 0) for model, target in jobs]
    rounds, periods = itertools.count(1), []
    for _ in range(PERIODS):
        samples, end = [], time.monotonic() + 60 * arguments.minutes / PERIODS
        while not samples or time.monotonic() < end:
            faulthandler.dump_traceback_later(WATCHDOG_SECONDS, exit=True)
            number = next(rounds)
            np.testing.assert_equal([use(model, target, number) for model, target in jobs], expected)
            time.sleep(arguments.pause)
            samples.append(Usage.now())
        periods.append(usage := Usage(*map(statistics.median, zip(*samples, strict=True))))
        loads = number * len(jobs)
        print(f"{loads} loads: {usage.mib:.1f} MiB, {usage.threads:g} threads, {usage.descriptors:g} files", flush=True)

    early, late = periods[1], periods[-1]
    if late.mib > early.mib + LEVEL_MIB or late.threads > early.threads or late.descriptors > early.descriptors:
        sys.exit("not level")
    print("level")


if __name__ == "__main__":
    main()
