"""Folds batch normalization and scaling into the weights of the layer before."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, Array
from arm_compute_py.core.view import View
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.functions import BatchNormalizationLayer, DeconvolutionLayer, ScaleLayer
from arm_compute_py.runtime.functions.convolution import FilterFunction
from arm_compute_py.runtime.functions.normalization import ChannelFunction


class _Affine(NamedTuple):
    """x * scale + shift for each channel, in float64."""

    scale: Array
    shift: Array


def fold_channel_affine(model: Model) -> Model:
    uses = model.use_counts()
    nodes: list[Node] = []
    producers: dict[Value | None, int] = {}
    for node in model.nodes:
        source = node.inputs[0] if node.inputs else None
        index = producers.get(source)
        if index is not None and uses[source] == 1 and (folded := _fold(nodes[index], node)):
            nodes[index] = folded
        else:
            index = len(nodes)
            nodes.append(node)
        producers[node.outputs[0]] = index
    return replace(model, nodes=nodes)


def _fold(producer: Node, node: Node) -> Node | None:
    """None for operands that do not fit, too: lowering then says what is wrong with them."""
    convolution, follower = producer.function, node.function
    if not (isinstance(convolution, FilterFunction) and isinstance(follower, ChannelFunction)):
        return None
    operands, affine = _float_constants(producer.inputs[1:], 2), _affine_of(node)
    if convolution.activation or convolution.layout != follower.layout or not operands or not affine:
        return None
    weights, bias = operands
    scale = None if weights is None else _along_output_channels(affine.scale, weights, convolution)
    if weights is None or scale is None or (bias is not None and bias.shape != affine.scale.shape):
        return None
    new_weights = weights * scale.astype(np.float32)
    new_bias = affine.shift if bias is None else bias * affine.scale + affine.shift
    constants = [
        Value(f"{producer.name} folded", constant=View.adopting(array.astype(np.float32, copy=False)))
        for array in (new_weights, new_bias)
    ]
    return Node(
        replace(convolution, activation=follower.activation),
        (producer.inputs[0], *constants),
        node.outputs,
        producer.name,
    )


def _float_constants(values: tuple[Value | None, ...], count: int) -> list[Array | None] | None:
    """The operands' contents, with None for one that is left out, if all are float constants."""
    views = [value.constant if value else None for value in values]
    if len(values) > count or any(
        value and not (view and view.dtype == FLOAT32) for value, view in zip(values, views, strict=True)
    ):
        return None
    return [view.value if view else None for view in views] + [None] * (count - len(views))


def _affine_of(node: Node) -> _Affine | None:
    function = node.function
    vectors = _float_constants(node.inputs[1:], 2 if isinstance(function, ScaleLayer) else 4)
    if not vectors or (first := vectors[0]) is None or first.ndim != 1:
        return None
    if any(vector is not None and vector.shape != first.shape for vector in vectors):
        return None

    def operand(index: int, default: float) -> Array:
        return np.full(first.shape, default if (vector := vectors[index]) is None else vector, np.float64)

    if isinstance(function, ScaleLayer):
        return _Affine(operand(0, 1), operand(1, 0))
    if not isinstance(function, BatchNormalizationLayer) or vectors[1] is None:
        return None
    with np.errstate(all="ignore"):
        scale = operand(3, 1) / np.sqrt(operand(1, 1) + function.epsilon)
    return _Affine(scale, operand(2, 0) - operand(0, 0) * scale) if np.isfinite(scale).all() else None


def _along_output_channels(scale: Array, weights: Array, convolution: FilterFunction) -> Array | None:
    """The scale in a shape that broadcasts over the weights."""
    layout = convolution.weights_layout
    if weights.ndim != 4 or sorted(layout) != sorted("OHWI"):
        return None
    extents = dict(zip(layout, weights.shape, strict=True))
    groups = convolution.groups if isinstance(convolution, DeconvolutionLayer) and layout[0] == "I" else 1
    if scale.size != groups * extents["O"] or extents["I"] % groups:
        return None
    by_input = scale.reshape(groups, -1).repeat(extents["I"] // groups if groups > 1 else 1, axis=0)
    return by_input[:, :, None, None].transpose(["IOHW".index(letter) for letter in layout])
