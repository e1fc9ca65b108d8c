"""Links CPU commands into a native command list, and replays it."""

import math
from collections.abc import Sequence, Set
from functools import partial
from typing import Any, cast

from arm_compute_py.core.cpu import CACHE_LINE, CpuCommand, CpuDevice
from arm_compute_py.core.cpu_info import default_instruction_set, supported_instruction_sets
from arm_compute_py.core.data_types import FLOAT32, Array, DataType
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import Storage, View
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.arena_pool import ArenaPool
from arm_compute_py.runtime.backend import Allocator, Backend, Data, DirectCall, Entry, Executable, Footprint, Listing
from arm_compute_py.runtime.cpu import memory
from arm_compute_py.runtime.cpu.chains import chain_commands
from arm_compute_py.runtime.cpu.linking import ARENA_SLOT, Linker, Slots
from arm_compute_py.runtime.cpu.schedulers import NativeStage, RunPieces, choose_scheduler
from arm_compute_py.runtime.stages import Stage, link_stages


class CpuBackend(Backend):
    alignment = CACHE_LINE

    def __init__(
        self,
        threads: int | None,
        cores: Sequence[int] | None,
        instruction_set: str | None,
        scheduler: RunPieces | None = None,
        allocator: Allocator | None = None,
    ) -> None:
        instruction_set = instruction_set or default_instruction_set()
        require_choice("instruction_set", instruction_set, supported_instruction_sets())
        self.scheduler = choose_scheduler(threads, cores, scheduler)
        self.is_multicore = self.scheduler.threads > 1
        self.device: CpuDevice = CpuDevice(instruction_set, self.scheduler.threads)
        self._allocate = memory.allocate if allocator is None else partial(memory.allocate_from, allocator)
        self._allocate_weights = memory.SlabAllocator().allocate if allocator is None else self._allocate
        self._allocate_floats = memory.PromptSlabAllocator().allocate if allocator is None else self._allocate
        self.arenas = ArenaPool(self._allocate)

    def empty(self, shape: Shape, dtype: DataType) -> Array:
        return self._allocate(math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)

    def import_memory(self, buffer: Any, info: TensorInfo | None) -> Array:
        if info is None:
            raise Error("a host buffer needs an info that describes it")
        raw = memory.as_bytes(buffer)
        if raw.size < info.nbytes:
            raise Error(f"the buffer has {raw.size} bytes, and {info} needs {info.nbytes}")
        return raw[: info.nbytes].view(info.dtype).reshape(info.stored_shape)

    def allocate(self, nbytes: int) -> Array:
        return self._allocate(nbytes)

    def allocate_weights(self, nbytes: int, source_type: DataType) -> Array:
        """Weights are narrow where the memory's speed is the limit, and huge pages are then worth waiting for."""
        return (self._allocate_floats if source_type == FLOAT32 else self._allocate_weights)(nbytes)

    def array_at(self, block: Array, start: int, view: View) -> Array:
        return memory.array_at(block, start, view)

    def combine(self, entries: Sequence[Entry], external: Set[Storage]) -> list[Entry]:
        return chain_commands(entries, external, self.device)

    def link(self, listing: Listing) -> Executable:
        return CpuExecutable(self, listing)

    def __str__(self) -> str:
        threads = self.scheduler.threads
        return f"cpu ({self.device.instruction_set}, {threads} thread{'s' * (threads > 1)})"


class CpuExecutable(Executable):
    """Its arena holds each worker's scratch, and then the intermediates."""

    def __init__(self, backend: CpuBackend, listing: Listing) -> None:
        wanted = [entry.command.scratch_bytes for entry in listing.entries if isinstance(entry.command, CpuCommand)]
        scratch_pitch = round_up(max(wanted, default=0), 2 * CACHE_LINE)
        scratch_bytes = scratch_pitch * backend.scheduler.threads
        linker = Linker(listing.homes(ARENA_SLOT, scratch_bytes))

        def link_commands(entries: Sequence[Entry]) -> Stage[Slots]:
            commands = [linker.command(entry.layer, cast(CpuCommand, entry.command)) for entry in entries]
            return backend.scheduler.link(commands, scratch_pitch)

        self._arenas = backend.arenas
        self._arena_bytes = scratch_bytes + listing.arena_bytes
        self._run_stages = link_stages(listing.entries, link_commands, linker.view)
        self._weights = tuple(linker.weights)

    @property
    def footprint(self) -> Footprint:
        return Footprint(self._weights, self._arena_bytes)

    def run(self, inputs: Sequence[Data], outputs: Sequence[Data], seconds: list[float] | None = None) -> None:
        arena = self._arenas.borrow(self._arena_bytes)
        try:
            self._run_stages((arena[1], *inputs, *outputs), seconds)
        finally:
            self._arenas.give_back(arena)

    def direct_call(self, inputs: Sequence[View], outputs: Sequence[View]) -> DirectCall | None:
        if not isinstance(self._run_stages, NativeStage):
            return None
        return self._run_stages.direct_call(inputs, outputs, self._arenas, self._arena_bytes)
