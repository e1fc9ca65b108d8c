"""Loading shared libraries of CPU kernels through cffi."""

import hashlib
import importlib
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error

NATIVE_FOLDER = Path(__file__).parents[1] / "_native"
CHECKOUT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Manifest:
    """What the build made, and the digests of the files it was made from."""

    instruction_sets: list[str]
    sources: dict[str, str]
    opencl: dict[str, str]


@cache
def manifest() -> Manifest:
    """Refuses a checkout whose native sources changed after it was built."""
    rebuild = f"run `scons` in {CHECKOUT}, or install the package again"
    try:
        built = Manifest(**json.loads((NATIVE_FOLDER / "manifest.json").read_text()))
    except FileNotFoundError as error:
        raise Error(f"the native libraries are not built: {rebuild}") from error
    if (CHECKOUT / "neon_kernels").is_dir():
        for name, digest in built.sources.items():
            source = CHECKOUT / name
            if not source.exists() or hashlib.sha256(source.read_bytes()).hexdigest() != digest:
                raise Error(f"the native libraries are older than {name}: {rebuild}")
    return built


def native_module(name: str) -> Any:
    manifest()
    return importlib.import_module(f"arm_compute_py._native.{name}")


@cache
def ffi() -> Any:
    """Knows the structs of `neon_kernels/api`."""
    return native_module("declarations").ffi


@cache
def declared() -> Any:
    """The constants of `neon_kernels/api`, and the system's dynamic loader."""
    return ffi().dlopen(None)


class Library:
    """A shared library, which stays loaded since plans hold the addresses of its functions."""

    def __init__(self, path: Path | str) -> None:
        self.path = path
        self._functions: dict[tuple[str, str], Any] = {}
        last_error = declared().dlerror  # looking it up later would clear the error
        self._handle = declared().dlopen(os.fsencode(path), os.RTLD_NOW)
        if not self._handle:
            raise Error(f"cannot load {path}: {os.fsdecode(ffi().string(last_error()))}")

    def exports(self, symbol: str) -> bool:
        return bool(declared().dlsym(self._handle, symbol.encode()))

    def function(self, symbol: str, signature: str) -> Any:
        """A pointer to an exported function, of a C type such as "Kernel"."""
        if (symbol, signature) not in self._functions:
            if not (address := declared().dlsym(self._handle, symbol.encode())):
                raise Error(f"{self.path} has no function {symbol}")
            self._functions[symbol, signature] = ffi().cast(signature, address)
        return self._functions[symbol, signature]
