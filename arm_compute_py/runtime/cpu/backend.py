"""Links CPU commands into a native command list, and replays it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from arm_compute_py.core.cpu import CpuCommand, CpuDevice
from arm_compute_py.core.cpu_info import default_instruction_set, supported_instruction_sets
from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.library import ffi, native_module
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import Constant, Resident, Storage, View
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.arena_pool import ArenaPool
from arm_compute_py.runtime.backend import Backend, Data, Executable, Listing
from arm_compute_py.runtime.cpu import memory
from arm_compute_py.runtime.cpu.schedulers import choose_scheduler

ABSOLUTE_SLOT, ARENA_SLOT, FIRST_OPERAND_SLOT = range(3)


class CpuBackend(Backend):
    alignment = memory.CACHE_LINE

    def __init__(self, threads: int | None, cores: Sequence[int] | None, instruction_set: str | None) -> None:
        instruction_set = instruction_set or default_instruction_set()
        require_choice("instruction_set", instruction_set, supported_instruction_sets())
        self.scheduler = choose_scheduler(threads, cores)
        self.device: CpuDevice = CpuDevice(instruction_set, self.scheduler.threads)
        self.arenas = ArenaPool(memory.allocate)
        self._slabs = memory.SlabAllocator()

    def empty(self, shape: Shape, dtype: DataType) -> Array:
        return memory.allocate(math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)

    def import_memory(self, memory: Any, info: TensorInfo | None) -> Array:
        if info is None:
            raise Error("a host buffer needs an info that describes it")
        try:
            raw = np.frombuffer(memory, np.uint8)
        except (TypeError, ValueError) as error:
            raise Error(
                f"cannot import a {type(memory).__name__} on the CPU, expected a contiguous buffer: {error}"
            ) from error
        if raw.size < info.nbytes:
            raise Error(f"the buffer has {raw.size} bytes, and {info} needs {info.nbytes}")
        return raw[: info.nbytes].view(info.dtype).reshape(info.static_shape)

    def allocate_weights(self, nbytes: int) -> Array:
        return self._slabs.allocate(nbytes)

    def link(self, listing: Listing) -> Executable:
        return CpuExecutable(self, listing)

    def __str__(self) -> str:
        threads = self.scheduler.threads
        return f"cpu ({self.device.instruction_set}, {threads} thread{'s' * (threads > 1)})"


class CpuExecutable(Executable):
    """Its arena holds each worker's scratch, and then the intermediates."""

    def __init__(self, backend: CpuBackend, listing: Listing) -> None:
        commands = [cast(CpuCommand, entry.command) for entry in listing.entries]
        self._arenas = backend.arenas
        self._pool = backend.scheduler.pool
        self._layers = [entry.layer for entry in listing.entries]
        self._scratch_pitch = round_up(
            max((command.scratch_bytes for command in commands), default=0), 2 * memory.CACHE_LINE
        )
        scratch_bytes = self._scratch_pitch * backend.scheduler.threads
        self._arena_bytes = scratch_bytes + listing.arena_bytes

        homes = {storage: (ARENA_SLOT, scratch_bytes + offset) for storage, offset in listing.arena_offsets.items()}
        homes |= {
            storage: (slot, 0) for slot, storage in enumerate([*listing.inputs, *listing.outputs], FIRST_OPERAND_SLOT)
        }
        self._kept_alive: list[object] = []
        self._commands = native_module("replay").CommandList()
        for command in commands:
            arguments = ffi().new(f"{command.struct} *", self._with_addresses(command.arguments, homes))
            self._kept_alive.append(arguments)
            self._commands.append(_address(command.kernel), _address(arguments), command.pieces)

    def run(self, inputs: Sequence[Data], outputs: Sequence[Data], seconds: list[float] | None = None) -> None:
        arena = self._arenas.borrow(self._arena_bytes)
        try:
            failure = self._commands.replay(self._pool, (arena[1], *inputs, *outputs), self._scratch_pitch, seconds)
        except TypeError as error:
            raise Error("a Tensor on an OpenCL device cannot be run on the CPU: pass its .numpy()") from error
        finally:
            self._arenas.give_back(arena)
        if failure:
            index, status = failure
            raise Error(f"layer {self._layers[index]!r}: its kernel returned status {status}")

    def _with_addresses(self, value: Any, homes: Mapping[Storage, tuple[int, int]]) -> Any:
        if isinstance(value, View):
            slot, offset = homes.get(value.storage) or self._pin(value.storage)
            return slot, offset + value.offset * value.dtype.itemsize
        if isinstance(value, Mapping):
            return {name: self._with_addresses(item, homes) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._with_addresses(item, homes) for item in value]
        return value

    def _pin(self, storage: Storage) -> tuple[int, int]:
        self._kept_alive.append(storage)
        array = storage.array if isinstance(storage, Constant) else cast(Array, cast(Resident, storage).memory)
        return ABSOLUTE_SLOT, array.ctypes.data


def _address(pointer: Any) -> int:
    return int(ffi().cast("uintptr_t", pointer))
