"""Runs neighbouring layers band by band, so that large intermediates never leave a core's cache.

Each worker takes some lines of the last layer's output, and computes a few lines of every layer in turn. Between
layers there is only a short buffer in its scratch. Where two workers' lines meet, both compute what both need.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from arm_compute_py.core.banding import Banding
from arm_compute_py.core.cpu import CACHE_LINE, CpuCommand, CpuDevice
from arm_compute_py.core.kernel import Command, views_in
from arm_compute_py.core.library import declared
from arm_compute_py.core.view import Storage, View
from arm_compute_py.core.window import Window, round_up
from arm_compute_py.runtime.backend import Entry
from arm_compute_py.runtime.cpu.linking import FIRST_OPERAND_SLOT

# Writing a byte to the outer caches and reading it back, and moving one within a buffer.
SPILL_CYCLES, MOVE_CYCLES = 0.1, 0.04
CALL_CYCLES = 300
# Shares of the L2 cache: what a worker's part of a tensor may take and still stay there, and what a chain may.
RESIDENT_SHARE, CHAIN_SHARE = 0.35, 0.6
BAND_HEIGHTS = (16, 12, 8, 6, 4, 2)


def chain_commands(entries: Sequence[Entry], external: Set[Storage], device: CpuDevice) -> list[Entry]:
    slot_count = FIRST_OPERAND_SLOT + len(external)
    has_large = any((banding := _banding(entry)) and _is_large(banding.result.storage, device) for entry in entries)
    if not has_large or slot_count > declared().MAX_CHAIN_SLOTS:
        return list(entries)
    chained = []
    for run in _linked_runs(entries, external, device):
        for group in _best_groups(run, device):
            chained.append(group[0] if len(group) == 1 else _Chain(group, device).entry(slot_count))
    return chained


def _banding(entry: Entry) -> Banding | None:
    return entry.command.banding if isinstance(entry.command, CpuCommand) else None


def _is_large(storage: Storage, device: CpuDevice) -> bool:
    return storage.nbytes > RESIDENT_SHARE * device.level2_bytes * device.threads


def _operands(command: Command) -> object:
    return command.arguments if isinstance(command, CpuCommand) else command


def _linked_runs(entries: Sequence[Entry], external: Set[Storage], device: CpuDevice) -> Iterator[list[Entry]]:
    """In a run, each command alone reads the large tensor that the one before writes."""
    uses = Counter(view.storage for entry in entries for view in views_in(_operands(entry.command)))

    def is_link(earlier: Banding, later: Banding) -> bool:
        between = earlier.result.storage
        is_private = between is later.source.storage and between not in external and uses[between] == 2
        return is_private and _is_large(between, device) and later.follows(earlier)

    run: list[Entry] = []
    for entry in entries:
        earlier, later = _banding(run[-1]) if run else None, _banding(entry)
        if run and not (earlier and later and is_link(earlier, later)):
            yield run
            run = []
        run.append(entry)
    if run:
        yield run


def _best_groups(run: Sequence[Entry], device: CpuDevice) -> list[Sequence[Entry]]:
    """Cuts a run into the chains that save the most cycles in all."""
    best = [(0.0, 0)]  # for each beginning of the run: its saving, and where its last chain starts
    for end in range(1, len(run) + 1):
        options = []
        for begin in range(max(end - declared().MAX_CHAIN_KERNELS, 0), end):
            saving = _Chain(run[begin:end], device).saving() if end - begin > 1 else 0
            options.append((best[begin][0] + saving, begin))
        best.append(max(options, key=lambda option: option[0]))
    cuts = [len(run)]
    while cuts[-1]:
        cuts.append(best[cuts[-1]][1])
    return [run[begin:end] for begin, end in itertools.pairwise(reversed(cuts))]


@dataclass
class _Chain:
    entries: Sequence[Entry]
    device: CpuDevice

    @cached_property
    def commands(self) -> list[CpuCommand]:
        return [cast(CpuCommand, entry.command) for entry in self.entries]

    @cached_property
    def members(self) -> list[Banding]:
        """One that has no lines of its own takes its neighbour's."""
        members = [cast(Banding, command.banding) for command in self.commands]
        for index in [*range(1, len(members)), 0]:
            if not members[index].images:
                neighbour = members[index - 1 if index else 1]
                lines = neighbour.lines if index else neighbour.source_lines
                members[index] = members[index].over(neighbour.images, lines)
        return members

    @cached_property
    def band_height(self) -> int | None:
        """The tallest whose buffers fit in the cache beside the weights."""
        room = CHAIN_SHARE * self.device.level2_bytes - sum(member.weight_bytes for member in self.members)
        return next((height for height in BAND_HEIGHTS if sum(self._buffer_sizes(height)) <= room), None)

    def saving(self) -> float:
        if not all(member.images for member in self.members) or self.band_height is None:
            return -np.inf
        last = self.members[-1]
        lines_agree = all(later.follows(earlier) for earlier, later in itertools.pairwise(self.members))
        if not lines_agree or last.images * last.lines < 2 * self.device.threads:
            return -np.inf
        bands = last.images * last.lines / self.band_height
        saving = -bands * len(self.members) * CALL_CYCLES
        for member, overlap, shared in zip(self.members, self._overlaps(), self._line_counts(0), strict=True):
            saving -= (self.device.threads - 1) * shared * member.cycles / (member.images * member.lines)
            saving -= bands * overlap * member.line_bytes * MOVE_CYCLES
        return saving + sum(member.result.storage.nbytes for member in self.members[:-1]) * SPILL_CYCLES

    def entry(self, slot_count: int) -> Entry:
        height = cast(int, self.band_height)
        own_scratch = round_up(max(command.scratch_bytes for command in self.commands), CACHE_LINE)
        buffers = list(itertools.accumulate(self._buffer_sizes(height), initial=own_scratch))
        last = self.members[-1]
        steps: list[tuple[int, ...]] = []
        pieces = []
        shares = max(self.device.threads, self.device.fewest_pieces(sum(member.cycles for member in self.members)))
        for share in Window.covering(last.images * last.lines, 1).split_rows(shares):
            first = len(steps)
            for image in range(share.row_begin // last.lines, (share.row_end - 1) // last.lines + 1):
                begin, end = (
                    max(share.row_begin - image * last.lines, 0),
                    min(share.row_end - image * last.lines, last.lines),
                )
                steps += self._steps(image, range(begin, end), height, buffers)
            pieces.append(Window(first, len(steps), 0, 1))

        members = [self._relocated(index) for index in range(len(self.members))]
        arguments = {"steps": View.adopting(np.array(steps, np.int64)), "slot_count": slot_count, "members": members}
        command = CpuCommand(self.device.kernel("chain"), "ChainArguments", arguments, pieces, buffers[-1])
        layers = " + ".join(dict.fromkeys(entry.layer for entry in self.entries))
        return Entry(layers, f"chain({' + '.join(entry.variant for entry in self.entries)})", command)

    def _line_counts(self, outputs: int) -> list[int]:
        """How many lines each member makes for that many of the last one's. For none, how many two workers share."""
        counts = [outputs]
        for member in reversed(self.members[1:]):
            counts.append(max(member.slide.padded_extent(counts[-1]), 0))
        return counts[::-1]

    def _overlaps(self) -> list[int]:
        return [max(member.slide.span - member.slide.stride, 0) for member in self.members[1:]] + [0]

    def _buffer_sizes(self, height: int) -> list[int]:
        lines = zip(self.members[:-1], self._line_counts(height), strict=False)
        return [round_up(min(count, member.lines) * member.line_bytes, CACHE_LINE) for member, count in lines]

    def _steps(self, image: int, lines: range, height: int, buffers: Sequence[int]) -> Iterator[tuple[int, ...]]:
        """C's `BandStep`s for some lines of one image."""
        members = self.members
        held = [range(0)] * len(members)
        for top in range(lines.start, lines.stop, height):
            # Going back from the last member: each makes what the next lacks, and keeps what that still reads.
            fresh, needed = list(held), list(held)
            wanted = range(top, min(top + height, lines.stop))
            for index in reversed(range(len(members))):
                needed[index] = wanted or held[index]
                fresh[index] = range(max(needed[index].start, held[index].stop), needed[index].stop)
                wanted = members[index].lines_read(fresh[index])

            source_offset = 0
            for index, member in enumerate(members):
                size, buffer, first_line = member.line_bytes, buffers[index], image * member.lines
                result_offset = buffer - (first_line + needed[index].start) * size
                kept = max(held[index].stop - needed[index].start, 0) if index < len(members) - 1 else 0
                move = (
                    (buffer + (needed[index].start - held[index].start) * size, buffer, kept * size)
                    if kept
                    else (0, 0, 0)
                )
                window = member.window_of(first_line + fresh[index].start, first_line + fresh[index].stop)
                yield (index, *window, source_offset, result_offset, *move)
                source_offset = result_offset
            held = needed

    def _relocated(self, index: int) -> CpuCommand:
        """A member whose arguments name the buffers on either side of it."""
        member, command = self.members[index], self.commands[index]
        slots = {}
        if index > 0:
            slots[member.source.storage] = declared().SOURCE_SLOT
        if index < len(self.members) - 1:
            slots[member.result.storage] = declared().RESULT_SLOT

        def relocate(value: Any) -> Any:
            if isinstance(value, View):
                return (slots[value.storage], value.offset * value.dtype.itemsize) if value.storage in slots else value
            if isinstance(value, dict):
                return {name: relocate(item) for name, item in value.items()}
            return [relocate(item) for item in value] if isinstance(value, list | tuple) else value

        return CpuCommand(command.kernel, command.struct, relocate(command.arguments), ())
