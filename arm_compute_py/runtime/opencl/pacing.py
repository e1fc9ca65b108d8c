"""Lets Ctrl-C stop a long run, although OpenCL can neither cancel a launch nor interrupt a wait."""

import time
from collections.abc import Callable
from typing import Any

from arm_compute_py.core.window import ceil_div
from arm_compute_py.runtime.opencl.devices import pyopencl, reporting
from arm_compute_py.runtime.opencl.driver import Driver

QUICK_SECONDS = 0.3
PARTS = 32
MAX_SLEEP_SECONDS = 1e-3


class AwaitedSlots(list[tuple[Any, int]]):
    """The buffers of a run whose caller will wait for the results anyway."""


class Pacer:
    """Feeds a list of launches to the device part by part, until a run has shown the list to be quick."""

    def __init__(self, driver: Driver, launch_count: int) -> None:
        self._driver = driver
        self._launch_count = launch_count
        self.is_needed = True

    def run(self, enqueue: Callable[[int, int], object]) -> None:
        """`enqueue` takes a range of launches. The next part is always queued, so the device never idles."""
        start, step = time.perf_counter(), ceil_div(self._launch_count, PARTS)
        markers: list[Any] = []
        with reporting("run the plan"):
            for begin in range(0, self._launch_count, step):
                with self._driver.lock:
                    enqueue(begin, begin + step)
                    markers.append(pyopencl().enqueue_marker(self._driver.queue))
                    self._driver.queue.flush()
                if len(markers) > 1:
                    _await(markers.pop(0))
            _await(markers.pop())
        self.is_needed = time.perf_counter() - start > QUICK_SECONDS


def _await(event: Any) -> None:
    start = time.perf_counter()
    while event.command_execution_status > pyopencl().command_execution_status.COMPLETE:
        time.sleep(min((time.perf_counter() - start) / 8, MAX_SLEEP_SECONDS))
    event.wait()  # which raises if the device failed
