"""Which steps read and write each storage, kept current while passes rewrite them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from arm_compute_py.core.kernel import Kernel, KernelT
from arm_compute_py.core.view import Storage, View
from arm_compute_py.runtime.program import Step


class Dataflow:
    """A step keeps its index, which is its place in the order of execution."""

    def __init__(self, steps: Sequence[Step], external: Set[Storage]) -> None:
        self.steps = dict(enumerate(steps))
        self.readers: defaultdict[Storage, set[int]] = defaultdict(set)
        self.writers: defaultdict[Storage, set[int]] = defaultdict(set)
        self._last_writes: dict[Storage, int] = {}
        self._external = external
        for index, step in self.steps.items():
            self._record(index, step.kernel)

    def each(self, kind: type[KernelT], *, backwards: bool = False) -> Iterator[tuple[int, KernelT]]:
        """In order, and as each stands when its turn comes."""
        for index in sorted(self.steps, reverse=backwards):
            if index in self.steps and isinstance(kernel := self.steps[index].kernel, kind):
                yield index, kernel

    def is_intermediate(self, view: View) -> bool:
        return not view.is_constant and view.storage not in self._external

    def is_written_before(self, view: View, index: int) -> bool:
        """Whether its storage is finished by then. A step that has been removed still counts."""
        return self._last_writes.get(view.storage, -1) < index

    def movable_producer(self, view: View, reader: int) -> int | None:
        """The step that writes all of this view for that reader alone, if it could run in the reader's place."""
        writers = self.writers[view.storage]
        if not (self.is_intermediate(view) and len(writers) == 1 and self.readers[view.storage] == {reader}):
            return None
        [index] = writers
        kernel = self.steps[index].kernel
        settled = all(self.is_written_before(source, index) for source in kernel.reads)
        whole = view.covers_storage and all(written.covers_storage for written in kernel.writes)
        return index if settled and whole else None

    def replace(self, index: int, kernel: Kernel, layer: str | None = None) -> None:
        old = self.steps[index]
        self._forget(index, old.kernel)
        self.steps[index] = Step(layer or old.layer, kernel)
        self._record(index, kernel)

    def remove(self, index: int) -> Step:
        step = self.steps.pop(index)
        self._forget(index, step.kernel)
        return step

    def remove_unread(self) -> None:
        for index, step in reversed(list(self.steps.items())):
            if all(self.is_intermediate(view) and not self.readers[view.storage] for view in step.kernel.writes):
                self.remove(index)

    def _record(self, index: int, kernel: Kernel) -> None:
        for view in kernel.reads:
            self.readers[view.storage].add(index)
        for view in kernel.writes:
            self.writers[view.storage].add(index)
            self._last_writes[view.storage] = max(self._last_writes.get(view.storage, -1), index)

    def _forget(self, index: int, kernel: Kernel) -> None:
        for view in kernel.reads:
            self.readers[view.storage].discard(index)
        for view in kernel.writes:
            self.writers[view.storage].discard(index)
