"""Joins the matrix products of one input, such as attention's queries, keys and values, into one wider product."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from arm_compute_py.core.stored import StoredConstant
from arm_compute_py.core.view import Constant, View
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.functions import ActivationLayer, DynamicMatMul, FullyConnectedLayer, Split
from arm_compute_py.runtime.functions.arithmetic import BinaryFunction

# The positions of the operands that have something for each column. The first is the matrix.
BY_COLUMN = {FullyConnectedLayer(weights_layout="IO"): (1, 2), DynamicMatMul(): (1, 3, 5, 6)}


def join_projections(model: Model) -> Model:
    # A product that could take over what reads it is better left alone.
    absorbing = {
        value
        for node in model.nodes
        if isinstance(node.function, ActivationLayer | BinaryFunction)
        for value in node.inputs
    }
    groups: defaultdict[Hashable, list[Node]] = defaultdict(list)
    for node in model.nodes:
        if node.outputs[0] not in absorbing and (key := _what_siblings_share(node)):
            groups[key].append(node)
    replacements: dict[Value, list[Node]] = {}
    for group in groups.values():
        if len(group) > 1:
            replacements |= {node.outputs[0]: [] for node in group} | {group[0].outputs[0]: _joined(group)}
    return replace(model, nodes=[new for node in model.nodes for new in replacements.get(node.outputs[0], [node])])


def _what_siblings_share(node: Node) -> Hashable:
    if not isinstance(node.function, FullyConnectedLayer | DynamicMatMul) or node.function not in BY_COLUMN:
        return None
    positions, key = BY_COLUMN[node.function], list[Hashable](node.inputs)
    matrix = node.inputs[1].constant if len(node.inputs) > 1 and node.inputs[1] else None
    if not (matrix and matrix.rank == 2) or matrix.block_format:
        return None
    for position, value in enumerate(node.inputs):
        if value and position in positions:
            view = value.constant
            if not (view and type(view.storage) in (Constant, StoredConstant) and not view.quantization):
                return None
            if position != 1 and view.shape not in ((), matrix.shape[1:]):
                return None
            key[position] = view.dtype.name
    return node.function, matrix.shape[0], *key


def _joined(group: Sequence[Node]) -> list[Node]:
    def constants(position: int) -> list[View]:
        return [value.constant for node in group if (value := node.inputs[position]) and value.constant]

    first, widths = group[0], tuple(matrix.shape[1] for matrix in constants(1))
    inputs = list(first.inputs)
    for position, value in enumerate(first.inputs):
        if value and position in BY_COLUMN[first.function]:
            parts = [
                view.broadcast_to((*view.shape[:-1], width)).value
                for view, width in zip(constants(position), widths, strict=True)
            ]
            inputs[position] = Value(value.name, constant=View.adopting(np.concatenate(parts, axis=-1)))
    wide = Value(first.name)
    return [
        Node(first.function, tuple(inputs), (wide,), first.name),
        Node(Split(parts=widths), (wide,), tuple(node.outputs[0] for node in group), first.name),
    ]
