"""pyopencl, its loader, and each device that they find."""

import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.opencl.devices import INSTALL_A_DRIVER, describe, list_devices, pyopencl
from arm_compute_py.tools.doctor.finding import Finding
from arm_compute_py.tools.doctor.host import self_test
from arm_compute_py.tools.doctor.probe import probe

SUSPECT_THE_DRIVER = "fix any problem above; otherwise update the driver, whose version must match the kernel's module"


def check_opencl() -> Iterator[Finding]:
    if not find_spec("pyopencl"):
        yield Finding("note", "pyopencl", "is not installed, so only the CPU runs", "install the [opencl] extra")
        return
    try:
        yield Finding("ok", "pyopencl", _elsewhere("describe_loader"))
    except Error as error:
        fix = "install pyopencl again from its wheel, or install a loader (ocl-icd-libopencl1)"
        yield Finding("problem", "pyopencl", str(error), fix)
        return
    try:
        devices = _elsewhere("describe_devices")
    except Error as error:
        yield Finding("problem", "OpenCL devices", f"cannot be listed: {error}", SUSPECT_THE_DRIVER)
        return
    if not devices:
        yield Finding("note", "OpenCL devices", "there are none, so only the CPU runs", INSTALL_A_DRIVER)
    for index, description in enumerate(devices):
        target = f"opencl:{index}"
        try:
            _elsewhere("run_self_test", target)
        except Error as error:
            yield Finding("problem", target, f"{description}; failed a self-test: {error}", SUSPECT_THE_DRIVER)
        else:
            yield Finding("ok", target, f"{description}; passed a self-test")


def _elsewhere(function: str, *arguments: str) -> Any:
    """What one of the functions below returns in another process."""
    return json.loads(probe(f"import sys, {__name__} as here; here.answer(here.{function}, *sys.argv[1:])", *arguments))


def answer(function: Any, *arguments: str) -> None:
    try:
        print(f"\n{json.dumps(function(*arguments))}")
    except Error as error:
        raise SystemExit(" ".join(str(error).split())) from None


def describe_loader() -> str:
    version, loaders = pyopencl().VERSION_TEXT, []
    with suppress(OSError):
        mapped = Path("/proc/self/maps").read_text().splitlines()
        loaders = [line.split(maxsplit=5)[-1] for line in mapped if "/libOpenCL" in line]
    return f"{version}, with the loader {loaders[0] if loaders else 'of the system'}"


def describe_devices() -> list[str]:
    return [
        f"{facts.name} (driver {device.driver_version.strip()}), {facts.compute_units} compute units, "
        f"{device.global_mem_size >> 20} MiB, work-groups to {facts.max_group_size}"
        for device, facts in ((device, describe(device)) for device in list_devices())
    ]


def run_self_test(target: str) -> None:
    self_test(Context(target, cache_dir=False))
