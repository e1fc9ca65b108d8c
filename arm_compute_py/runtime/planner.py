"""Turns kernels into commands, and commands into something that a back end can run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from arm_compute_py.core.cpu_info import require_memory
from arm_compute_py.core.data_types import INT32, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernel import Command, Device, Kernel, Planner, Variant
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.view import Resident, Storage, View
from arm_compute_py.runtime.backend import Entry, Executable, Listing
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.passes.arena import plan_arena
from arm_compute_py.runtime.status import NO_FAILURE, StatusChecked


class CommandPlanner:
    """The `Planner` that variants emit to."""

    def __init__(self, context: Context, *, packs_constants: bool = True) -> None:
        self.entries: list[Entry] = []
        self.layer = ""
        self.arena_bytes = 0
        self._context = context
        self._packs_constants = packs_constants
        self._variant = ""
        self._prepared: dict[Storage, dict[tuple[str, View], View]] = {}
        self._weight_bytes = 0
        self._status = View.empty((1,), INT32)
        self._failures: list[str] = []

    @property
    def device(self) -> Device:
        return self._context.backend.device

    def add(self, command: Command) -> None:
        self.entries.append(Entry(self.layer, self._variant, command))

    def run(self, kernel: Kernel, variant: Variant[Any, Any] | None = None) -> None:
        if not any(view.size for view in kernel.writes):
            return
        variant = variant or self._context.choose_variant(kernel)
        outer, self._variant = self._variant, variant.name
        variant.emit(kernel, self)
        self._variant = outer
        for view in kernel.writes:
            self._prepared.pop(view.storage, None)
        if self._packs_constants and not outer:
            for view in kernel.reads:
                view.storage.release()

    def status_arguments(self, failure: str) -> list[Any]:
        if not failure:
            return [None, 0]
        if not self._failures:
            self.run(CopyKernel(View.filled(NO_FAILURE, (1,), INT32), self._status))
        self._failures.append(f"layer {self.layer!r}: {failure}")
        return [self._status, len(self._failures) - 1]

    def contiguous(self, view: View) -> View:
        if view.is_contiguous:
            return view
        return self.prepare(
            "contiguous", view, view.shape, lambda planner, source, copy: planner.run(CopyKernel(source, copy))
        )

    def prepare(
        self,
        packing: str,
        source: View,
        shape: Sequence[int],
        write: Callable[[Planner[Any], View, View], None],
        dtype: DataType | None = None,
    ) -> View:
        prepared = self._prepared.setdefault(source.storage, {})
        if (packing, source) in prepared:
            return prepared[packing, source]
        result = View.empty(shape, source.dtype if dtype is None else dtype)
        if source.is_constant and self._packs_constants:
            self._weight_bytes += result.storage.nbytes
            self._check_limit(self._weight_bytes)
            packed = self._context.weights.fetch(source, packing, lambda: self._pack_now(source, result, write))
            result = replace(result, storage=packed)
        else:
            write(self, source, result)
        prepared[packing, source] = result
        return result

    def link(self, inputs: Sequence[Storage] = (), outputs: Sequence[Storage] = ()) -> Executable:
        backend = self._context.backend
        if self._failures:
            outputs = [*outputs, self._status.storage]
        self.entries = backend.combine(self.entries, {*inputs, *outputs})
        offsets, self.arena_bytes = plan_arena(
            [entry.command for entry in self.entries],
            {*inputs, *outputs},
            backend.alignment,
            is_shared=backend.is_multicore and self._context.memory_limit is None,
        )
        operand_bytes = sum(storage.nbytes for storage in {*inputs, *outputs})
        self._check_limit(self._weight_bytes + self.arena_bytes, operand_bytes)
        self.listing = Listing(self.entries, inputs, outputs, offsets, self.arena_bytes)
        executable = backend.link(self.listing)
        return StatusChecked(executable, self._failures) if self._failures else executable

    def _pack_now(self, source: View, result: View, write: Callable[[Planner[Any], View, View], None]) -> Resident:
        nbytes = result.storage.nbytes
        packed = Resident(nbytes, self._context.backend.allocate_weights(nbytes, source.dtype))
        if isinstance(source.storage, Resident):
            packed.earlier_stage = source.storage
        packer = CommandPlanner(self._context, packs_constants=False)
        packer.layer, packer._variant = self.layer, self._variant
        write(packer, source, replace(result, storage=packed))
        packer.link().run((), ())
        return packed

    def _check_limit(self, nbytes: int, operand_bytes: int = 0) -> None:
        limit = self._context.memory_limit
        if limit is not None and nbytes > limit:
            raise Error(f"the plan needs at least {nbytes:,} bytes, and memory_limit is {limit:,}")
        if self.device.target == "cpu":
            require_memory("the plan", nbytes + operand_bytes)
