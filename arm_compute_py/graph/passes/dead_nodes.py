"""Drops the nodes that no output depends on."""

from dataclasses import replace

from arm_compute_py.graph.nodes import Model, Value


def remove_dead_nodes(model: Model) -> Model:
    needed: set[Value | None] = set(model.outputs.values())
    kept = []
    for node in reversed(model.nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.inputs)
            kept.append(node)
    return replace(model, nodes=kept[::-1])
