"""Branches and loops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arm_compute_py.core.data_types import BOOL, INT64, Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.control import Inlined, Repeated, RunBody
from arm_compute_py.graph.importers.functions.base import number
from arm_compute_py.graph.nodes import Model

MAX_ITERATIONS = 2**20


class If(Inlined):
    @property
    def static_inputs(self) -> Sequence[int]:
        return (0,)

    def body_for(self, operands: Sequence[View | None]) -> Model:
        if operands[0] is None:
            raise Error("cond is missing")
        return self.bodies[0 if number("cond", operands[0]) else 1]


@dataclass(frozen=True, kw_only=True)
class Iteration(Repeated):
    """The outputs are the last states, and then a stack of each of the body's other results."""

    stacked: tuple[TensorInfo | None, ...]
    """As the body declares those, which is all that is known of them if it never runs."""

    def stacks(self, rows: Sequence[Sequence[Array]]) -> list[Array]:
        if not rows:
            return [_empty_stack(info) for info in self.stacked]
        columns = list(zip(*rows, strict=True))
        if any(len({(item.shape, item.dtype) for item in column}) > 1 for column in columns):
            raise Error("the shape of a scan output changes between iterations")
        return [np.stack(column) for column in columns]


def _empty_stack(info: TensorInfo | None) -> Array:
    if info is None:
        raise Error("there are no iterations, and the body does not declare the type of a scan output")
    return np.empty((0, *(extent if isinstance(extent, int) else 0 for extent in info.shape)), info.dtype)


def _item(name: str, array: Array) -> int:
    if array.size != 1 or array.dtype not in (BOOL, INT64):
        raise Error(f"{name} is {array.dtype}{array.shape}, expected one bool or int64")
    return int(array.item())


class Loop(Iteration):
    def repeat(self, run_body: RunBody, operands: Sequence[Array | None]) -> list[Array]:
        trips, first_condition, *initial = operands
        limit = np.inf if trips is None else _item("M", trips)
        condition = np.array(True) if first_condition is None else first_condition
        states, rows = [state for state in initial if state is not None], list[list[Array]]()
        while len(rows) < limit and _item("cond", condition):
            if len(rows) == MAX_ITERATIONS:
                raise Error(f"it has not ended within the limit of {MAX_ITERATIONS:,} iterations")
            condition, *results = run_body([np.array(len(rows), INT64), condition, *states])
            states = results[: len(states)]
            rows.append(results[len(states) :])
        return [*states, *self.stacks(rows)]
