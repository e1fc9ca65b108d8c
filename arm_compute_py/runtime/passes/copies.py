"""Has producers write straight to where a copy would put their result.

That makes concatenation and padding free, and a plan's last kernels write to the caller's arrays.
"""

import itertools
from dataclasses import dataclass, replace

from arm_compute_py.core.kernel import Kernel, map_views
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.view import View, merge_axes
from arm_compute_py.runtime.passes.dataflow import Dataflow


def elide_copies(flow: Dataflow) -> None:
    # Outermost first, so that nested concatenations move each kernel once, rather than once for each level.
    for index, copy in flow.each(CopyKernel, backwards=True):
        source = copy.input
        if not (copy.exclusive and flow.is_intermediate(source) and source.covers_storage):
            continue
        is_finished = flow.writers[source.storage] and flow.is_written_before(source, index)
        if source.storage is copy.output.storage or not is_finished or not (placement := _Placement.of(copy)):
            continue
        users = flow.writers[source.storage], flow.readers[source.storage]
        if all(placement.suits(flow.steps[user].kernel) for user in itertools.chain(*users) if user != index):
            flow.remove(index)
            for user in set.union(*users):
                flow.replace(user, map_views(flow.steps[user].kernel, placement.move))


@dataclass(frozen=True)
class _Placement:
    """The source's storage as rows of `run` elements, which lie `pitch` apart in the destination."""

    source: View
    destination: View
    run: int
    pitch: int

    @classmethod
    def of(cls, copy: CopyKernel) -> "_Placement | None":
        extents, (strides,) = merge_axes([copy.output], copy.input.order)
        if len(extents) > 2 or strides[-1:] not in ((), (1,)):
            return None
        run = extents[-1] if extents else 1
        return cls(copy.input, copy.output, run, strides[0] if len(extents) == 2 else run)

    def suits(self, kernel: Kernel) -> bool:
        views = [view for view in kernel.reads + kernel.writes if view.storage is self.source.storage]
        if any(view.dtype.itemsize != self.source.dtype.itemsize for view in views):
            return False
        return self.pitch == self.run or (kernel.takes_any_pitch and all(map(self._follows_rows, views)))

    def _follows_rows(self, view: View) -> bool:
        """Whether each axis of the view steps by whole rows or stays within one."""
        within_row = tuple(stride if stride % self.run else 0 for stride in view.strides)
        first, last = replace(view, strides=within_row, offset=view.offset % self.run).extremes
        return first >= 0 and last < self.run

    def move(self, view: View) -> View:
        if view.storage is not self.source.storage:
            return view
        strides = tuple(stride if stride % self.run else stride // self.run * self.pitch for stride in view.strides)
        offset = self.destination.offset + view.offset // self.run * self.pitch + view.offset % self.run
        return replace(view, storage=self.destination.storage, strides=strides, offset=offset)
