"""Lets AddressSanitizer see each tensor's bounds.

A plan's intermediates share an arena, weights share slabs, and constants lie in the model's file. So a kernel
that strays from one into the next touches no byte that the sanitizer knows to be foreign.
"""

import ctypes
import weakref
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from arm_compute_py.core import view
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.cpu import memory
from arm_compute_py.runtime.cpu.backend import CpuBackend, CpuExecutable

GAP = 1024

process = ctypes.CDLL(None)
poison = getattr(process, "__asan_poison_memory_region", None)


def install():
    """Before the first context is made. Returns whether the sanitizer is there."""
    if poison:
        memory.allocate = _allocate
        memory.SlabAllocator.allocate = staticmethod(_allocate)
        view.contiguous_array = lambda array: np.array(array, order="C")
        CpuBackend.link = _link
    return bool(poison)


def _allocate(nbytes):
    address = ctypes.c_void_p()
    if process.posix_memalign(ctypes.byref(address), ctypes.c_size_t(memory.CACHE_LINE), ctypes.c_size_t(nbytes)):
        raise MemoryError
    block = (ctypes.c_uint8 * nbytes).from_address(address.value)
    weakref.finalize(block, process.free, address)
    return np.frombuffer(block, np.uint8)


def _link(backend, listing):
    """No two intermediates overlap, and the gaps round them are poisoned."""
    offsets, size = {}, GAP
    for storage in listing.arena_offsets:
        offsets[storage] = size
        size += round_up(storage.nbytes, backend.alignment) + GAP

    def borrow(nbytes):
        arena = _allocate(nbytes)
        start = arena.ctypes.data + nbytes - size  # the workers' scratch comes first
        ends = [0, *(offset + storage.nbytes for storage, offset in offsets.items())]
        for end, following in zip(ends, [*offsets.values(), size], strict=True):
            poison(ctypes.c_void_p(start + end), ctypes.c_size_t(following - end))
        return nbytes, arena

    executable = CpuExecutable(backend, replace(listing, arena_offsets=offsets, arena_bytes=size))
    executable._arenas = SimpleNamespace(borrow=borrow, give_back=lambda arena: None)
    executable.direct_call = lambda *ends: None
    return executable
