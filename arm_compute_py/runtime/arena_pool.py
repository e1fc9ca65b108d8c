"""The memory that runs borrow for their intermediates."""

from collections.abc import Callable
from typing import Generic, TypeVar

Memory = TypeVar("Memory")

MAX_IDLE_ARENAS = 8


class ArenaPool(Generic[Memory]):
    """One arena serves all of a context's plans in turn. Concurrent runs each get their own."""

    def __init__(self, allocate: Callable[[int], Memory]) -> None:
        self._allocate = allocate
        self.idle: list[tuple[int, Memory]] = []
        """Direct calls borrow from it too, in native code."""

    def borrow(self, nbytes: int) -> tuple[int, Memory]:
        """An arena and its size. One that is too small is dropped before its successor is allocated."""
        try:
            arena = self.idle.pop()
        except IndexError:
            return nbytes, self._allocate(nbytes)
        if arena[0] >= nbytes:
            return arena
        del arena
        return nbytes, self._allocate(nbytes)

    def give_back(self, arena: tuple[int, Memory]) -> None:
        if len(self.idle) < MAX_IDLE_ARENAS:
            self.idle.append(arena)

    def clear(self) -> None:
        self.idle.clear()
