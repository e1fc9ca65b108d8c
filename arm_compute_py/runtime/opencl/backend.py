"""Runs plans on an OpenCL device."""

import importlib
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.cl_chain import chain_launch
from arm_compute_py.core.opencl import OpenClDevice
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import Constant, Resident, Storage, View
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.arena_pool import ArenaPool
from arm_compute_py.runtime.backend import Backend, Data, Entry, Executable, Listing
from arm_compute_py.runtime.opencl.arrays import OpenClArray
from arm_compute_py.runtime.opencl.devices import find_device, pyopencl, reporting, require_own_process
from arm_compute_py.runtime.opencl.driver import Driver, shared_driver
from arm_compute_py.runtime.opencl.launches import LinkedLaunches
from arm_compute_py.runtime.opencl.programs import ProgramCache

ARENA_SLOT, FIRST_OPERAND_SLOT = range(2)


class OpenClBackend(Backend):
    def __init__(self, choice: str, queue: Any, cache_dir: Path | None) -> None:
        self.driver = shared_driver(find_device(choice)) if queue is None else Driver(queue)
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

    def allocate_weights(self, nbytes: int) -> Any:
        return self.driver.allocate(nbytes)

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
            OpenClArray(self.driver, self._copy, buffer, View.empty(array.shape, array.dtype)).write(array)
            uploaded = self._uploads[key] = Resident(array.nbytes, buffer)
        return uploaded

    def _copy(self, source: View, target: View) -> None:
        entry = Entry("copy", "copy", chain_launch(source, target, (128,)))
        self.link(Listing([entry], (), (), {}, 0)).run((), ())

    def __str__(self) -> str:
        return f"opencl ({self.device.name})"


class OpenClExecutable(Executable):
    """Host arrays pass through the arena, after the intermediates. A run waits only if it has some."""

    def __init__(self, backend: OpenClBackend, listing: Listing) -> None:
        self._driver, self._arenas = backend.driver, backend.arenas
        self._intermediate_bytes = round_up(listing.arena_bytes, backend.alignment)
        homes = {storage: (ARENA_SLOT, offset) for storage, offset in listing.arena_offsets.items()}
        homes |= {
            storage: (slot, 0) for slot, storage in enumerate([*listing.inputs, *listing.outputs], FIRST_OPERAND_SLOT)
        }
        self._launches = LinkedLaunches(backend.driver, backend.programs, listing.entries, homes, backend.resident)

    def run(self, inputs: Sequence[Data], outputs: Sequence[Data], seconds: list[float] | None = None) -> None:
        require_own_process()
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

    def _enqueue(
        self, arena: Any, placed: list[tuple[Any, int]], input_count: int, seconds: list[float] | None
    ) -> None:
        cl, queue = pyopencl(), self._driver.queue
        slots = [(arena.int_ptr, 0)]
        slots += [
            (data.buffer.int_ptr, data.byte_offset) if isinstance(data, OpenClArray) else (arena.int_ptr, offset)
            for data, offset in placed
        ]
        if not any(map(_is_transferred, placed)):
            self._launches.enqueue(slots, seconds)
            return
        with reporting("run the plan"):
            transfers = [
                cl.enqueue_copy(queue, arena, data, dst_offset=offset, is_blocking=False)
                for data, offset in filter(_is_transferred, placed[:input_count])
            ]
            self._launches.enqueue(slots, seconds)
            transfers += [
                cl.enqueue_copy(queue, data, arena, src_offset=offset, is_blocking=False)
                for data, offset in filter(_is_transferred, placed[input_count:])
            ]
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
        overlaps = any(
            isinstance(other, OpenClArray) and other.buffer.int_ptr == data.buffer.int_ptr for other in others
        )
        return data if data.is_runnable and not overlaps else data.empty_like()

    def _require_own_queue(self, data: OpenClArray) -> None:
        if data.driver is not self._driver and data.driver.queue != self._driver.queue:
            raise Error(
                "a Tensor belongs to another OpenCL device or queue: pass its .numpy(), or import its memory here"
            )


def _is_transferred(placed: tuple[Data, int]) -> bool:
    return not isinstance(placed[0], OpenClArray) and cast(Array, placed[0]).size > 0
