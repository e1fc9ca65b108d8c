"""Runs plans on an OpenCL device."""

import importlib
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, cast

from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.cl_chain import chain_launch
from arm_compute_py.core.kernels.convolution import cl_variants as cl_variants  # fills their tables
from arm_compute_py.core.opencl import OpenClDevice
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import Constant, Resident, Storage, View
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.arena_pool import ArenaPool
from arm_compute_py.runtime.backend import Allocator, Backend, Data, Entry, Executable, Footprint, Listing
from arm_compute_py.runtime.opencl.allocator import UserAllocatedDriver
from arm_compute_py.runtime.opencl.arrays import OpenClArray
from arm_compute_py.runtime.opencl.devices import Owner, find_device, pyopencl, reporting, require_own_process
from arm_compute_py.runtime.opencl.driver import Driver, shared_driver
from arm_compute_py.runtime.opencl.launches import LinkedLaunches
from arm_compute_py.runtime.opencl.pacing import AwaitedSlots
from arm_compute_py.runtime.opencl.programs import ProgramCache
from arm_compute_py.runtime.stages import Finder, Stage, link_stages

ARENA_SLOT = 0

Slots: TypeAlias = Sequence[tuple[Any, int]]
"""The buffers that a run brings, from the arena on, each with an offset in bytes."""


class OpenClBackend(Backend, Owner):
    def __init__(self, choice: str, queue: Any, cache_dir: Path | None, allocator: Allocator | None = None) -> None:
        if allocator is None:
            self.driver = shared_driver(find_device(choice)) if queue is None else Driver(queue)
        else:
            self.driver = UserAllocatedDriver(queue, allocator)
        self.device: OpenClDevice = self.driver.device
        self.alignment = self.driver.alignment
        self.programs = ProgramCache(self.driver, cache_dir and cache_dir / "programs")
        self.arenas = ArenaPool(self.driver.allocate)
        self._uploads: weakref.WeakValueDictionary[weakref.ref[Storage], Resident] = weakref.WeakValueDictionary()

    def empty(self, shape: Shape, dtype: DataType) -> OpenClArray:
        return OpenClArray.empty(self.driver, self._copy, shape, dtype)

    def import_memory(self, memory: Any, info: TensorInfo | None) -> OpenClArray:
        """A pyopencl array, which describes itself, or a buffer with an `info`."""
        if isinstance(memory, importlib.import_module("pyopencl.array").Array):
            described = TensorInfo(memory.shape, memory.dtype)
            size = described.dtype.itemsize
            if any(step % size for step in (memory.offset, *memory.strides)):
                raise Error(f"the array's offset and strides are not multiples of its item size, {size}")
            memory.finish()
            layout = View.of_info(described).restride(
                memory.shape, [step // size for step in memory.strides], memory.offset // size
            )
            buffer = memory.base_data or self.driver.allocate(0)
        elif isinstance(memory, pyopencl().MemoryObjectHolder) and info is not None:
            buffer, layout = memory, View.of_info(info)
            if buffer.size < info.nbytes:
                raise Error(f"the buffer has {buffer.size} bytes, and {info} needs {info.nbytes}")
        else:
            raise Error(f"cannot import a {type(memory).__name__}, expected a pyopencl array, or a buffer and its info")
        if buffer.get_info(pyopencl().mem_info.CONTEXT) != self.driver.context:
            raise Error(
                "the memory belongs to another OpenCL context: make the Context with queue= a queue of that one"
            )
        return OpenClArray(self.driver, self._copy, buffer, layout)

    def allocate(self, nbytes: int) -> Any:
        return self.driver.allocate(nbytes)

    def array_at(self, block: Any, start: int, view: View) -> OpenClArray:
        layout = replace(view, offset=view.offset + start // view.dtype.itemsize)
        return OpenClArray(self.driver, self._copy, block, layout)

    def link(self, listing: Listing) -> Executable:
        require_own_process()
        return OpenClExecutable(self, listing)

    def resident(self, storage: Storage) -> Resident:
        """A constant is uploaded once, for as long as some plan holds the result."""
        if isinstance(storage, Resident):
            return storage
        key = weakref.ref(storage)
        if (uploaded := self._uploads.get(key)) is None:
            array = cast(Constant, storage).array
            buffer = self.driver.allocate(array.nbytes)
            self.array_at(buffer, 0, View.empty(array.shape, array.dtype)).write(array)
            uploaded = self._uploads[key] = Resident(array.nbytes, buffer)
        return uploaded

    def _copy(self, source: View, target: View) -> None:
        if source.block_format:
            source, target = source.as_bytes(), target.as_bytes()
        entry = Entry("copy", "copy", chain_launch(source, target, (128,)))
        self.link(Listing([entry], (), (), {}, 0)).run((), ())

    def __str__(self) -> str:
        return f"opencl ({self.device.name})"


class OpenClExecutable(Executable, Owner):
    """Host arrays pass through the arena, after the intermediates. A run waits only if it has some."""

    def __init__(self, backend: OpenClBackend, listing: Listing) -> None:
        self._driver, self._arenas = backend.driver, backend.arenas
        self._intermediate_bytes = round_up(listing.arena_bytes, backend.alignment)
        homes = listing.homes(ARENA_SLOT)
        self._operand_bytes = sum(storage.nbytes for storage in [*listing.inputs, *listing.outputs])
        self._weights: set[Storage] = set()

        def resident(storage: Storage) -> Resident:
            self._weights.add(uploaded := backend.resident(storage))
            return uploaded

        def link_launches(entries: Sequence[Entry]) -> Stage[Slots]:
            return LinkedLaunches(backend.driver, backend.programs, entries, homes, resident).enqueue

        self._run_stages = link_stages(listing.entries, link_launches, lambda view: _finder(backend, homes, view))

    @property
    def footprint(self) -> Footprint:
        return Footprint(self._weights, self._intermediate_bytes + self._operand_bytes)

    def run(self, inputs: Sequence[Data], outputs: Sequence[Data], seconds: list[float] | None = None) -> None:
        require_own_process()
        if slots := self._slots_in_place([*inputs, *outputs], len(inputs)):
            arena = self._arenas.borrow(self._intermediate_bytes)
            try:
                self._run_stages([(arena[1], 0), *slots], seconds)
            finally:
                self._arenas.give_back(arena)
            return
        operands: list[Any] = [self._readable(data) for data in inputs]
        for data in outputs:
            operands.append(self._writable(data, operands))

        offsets, size = [], self._intermediate_bytes
        for data in operands:
            offsets.append(size)
            size += 0 if isinstance(data, OpenClArray) else round_up(data.nbytes, self._driver.alignment)
        arena = self._arenas.borrow(size)
        try:
            self._enqueue(arena[1], list(zip(operands, offsets, strict=True)), len(inputs), seconds)
        finally:
            self._arenas.give_back(arena)
        for data, result in zip(outputs, operands[len(inputs) :], strict=True):
            if result is not data:
                cast(OpenClArray, data).assign(result)

    def _slots_in_place(self, operands: Sequence[Data], input_count: int) -> Slots | None:
        """The usual case, in few Python calls: all can be used as they lie, and each output has its own buffer."""
        slots, handles = [], []
        for index, data in enumerate(operands):
            if type(data) is not OpenClArray or data.driver is not self._driver or not data.is_runnable:
                return None
            handle = data.buffer.int_ptr
            if index >= input_count and handle in handles:
                return None
            handles.append(handle)
            slots.append((data.buffer, data.byte_offset))
        return slots

    def _enqueue(
        self, arena: Any, placed: list[tuple[Any, int]], input_count: int, seconds: list[float] | None
    ) -> None:
        slots = [(arena, 0)]
        slots += [
            (data.buffer, data.byte_offset) if isinstance(data, OpenClArray) else (arena, offset)
            for data, offset in placed
        ]
        if not any(map(_is_transferred, placed)):
            self._run_stages(slots, seconds)
            return
        with reporting("run the plan"):
            staging, transfers = self._driver.staging, []
            for data, offset in filter(_is_transferred, placed[:input_count]):
                transfers += staging.write(arena, offset, data)
            self._run_stages(AwaitedSlots(slots) if any(map(_is_transferred, placed[input_count:])) else slots, seconds)
            for data, offset in filter(_is_transferred, placed[input_count:]):
                transfers += staging.read(data, arena, offset)
            if transfers:
                transfers[-1].wait()

    def _readable(self, data: Data) -> Data:
        if not isinstance(data, OpenClArray):
            return data
        self._require_own_queue(data)
        return data if data.is_runnable else data.copied()

    def _writable(self, data: Data, others: Sequence[Data]) -> Data:
        if not isinstance(data, OpenClArray):
            return data
        self._require_own_queue(data)
        overlaps = any(isinstance(other, OpenClArray) and _overlap(data, other) for other in others)
        return data if data.is_runnable and not overlaps else data.empty_like()

    def _require_own_queue(self, data: OpenClArray) -> None:
        if data.driver is not self._driver and data.driver.queue != self._driver.queue:
            raise Error(
                "a Tensor belongs to another OpenCL device or queue: pass its .numpy(), or import its memory here"
            )


def _finder(backend: OpenClBackend, homes: Mapping[Storage, tuple[int, int]], view: View) -> Finder[Slots]:
    if view.storage not in homes:
        resident = backend.resident(view.storage)
        return lambda slots: backend.array_at(resident.memory, 0, view)
    slot, offset = homes[view.storage]
    return lambda slots: backend.array_at(slots[slot][0], slots[slot][1] + offset, view)


def _overlap(first: OpenClArray, second: OpenClArray) -> bool:
    """Of two contiguous arrays."""
    if first.buffer.int_ptr != second.buffer.int_ptr:
        return False
    earlier, later = (first, second) if first.byte_offset <= second.byte_offset else (second, first)
    return later.byte_offset < earlier.byte_offset + earlier.view.size * earlier.dtype.itemsize


def _is_transferred(placed: tuple[Data, int]) -> bool:
    return not isinstance(placed[0], OpenClArray) and cast(Array, placed[0]).size > 0
