"""Gives every intermediate an offset in one arena. Those that are never alive together may overlap."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set

from arm_compute_py.core.kernel import Command, views_in
from arm_compute_py.core.view import Storage
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.passes.in_place import share_in_place


def plan_arena(commands: Sequence[Command], external: Set[Storage], alignment: int) -> tuple[dict[Storage, int], int]:
    """The offsets, and the arena's size."""
    uses = [
        Counter(view.storage for view in views_in(command) if not view.is_constant and view.storage not in external)
        for command in commands
    ]
    lifetimes = _lifetimes(uses)
    hosts = share_in_place(commands, uses, lifetimes)
    for guest, host in hosts.items():
        lifetimes[host] = range(lifetimes[host].start, lifetimes.pop(guest).stop)

    offsets = _place(lifetimes, len(commands), alignment)
    size = max((offset + storage.nbytes for storage, offset in offsets.items()), default=0)
    return offsets | {guest: offsets[host] for guest, host in hosts.items()}, size


def _lifetimes(uses: Sequence[Counter[Storage]]) -> dict[Storage, range]:
    first: dict[Storage, int] = {}
    last: dict[Storage, int] = {}
    for index, storages in enumerate(uses):
        for storage in storages:
            first.setdefault(storage, index)
            last[storage] = index
    return {storage: range(first[storage], last[storage] + 1) for storage in first}


def _place(lifetimes: Mapping[Storage, range], command_count: int, alignment: int) -> dict[Storage, int]:
    """The largest go first, each to the lowest gap that is free for its lifetime."""
    offsets: dict[Storage, int] = {}
    # The spans of bytes that are in use at each command, and those whose use begins there.
    alive: list[list[tuple[int, int]]] = [[] for _ in range(command_count)]
    born: list[list[tuple[int, int]]] = [[] for _ in range(command_count)]
    for storage in sorted(lifetimes, key=lambda storage: -storage.nbytes):
        lifetime, size, offset = lifetimes[storage], round_up(storage.nbytes, alignment), 0
        for begin, end in sorted(alive[lifetime[0]] + [span for index in lifetime[1:] for span in born[index]]):
            if begin - offset >= size:
                break
            offset = max(offset, end)
        offsets[storage] = offset
        span = (offset, offset + size)
        born[lifetime[0]].append(span)
        for index in lifetime:
            alive[index].append(span)
    return offsets
