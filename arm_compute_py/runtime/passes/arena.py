"""Gives every intermediate an offset in one arena. Those that are never alive together may overlap."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set

from arm_compute_py.core.kernel import Command
from arm_compute_py.core.view import Storage
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.passes.in_place import share_in_place

# Beyond about this, the intermediates are in main memory anyway.
MAX_EXTRA_BYTES = 16 << 20
# Fitting tensors closely takes time in proportion to the square of their number.
MAX_FITTED = 2048


def plan_arena(
    commands: Sequence[Command], external: Set[Storage], alignment: int, *, is_shared: bool = False
) -> tuple[dict[Storage, int], int]:
    """The offsets, and the arena's size. An arena that `is_shared` between cores may be larger, to be faster."""
    uses = [
        [view.storage for view in command.views if not view.is_constant and view.storage not in external]
        for command in commands
    ]
    lifetimes = _lifetimes(uses)
    hosts = share_in_place(commands, uses, lifetimes)
    for guest, host in hosts.items():
        lifetimes[host] = range(lifetimes[host].start, lifetimes.pop(guest).stop)

    offsets = _place_shared(lifetimes, alignment) if is_shared else _place(lifetimes, alignment)
    return offsets | {guest: offsets[host] for guest, host in hosts.items()}, _size(offsets)


def _size(offsets: Mapping[Storage, int]) -> int:
    return max((offset + storage.nbytes for storage, offset in offsets.items()), default=0)


def _lifetimes(uses: Sequence[Sequence[Storage]]) -> dict[Storage, range]:
    first: dict[Storage, int] = {}
    last: dict[Storage, int] = {}
    for index, storages in enumerate(uses):
        for storage in storages:
            first.setdefault(storage, index)
            last[storage] = index
    return {storage: range(first[storage], last[storage] + 1) for storage in first}


def _place_shared(lifetimes: Mapping[Storage, range], alignment: int) -> dict[Storage, int]:
    by_size = _place_by_size(lifetimes, alignment)
    if _size(by_size) <= MAX_EXTRA_BYTES:
        return by_size
    close = _place(lifetimes, alignment)
    return by_size if _size(by_size) <= _size(close) + MAX_EXTRA_BYTES else close


def _place(lifetimes: Mapping[Storage, range], alignment: int) -> dict[Storage, int]:
    """The largest are fitted closely. Any others lie above them, with their sizes rounded up to powers of two."""
    storages = sorted(lifetimes, key=lambda storage: -storage.nbytes)
    offsets = _fit({storage: lifetimes[storage] for storage in storages[:MAX_FITTED]}, alignment)
    rest = {storage: lifetimes[storage] for storage in storages[MAX_FITTED:]}
    above = _place_by_size(rest, alignment, lambda nbytes: 1 << (nbytes - 1).bit_length())
    start = round_up(_size(offsets), alignment)
    return offsets | {storage: start + offset for storage, offset in above.items()}


def _fit(lifetimes: Mapping[Storage, range], alignment: int) -> dict[Storage, int]:
    """Each in turn goes to the lowest gap that is free for its lifetime."""
    offsets: dict[Storage, int] = {}
    placed: list[tuple[int, int, int, int]] = []
    for storage, span in lifetimes.items():
        offset, size, start, stop = 0, round_up(storage.nbytes, alignment), span.start, span.stop
        for begin, end, birth, death in placed:
            if birth < stop and start < death:
                if begin - offset >= size:
                    break
                offset = max(offset, end)
        bisect.insort(placed, (offset, offset + size, start, stop))
        offsets[storage] = offset
    return offsets


def _place_by_size(
    lifetimes: Mapping[Storage, range], alignment: int, rounded: Callable[[int], int] = int
) -> dict[Storage, int]:
    """Only tensors of one size take each other's place.

    Workers split those alike, so each cache line stays with one core. Taking a line from another core's cache in
    order to write it can cost more than the arithmetic that fills it.
    """
    free: defaultdict[int, list[int]] = defaultdict(list)
    offsets: dict[Storage, int] = {}
    size = 0
    events = [(span.start, True, storage) for storage, span in lifetimes.items()]
    events += [(span.stop, False, storage) for storage, span in lifetimes.items()]
    for _, is_birth, storage in sorted(events, key=lambda event: event[:2]):
        nbytes = rounded(storage.nbytes)
        if not is_birth:
            free[nbytes].append(offsets[storage])
        elif free[nbytes]:
            offsets[storage] = free[nbytes].pop()
        else:
            offsets[storage] = size
            size += round_up(nbytes, alignment)
    return offsets
