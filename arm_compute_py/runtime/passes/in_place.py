"""Lets a command write over an input that nothing reads afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from arm_compute_py.core.kernel import Command, views_in
from arm_compute_py.core.view import Storage


def share_in_place(commands: Sequence[Command], lifetimes: Mapping[Storage, range]) -> dict[Storage, Storage]:
    """For each intermediate that takes over another's memory, the first that held it."""
    hosts: dict[Storage, Storage] = {}
    for index, command in enumerate(commands):
        for source, output in command.in_place:
            if source.storage not in lifetimes or output.storage not in lifetimes or output.storage in hosts:
                continue
            hands_over = lifetimes[source.storage][-1] == index == lifetimes[output.storage][0]
            alike = source.steps_like(output) and (source.offset, source.dtype.itemsize) == (
                output.offset,
                output.dtype.itemsize,
            )
            uses = [view for view in views_in(replace(command, in_place=())) if view.storage is source.storage]
            if hands_over and alike and source.storage.nbytes == output.storage.nbytes and len(uses) == 1:
                hosts[output.storage] = hosts.get(source.storage, source.storage)
                break
    return hosts
