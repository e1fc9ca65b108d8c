"""If, Loop and Scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import BOOL, INT64, Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.control import Inlined, Repeated, RunBody
from arm_compute_py.graph.importers.onnx.messages import GraphProto
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import Ints, number, translates
from arm_compute_py.graph.nodes import Model, Value
from arm_compute_py.runtime.functions.checks import checked_axis, checked_integers

MAX_ITERATIONS = 2**20


def _bodies(node: OnnxNode, names: Sequence[str], inputs: int, outputs: int) -> tuple[tuple[Model, ...], list[Value]]:
    protos = [node.get(name, kind=GraphProto) for name in names]
    for name, proto in zip(names, protos, strict=True):
        if (len(proto.input), len(proto.output)) != (inputs, outputs):
            raise Error(
                f"{name} has {len(proto.input)} inputs and {len(proto.output)} outputs, expected {inputs} and {outputs}"
            )
    return node.scope.bodies(protos)


class If(Inlined):
    @property
    def static_inputs(self) -> Sequence[int]:
        return (0,)

    def body_for(self, operands: Sequence[View | None]) -> Model:
        if operands[0] is None:
            raise Error("cond is missing")
        return self.bodies[0 if number("cond", operands[0]) else 1]


@translates("If")
def _if(node: OnnxNode) -> None:
    bodies, captured = _bodies(node, ("then_branch", "else_branch"), 0, len(node.outputs))
    node.emit(If(count=len(node.outputs), bodies=bodies, captured=len(captured)), node.input(0), *captured)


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


@dataclass(frozen=True, kw_only=True)
class Scan(Iteration):
    input_axes: Ints
    input_directions: Ints
    output_axes: Ints
    output_directions: Ints

    def repeat(self, run_body: RunBody, operands: Sequence[Array | None]) -> list[Array]:
        arrays = [array for array in operands if array is not None]
        states, scanned = arrays[: -len(self.input_axes)], arrays[-len(self.input_axes) :]
        sequences = [
            np.moveaxis(array, checked_axis(axis, array.ndim), 0)[:: -1 if backwards else 1]
            for array, axis, backwards in zip(scanned, self.input_axes, self.input_directions, strict=True)
        ]
        if len(set(map(len, sequences))) > 1 or len(sequences[0]) > MAX_ITERATIONS:
            raise Error(
                f"the sequences' lengths are {list(map(len, sequences))}, expected one, up to {MAX_ITERATIONS:,}"
            )
        rows = []
        for index in range(len(sequences[0])):
            results = run_body([*states, *(sequence[index, ...] for sequence in sequences)])
            states = results[: len(states)]
            rows.append(results[len(states) :])
        return states + [
            np.moveaxis(stack[:: -1 if backwards else 1], 0, checked_axis(axis, stack.ndim))
            for stack, axis, backwards in zip(self.stacks(rows), self.output_axes, self.output_directions, strict=True)
        ]


def _iteration(node: OnnxNode, operands: int, states: int, extra_outputs: int) -> tuple[dict[str, Any], list[Value]]:
    """The attributes that Loop and Scan share, and the captured values."""
    count = len(node.proto.output)
    if not 0 <= states <= count or not all(node.inputs[2 * extra_outputs :]):
        raise Error(f"has {len(node.inputs)} inputs and {count} outputs, expected one of each for every state")
    bodies, captured = _bodies(node, ["body"], operands, count + extra_outputs)
    stacked = tuple(value.info for value in bodies[0].outputs.values())[extra_outputs + states :]
    return {"count": count, "bodies": bodies, "captured": len(captured), "stacked": stacked}, captured


@translates("Loop")
def _loop(node: OnnxNode) -> None:
    operands = [node.input(0), node.input(1), *node.inputs[2:]]
    shared, captured = _iteration(node, len(operands), len(operands) - 2, 1)
    node.emit(Loop(**shared), *operands, *captured)


@translates("Scan")
def _scan(node: OnnxNode) -> None:
    if node.opset < 9:
        raise Error("Scan is supported from opset 9 on")
    [scanned] = checked_integers("num_scan_inputs", node.get("num_scan_inputs", kind=int), 1, minimum=1)
    shared, captured = _iteration(node, len(node.inputs), len(node.inputs) - scanned, 0)
    for side, count in (("input", scanned), ("output", len(shared["stacked"]))):
        for option in (f"{side}_axes", f"{side}_directions"):
            shared[option] = checked_integers(f"scan_{option}", node.get_list(f"scan_{option}", int, 0), count)
    node.emit(Scan(**shared), *node.inputs, *captured)
