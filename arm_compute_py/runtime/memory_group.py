"""Tensors between configured layers, which share memory by lifetime."""

import threading
from dataclasses import dataclass
from typing import Self

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Command
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import Storage, View
from arm_compute_py.runtime.arena_pool import ArenaPool
from arm_compute_py.runtime.backend import Data
from arm_compute_py.runtime.context import Context, default_context
from arm_compute_py.runtime.passes.arena import plan_arena
from arm_compute_py.runtime.tensor import Tensor


class MemoryManager:
    """Lends blocks of a context's memory to groups. Those that take turns share one, and those at once get one each."""

    def __init__(self, context: Context | None = None) -> None:
        self.context = context or default_context()
        self.blocks = ArenaPool(self.context.backend.allocate)

    def clear(self) -> None:
        """Frees the blocks that no group holds."""
        self.blocks.clear()


class ManagedTensor(Tensor):
    """Has memory only while its group holds some."""

    def __init__(self, info: TensorInfo) -> None:
        self.info = info
        self.view = View.of_info(info)
        self.lent: Data | None = None

    @property
    def data(self) -> Data:  # type: ignore[override]
        if self.lent is None:
            raise Error(f"managed tensor {self.info} has no memory now, expected it to be used inside `with group:`")
        return self.lent

    @property
    def shape(self) -> Shape:
        return self.view.shape


@dataclass(frozen=True)
class _Mention(Command):
    """To the arena's planner, a tensor lives from its first mention to its last."""

    tensors: tuple[View, ...]


class MemoryGroup:
    """Tensors whose lifetimes do not meet share memory, which the group holds only inside `with group:`.

    Call `manage` and `retire` in the order that the layers will run in: manage a layer's outputs, and then retire the
    inputs that no later layer reads. Threads that enter one group take turns.
    """

    def __init__(self, manager: MemoryManager | Context | None = None) -> None:
        self.manager = manager if isinstance(manager, MemoryManager) else MemoryManager(manager)
        self._tensors: list[ManagedTensor] = []
        self._alive: list[ManagedTensor] = []
        self._mentions: list[_Mention] = []
        self._layout: tuple[dict[Storage, int], int] | None = None
        self._block: tuple[int, object] | None = None
        self._holder: int | None = None
        self._turn = threading.RLock()

    def manage(self, info: TensorInfo) -> Tensor:
        """A tensor whose lifetime begins here."""
        if not isinstance(info, TensorInfo):
            raise Error(f"cannot manage a {type(info).__name__}, expected a TensorInfo")
        tensor = ManagedTensor(info)
        self._mention(tensor)
        self._tensors.append(tensor)
        self._alive.append(tensor)
        return tensor

    def retire(self, *tensors: Tensor) -> None:
        """Ends their lifetimes, so that tensors managed from now on may take their memory."""
        for tensor in tensors:
            if not isinstance(tensor, ManagedTensor) or tensor not in self._alive:
                raise Error(f"cannot retire {tensor!r}, expected a tensor of this group that is not yet retired")
            self._mention(tensor)
            self._alive.remove(tensor)

    @property
    def nbytes(self) -> int:
        """The size of the block that the group borrows."""
        return self._planned()[1]

    def acquire(self) -> None:
        """Gives the tensors memory, whose contents are undefined."""
        with self._turn:
            self._require_released("acquire it again")
            context, (offsets, nbytes) = self.manager.context, self._planned()
            if context.memory_limit is not None and nbytes > context.memory_limit:
                raise Error(f"the group needs {nbytes:,} bytes, and memory_limit is {context.memory_limit:,}")
            self._block = self.manager.blocks.borrow(nbytes)
            for tensor in self._tensors:
                tensor.lent = context.backend.array_at(self._block[1], offsets[tensor.view.storage], tensor.view)
            self._holder = threading.get_ident()
            self._turn.acquire()  # held until the release

    def release(self) -> None:
        if self._holder != threading.get_ident() or self._block is None:
            raise Error("this thread does not hold the group, expected a release only after an acquire")
        for tensor in self._tensors:
            tensor.lent = None
        self.manager.blocks.give_back(self._block)
        self._block = self._holder = None
        self._turn.release()

    def __enter__(self) -> Self:
        self.acquire()
        return self

    def __exit__(self, *details: object) -> None:
        self.release()

    def _mention(self, tensor: ManagedTensor) -> None:
        with self._turn:
            self._require_released("change its tensors")
            self._mentions.append(_Mention((tensor.view,)))
            self._layout = None

    def _planned(self) -> tuple[dict[Storage, int], int]:
        if self._layout is None:
            end = _Mention(tuple(tensor.view for tensor in self._alive))
            self._layout = plan_arena([*self._mentions, end], set(), self.manager.context.backend.alignment)
        return self._layout

    def _require_released(self, action: str) -> None:
        if self._block is not None:
            raise Error(f"the group holds its memory, so you cannot {action} until it is released")
