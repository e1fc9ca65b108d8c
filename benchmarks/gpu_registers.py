"""Lists the registers and the local memory of the kernels that a Mali would get, by NVIDIA's compiler's count."""

import argparse
import os
import re
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pyopencl
from gpu_common import embedded_context
from tables import print_heading, print_row

import arm_compute_py as acl
from arm_compute_py.runtime.opencl.programs import BUILD_OPTIONS
from arm_compute_py.runtime.planner import CommandPlanner

MALI_REGISTERS = 64


def launched(path: Path, batch: int, precision: str, context: acl.Context) -> set[tuple[str, str]]:
    """Each kernel's name and source."""
    shapes = {name: (batch, *info.shape[1:]) for name, info in acl.load(path).inputs.items()}
    planner = CommandPlanner(context)
    for _, kernel in acl.load(path, context=context, precision=precision, input_shapes=shapes).plan().steps:
        planner.run(kernel)
    return {(entry.command.kernel, entry.command.source) for entry in planner.entries}


def resources(context: acl.Context, kernel: tuple[str, str]) -> tuple[int, int, int]:
    """Registers, and bytes of local memory and of spills."""
    name, source = kernel
    queue = context.backend.driver.queue
    program = pyopencl.Program(queue.context, source).build([BUILD_OPTIONS.decode(), "-cl-nv-verbose"], cache_dir=False)
    log = program.get_build_info(queue.device, pyopencl.program_build_info.LOG)
    report = log.partition(f"entry function '{name}'")[2].partition("entry function")[0]
    registers, local, spills = (
        re.findall(rf"(\d+) {unit}", report) for unit in ("registers", "bytes smem", "bytes spill")
    )
    return int(registers[0]), sum(map(int, local)), sum(map(int, spills))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    models = parser.parse_args().models
    os.environ["CUDA_CACHE_DISABLE"] = "1"  # a cached build has no log
    warnings.simplefilter("ignore", pyopencl.CompilerWarning)

    context = embedded_context("opencl:nvidia")
    plans = (launched(path, batch, kind, context) for path in models for batch in (1, 32) for kind in ("fp32", "fp16"))
    kernels, counts = sorted(set().union(*plans)), defaultdict(list)
    with ThreadPoolExecutor() as threads:
        for (name, _), count in zip(kernels, threads.map(partial(resources, context), kernels), strict=True):
            counts[name].append(count)
    print_heading("Kernel", "Programs", "Most registers", "Local memory", "Spills", f"Over {MALI_REGISTERS}")
    for name, found in counts.items():
        print_row(name, len(found), *map(max, zip(*found, strict=True)), sum(one[0] > MALI_REGISTERS for one in found))


if __name__ == "__main__":
    main()
