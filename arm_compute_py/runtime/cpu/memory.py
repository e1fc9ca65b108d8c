"""Aligned host memory, on huge pages where the system has them."""

import mmap
import time
import weakref
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from arm_compute_py.core.cpu import CACHE_LINE
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.view import View
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.backend import Allocator, allocate_with

HUGE_PAGE = 2 << 20
PAGE_ENTRY_BYTES = 8
SLAB_BYTES = 32 * HUGE_PAGE  # pages cost nothing until they are touched
SAMPLED_PAGES = 16


def allocate(nbytes: int) -> Array:
    """Uninitialized bytes that start at a cache line."""
    try:
        if nbytes < HUGE_PAGE // 4:
            return _aligned(np.empty(round_up(nbytes, CACHE_LINE) + CACHE_LINE, np.uint8), nbytes, CACHE_LINE)
        pages, start = _map_huge_pages(nbytes)
    except (MemoryError, OSError, OverflowError) as error:
        raise Error(f"cannot allocate {nbytes:,} bytes: {error}") from error
    return np.frombuffer(pages, np.uint8, nbytes, start)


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


def _map_huge_pages(nbytes: int) -> tuple[mmap.mmap, int]:
    """The pages, and the offset of the first huge one."""
    pages = mmap.mmap(-1, round_up(nbytes, HUGE_PAGE) + HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    _advise(pages, 0, len(pages), huge=True)
    return pages, -np.frombuffer(pages, np.uint8).ctypes.data % HUGE_PAGE


def _advise(pages: mmap.mmap, start: int, end: int, *, huge: bool) -> None:
    # Where pages are 16 or 64 KiB, huge ones are 32 or 512 MiB, which would waste too much.
    if hasattr(mmap, "MADV_HUGEPAGE") and mmap.PAGESIZE**2 // PAGE_ENTRY_BYTES == HUGE_PAGE:
        with suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE if huge else mmap.MADV_NOHUGEPAGE, start, end - start)


def _discard(pages: mmap.mmap, start: int, end: int) -> None:
    """Gives the system back the whole pages between two offsets."""
    first = round_up(start, mmap.PAGESIZE)
    if (nbytes := end - end % mmap.PAGESIZE - first) > 0:
        with suppress(OSError):  # locked pages stay
            pages.madvise(mmap.MADV_DONTNEED, first, nbytes)


class SlabAllocator:
    """Lays weights end to end, so that they share huge pages. A block's pages go with it, and a slab with its last."""

    def __init__(self) -> None:
        self._rests: list[tuple[weakref.ref[mmap.mmap], int, int]] = []
        """The unused ends of slabs. A thread takes one off the list to use it, so a fork can leave no lock held."""

    def allocate(self, nbytes: int) -> Array:
        if not HUGE_PAGE // 32 <= nbytes < SLAB_BYTES // 2:
            return allocate(nbytes)
        try:
            pages, start, end = self._room_for(nbytes)
        except OSError:  # there may be too little address space for a slab, yet enough for the block
            return allocate(nbytes)
        self._rests.append((weakref.ref(pages), start + round_up(nbytes, CACHE_LINE), end))
        # Its base is no array, so every view of it keeps this very object alive.
        block = np.frombuffer(pages, np.uint8, nbytes, start)
        weakref.finalize(block, _discard, pages, start, start + nbytes).atexit = False
        return block

    def _room_for(self, nbytes: int) -> tuple[mmap.mmap, int, int]:
        with suppress(IndexError):
            slab, start, end = self._rests.pop()
            if (pages := slab()) is not None and start + nbytes <= end:
                return pages, start, end
        pages, start = _map_huge_pages(SLAB_BYTES)
        return pages, start, start + SLAB_BYTES


class PromptSlabAllocator(SlabAllocator):
    """Takes small pages for the rest of a slab once a huge one is slow to come. The system joins them later.

    That happens where memory must first be compacted, or where a virtual machine has given its free huge pages back to
    its host. It can then double the time that a network takes to load.
    """

    def _room_for(self, nbytes: int) -> tuple[mmap.mmap, int, int]:
        pages, start, end = super()._room_for(nbytes)
        fresh = end - (end - start) // HUGE_PAGE * HUGE_PAGE
        _advise(pages, 0, max(fresh - HUGE_PAGE, 0), huge=True)  # those are full by now
        for offset in range(fresh, start + nbytes, HUGE_PAGE):
            if _seconds_to_touch(pages, offset) > 2 * _seconds_for_small_pages():
                _advise(pages, offset + HUGE_PAGE, end, huge=False)
        return pages, start, end


def _seconds_to_touch(pages: mmap.mmap, *offsets: int) -> float:
    began = time.thread_time()
    for offset in offsets:
        pages[offset] = 0
    return time.thread_time() - began


@cache
def _seconds_for_small_pages() -> float:
    """For as many as make a huge one."""
    with mmap.mmap(-1, SAMPLED_PAGES * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as pages:
        return _seconds_to_touch(pages, *range(0, len(pages), mmap.PAGESIZE)) * HUGE_PAGE / len(pages)
