"""Gives the views in CPU commands their addresses."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from arm_compute_py.core.cpu import CpuCommand
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.library import ffi
from arm_compute_py.core.view import Constant, Resident, Storage, View
from arm_compute_py.core.window import Window
from arm_compute_py.runtime.cpu.memory import array_at

ABSOLUTE_SLOT, ARENA_SLOT, FIRST_OPERAND_SLOT = range(3)
NOT_ON_HOST = "a Tensor on an OpenCL device cannot be run on the CPU: pass its .numpy()"
NUMBERS = frozenset({int, float, bool})

Slots: TypeAlias = tuple[Any, ...]
"""The arrays that a run brings, from the arena on."""


class LinkedCommand(NamedTuple):
    layer: str
    kernel: Any
    arguments: Any
    pieces: Sequence[Window]
    constants: Sequence[object]
    """Kept alive, since the arguments hold their addresses."""
    reason: str
    """What a status other than zero means."""

    def run(self, window: Window, slots: Slots, scratch_offset: int) -> None:
        """One call from Python, during which cffi releases the GIL."""
        addresses = ffi().new("uintptr_t[]", [0, *(_on_host(array).ctypes.data for array in slots)])
        scratch = ffi().cast("void *", addresses[ARENA_SLOT] + scratch_offset)
        frame = ffi().new("Frame *", [addresses, scratch])
        if status := self.kernel(self.arguments, ffi().new("Window *", window), frame):
            raise self.failure(status)

    def failure(self, status: int) -> Error:
        return Error(f"layer {self.layer!r}: {self.reason or f'its kernel returned status {status}'}")


class Linker:
    """`homes` has the slot and byte offset of each storage that is no constant."""

    def __init__(self, homes: Mapping[Storage, tuple[int, int]]) -> None:
        self._homes = homes
        self.weights: set[Storage] = set()

    def command(self, layer: str, command: CpuCommand) -> LinkedCommand:
        constants: list[object] = []
        arguments = ffi().new(f"{command.struct} *", self._with_addresses(command.arguments, constants))
        return LinkedCommand(layer, command.kernel, arguments, command.pieces, constants, command.failure)

    def view(self, view: View) -> Callable[[Slots], Array]:
        if view.storage not in self._homes:
            self.weights.add(view.storage)
            constant = array_at(_memory_of(view.storage), 0, view)
            return lambda slots: constant
        slot, offset = self._homes[view.storage]
        return lambda slots: array_at(_on_host(slots[slot - ARENA_SLOT]), offset, view)

    def _with_addresses(self, value: Any, constants: list[object]) -> Any:
        if isinstance(value, View):
            if not (home := self._homes.get(value.storage)):
                self.weights.add(value.storage)
                constants += value.storage, (memory := _memory_of(value.storage))
                home = ABSOLUTE_SLOT, memory.ctypes.data
            return home[0], home[1] + value.offset * value.dtype.itemsize
        if isinstance(value, CpuCommand):
            constants.append(member := self.command("", value))
            return member.kernel, member.arguments
        # Most are numbers, which are not worth a call.
        convert = self._with_addresses
        if isinstance(value, (list, tuple)):
            return [item if type(item) in NUMBERS else convert(item, constants) for item in value]
        if isinstance(value, dict):
            return {name: item if type(item) in NUMBERS else convert(item, constants) for name, item in value.items()}
        return value


def _memory_of(storage: Storage) -> Array:
    return storage.array if isinstance(storage, Constant) else cast(Array, cast(Resident, storage).memory)


def _on_host(data: object) -> Array:
    if not isinstance(data, np.ndarray):
        raise Error(NOT_ON_HOST)
    return data
