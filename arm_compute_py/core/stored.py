"""Weights that stay in their model's file until they are packed, so that memory holds them once.

They are read rather than mapped, since a mapped file that is overwritten changes the answers or ends the process.
"""

import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import Constant

# Less than this is not worth a second visit to the file.
MIN_STORED_BYTES = 256 << 10


class WeightFile:
    """Holds a file open, so that it may be moved or deleted, and notices if it is written to."""

    def __init__(self, file: BinaryIO) -> None:
        self._name = Path(file.name).name
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self._first_version = self._version()

    def read(self, *runs: range) -> Array:
        """The bytes at those places, end to end."""
        contents = np.empty(sum(map(len, runs)), np.uint8)
        unread = contents.data
        try:
            for run in runs:
                while run and (count := os.preadv(self._descriptor, [unread[: len(run)]], run.start)):
                    run, unread = run[count:], unread[count:]
            if unread or self._version() != self._first_version:
                raise Error(f"{self._name} has been written to since it was loaded: load it again")
        except OSError as error:
            raise Error(f"cannot read the weights in {self._name}: {error.strerror}") from error
        return contents

    def _version(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns


class StoredConstant(Constant):
    """Its bytes are read when first needed, and again after a `release`, unless some plan still holds them."""

    def __init__(self, file: WeightFile, runs: Sequence[range], dtype: DataType) -> None:
        self.nbytes = sum(map(len, runs))
        self._dtype = dtype
        self._file: WeightFile | None = file
        self._runs = runs
        self._contents: Array | None = None
        self._last_read: weakref.ref[Array] | None = None

    @property
    def array(self) -> Array:  # type: ignore[override]
        contents = self._last_read() if self._last_read else None
        if contents is None:
            assert self._file
            contents = self._file.read(*self._runs).view(self._dtype)
            self._last_read = weakref.ref(contents)
        self._contents = contents
        return contents

    @property
    def held_arrays(self) -> list[Array]:
        return [] if self._contents is None else [self._contents]

    def release(self) -> None:
        if self._file:
            self._contents = None

    def detach(self) -> None:
        """From now on the bytes are in memory, whatever happens to the file."""
        self._contents, self._file = self.array, None

    def __reduce__(self) -> tuple[Any, ...]:
        return Constant, (self.nbytes, self.array)
