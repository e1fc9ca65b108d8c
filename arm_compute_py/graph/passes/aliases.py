"""Drops the nodes that only give a value another name, which would hide patterns from the other passes."""

from dataclasses import replace

from arm_compute_py.graph.nodes import Model, Value
from arm_compute_py.runtime.functions import Copy


def remove_aliases(model: Model) -> Model:
    originals: dict[Value, Value] = {}
    nodes = []
    for node in model.nodes:
        if node.function == Copy() and node.source and len(node.inputs) == 1:
            originals[node.outputs[0]] = originals.get(node.source, node.source)
        else:
            nodes.append(node)
    return replace(model, nodes=nodes).substituted(originals)
