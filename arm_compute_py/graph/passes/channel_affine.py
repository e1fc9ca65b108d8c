"""Folds batch normalization and scaling into the weights of the convolution before."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.functions import BatchNormalizationLayer, DeconvolutionLayer, ScaleLayer
from arm_compute_py.runtime.functions.checks import checked_integers, require_float, require_shape
from arm_compute_py.runtime.functions.convolution import FilterFunction
from arm_compute_py.runtime.program import Program


def fold_channel_affine(model: Model) -> Model:
    uses = model.use_counts()
    producers: dict[Value | None, Node] = {}  # by first output, in the order of execution
    for node in model.nodes:
        if uses[node.source] == 1 and node.source in producers and (folded := _fold(producers[node.source], node)):
            del producers[node.source]
            node = folded
        producers[node.outputs[0]] = node
    return replace(model, nodes=list(producers.values()))


def _fold(producer: Node, follower: Node) -> Node | None:
    convolution, affine = producer.function, follower.function
    if not (isinstance(convolution, FilterFunction) and isinstance(affine, ScaleLayer | BatchNormalizationLayer)):
        return None
    if convolution.chooses_output_type or affine.chooses_output_type:
        return None
    operands, vectors = _constant_operands(producer), _constant_operands(follower)
    if convolution.activation or convolution.layout != affine.layout or not operands or not vectors:
        return None
    weights, bias, *surplus = operands if len(operands) > 1 else [*operands, None]
    if weights is None or surplus:
        return None

    # Operands that do not fit stay as they are, so that lowering says what is wrong with them, and in which layer.
    with suppress(Error, FloatingPointError), np.errstate(all="raise", under="ignore"):
        channel_indices = _output_channels(convolution, weights)
        channels = int(channel_indices.max(initial=0)) + 1
        require_float(weights=weights, bias=bias)
        require_shape((channels,), bias=bias)
        affine.apply(Program(), [View.empty((1, channels)), *vectors])

        scale, shift = _scale_and_shift(affine, *vectors)
        if np.isfinite(scale).all():
            new_weights = weights.value * scale.astype(np.float32)[channel_indices]
            weights.storage.release()
            new_bias = (_contents(bias, 0) * scale + shift).astype(np.float32)
            constants = [Value(producer.name, constant=View.adopting(array)) for array in (new_weights, new_bias)]
            function = replace(convolution, activation=affine.activation)
            return Node(function, (producer.source, *constants), follower.outputs, producer.name)
    return None


def _constant_operands(node: Node) -> list[View | None] | None:
    """Those after the first, if none of them is computed."""
    if any(value and not value.constant for value in node.inputs[1:]):
        return None
    return [value.constant if value else None for value in node.inputs[1:]]


def _output_channels(convolution: FilterFunction, weights: View) -> Array:
    """The output channel that each weight adds to, in a shape that broadcasts over the weights."""
    outputs, _, _, inputs = convolution.filters(weights).shape
    channels = np.arange(outputs).reshape(-1, 1, 1, 1)
    if isinstance(convolution, DeconvolutionLayer) and convolution.weights_layout.startswith("I"):
        # O counts the channels of one group, and the place along I says which group.
        [groups] = checked_integers("groups", convolution.groups, 1, minimum=1)
        depth = convolution.grouped_filters(weights, inputs, groups).shape[-1]
        channels = channels + np.arange(groups).repeat(depth) * outputs
    return channels.transpose(["OHWI".index(letter) for letter in convolution.weights_layout])


def _scale_and_shift(function: ScaleLayer | BatchNormalizationLayer, *vectors: View | None) -> tuple[Array, Array]:
    """The function as x * scale + shift."""
    if isinstance(function, ScaleLayer):
        scale, shift, *_ = *vectors, None
        return _contents(scale, 1), _contents(shift, 0)
    mean, variance, beta, gamma, *_ = *vectors, None, None
    factor = _contents(gamma, 1) / np.sqrt(_contents(variance, 1) + function.epsilon)
    return factor, _contents(beta, 0) - _contents(mean, 0) * factor


def _contents(vector: View | None, default: float) -> Array:
    return np.asarray(vector.value if vector else default, np.float64)
