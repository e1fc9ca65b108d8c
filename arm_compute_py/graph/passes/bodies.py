"""Rewrites the graphs inside branches and loops."""

from collections.abc import Callable
from dataclasses import replace

from arm_compute_py.graph.control import Nesting
from arm_compute_py.graph.nodes import Model, Node


def rewrite_bodies(model: Model, rewrite: Callable[[Model], Model]) -> Model:
    """The constants that a body captures become its own first, so that its weights are folded and packed once."""
    return replace(model, nodes=[_rewritten(node, rewrite) for node in model.nodes])


def _rewritten(node: Node, rewrite: Callable[[Model], Model]) -> Node:
    function = node.function
    if not (isinstance(function, Nesting) and function.bodies):
        return node
    own = len(node.inputs) - function.captured
    captured = node.inputs[own:]

    def closed(body: Model) -> Model:
        inputs = list(body.inputs.values())[len(body.inputs) - len(captured) :]
        constants = {inner: outer for inner, outer in zip(inputs, captured, strict=True) if outer and outer.constant}
        kept = {name: value for name, value in body.inputs.items() if value not in constants}
        return rewrite(replace(body.substituted(constants), inputs=kept))

    computed = tuple(value for value in captured if value and not value.constant)
    function = replace(function, bodies=tuple(map(closed, function.bodies)), captured=len(computed))
    return replace(node, function=function, inputs=node.inputs[:own] + computed)
