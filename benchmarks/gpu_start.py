"""Times a new process from `acl.load` to a network's first result: with empty caches, and then with warm ones."""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from tables import print_heading, print_row

import arm_compute_py as acl


def first_result(model: Path, target: str) -> tuple[float, int, int]:
    """The seconds, which include opening the device, and how many programs were built and loaded."""
    started = time.perf_counter()
    network = acl.load(model, target=target)
    network.run({name: np.ones(info.shape, info.dtype) for name, info in network.inputs.items()})
    programs = network.context.backend.programs
    return time.perf_counter() - started, programs.built, programs.loaded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--target", default="opencl")
    options = parser.parse_args()

    print_heading("Caches", "Seconds", "Programs built", "Programs loaded")
    with tempfile.TemporaryDirectory() as folder:
        # Drivers have caches of their own.
        os.environ |= {
            name: f"{folder}/{name}" for name in ("ARM_COMPUTE_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")
        }
        for caches in ("empty", "warm", "warm"):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                print_row(caches, *process.submit(first_result, options.model, options.target).result())


if __name__ == "__main__":
    main()
