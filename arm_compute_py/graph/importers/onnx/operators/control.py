"""If, Loop and Scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.graph.control import RunBody
from arm_compute_py.graph.importers.functions.base import Ints
from arm_compute_py.graph.importers.functions.control import MAX_ITERATIONS, If, Iteration, Loop
from arm_compute_py.graph.importers.onnx.messages import GraphProto
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import translates
from arm_compute_py.graph.nodes import Model, Value
from arm_compute_py.runtime.functions.checks import checked_axis, checked_integers


def _bodies(node: OnnxNode, names: Sequence[str], inputs: int, outputs: int) -> tuple[tuple[Model, ...], list[Value]]:
    protos = [node.get(name, kind=GraphProto) for name in names]
    for name, proto in zip(names, protos, strict=True):
        if (len(proto.input), len(proto.output)) != (inputs, outputs):
            raise Error(
                f"{name} has {len(proto.input)} inputs and {len(proto.output)} outputs, expected {inputs} and {outputs}"
            )
    return node.scope.bodies(protos)


@translates("If")
def _if(node: OnnxNode) -> None:
    bodies, captured = _bodies(node, ("then_branch", "else_branch"), 0, len(node.outputs))
    node.emit(If(count=len(node.outputs), bodies=bodies, captured=len(captured)), node.input(0), *captured)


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
