"""Lets a command write over an input that nothing reads afterwards."""

from collections.abc import Mapping, Sequence

from arm_compute_py.core.kernel import Command
from arm_compute_py.core.view import Storage, View


def share_in_place(
    commands: Sequence[Command], uses: Sequence[list[Storage]], lifetimes: Mapping[Storage, range]
) -> dict[Storage, Storage]:
    """For each intermediate that takes over another's memory, the first that held it.

    `uses` has the storage of each view that a command has of an intermediate, those in its `in_place` included.
    """
    hosts: dict[Storage, Storage] = {}
    for index, command in enumerate(commands):
        offered = [source.storage for source, _ in command.in_place]
        for source, output in command.in_place:
            if source.storage not in lifetimes or output.storage not in lifetimes:
                continue
            hands_over = lifetimes[source.storage][-1] == index == lifetimes[output.storage][0]
            read_only_here = uses[index].count(source.storage) - offered.count(source.storage) == 1
            if hands_over and read_only_here and _lie_alike(source, output):
                hosts[output.storage] = hosts.get(source.storage, source.storage)
                break
    return hosts


def _lie_alike(first: View, second: View) -> bool:
    """Whether each element would have one address in both, if their storage were the same."""
    same_sizes = first.storage.nbytes == second.storage.nbytes and first.dtype.itemsize == second.dtype.itemsize
    return same_sizes and first.offset == second.offset and first.steps_like(second)
