"""Runs the validation suite on an OpenCL device that is described to the planner with a Mali's limits."""

import argparse
import multiprocessing
from collections import Counter
from functools import cache

from gpu_common import as_embedded

from arm_compute_py.validation.case import Case
from arm_compute_py.validation.checker import Checker
from arm_compute_py.validation.report import Result, Settings
from arm_compute_py.validation.selection import selected_cases


@cache
def prepared(settings: Settings) -> tuple[Checker, list[Case]]:
    checker = Checker(settings)
    backend = checker._context.backend
    backend.device = checker.device = as_embedded(backend.device)
    return checker, list(selected_cases(settings, checker.device))


def check(settings: Settings, index: int) -> Result:
    checker, cases = prepared(settings)
    return checker.check(cases[index])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="opencl")
    parser.add_argument("--sample", type=int, help="only this many cases for each Function and variant")
    options = parser.parse_args()
    settings = Settings(target=options.target, sample=options.sample)
    with multiprocessing.get_context("spawn").Pool() as pool:
        results = pool.starmap(check, ((settings, index) for index in range(len(prepared(settings)[1]))), chunksize=8)
    for result in results:
        for failure in result.failures:
            print(f"{result.id}: {failure}")
    counts = Counter(result.status for result in results)
    print(", ".join(f"{counts[status]} {status}" for status in ("passed", "failed", "skipped")))
    raise SystemExit(counts["failed"] > 0)


if __name__ == "__main__":
    main()
