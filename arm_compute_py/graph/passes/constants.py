"""Computes, once, the nodes whose inputs are all constants."""

from dataclasses import replace

from arm_compute_py.graph.nodes import Model, Value
from arm_compute_py.graph.tracer import can_fold, fold


def fold_constants(model: Model) -> Model:
    folded: dict[Value, Value] = {}
    nodes = []
    for original in model.nodes:
        node = original.reading(folded)
        operands = [value.constant if value else None for value in node.inputs]
        is_known = all(value is None or value.constant for value in node.inputs) and can_fold(node, operands)
        if is_known and (views := fold(node, operands)):
            folded |= {value: Value(value.name, constant=view) for value, view in zip(node.outputs, views, strict=True)}
        else:
            nodes.append(node)
    return replace(model, nodes=nodes).substituted(folded)
