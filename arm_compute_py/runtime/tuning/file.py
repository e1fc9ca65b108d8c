"""The tuner file: for each device, the variant that was fastest for each kernel."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.files import write_atomically
from arm_compute_py.runtime.tuning.keys import DeviceKey

VERSION = 1
DEFAULT_NAME = f"tuning-v{VERSION}.json"
MAX_FILE_BYTES = 64 << 20

Entries: TypeAlias = dict[str, dict[str, Any]]
"""By a kernel's signature. Planning reads only an entry's "variant"."""


class TunerFile:
    """Trouble with a file that the user named is an `Error`. One that `is_cache` only costs its results."""

    def __init__(self, path: Path, *, is_cache: bool) -> None:
        self.path = path
        self._is_cache = is_cache

    def read(self) -> dict[DeviceKey, Entries]:
        """Empty if there is no file yet."""
        try:
            with naming(self.path):
                return _read(self.path)
        except Error:
            if self._is_cache:
                return {}
            raise

    def merge(self, device: DeviceKey, entries: Mapping[str, dict[str, Any]]) -> bool:
        """Adds to what the file holds now. Returns whether it was written."""
        with _locked(self.path.parent):
            devices = self.read()
            devices.setdefault(device, {}).update(entries)
            sections = [key._asdict() | {"kernels": kernels} for key, kernels in devices.items() if kernels]
            text = json.dumps({"version": VERSION, "devices": sections}, indent=2)
            try:
                write_atomically(self.path, f"{text}\n".encode())
            except Error:
                if self._is_cache:
                    return False
                raise
        return True


def _read(path: Path) -> dict[DeviceKey, Entries]:
    try:
        if not path.exists():
            return {}
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise Error(f"expected a tuner file, which is a regular file of at most {MAX_FILE_BYTES >> 20} MiB")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise Error(f"cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise Error(f"is damaged, or not a tuner file: {error}") from error

    version = _member(document, "version", int)
    if version != VERSION:
        raise Error(f"has version {version}, and this release reads version {VERSION}: upgrade, or name another file")
    devices: dict[DeviceKey, Entries] = {}
    for section in _member(document, "devices", list):
        kernels = _member(section, "kernels", dict)
        for entry in kernels.values():
            _member(entry, "variant", str)
        key = DeviceKey(*(_member(section, name, str) for name in DeviceKey._fields))
        devices.setdefault(key, {}).update(kernels)
    return devices


def _member(record: object, name: str, kind: type) -> Any:
    if not isinstance(record, dict) or type(record.get(name)) is not kind:
        raise Error(f"is damaged, or not a tuner file: expected an object whose {name!r} is of type {kind.__name__}")
    return record[name]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Writers take turns, where the file system allows, so that none loses another's entries."""
    with ExitStack() as cleanup:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            cleanup.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
