"""The files between OpenCL's loader and a GPU: ICD files, the libraries that they name, and device nodes."""

import grp
import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from arm_compute_py.core.errors import Error
from arm_compute_py.tools.doctor.finding import Finding, Status
from arm_compute_py.tools.doctor.probe import probe

VENDORS = "etc/OpenCL/vendors"
MALI_LIBRARIES = [f"usr/{folder}/lib[mM]ali*.so*" for folder in ("lib", "lib64", "local/lib", "lib/*", "lib/*/mali*")]
DEVICE_NODES = ["dev/mali*", "dev/dri/*", "dev/kgsl*", "dev/nvidia*"]
# Drivers for these come with a distribution's packages, and are named by an ICD file.
DRIVER_FOR_NODE = {
    "dev/mali0": ("mali", "install your board's libmali, in a build that has OpenCL"),
    "dev/nvidiactl": ("nvidia", "install NVIDIA's OpenCL library, and name libnvidia-opencl.so.1 in an ICD file"),
}
# The loader asks a driver for everything else through this function.
LOAD_DRIVER = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1], os.RTLD_LAZY).clGetExtensionFunctionAddress"


def check_drivers(root: Path) -> Iterator[Finding]:
    """Looks where the loader does, as its manual page libOpenCL(7) says."""
    folder = Path(os.environ.get("OPENCL_VENDOR_PATH") or root / VENDORS)
    chosen = os.environ.get("OCL_ICD_VENDORS", "")
    libraries = [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(":") if name]
    yield from (_check_library("OCL_ICD_FILENAMES", name, "unset OCL_ICD_FILENAMES") for name in libraries)

    files: list[Path] = []
    if chosen:
        yield Finding("note", "OCL_ICD_VENDORS", f"is {chosen}, so no other driver is seen", "unset it to see them all")
    if not chosen or os.path.isdir(chosen):  # noqa: PTH112 - unlike Path's, it never raises
        folder = Path(chosen or folder)
        with suppress(OSError):
            files = sorted(folder.glob("*.icd"))
        if not files:
            yield Finding("note", "ICD files", f"there are none in {folder}")
    elif chosen.endswith(".icd"):
        files = [folder / chosen if "/" not in chosen and os.access(folder / chosen, os.F_OK) else Path(chosen)]
    else:
        libraries.append(chosen)
        yield _check_library("OCL_ICD_VENDORS", chosen, "unset OCL_ICD_VENDORS")

    for file in files:
        yield _check_icd_file(file, libraries)
    yield from _check_unnamed_drivers(root, folder, " ".join([*libraries, *(file.name for file in files)]).lower())


def check_device_nodes(root: Path) -> Iterator[Finding]:
    nodes = [node for pattern in DEVICE_NODES for node in sorted(root.glob(pattern)) if node.exists()]
    if not nodes:
        yield Finding("note", "device nodes", "no GPU shows in /dev; a container needs `--device` to see one")
    for node in nodes:
        if node.is_dir():
            continue
        if os.access(node, os.R_OK | os.W_OK):
            yield Finding("ok", "device node", f"{node} can be read and written")
        else:
            # Computing needs a render node, and not the card's own, which drives the display.
            status: Status = "note" if node.name.startswith("card") else "problem"
            yield Finding(status, "device node", f"{node} cannot be read and written by this user", _access_fix(node))


def _check_icd_file(file: Path, libraries: list[str]) -> Finding:
    """Adds the library that it names to `libraries`."""
    try:
        library = os.fsdecode(file.read_bytes()).removesuffix("\n")
    except OSError as error:
        return Finding("problem", "ICD file", f"{file} cannot be read: {error.strerror}", "make it readable to all")
    libraries.append(library)
    if not library or library != library.strip() or not library.isprintable():
        fix = "leave only the library's name in it, on one line with a Unix line end"
        return Finding("problem", "ICD file", f"{file} holds {library[:200]!r}, which the loader takes as it is", fix)
    return _check_library(f"ICD file {file.name}", library, f"remove {file}")


def _check_library(subject: str, library: str, last_resort: str) -> Finding:
    try:
        probe(LOAD_DRIVER, library)
    except Error as error:
        fix = f"install a build of it that has OpenCL, with the libraries that it needs, or {last_resort}"
        return Finding("problem", subject, f"{library} does not load as an OpenCL driver: {error}", fix)
    return Finding("ok", subject, f"{library} loads")


def _check_unnamed_drivers(root: Path, folder: Path, named: str) -> Iterator[Finding]:
    mali = next((path for pattern in MALI_LIBRARIES for path in sorted(root.glob(pattern))), None)
    if mali and "mali" not in named:
        library, directory, file = (shlex.quote(str(path)) for path in (mali, folder, folder / "mali.icd"))
        fix = f"sudo mkdir -p {directory} && echo {library} | sudo tee {file}"
        yield Finding("problem", "libmali", f"{mali} is installed, and no ICD file names it", fix)
        named += " mali"
    for node, (word, fix) in DRIVER_FOR_NODE.items():
        if (root / node).exists() and word not in named:
            yield Finding("note", "GPU driver", f"/{node} is there, and no ICD file names a driver for it", fix)


def _access_fix(node: Path) -> str:
    status = node.stat()
    shared = stat.S_IRGRP | stat.S_IWGRP
    if status.st_gid and status.st_mode & shared == shared:
        try:
            return f'sudo usermod -aG {shlex.quote(grp.getgrgid(status.st_gid).gr_name)} "$USER", and log in again'
        except KeyError:
            return f"join group {status.st_gid}; a container needs `--group-add {status.st_gid}`"
    return f'add the udev rule KERNEL=="{node.name}", GROUP="video", MODE="0660", and join the group video'
