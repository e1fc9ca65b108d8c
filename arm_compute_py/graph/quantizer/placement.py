"""Which layers compute in integers, and which tensors are rounded to bytes.

Only products gain much from integers. So a tensor is rounded only on its way to one, and all that follows a model's
last products, such as a detector's decoding, stays in float.
"""

import math
from collections.abc import Collection, Mapping
from typing import Any

from arm_compute_py.graph.quantizer.calibration import Range
from arm_compute_py.graph.quantizer.float_model import PRODUCTS, FloatModel, attribute, operand, operator

# Their outputs hold values of their inputs. The first kind always keeps its input's scale.
REARRANGING = (
    *("DepthToSpace", "Flatten", "Identity", "MaxPool", "Reshape", "Resize"),
    *("SpaceToDepth", "Squeeze", "Transpose", "Unsqueeze"),
)
MOVING = (*REARRANGING, "Concat", "Slice", "Split")
SUMMING = ("Add", "AveragePool", "GlobalAveragePool")
CLAMPS = ("Relu", "Clip")
# Tensors share a scale if that makes no step more than this much coarser.
MAX_COARSENING = 1.25


class Placement:
    """For a choice of products. Nodes are known by their first outputs."""

    def __init__(self, model: FloatModel, products: Collection[str]) -> None:
        self._model = model
        self.products = set(products)
        self.clamps = {node.input[0]: node for node in model.nodes if self._is_absorbable(node)}
        """By the tensor that they alone read."""
        self.integer_nodes: set[str] = set()
        self.rounded: set[str] = set()

        at_hand = self._bytes_at_hand()
        for node in reversed(model.nodes):
            results = set(self.results(node))
            is_wanted = results <= self.rounded and results.isdisjoint(model.output_names)
            is_able = self._moves(node) or (operator(node) in SUMMING and at_hand.issuperset(node.input))
            if node.output[0] in self.products or (is_wanted and is_able):
                self.integer_nodes.add(node.output[0])
                self.rounded.update(data_inputs(node))

    def results(self, node: Any) -> list[str]:
        """Its outputs, after any clamp that it absorbs."""
        clamp = self.clamps.get(node.output[0])
        return list((node if clamp is None else clamp).output)

    def clamp_bounds(self, node: Any) -> tuple[float, float]:
        if node.op_type == "Relu":
            return 0.0, math.inf
        low, high = (self._model.constants.get(operand(node, index)) for index in (1, 2))
        return -math.inf if low is None else low.item(), math.inf if high is None else high.item()

    def shared_ranges(self, own: Mapping[str, Range]) -> dict[str, Range]:
        """For each rounded tensor. Where both sides of a move have the same, the move is of plain bytes."""
        groups = {name: [name] for name in self.rounded}
        ranges = {name: own[name] for name in self.rounded}
        for node in reversed(self._model.nodes):
            if node.output[0] not in self.integer_nodes or not self._moves(node):
                continue
            for source, result in ((source, result) for source in data_inputs(node) for result in node.output):
                joined = ranges[source].joined(ranges[result])
                if self._model.reader_counts[source] == len(node.output) == 1:
                    joined = ranges[result]  # what is kept of it would be rounded to that anyway
                elif node.op_type not in REARRANGING:
                    finest = min(own[name].span or math.inf for name in groups[source] + groups[result])
                    if joined.span > MAX_COARSENING * finest:
                        continue
                members = list({*groups[source], *groups[result]})
                groups.update(dict.fromkeys(members, members))
                ranges.update(dict.fromkeys(members, joined))
        return ranges

    def _is_absorbable(self, node: Any) -> bool:
        model = self._model
        if operator(node) not in CLAMPS or not all(name in model.constants for name in node.input[1:] if name):
            return False
        producer = model.producers.get(node.input[0])
        is_sum = producer is not None and operator(producer) in (*PRODUCTS, *SUMMING)
        return is_sum and model.reader_counts[node.input[0]] == 1

    def _moves(self, node: Any) -> bool:
        if operator(node) not in MOVING or not self._model.constants.keys().isdisjoint(data_inputs(node)):
            return False
        if node.op_type == "Resize":
            extrapolates = attribute(node, "coordinate_transformation_mode", b"") == b"tf_crop_and_resize"
            return attribute(node, "mode", b"nearest") == b"nearest" and not extrapolates
        return len(node.output) == 1 or node.op_type == "Split"

    def _bytes_at_hand(self) -> set[str]:
        """The tensors that could be had as bytes with no pass of their own to round them."""
        at_hand = {node.input[0] for node in self._model.nodes if node.output[0] in self.products}
        for node in self._model.nodes:
            passes_on = (self._moves(node) or operator(node) in SUMMING) and at_hand.issuperset(data_inputs(node))
            if passes_on or node.output[0] in self.products:
                at_hand.update(self.results(node))
        return at_hand


def data_inputs(node: Any) -> list[str]:
    """Without weights, shapes and the like."""
    return list(node.input if node.op_type in ("Add", "Concat") else node.input[:1])
