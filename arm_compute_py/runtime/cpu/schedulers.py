"""Which threads run a list of commands."""

import queue
import threading
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, Protocol, TypeAlias

from arm_compute_py.core.cpu_info import allowed_cores, default_thread_count, fast_cores
from arm_compute_py.core.errors import Error
from arm_compute_py.core.library import ffi, native_module
from arm_compute_py.core.view import View
from arm_compute_py.runtime.arena_pool import MAX_IDLE_ARENAS, ArenaPool
from arm_compute_py.runtime.backend import DirectCall
from arm_compute_py.runtime.cpu.linking import NOT_ON_HOST, LinkedCommand, Slots
from arm_compute_py.runtime.stages import Stage

MAX_THREADS = 1024

RunPieces: TypeAlias = Callable[[list[Callable[[], None]]], object]
"""A user's scheduler. It calls each piece once, on any threads and in any order, and returns when all are done."""


class Scheduler(Protocol):
    threads: int

    def link(self, commands: Sequence[LinkedCommand], scratch_pitch: int) -> Stage[Slots]:
        """Each thread's scratch lies `scratch_pitch` bytes after the last, from the start of the arena."""


class NativeScheduler:
    """Shares each command between the caller and workers that start on first use. Callers take turns.

    With one thread there are no workers, and concurrent callers never wait for each other.
    """

    def __init__(self, threads: int, cores: Sequence[int] = ()) -> None:
        self.threads = threads
        self._pool = native_module("replay").Pool(threads, _affinities(threads, cores)) if threads > 1 else None

    def link(self, commands: Sequence[LinkedCommand], scratch_pitch: int) -> Stage[Slots]:
        return NativeStage(commands, self._pool, scratch_pitch)


class NativeStage:
    def __init__(self, commands: Sequence[LinkedCommand], pool: Any, scratch_pitch: int) -> None:
        self._commands, self._pool, self._scratch_pitch = commands, pool, scratch_pitch
        self._native = native_module("replay").CommandList()
        for command in commands:
            self._native.append(_address(command.kernel), _address(command.arguments), command.pieces)

    def __call__(self, slots: Slots, seconds: list[float] | None) -> None:
        try:
            failure = self._native.replay(self._pool, slots, self._scratch_pitch, seconds)
        except TypeError as error:
            raise Error(NOT_ON_HOST) from error
        if failure:
            self._fail(*failure)

    def direct_call(
        self, inputs: Sequence[View], outputs: Sequence[View], arenas: ArenaPool[Any], arena_bytes: int
    ) -> DirectCall:
        ports = ([(view.shape, view.dtype) for view in views] for views in (inputs, outputs))
        call: DirectCall = native_module("replay").direct_call(
            self._native, self._pool, self._scratch_pitch, self._fail, *ports, arenas.idle, MAX_IDLE_ARENAS, arena_bytes
        )
        return call

    def _fail(self, index: int, status: int) -> None:
        raise self._commands[index].failure(status)


class UserScheduler:
    """Hands each command's pieces to a user's function."""

    def __init__(self, threads: int, run_pieces: RunPieces) -> None:
        self.threads = threads
        self._run_pieces = run_pieces

    def link(self, commands: Sequence[LinkedCommand], scratch_pitch: int) -> Stage[Slots]:
        scratch_offsets = [thread * scratch_pitch for thread in range(self.threads)]

        def run(slots: Slots, seconds: list[float] | None) -> None:
            for command in commands:
                start = time.perf_counter()
                _Batch(command, slots, scratch_offsets).run_with(self._run_pieces)
                if seconds is not None:
                    seconds.append(time.perf_counter() - start)

        return run


class _Batch:
    """One run of one command. Whatever the scheduler does, no piece runs twice, or after its memory is given back."""

    def __init__(self, command: LinkedCommand, slots: Slots, scratch_offsets: Sequence[int]) -> None:
        self._command, self._slots = command, slots
        self._waiting = set(range(len(command.pieces)))
        self._running = 0
        self._failures: list[Error] = []
        self._changed = threading.Condition()
        self._free_scratch: queue.SimpleQueue[int] = queue.SimpleQueue()
        for offset in scratch_offsets:
            self._free_scratch.put(offset)

    def run_with(self, run_pieces: RunPieces) -> None:
        count, layer = len(self._command.pieces), self._command.layer
        try:
            run_pieces([partial(self._run_piece, index) for index in range(count)])
        except Exception as error:
            raise Error(f"layer {layer!r}: the scheduler raised {type(error).__name__}: {error}") from error
        finally:
            unfinished = self._close()
        if self._failures:
            raise self._failures[0]
        if unfinished:
            raise Error(f"layer {layer!r}: the scheduler returned with {unfinished} of {count} pieces unfinished")

    def _run_piece(self, index: int) -> None:
        with self._changed:
            if index not in self._waiting:
                return
            self._waiting.remove(index)
            self._running += 1
        scratch_offset = self._free_scratch.get()
        try:
            self._command.run(self._command.pieces[index], self._slots, scratch_offset)
        except Error as error:
            self._failures.append(error)
        finally:
            self._free_scratch.put(scratch_offset)
            with self._changed:
                self._running -= 1
                self._changed.notify()

    def _close(self) -> int:
        """Cancels the pieces that have not begun and waits for those that have. Gives how many those were."""
        with self._changed:
            unfinished = len(self._waiting) + self._running
            self._waiting.clear()
            self._changed.wait_for(lambda: self._running == 0)
        return unfinished


def choose_scheduler(threads: int | None, cores: Sequence[int] | None, run_pieces: RunPieces | None) -> Scheduler:
    if cores is not None and not (isinstance(cores, Collection) and set() < set(cores) <= set(allowed_cores())):
        raise Error(f"cores is {cores!r}, expected some of those that this process may use: {allowed_cores()}")
    if threads is None:
        threads = len(cores) if cores else default_thread_count()
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise Error(f"threads is {threads!r}, expected an integer from 1 to {MAX_THREADS}")
    if run_pieces is None:
        return NativeScheduler(threads, list(cores or ()))
    if not callable(run_pieces):
        raise Error(f"scheduler is a {type(run_pieces).__name__}, expected a callable that runs a list of pieces")
    if cores is not None:
        raise Error("cores pins the library's own workers, and a scheduler replaces them: expected one or the other")
    return UserScheduler(threads, run_pieces)


def _affinities(threads: int, cores: Sequence[int]) -> list[list[int]]:
    """The cores that each worker keeps to. One that mostly sleeps would otherwise be woken on a slow core."""
    if cores:
        return [[core] for core in cores]
    fast = fast_cores()
    return [fast] if threads <= len(fast) < len(allowed_cores()) else []


def _address(pointer: Any) -> int:
    return int(ffi().cast("uintptr_t", pointer))
