"""How much memory a network holds, and how much more a run takes."""

import mmap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.kernel import views_in
from arm_compute_py.core.view import Resident, Storage
from arm_compute_py.graph.nodes import Model
from arm_compute_py.graph.stages import Stage


@dataclass(frozen=True)
class MemoryUse:
    """In bytes, on the host and the device together. The caller's inputs and Python's own objects are not counted."""

    weights: int
    """What the kernels read, most of it packed."""
    originals: int
    """The model's constants that stay in memory beside those, for new shapes and for pickles."""
    workspace: int
    """Intermediates and scratch, from the first run on. Each concurrent run has its own."""
    outputs: int
    is_complete: bool
    """False where the data decides which layers follow, whose needs are then left out."""

    @property
    def peak(self) -> int:
        """During one run."""
        return self.weights + self.originals + self.workspace + self.outputs

    def __str__(self) -> str:
        parts = ", ".join(
            f"{name} {getattr(self, name) / 2**20:.1f}" for name in ("weights", "originals", "workspace", "outputs")
        )
        return f"{'' if self.is_complete else 'at least '}{self.peak / 2**20:.1f} MiB: {parts}"


def memory_use(first: Stage) -> MemoryUse:
    held = set(_constants_of(first.model))
    if first.plan is None:
        return MemoryUse(0, _buffer_bytes(held), 0, 0, is_complete=False)
    footprint = first.plan.footprint
    read = {stage for storage in footprint.weights for stage in _stages_of(storage)}
    held |= {view.storage for _, kernel in first.plan.steps for view in views_in(kernel)}
    counted_twice = sum(storage.nbytes for storage in read & held if _buffer_bytes([storage]))
    return MemoryUse(
        weights=sum(storage.nbytes for storage in read),
        originals=max(_buffer_bytes(held) - counted_twice, 0),
        workspace=footprint.arena_bytes,
        outputs=sum(storage.nbytes for storage in first.plan.output_storages),
        is_complete=first.is_last,
    )


def _constants_of(model: Model) -> Iterator[Storage]:
    for node in model.nodes:
        yield from (value.constant.storage for value in node.inputs if value and value.constant)
        for body in getattr(node.function, "bodies", ()):
            yield from _constants_of(body)


def _stages_of(storage: Storage | None) -> Iterator[Storage]:
    while storage is not None:
        yield storage
        storage = storage.earlier_stage if isinstance(storage, Resident) else None


def _buffer_bytes(storages: Iterable[Storage]) -> int:
    """A constant keeps the whole of its buffer alive, which may be all that was read of a file."""
    owners = [_owner(array) for storage in storages for array in storage.held_arrays]
    # The system can drop the pages of a mapped file.
    private = {id(owner): owner for owner in owners if not isinstance(owner, mmap.mmap)}
    return sum(owner.nbytes if isinstance(owner, np.ndarray) else len(owner) for owner in private.values())


def _owner(buffer: Any) -> Any:
    if isinstance(buffer, memoryview):
        return _owner(buffer.obj)
    if isinstance(buffer, np.ndarray) and isinstance(buffer.base, np.ndarray | memoryview | bytes | mmap.mmap):
        return _owner(buffer.base)
    return buffer
