"""Moves zeros that are padded round a picture into the convolution that reads it.

Pooling is left alone: its own padding is never read, and so is not the same as zeros.
"""

from dataclasses import replace

from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.functions import ConvolutionLayer, DepthwiseConvolutionLayer, PadLayer
from arm_compute_py.runtime.functions.spatial import LAYOUTS


def fold_padding(model: Model) -> Model:
    pads: dict[Value | None, Node] = {
        node.outputs[0]: node for node in model.nodes if isinstance(node.function, PadLayer)
    }
    return replace(
        model,
        nodes=[
            _fold(pads[node.inputs[0]], node) if node.inputs[:1] and node.inputs[0] in pads else node
            for node in model.nodes
        ],
    )


def _fold(pad_node: Node, node: Node) -> Node:
    pad, convolution = pad_node.function, node.function
    if not (isinstance(pad, PadLayer) and isinstance(convolution, ConvolutionLayer | DepthwiseConvolutionLayer)):
        return node
    if not pad.adds_only_zeros or len(pad.padding) != 4 or convolution.layout not in LAYOUTS:
        return node
    added = dict(zip(convolution.layout, pad.padding, strict=True))
    if added["N"] != (0, 0) or added["C"] != (0, 0) or convolution.padding in ("same", "same_lower"):
        return node
    (top, bottom), (left, right) = convolution.sides(0, 0), convolution.sides(1, 0)
    padding = ((top + added["H"][0], bottom + added["H"][1]), (left + added["W"][0], right + added["W"][1]))
    return replace(node, function=replace(convolution, padding=padding), inputs=(pad_node.inputs[0], *node.inputs[1:]))
