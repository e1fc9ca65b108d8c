"""Networks that remember: some of their outputs are the next run's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np

from arm_compute_py.core.block_formats import counting_numbers, type_label
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, require_choice, require_instance
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.graph.network import Network, NetworkOptions, by_name
from arm_compute_py.graph.nodes import Model, Value
from arm_compute_py.runtime.locks import ProcessLock
from arm_compute_py.runtime.plan import Plan
from arm_compute_py.runtime.tensor import Tensor, as_operand


@dataclass(frozen=True)
class Carried:
    """Where an input comes from."""

    next: Value
    first: Array | None = None
    """None is zeros."""


class StreamingNetwork(Network):
    """Its state is neither among `inputs` nor among `outputs`. Threads take turns; give each a `fork` instead."""

    def __init__(
        self,
        model: Model,
        inputs: Mapping[str, TensorInfo],
        carried: Mapping[str, Carried],
        **options: Unpack[NetworkOptions],
    ) -> None:
        given = {name: info for name, info in inputs.items() if name not in carried}
        fed = given | {name: inputs[name] for name in carried}
        results = {**model.outputs, **{_next(name): source.next for name, source in carried.items()}}
        super().__init__(Model({name: model.inputs[name] for name in fed}, model.nodes, results), fed, **options)
        self.inputs = given
        self._declared |= {_next(name): inputs[name] for name in carried}
        self._returned = dict.fromkeys(model.outputs)
        self._first = {name: source.first for name, source in carried.items()}
        self._state: dict[str, Any] = dict(self._first)
        self._lock = ProcessLock()
        if self._only_plan:
            for name in carried:
                self._require_fit(name, self._only_plan.outputs[_next(name)])

    @cached_property
    def outputs(self) -> dict[str, TensorInfo]:
        every = self._output_infos()
        return {name: every[name] for name in self._returned}

    @property
    def state(self) -> dict[str, Array]:
        return {name: np.array(value) for name, value in self._current().items()}

    def reset(self, state: Mapping[str, Any] | None = None) -> None:
        require_instance("state", state or {}, Mapping)
        chosen = {}
        for name, value in (state or {}).items():
            require_choice("the name of a state", name, self._first)
            chosen[name] = np.array(as_operand(value, f"state {name!r}"))
            self._require_fit(name, chosen[name])
        with self._lock.here:
            self._state = self._first | chosen

    def fork(self) -> Self:
        twin = super().fork()
        twin._state, twin._lock = dict(self._first), ProcessLock()
        return twin

    def run(self, inputs: Any, *, out: Any = None) -> dict[str, Any]:
        """A run that fails leaves the state as it was."""
        if out is not None:
            out = dict(zip(self._returned, by_name("output", out, self._returned, required=False), strict=True))
        with self._lock.here:
            results = super().run(inputs, out=out)
            state = {name: results.pop(_next(name)) for name in self._state}
            if not self._only_plan:
                for name, value in state.items():
                    self._require_fit(name, value)
            self._state = state
        return results

    def plan(self, shapes: Sequence[Shape] | None = None) -> Plan:
        given = [info.static_shape for info in self.inputs.values()] if shapes is None else shapes
        return super().plan([*given, *(value.shape for value in self._current().values())])

    def __getstate__(self) -> dict[str, object]:
        arrays = {name: None if value is None else np.asarray(value) for name, value in self._state.items()}
        return super().__getstate__() | {"_state": arrays, "_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state | {"_lock": ProcessLock()})

    def _operands(self, inputs: Any) -> list[Any]:
        """The state stays on the device for as long as the inputs do."""
        given, state = super()._operands(inputs), self._current().values()
        return [*given, *(state if any(isinstance(operand, Tensor) for operand in given) else map(np.asarray, state))]

    def _current(self) -> dict[str, Any]:
        return {name: self._zeros(name) if value is None else value for name, value in self._state.items()}

    def _zeros(self, name: str) -> Array:
        info = self._fed[name]
        if not info.is_static:
            raise Error(f"state {name!r} is {info}: fix its shape with input_shapes=, or give reset() its first value")
        return np.full(info.stored_shape, info.quantization.zero_points[0] if info.quantization else 0, info.dtype)

    def _require_fit(self, name: str, value: Any) -> None:
        info = self._fed[name]
        shape = counting_numbers(value.shape, value.dtype) if isinstance(value, np.ndarray) else value.shape
        if value.dtype != info.dtype or not info.admits(shape):
            raise Error(f"state {name!r} would become {type_label(value.dtype)}{shape}, expected {info}")


def _next(name: str) -> str:
    return f"{name} (next)"
