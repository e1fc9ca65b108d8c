"""Large transfers to and from a device with memory of its own, through pinned memory."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

from arm_compute_py.core.cpu_info import allowed_cores
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.window import ceil_div
from arm_compute_py.runtime.opencl.devices import Owner, pyopencl

# A driver does the same with one thread, which is quicker for less than this, or with fewer cores.
MIN_BYTES = 12 << 20
MIN_THREADS, MAX_THREADS = 4, 8
PINNED_BYTES = 64 << 20
PIECE_BYTES = 4 << 20


class Staging(Owner):
    """Threads copy pieces between an array and pinned memory, while the device moves the other pieces."""

    def __init__(self, queue: Any, queue_lock: Any, *, has_unified_memory: bool) -> None:
        self._queue, self._queue_lock = queue, queue_lock
        self._threads = 0 if has_unified_memory else min(len(allowed_cores()), MAX_THREADS)
        self._in_use = threading.Lock()

    def write(self, buffer: Any, offset: int, array: Array) -> list[Any]:
        """Of a contiguous array. Gives the events of what is still under way."""
        if not self._repays(array):
            return [self._enqueue(buffer, array, dst_offset=offset)]

        def stage(piece: tuple[int, Array, Array]) -> tuple[int, Array]:
            start, part, pinned = piece
            np.copyto(pinned, part)
            return start, pinned

        with self._in_use:
            for pieces in self._rounds(array):
                staged = self._pool.map(stage, pieces)
                events = [self._enqueue(buffer, pinned, dst_offset=offset + start) for start, pinned in staged]
                events[-1].wait()
        return []

    def read(self, array: Array, buffer: Any, offset: int) -> list[Any]:
        """The same, the other way."""
        if not self._repays(array):
            return [self._enqueue(array, buffer, src_offset=offset)]

        def collect(piece: tuple[int, Array, Array], event: Any) -> None:
            event.wait()
            np.copyto(piece[1], piece[2])

        with self._in_use:
            for pieces in self._rounds(array):
                events = [self._enqueue(pinned, buffer, src_offset=offset + start) for start, _, pinned in pieces]
                list(self._pool.map(collect, pieces, events))
        return []

    def _repays(self, array: Array) -> bool:
        return array.nbytes >= MIN_BYTES and self._threads >= MIN_THREADS

    def _enqueue(self, target: Any, source: Any, **offset: int) -> Any:
        with self._queue_lock:
            return pyopencl().enqueue_copy(self._queue, target, source, is_blocking=False, **offset)

    def _rounds(self, array: Array) -> list[list[tuple[int, Array, Array]]]:
        """As many pieces as the pinned memory holds at once: where each starts, its bytes, and its place there."""
        flat, rounds = array.reshape(-1).view(np.uint8), []
        for first in range(0, flat.size, PINNED_BYTES):
            held = flat[first : first + PINNED_BYTES]
            step, pinned = min(ceil_div(held.size, self._threads), PIECE_BYTES), self._pinned[: held.size]
            starts = range(0, held.size, step)
            rounds.append([(first + start, held[start:][:step], pinned[start:][:step]) for start in starts])
        return rounds

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self._threads, "arm-compute-transfer")

    @cached_property
    def _pinned(self) -> Array:
        """Mapped on a queue of its own, where it can be unmapped without the lock."""
        cl, context = pyopencl(), self._queue.context
        buffer = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR, PINNED_BYTES)
        queue, flags = cl.CommandQueue(context, self._queue.device), cl.map_flags.READ | cl.map_flags.WRITE
        mapped: Array = cl.enqueue_map_buffer(queue, buffer, flags, 0, PINNED_BYTES, np.uint8)[0]
        return mapped
