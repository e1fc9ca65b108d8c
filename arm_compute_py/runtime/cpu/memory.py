"""Aligned host memory, on huge pages where the system has them."""

import mmap
import threading
from contextlib import suppress
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.view import View
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.backend import Allocator, allocate_with

CACHE_LINE = 64
HUGE_PAGE = 2 << 20
SLAB_BYTES = 32 * HUGE_PAGE  # pages cost nothing until they are touched


def allocate(nbytes: int) -> Array:
    """Uninitialized bytes that start at a cache line."""
    huge = nbytes >= HUGE_PAGE // 4
    alignment = HUGE_PAGE if huge else CACHE_LINE
    size = round_up(nbytes, alignment) + alignment
    try:
        raw = np.frombuffer(_map_huge_pages(size), np.uint8) if huge else np.empty(size, np.uint8)
    except (MemoryError, OSError) as error:
        raise Error(f"cannot allocate {nbytes:,} bytes: {error}") from error
    return _aligned(raw, nbytes, alignment)


def allocate_from(allocator: Allocator, nbytes: int) -> Array:
    """Asks for enough to align the bytes here, so that any buffer will do."""
    size = nbytes + CACHE_LINE
    buffer = allocate_with(allocator, size)
    with naming("allocator"):
        raw = as_bytes(buffer)
    if raw.size < size or not raw.flags.writeable:
        kind = "writable" if raw.flags.writeable else "read-only"
        raise Error(f"the allocator returned {raw.size:,} {kind} bytes, expected at least {size:,} writable ones")
    return _aligned(raw, nbytes, CACHE_LINE)


def as_bytes(buffer: Any) -> Array:
    try:
        return np.frombuffer(buffer, np.uint8)
    except (TypeError, ValueError) as error:
        raise Error(
            f"cannot use a {type(buffer).__name__} on the CPU, expected a contiguous buffer: {error}"
        ) from error


def array_at(block: Array, start: int, view: View) -> Array:
    size = view.dtype.itemsize
    strides = [stride * size for stride in view.strides]
    return np.ndarray(view.shape, view.dtype, block, start + view.offset * size, strides)


def _aligned(raw: Array, nbytes: int, alignment: int) -> Array:
    start = -raw.ctypes.data % alignment
    return raw[start : start + nbytes]


def _map_huge_pages(nbytes: int) -> mmap.mmap:
    pages = mmap.mmap(-1, nbytes, flags=mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_HUGEPAGE)
    return pages


class SlabAllocator:
    """Lays a network's weights end to end, so that they share huge pages. A slab is freed with its last tenant."""

    def __init__(self) -> None:
        self._free = np.empty(0, np.uint8)
        self._lock = threading.Lock()

    def allocate(self, nbytes: int) -> Array:
        if not HUGE_PAGE // 32 <= nbytes < SLAB_BYTES // 2:
            return allocate(nbytes)
        with self._lock:
            if self._free.size < nbytes:
                self._free = allocate(SLAB_BYTES)
            block, self._free = self._free[:nbytes], self._free[round_up(nbytes, CACHE_LINE) :]
        return block
