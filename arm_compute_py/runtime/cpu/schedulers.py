"""Which threads run a command list."""

from collections.abc import Sequence
from typing import Protocol

from arm_compute_py.core.cpu_info import allowed_cores, default_thread_count
from arm_compute_py.core.errors import Error
from arm_compute_py.core.library import native_module

MAX_THREADS = 1024


class Scheduler(Protocol):
    threads: int
    pool: object


class SingleThreadScheduler:
    """Runs everything on the calling thread, so concurrent callers never wait for each other."""

    threads = 1
    pool: object = None


class PoolScheduler:
    """Shares each command between the caller and workers that start on first use. Callers take turns."""

    def __init__(self, threads: int, cores: Sequence[int] = ()) -> None:
        self.threads = threads
        self.pool: object = native_module("replay").Pool(threads, cores)


def choose_scheduler(threads: int | None, cores: Sequence[int] | None) -> Scheduler:
    if cores is not None and not (cores and set(cores) <= set(allowed_cores())):
        raise Error(f"cores is {cores!r}, expected some of those that this process may use: {allowed_cores()}")
    if threads is None:
        threads = len(cores) if cores else default_thread_count()
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise Error(f"threads is {threads!r}, expected an integer from 1 to {MAX_THREADS}")
    return SingleThreadScheduler() if threads == 1 else PoolScheduler(threads, list(cores or ()))
