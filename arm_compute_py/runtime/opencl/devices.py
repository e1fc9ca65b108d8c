"""Finding OpenCL devices, and choosing one."""

import atexit
import ctypes
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error, import_extra
from arm_compute_py.core.opencl import OpenClDevice

INSTALL_A_DRIVER = "install the GPU's OpenCL driver (libmali for a Mali), or pocl-opencl-icd to run OpenCL on the CPU"


@cache
def pyopencl() -> Any:
    return import_extra("pyopencl", "opencl")


@cache
def _first_user() -> int:
    return os.getpid()


def require_own_process() -> None:
    if _first_user() != os.getpid():
        raise Error(
            "OpenCL was started before this process was forked, and cannot be used in it: use the spawn start method"
        )


class Owner:
    """Holds OpenCL objects, which a forked child never releases: NVIDIA's driver would take them from the parent."""


def _keep_owners_for_ever() -> None:
    if not _first_user.cache_info().currsize:  # the child may start OpenCL for itself
        return
    keep, boxed = ctypes.pythonapi.Py_IncRef, ctypes.py_object
    Owner.__del__ = lambda owner: keep(boxed(owner))  # type: ignore[attr-defined]


os.register_at_fork(after_in_child=_keep_owners_for_ever)


@contextmanager
def reporting(action: str) -> Iterator[None]:
    """Turns pyopencl's errors into ours."""
    try:
        yield
    except (pyopencl().Error, MemoryError) as error:
        raise Error(f"OpenCL could not {action}: {error}") from error


def list_devices() -> list[Any]:
    """pyopencl's devices, with GPUs first. The place in this list is the N of "opencl:N"."""
    cl = pyopencl()
    require_own_process()
    _give_pocl_a_folder()
    found = []
    # Having no platform, or a platform with no device, is an error to OpenCL.
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += [device for device in platform.get_devices() if device.available]
    return sorted(found, key=lambda device: not device.type & cl.device_type.GPU)


@cache
def _give_pocl_a_folder() -> None:
    """PoCL offers no device unless it can write to its own cache, which is in the user's home by default."""
    base = os.environ.get("XDG_CACHE_HOME") or f"{os.environ.get('HOME', '/tmp')}/.cache"
    usual = Path(base, "pocl", "kcache").absolute()
    nearest = next(path for path in (usual, *usual.parents) if os.access(path, os.F_OK))
    if "POCL_CACHE_DIR" in os.environ or (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return
    with suppress(OSError):
        folder = os.environ["POCL_CACHE_DIR"] = tempfile.mkdtemp(prefix="arm-compute-pocl-")
        atexit.register(_remove_unless_forked, folder)


def _remove_unless_forked(folder: str) -> None:
    if _first_user() == os.getpid():
        shutil.rmtree(folder, ignore_errors=True)


def find_device(choice: str) -> Any:
    """By its place in the list, or by part of its name or its platform's. The first, if the choice is empty."""
    devices = list_devices()
    if not devices:
        raise Error(f"no OpenCL device was found: {INSTALL_A_DRIVER}; `arm-compute doctor` says what is missing")
    if choice.isdecimal():
        matches = devices[int(choice) : int(choice) + 1]
    else:
        matches = [
            device for device in devices if choice.casefold() in f"{device.name} {device.platform.name}".casefold()
        ]
    if not matches:
        listed = ", ".join(f"opencl:{index} ({device.name.strip()})" for index, device in enumerate(devices))
        raise Error(f"no OpenCL device matches {choice!r}, expected one of {listed}")
    return matches[0]


def describe(device: Any) -> OpenClDevice:
    return OpenClDevice(
        name=device.name.strip(),
        driver=f"{device.platform.version.strip()}; {device.version.strip()}; {device.driver_version.strip()}",
        compute_units=device.max_compute_units,
        max_group_size=device.max_work_group_size,
        max_group_extents=tuple(device.max_work_item_sizes),
        local_memory_bytes=device.local_mem_size,
        has_fast_local_memory=device.local_mem_type == pyopencl().device_local_mem_type.LOCAL,
        has_unified_memory=bool(device.host_unified_memory),
        max_image_pixels=device.image_max_buffer_size if device.image_support else 0,
        max_allocation_bytes=device.max_mem_alloc_size,
        extensions=frozenset(device.extensions.split()),
        has_ptx_dot_product=_compute_capability(device) >= (6, 1),
        has_ptx_matrix_units=_compute_capability(device) >= (8, 0),
    )


def _compute_capability(device: Any) -> tuple[int, int]:
    """NVIDIA's, which says what PTX a device takes."""
    if "cl_nv_device_attribute_query" not in device.extensions:
        return 0, 0
    return device.compute_capability_major_nv, device.compute_capability_minor_nv
