"""Runs one kernel alone, on the data that it meets in its plan."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TypeAlias

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.kernel import Kernel
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import Storage, View
from arm_compute_py.runtime.backend import Executable
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.planner import CommandPlanner
from arm_compute_py.runtime.program import Step
from arm_compute_py.runtime.tensor import Tensor
from arm_compute_py.runtime.tuning.choices import AnyVariant
from arm_compute_py.runtime.tuning.samples import are_close

Contents: TypeAlias = Mapping[Storage, Array]
"""Bytes, which are never changed."""

# What memory holds before it is written. As a float of any width, it is a NaN.
UNWRITTEN = 0xFF
# By a float's size, as a share of the largest output. Variants may order their sums differently.
TOLERANCES = {2: 4e-3, 4: 3e-5, 8: 1e-12}


class Bench:
    """`before` has what the kernel's storages hold when its turn comes, unless nothing has written them yet."""

    def __init__(self, context: Context, step: Step, before: Contents) -> None:
        self._context, self._step, self._before = context, step, before
        written, read = _storages(step.kernel.writes), _storages(step.kernel.reads)
        self._updates_in_place = not set(written).isdisjoint(read)
        self._inputs = self._allocate(storage for storage in read if storage not in written)
        self._outputs = self._allocate(written)
        self._restore(self._inputs)

    def link(self, variant: AnyVariant | None = None) -> Executable:
        planner = CommandPlanner(self._context)
        planner.layer = self._step.layer
        planner.run(self._step.kernel, variant)
        return planner.link(list(self._inputs), list(self._outputs))

    def results(self, executable: Executable) -> Contents:
        self._restore(self._outputs)
        self._run(executable, None)
        return {storage: np.array(tensor) for storage, tensor in self._outputs.items()}

    def seconds(self, executable: Executable) -> float:
        if self._updates_in_place:
            self._restore(self._outputs)
        seconds: list[float] = []
        self._run(executable, seconds)
        return sum(seconds)

    def _run(self, executable: Executable, seconds: list[float] | None) -> None:
        inputs, outputs = ([tensor.data for tensor in side.values()] for side in (self._inputs, self._outputs))
        executable.run(inputs, outputs, seconds)

    def _allocate(self, storages: Iterable[Storage]) -> dict[Storage, Tensor]:
        return {
            storage: Tensor.allocate(TensorInfo((storage.nbytes,), "uint8"), context=self._context)
            for storage in storages
        }

    def _restore(self, tensors: Mapping[Storage, Tensor]) -> None:
        for storage, tensor in tensors.items():
            contents = self._before.get(storage)
            tensor.copy_from(np.full(storage.nbytes, UNWRITTEN, np.uint8) if contents is None else contents)


def capture(context: Context, steps: Sequence[Step], inputs: Contents, wanted: Set[int]) -> dict[int, Contents]:
    """Runs the steps one by one, and gives what each wanted one starts from. So indices and counts are real ones."""
    touched = [_storages([*kernel.reads, *kernel.writes]) for _, kernel in steps]
    last_uses = {storage: index for index, storages in enumerate(touched) for storage in storages}
    live, captured = dict(inputs), dict[int, Contents]()
    for index, step in enumerate(steps):
        before = {storage: live[storage] for storage in touched[index] if storage in live}
        if index in wanted:
            captured[index] = before
        if len(captured) == len(wanted):
            break
        with naming(f"layer {step.layer!r}"):
            bench = Bench(context, step, before)
            live |= bench.results(bench.link())
        live = {storage: contents for storage, contents in live.items() if last_uses.get(storage, -1) > index}
    return captured


def require_agreement(kernel: Kernel, results: Contents, expected: Contents) -> None:
    """Floats must be close. Everything else must be the same, down to the bytes that lie between the outputs."""
    settled = {storage: contents.copy() for storage, contents in results.items()}
    for view in kernel.writes:
        if view.dtype.kind == "f" and view.size:
            ours, theirs = _elements(view, settled), _elements(view, expected)
            np.copyto(ours, theirs, where=are_close(ours, theirs, TOLERANCES[view.dtype.itemsize]))
    if not all(np.array_equal(settled[storage], contents) for storage, contents in expected.items()):
        raise Error("its output differs from the default's")


def _elements(view: View, contents: Contents) -> Array:
    size = view.dtype.itemsize
    strides = [stride * size for stride in view.strides]
    return np.ndarray(view.shape, view.dtype, contents[view.storage], view.offset * size, strides)


def _storages(views: Iterable[View]) -> list[Storage]:
    return list(dict.fromkeys(view.storage for view in views if not view.is_constant))
