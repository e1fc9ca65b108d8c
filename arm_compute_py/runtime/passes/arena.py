"""Gives every intermediate an offset in one arena. Those that are never alive together may overlap."""

from collections import defaultdict
from collections.abc import Sequence, Set

from arm_compute_py.core.kernel import Command, views_in
from arm_compute_py.core.view import Storage
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.passes.in_place import share_in_place


def plan_arena(commands: Sequence[Command], external: Set[Storage], alignment: int) -> tuple[dict[Storage, int], int]:
    """The offsets, and the arena's size. The largest go first, each to the lowest gap that is free for its lifetime."""
    lifetimes = _lifetimes(commands, external)
    hosts = share_in_place(commands, lifetimes)
    for guest, host in hosts.items():
        lifetimes[host] = range(lifetimes[host].start, lifetimes.pop(guest).stop)

    offsets: dict[Storage, int] = {}
    taken: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for storage in sorted(lifetimes, key=lambda storage: -storage.nbytes):
        size, offset = round_up(storage.nbytes, alignment), 0
        for begin, end in sorted({span for index in lifetimes[storage] for span in taken[index]}):
            if begin - offset >= size:
                break
            offset = max(offset, end)
        offsets[storage] = offset
        for index in lifetimes[storage]:
            taken[index].append((offset, offset + size))
    size = max((offset + storage.nbytes for storage, offset in offsets.items()), default=0)
    return offsets | {guest: offsets[host] for guest, host in hosts.items()}, size


def _lifetimes(commands: Sequence[Command], external: Set[Storage]) -> dict[Storage, range]:
    lifetimes: dict[Storage, range] = {}
    for index, command in enumerate(commands):
        for view in views_in(command):
            if not view.is_constant and view.storage not in external:
                lifetimes[view.storage] = range(lifetimes.get(view.storage, range(index, 0)).start, index + 1)
    return lifetimes
