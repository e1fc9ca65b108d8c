"""Links launches into a native list, which enqueues them all in one call."""

import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import numpy as np

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.kernels.custom.variants import UserLaunch
from arm_compute_py.core.library import native_module
from arm_compute_py.core.opencl import Argument, Buffer, Launch, OpenClDevice, Texture
from arm_compute_py.core.view import Resident, Storage, View
from arm_compute_py.core.window import ceil_div, round_up
from arm_compute_py.runtime.backend import Entry
from arm_compute_py.runtime.opencl.devices import Owner, pyopencl, reporting
from arm_compute_py.runtime.opencl.driver import Driver, native_api
from arm_compute_py.runtime.opencl.pacing import AwaitedSlots, Pacer
from arm_compute_py.runtime.opencl.programs import ProgramCache

MAX_INDEX = 2**31 - 1
NULL_POINTER = struct.pack("P", 0)
# Embedded drivers hold work back until a flush, and a deep queue stalls the display.
EMBEDDED_FLUSH_INTERVAL = 16


class LinkedLaunches(Owner):
    """`homes` has the slot and byte offset of each storage that a call brings. Any other is made `resident`."""

    def __init__(
        self,
        driver: Driver,
        programs: ProgramCache,
        entries: Sequence[Entry],
        homes: Mapping[Storage, tuple[int, int]],
        resident: Callable[[Storage], Resident],
    ) -> None:
        self._driver = driver
        self._layers = [entry.layer for entry in entries]
        self._pacer = Pacer(driver, len(entries))
        self._kept_alive: list[object] = []
        flush_interval = EMBEDDED_FLUSH_INTERVAL if driver.device.has_unified_memory else 0
        self._list = native_module("replay").LaunchList(native_api(), flush_interval)
        launches = [cast(Launch, entry.command) for entry in entries]
        built = programs.fetch(launch.source for launch in launches)
        with self._reporting():
            for layer, launch in zip(self._layers, launches, strict=True):
                with naming(f"layer {layer!r}"):
                    self._append(launch, built[launch.source], homes, resident)

    def enqueue(self, buffers: Sequence[tuple[Any, int]], seconds: list[float] | None = None) -> None:
        """Each slot's buffer comes with an offset in bytes. It may wait only with `seconds` or `AwaitedSlots`."""
        slots = [(buffer.int_ptr, offset) for buffer, offset in buffers]
        if seconds is None:
            try:
                if self._pacer.is_needed and isinstance(buffers, AwaitedSlots):
                    self._pacer.run(partial(self._list.enqueue, self._driver.queue.int_ptr, slots, False))
                    return
                with self._driver.lock:
                    self._list.enqueue(self._driver.queue.int_ptr, slots, False, 0, len(self._layers))
            except RuntimeError as error:
                raise self._failure(error) from None
            return
        queue = self._driver.profiling_queue
        with self._driver.lock, self._reporting(), reporting("time the kernels"):
            self._driver.queue.finish()
            events = [
                pyopencl().Event.from_int_ptr(handle, False)
                for handle in self._list.enqueue(queue.int_ptr, slots, True, 0, len(self._layers))
            ]
            queue.finish()
            seconds += [(event.profile.end - event.profile.start) * 1e-9 for event in events]

    def _append(
        self,
        launch: Launch,
        program: Any,
        homes: Mapping[Storage, tuple[int, int]],
        resident: Callable[[Storage], Resident],
    ) -> None:
        if launch.kernel not in (names := program.get_info(pyopencl().program_info.KERNEL_NAMES).split(";")):
            raise Error(f"the program has no kernel named {launch.kernel}, only {names}")
        expected, group_limit = self._list.append(program.int_ptr, launch.kernel, self._driver.queue.device.int_ptr)
        group = _fit_group(launch, group_limit, self._driver.device)
        steps = group or [1] * len(launch.items)
        self._list.set_grid([round_up(items, step) for items, step in zip(launch.items, steps, strict=True)], group)
        widths = [2 if argument is None or isinstance(argument, View) else 1 for argument in launch.arguments]
        if sum(widths) != expected:
            raise Error(f"kernel {launch.kernel} takes {expected} arguments, and was given {sum(widths)}")

        index = 0
        for argument, width in zip(launch.arguments, widths, strict=True):
            view = argument.view if isinstance(argument, Buffer | Texture) else argument
            if not isinstance(view, View):
                self._set_values(index, _packed(argument))
            elif isinstance(argument, Buffer) and not view.size:
                self._set_values(index, [NULL_POINTER])
            elif view.storage in homes:
                self._bind(index, argument, view, *homes[view.storage])
            else:
                self._set_values(index, self._constant(argument, view, resident(view.storage)))
            if isinstance(argument, View):
                _require_int_indices(argument)
            index += width

    def _bind(self, index: int, argument: Argument, view: View, slot: int, start: int) -> None:
        size = view.dtype.itemsize
        if isinstance(argument, Buffer):
            self._list.bind_buffer(index, slot, start, (view.extremes[1] + 1) * size)
        else:
            self._list.bind_tensor(index, slot, start + view.offset * size, size)

    def _constant(self, argument: Argument, view: View, resident: Resident) -> list[bytes]:
        self._kept_alive.append(resident)
        buffer: Any = resident.memory
        if isinstance(argument, Texture):
            cl = pyopencl()
            pixel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
            with reporting("make an image of the weights"):
                buffer = cl.create_image(
                    self._driver.context, cl.mem_flags.READ_ONLY, pixel, (view.storage.nbytes // 16,), buffer=buffer
                )
            self._kept_alive.append(buffer)
        handle = struct.pack("P", buffer.int_ptr)
        return [handle, struct.pack("q", view.offset)] if isinstance(argument, View) else [handle]

    def _set_values(self, first_index: int, values: Sequence[bytes]) -> None:
        for index, value in enumerate(values, first_index):
            self._list.set_value(index, value)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise self._failure(error) from None

    def _failure(self, error: RuntimeError) -> Error:
        call, status, index = error.args
        meaning = pyopencl().status_code.to_string(status, "status %d")
        return Error(f"layer {self._layers[index]!r}: {call} failed on {self._driver.device.name} with {meaning}")


def _require_int_indices(view: View) -> None:
    if max(view.size, *(abs(end - view.offset) for end in view.extremes)) > MAX_INDEX:
        raise Error(f"{view.info} is over OpenCL's limit here of {MAX_INDEX:,} elements")


def _packed(argument: Argument) -> list[bytes]:
    if argument is None:
        return [NULL_POINTER, struct.pack("q", 0)]
    if isinstance(argument, bytes | np.generic):
        return [argument if isinstance(argument, bytes) else argument.tobytes()]
    try:
        with np.errstate(over="ignore"):
            return [np.array(argument, np.float32 if isinstance(argument, float) else np.int32).tobytes()]
    except OverflowError as error:
        raise Error(f"{argument} is over OpenCL's limit here of {MAX_INDEX:,}") from error


def _fit_group(launch: Launch, kernel_limit: int, device: OpenClDevice) -> list[int]:
    """The limit is the kernel's own, which its use of registers can put below the device's."""
    if isinstance(launch, UserLaunch) and launch.group_is_fixed:
        return list(launch.group)
    limit = min(kernel_limit, device.max_group_size)
    group = [min(extent, most) for extent, most in zip(launch.group, device.max_group_extents, strict=False)]
    while math.prod(group) > limit:
        widest = group.index(max(group))
        group[widest] = ceil_div(group[widest], 2)
    if launch.group_is_fixed and tuple(group) != launch.group:
        raise Error(
            f"kernel {launch.kernel} needs work-groups of {launch.group}, and {device.name} allows it {limit} items"
        )
    return group
