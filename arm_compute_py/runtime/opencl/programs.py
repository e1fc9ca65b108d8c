"""Building OpenCL programs, with a cache of their binaries on disk."""

import hashlib
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from arm_compute_py.core.cpu_info import allowed_cores
from arm_compute_py.core.errors import Error
from arm_compute_py.core.files import write_atomically
from arm_compute_py.runtime.opencl.devices import pyopencl
from arm_compute_py.runtime.opencl.driver import Driver

BUILD_OPTIONS = b"-cl-std=CL1.2 -w"  # some drivers print a count of their warnings to standard error
MAX_FOLDER_BYTES = 256 << 20
DIGEST_BYTES = hashlib.sha256().digest_size


class ProgramCache:
    """An entry is named by device, driver and source, and holds a digest and then the binary.

    A damaged or refused entry is built again, and a folder that cannot be written only costs time.
    The entries that were used longest ago make room for new ones.
    """

    def __init__(self, driver: Driver, folder: Path | None) -> None:
        self._driver = driver
        self._folder = folder
        self.built = 0
        """How many programs were compiled from source."""
        self.loaded = 0
        """How many came from disk."""

    def fetch(self, sources: Iterable[str]) -> dict[str, Any]:
        """A built program for each source. Those that are new to this process are made in parallel."""
        programs = {source: self._driver.programs.get(source) for source in sources}
        built_before = self.built
        if missing := [source for source, program in programs.items() if program is None]:
            # OpenCL lets threads build at once, but Oclgrind then crashes.
            cores = 1 if self._driver.device.name.startswith("Oclgrind") else len(allowed_cores())
            with ThreadPoolExecutor(min(len(missing), cores)) as threads:
                try:
                    made = threads.map(self._make, missing)
                except RuntimeError as error:
                    raise Error(f"cannot build OpenCL programs: {error}") from error
                for source, (program, was_stored) in zip(missing, made, strict=True):
                    programs[source] = self._driver.programs.put(source, program)
                    self.loaded += was_stored
                    self.built += not was_stored
        if self._folder and self.built > built_before:
            _trim(self._folder)
        return programs

    def _make(self, source: str) -> tuple[Any, bool]:
        if self._folder is None:
            return self._compile(source), False
        device = self._driver.device
        key = hashlib.sha256(repr((device.name, device.driver, BUILD_OPTIONS, source)).encode())
        path = self._folder / f"{key.hexdigest()}.bin"
        if (program := self._load(path)) is not None:
            with suppress(OSError):
                os.utime(path)
            return program, True
        program = self._compile(source)
        self._store(path, program)
        return program, False

    def _compile(self, source: str) -> Any:
        # pyopencl's public Program would add a disk cache of its own, and warn about every line of a build log.
        cl, device = pyopencl(), self._driver.queue.device
        program = cl._cl._Program(self._driver.context, source)
        try:
            program._build(BUILD_OPTIONS, [device])
        except cl.Error as error:
            log = program.get_build_info(device, cl.program_build_info.LOG).strip()
            raise Error(f"an OpenCL program did not build on {self._driver.device.name}:\n{log or error}") from error
        return program

    def _load(self, path: Path) -> Any:
        cl, devices = pyopencl(), [self._driver.queue.device]
        with suppress(OSError, cl.Error):
            entry = path.read_bytes()
            digest, binary = entry[:DIGEST_BYTES], entry[DIGEST_BYTES:]
            if digest == hashlib.sha256(binary).digest():
                program = cl._cl._Program(self._driver.context, devices, [binary])
                program._build(BUILD_OPTIONS, devices)
                return program
        return None

    def _store(self, path: Path, program: Any) -> None:
        cl = pyopencl()
        with suppress(OSError, Error, cl.Error):
            place = program.get_info(cl.program_info.DEVICES).index(self._driver.queue.device)
            if binary := program.get_info(cl.program_info.BINARIES)[place]:
                write_atomically(path, hashlib.sha256(binary).digest() + binary)


def _trim(folder: Path) -> None:
    """Other processes may be doing the same, so any entry may vanish meanwhile."""
    entries = []
    with suppress(OSError):
        for path in [*folder.glob("*.bin"), *folder.glob(".*.partial")]:
            with suppress(OSError):
                entries.append((path.stat(), path))
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > MAX_FOLDER_BYTES:
            with suppress(OSError):
                path.unlink()
