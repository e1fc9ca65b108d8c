"""A program made ready to run: Python decides here, once, and native code repeats it."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from arm_compute_py.core.block_formats import describe_array
from arm_compute_py.core.cpu_info import require_memory
from arm_compute_py.core.data_types import Array, DataType, contiguous_array
from arm_compute_py.core.errors import Error, naming, out_of_memory
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.core.view import View
from arm_compute_py.runtime import passes
from arm_compute_py.runtime.backend import Data, DeviceArray, Footprint, Listing
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.interchange import shared_array
from arm_compute_py.runtime.planner import CommandPlanner
from arm_compute_py.runtime.program import Program, Result, Truncated
from arm_compute_py.runtime.tensor import Tensor, as_operand


class Choice(NamedTuple):
    """The kernel variant behind one command."""

    layer: str
    variant: str


class _Port(NamedTuple):
    name: str
    shape: Shape
    dtype: DataType
    quantization: QuantizationInfo | None = None


class Plan:
    """Immutable. Each run brings its own inputs and outputs, and borrows an arena."""

    def __init__(
        self,
        context: Context,
        program: Program,
        inputs: Mapping[str, View],
        outputs: Mapping[str, Result],
        *,
        optimize: bool = True,
    ) -> None:
        self.context = context
        self.inputs = {name: view.info for name, view in inputs.items()}
        self.outputs = {name: result.info for name, result in outputs.items()}

        results = {name: result.view if isinstance(result, Truncated) else result for name, result in outputs.items()}
        counts = {index: result.count for index, result in enumerate(outputs.values()) if isinstance(result, Truncated)}
        ends = [*results.items(), *(("row count", count) for count in counts.values())]
        targets = [View.of_info(view.info) for _, view in ends]
        for (program.layer, view), target in zip(ends, targets, strict=True):
            program.place(view, target)
        _require_memory(program, inputs)

        self.steps = passes.optimize(program.steps, [*inputs.values(), *targets], context.backend.device, fuse=optimize)
        self.input_storages = [view.storage for view in inputs.values()]
        self.output_storages = [view.storage for view in targets]
        self._truncated = list(counts)
        self._ends = [*inputs.values()], targets
        self._link()
        self._input_ports = [
            _Port(f"input {name!r}", view.shape, view.dtype, view.quantization) for name, view in inputs.items()
        ]
        self._output_ports = [_Port(f"output {name!r}", view.shape, view.dtype) for name, view in ends]

    @property
    def footprint(self) -> Footprint:
        return self._executable.footprint

    def replanned(self) -> "Plan":
        """The same steps, with the variants that the context would choose now."""
        plan = copy.copy(self)
        plan._link()
        return plan

    def listing(self) -> Listing:
        """Its commands, and where their tensors lie. A plan does not keep them, so they are planned again."""
        return copy.copy(self)._link()

    def _link(self) -> Listing:
        planner = CommandPlanner(self.context)
        for planner.layer, kernel in self.steps:
            with naming(f"layer {planner.layer!r}"):
                planner.run(kernel)
        self._executable = planner.link(self.input_storages, self.output_storages)
        self.arena_bytes = planner.arena_bytes
        self.direct_call = None if self._truncated else self._executable.direct_call(*self._ends)
        self.choices = [Choice(entry.layer, entry.variant) for entry in planner.entries]
        return planner.listing

    def run(
        self, inputs: Sequence[Any], out: Sequence[Any] | None = None, seconds: list[float] | None = None
    ) -> list[Any]:
        """An item of `out` may be None. With `seconds`, appends the time that each of `choices` took."""
        try:
            sources: list[Data] = []
            gives_tensors = False
            for operand, port in zip(inputs, self._input_ports):  # noqa: B905 - callers have counted, and this is hot
                # The usual case takes as few Python calls as it can.
                if type(operand) is np.ndarray and operand.shape == port.shape and operand.dtype == port.dtype:
                    flags = operand.flags
                    if flags.c_contiguous and flags.aligned:
                        sources.append(operand)
                        continue
                if port.quantization and isinstance(operand, Tensor):
                    _check_quantization(operand, port)
                if type(operand) is Tensor and _is_on_device(operand, port):
                    gives_tensors = True
                    sources.append(operand.data)
                    continue
                gives_tensors |= isinstance(operand, Tensor)
                sources.append(_runnable(_checked(as_operand(operand, port.name), port)))

            allocate = self.context.backend.empty if gives_tensors else np.empty
            if out is not None:
                return self._run_into(sources, out, allocate, gives_tensors, seconds)
            targets: list[Any] = [allocate(port.shape, port.dtype) for port in self._output_ports]
            self._executable.run(sources, targets, seconds)
            return self._results(targets, gives_tensors) if gives_tensors or self._truncated else targets
        except MemoryError as error:
            raise out_of_memory(error) from error

    def _run_into(
        self, sources: list[Data], out: Sequence[Any], allocate: Any, gives_tensors: bool, seconds: list[float] | None
    ) -> list[Any]:
        if len(out) != len(self.outputs):
            raise Error(f"out has {len(out)} items, expected {len(self.outputs)}")
        targets: list[Data] = []
        staged: list[tuple[Array, Array]] = []
        for index, port in enumerate(self._output_ports):
            given = out[index] if index < len(out) else None
            if given is None:
                targets.append(allocate(port.shape, port.dtype))
                continue
            if index in self._truncated:
                raise Error(f"the shape of {port.name} depends on the data, so it takes no out=")
            if type(given) is Tensor and _is_on_device(given, port):
                targets.append(given.data)
                continue
            target = _checked_output(given, port)
            if isinstance(target, np.ndarray) and not _is_writable_in_place(target, [*sources, *targets]):
                staged.append((target, np.empty(port.shape, port.dtype)))
                target = staged[-1][1]
            targets.append(target)
        self._executable.run(sources, targets, seconds)
        for target, result in staged:
            target[...] = result
        if not any(given is None for given in out):
            return list(out)
        results = self._results(targets, gives_tensors)
        return [result if given is None else given for given, result in zip(out, results, strict=True)]

    def _results(self, targets: list[Data], as_tensors: bool) -> list[Any]:
        results, counts = targets[: len(self.outputs)], targets[len(self.outputs) :]
        for index, count in zip(self._truncated, counts, strict=True):
            results[index] = results[index][: Tensor(count).numpy().item()]
        if not as_tensors:
            return results
        return [
            Tensor(data, quantization=info.quantization)
            for data, info in zip(results, self.outputs.values(), strict=True)
        ]


def _require_memory(program: Program, inputs: Mapping[str, View]) -> None:
    """Before any kernel is planned, since planning a huge one can itself take long."""
    sizes = [(storage.nbytes, f"layer {steps[0].layer!r}") for storage, steps in program.writers.items() if steps]
    sizes += [(view.storage.nbytes, f"input {name!r}") for name, view in inputs.items()]
    nbytes, subject = max(sizes, default=(0, ""))
    require_memory(subject, nbytes)


def _is_on_device(tensor: Tensor, port: _Port) -> bool:
    """And ready to use. Checking that at length would take longer than a small kernel."""
    data = tensor.data
    return not isinstance(data, np.ndarray) and data.shape == port.shape and data.dtype == port.dtype


def _checked(operand: Array | Tensor | None, port: _Port) -> Data:
    data = operand.data if isinstance(operand, Tensor) else operand
    if data is None or data.shape != port.shape or data.dtype != port.dtype:
        raise Error(f"{port.name} is {None if data is None else describe_array(data)}, expected {describe_array(port)}")
    return data


def _check_quantization(operand: Tensor, port: _Port) -> None:
    if operand.info.quantization not in (None, port.quantization):
        raise Error(f"{port.name} has {operand.info.quantization}, expected {port.quantization}")


def _checked_output(given: Any, port: _Port) -> Data:
    if not isinstance(given, np.ndarray | Tensor):
        given = shared_array(given, f"out for {port.name}")
    with naming("out"):
        target = _checked(given, port)
    if isinstance(target, np.ndarray) and not target.flags.writeable:
        raise Error(f"out for {port.name} is read-only")
    return target


def _runnable(data: Data) -> Data:
    return data if isinstance(data, DeviceArray) else contiguous_array(data)


def _is_writable_in_place(array: Array, others: Sequence[Data]) -> bool:
    overlaps = any(isinstance(other, np.ndarray) and np.may_share_memory(array, other) for other in others)
    return array.flags.carray and not overlaps
