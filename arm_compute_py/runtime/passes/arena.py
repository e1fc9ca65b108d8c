"""Gives every intermediate an offset in one arena. Those that are never alive together may overlap."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set

import numpy as np

from arm_compute_py.core.kernel import Command, views_in
from arm_compute_py.core.view import Storage
from arm_compute_py.core.window import round_up
from arm_compute_py.runtime.passes.in_place import share_in_place

# Beyond about this, the intermediates are in main memory anyway.
MAX_EXTRA_BYTES = 16 << 20


def plan_arena(
    commands: Sequence[Command], external: Set[Storage], alignment: int, *, is_shared: bool = False
) -> tuple[dict[Storage, int], int]:
    """The offsets, and the arena's size. An arena that `is_shared` between cores may be larger, to be faster."""
    uses = [
        Counter(view.storage for view in views_in(command) if not view.is_constant and view.storage not in external)
        for command in commands
    ]
    lifetimes = _lifetimes(uses)
    hosts = share_in_place(commands, uses, lifetimes)
    for guest, host in hosts.items():
        lifetimes[host] = range(lifetimes[host].start, lifetimes.pop(guest).stop)

    offsets = _place(lifetimes, alignment)
    if is_shared and _size(by_size := _place_by_size(lifetimes, alignment)) <= _size(offsets) + MAX_EXTRA_BYTES:
        offsets = by_size
    return offsets | {guest: offsets[host] for guest, host in hosts.items()}, _size(offsets)


def _size(offsets: Mapping[Storage, int]) -> int:
    return max((offset + storage.nbytes for storage, offset in offsets.items()), default=0)


def _lifetimes(uses: Sequence[Counter[Storage]]) -> dict[Storage, range]:
    first: dict[Storage, int] = {}
    last: dict[Storage, int] = {}
    for index, storages in enumerate(uses):
        for storage in storages:
            first.setdefault(storage, index)
            last[storage] = index
    return {storage: range(first[storage], last[storage] + 1) for storage in first}


def _place(lifetimes: Mapping[Storage, range], alignment: int) -> dict[Storage, int]:
    """The largest go first, each to the lowest gap that is free for its lifetime."""
    storages = sorted(lifetimes, key=lambda storage: -storage.nbytes)
    births = np.array([lifetimes[storage].start for storage in storages])
    deaths = np.array([lifetimes[storage].stop for storage in storages])
    begins, ends = np.zeros((2, len(storages)), np.int64)
    for index, storage in enumerate(storages):
        size = round_up(storage.nbytes, alignment)
        [rivals] = ((births[:index] < deaths[index]) & (deaths[:index] > births[index])).nonzero()
        rivals = rivals[begins[rivals].argsort(kind="stable")]
        # A gap lies below each rival, and one with no end above them all.
        gap_begins = np.maximum.accumulate(np.append(0, ends[rivals]))
        fits = np.append(begins[rivals] - gap_begins[:-1] >= size, True)
        begins[index] = gap_begins[fits.argmax()]
        ends[index] = begins[index] + size
    return dict(zip(storages, begins.tolist(), strict=True))


def _place_by_size(lifetimes: Mapping[Storage, range], alignment: int) -> dict[Storage, int]:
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
        if not is_birth:
            free[storage.nbytes].append(offsets[storage])
        elif free[storage.nbytes]:
            offsets[storage] = free[storage.nbytes].pop()
        else:
            offsets[storage] = size
            size += round_up(storage.nbytes, alignment)
    return offsets
