"""The CPU, and the cache folder."""

import tempfile
from collections.abc import Iterator

import numpy as np

from arm_compute_py.core import cpu_info
from arm_compute_py.core.errors import Error
from arm_compute_py.runtime.context import Context, default_cache_dir
from arm_compute_py.runtime.functions import MatMul
from arm_compute_py.runtime.tuning.file import DEFAULT_NAME, TunerFile
from arm_compute_py.tools.doctor.finding import Finding

CHOOSE_A_CACHE = "set ARM_COMPUTE_CACHE_DIR to a folder that you can write to"


def self_test(context: Context) -> None:
    """A small matrix product, which goes through planning, a kernel and memory in both directions."""
    left, right = np.arange(5 * 7).reshape(5, 7), np.arange(7 * 9).reshape(7, 9)
    product = MatMul()(left.astype(np.float32), right.astype(np.float32), context=context)
    if not np.array_equal(product, left @ right):
        raise Error("a small matrix product came out wrong")


def check_cpu() -> Iterator[Finding]:
    relevant = frozenset[str]().union(*cpu_info.REQUIRED_FEATURES.values())
    features = " ".join(sorted(cpu_info.cpu_features() & relevant)) or "no vector extension that the kernels use"
    yield Finding("ok", "CPU", f"{cpu_info.cpu_name()}, with {features}")
    try:
        self_test(Context(cache_dir=False))
    except Error as error:
        yield Finding("problem", "CPU kernels", str(error), "unset ARM_COMPUTE_ISA, or install the package again")
    else:
        chosen, supported = cpu_info.default_instruction_set(), cpu_info.supported_instruction_sets()
        detail = f"{chosen}, of {', '.join(supported)}; passed a self-test"
        if chosen == supported[0]:
            yield Finding("ok", "CPU kernels", detail)
        else:
            yield Finding("note", "CPU kernels", detail, f"unset ARM_COMPUTE_ISA to use {supported[0]}")
    cores = len(cpu_info.allowed_cores())
    yield Finding("ok", "threads", f"{cpu_info.default_thread_count()} by default, on {cores} allowed logical cores")


def check_cache() -> Iterator[Finding]:
    folder = default_cache_dir()
    if folder is None:
        yield Finding("problem", "cache", "there is no home folder to keep it in", CHOOSE_A_CACHE)
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        detail = f"{folder} cannot be written ({error.strerror}), so every start builds its OpenCL programs again"
        yield Finding("problem", "cache", detail, CHOOSE_A_CACHE)
        return
    yield Finding("ok", "cache", f"{folder}, with {len(list(folder.glob('programs/*.bin')))} OpenCL programs")
    try:
        devices = TunerFile(folder / DEFAULT_NAME, is_cache=False).read()
    except Error as error:
        yield Finding("problem", "tuning", str(error), "run `arm-compute tune`, which replaces it, or delete it")
        return
    for device, entries in devices.items():
        yield Finding("ok", "tuning", f"{len(entries)} kernels for {device.target} on {device.name}")
