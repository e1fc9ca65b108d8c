"""What a back end provides: memory, and the replay of commands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Command, Device
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import Storage, View
from arm_compute_py.runtime.arena_pool import ArenaPool


class DeviceArray(ABC):
    """An array in a device's own memory."""

    shape: Shape
    dtype: DataType

    @abstractmethod
    def __getitem__(self, key: Any) -> "DeviceArray":
        """A view, by NumPy's basic indexing."""

    @abstractmethod
    def read(self) -> Array: ...

    @abstractmethod
    def write(self, array: Array) -> None: ...

    @abstractmethod
    def map(self) -> AbstractContextManager[Array]: ...

    @abstractmethod
    def to_pyopencl(self) -> Any: ...


Data: TypeAlias = Array | DeviceArray
Allocator: TypeAlias = Callable[[int], Any]
"""A user's own. It returns a buffer of at least that many bytes, which is freed when the library lets go of it."""


def allocate_with(allocator: Allocator, nbytes: int) -> Any:
    try:
        return allocator(nbytes)
    except Exception as error:
        raise Error(
            f"cannot allocate {nbytes:,} bytes: the allocator raised {type(error).__name__}: {error}"
        ) from error


class Entry(NamedTuple):
    """A command, and where it came from."""

    layer: str
    variant: str
    command: Command


@dataclass(frozen=True)
class Listing:
    """Commands, and a home for every storage that they name other than a constant."""

    entries: Sequence[Entry]
    inputs: Sequence[Storage]
    outputs: Sequence[Storage]
    arena_offsets: Mapping[Storage, int]
    arena_bytes: int

    def homes(self, arena_slot: int, arena_start: int = 0) -> dict[Storage, tuple[int, int]]:
        """The slot and byte offset of each storage. The inputs' and outputs' slots follow the arena's."""
        homes = {storage: (arena_slot, arena_start + offset) for storage, offset in self.arena_offsets.items()}
        operands = enumerate([*self.inputs, *self.outputs], arena_slot + 1)
        return homes | {storage: (slot, 0) for slot, storage in operands}


DirectCall: TypeAlias = Callable[[tuple[Any, ...]], Any]
"""Takes plain arrays and gives a fresh one, or a tuple of several. It declines anything unusual with None."""


class Footprint(NamedTuple):
    weights: Collection[Storage]
    """The constants that an executable reads, and keeps alive."""
    arena_bytes: int
    """What a run with host arrays borrows."""


class Executable(ABC):
    """A linked listing. It is immutable, so several threads may run it at once."""

    @abstractmethod
    def run(self, inputs: Sequence[Data], outputs: Sequence[Data], seconds: list[float] | None = None) -> None:
        """Host arrays are contiguous and aligned, and no output overlaps another operand.

        With `seconds`, appends the time that each entry took.
        """

    @property
    @abstractmethod
    def footprint(self) -> Footprint: ...

    def direct_call(self, inputs: Sequence[View], outputs: Sequence[View]) -> DirectCall | None:
        """A way to run with no Python, if the back end has one."""
        return None


class Backend(ABC):
    device: Device
    alignment: int
    """Of each tensor in the arena, in bytes."""
    arenas: ArenaPool[Any]
    is_multicore = False
    """Whether cores with caches of their own share out each command."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: DataType) -> Data:
        """For a Tensor."""

    @abstractmethod
    def import_memory(self, memory: Any, info: TensorInfo | None, /) -> Data:
        """A caller's memory as a Tensor's data, with no copy."""

    @abstractmethod
    def allocate(self, nbytes: int) -> object:
        """A block of aligned memory."""

    def allocate_weights(self, nbytes: int, source_type: DataType) -> object:
        """The `memory` of a `Resident`, which is packed from weights of that type."""
        return self.allocate(nbytes)

    @abstractmethod
    def array_at(self, block: Any, start: int, view: View) -> Data:
        """The view's elements, where its storage begins `start` bytes into the block."""

    def combine(self, entries: Sequence[Entry], external: Set[Storage]) -> list[Entry]:
        """The commands, with any that run better together joined. `external` has the inputs and outputs."""
        return list(entries)

    @abstractmethod
    def link(self, listing: Listing) -> Executable: ...
