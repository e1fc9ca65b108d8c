"""Moves zeros that are padded round a picture into the convolution that reads it.

Pooling is left alone: its own padding is never read, and so is not the same as zeros.
"""

from contextlib import suppress
from dataclasses import replace

from arm_compute_py.core.errors import Error
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.functions import ConvolutionLayer, DepthwiseConvolutionLayer, PadLayer
from arm_compute_py.runtime.functions.checks import checked_integers
from arm_compute_py.runtime.functions.spatial import LAYOUTS


def fold_padding(model: Model) -> Model:
    producers: dict[Value | None, Node] = {node.outputs[0]: node for node in model.nodes}
    nodes = [_fold(producers[node.source], node) if node.source in producers else node for node in model.nodes]
    return replace(model, nodes=nodes)


def _fold(producer: Node, node: Node) -> Node:
    pad, convolution = producer.function, node.function
    if not (isinstance(pad, PadLayer) and isinstance(convolution, ConvolutionLayer | DepthwiseConvolutionLayer)):
        return node
    if len(producer.inputs) != 1 or not pad.adds_only_zeros or len(pad.padding) != 4:
        return node
    if pad.chooses_output_type or convolution.layout not in LAYOUTS or convolution.padding in ("same", "same_lower"):
        return node

    # Amounts that are wrong stay as they are, so that lowering says so, and in which layer.
    with suppress(Error):
        added = {axis: checked_integers("padding", pad.padding[convolution.layout.index(axis)], 2) for axis in "NHWC"}
        if added["N"] == added["C"] == (0, 0):
            (top, bottom), (left, right) = convolution.sides(0, 0), convolution.sides(1, 0)
            padding = ((top + added["H"][0], bottom + added["H"][1]), (left + added["W"][0], right + added["W"][1]))
            return replace(
                node, function=replace(convolution, padding=padding), inputs=producer.inputs + node.inputs[1:]
            )
    return node
