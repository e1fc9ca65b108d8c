"""A model with QuantizeLinear and DequantizeLinear round its integer layers."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import helper

from arm_compute_py.core.data_types import Array
from arm_compute_py.graph.quantizer.calibration import MIN_SCALE, Range
from arm_compute_py.graph.quantizer.float_model import FloatModel, along, attribute, channel_axis, claim_name
from arm_compute_py.graph.quantizer.placement import Placement, data_inputs
from arm_compute_py.runtime.integer_forms import MAX_BIAS_STEPS

WEIGHT_STEPS = 127


def write_qdq(model: FloatModel, placement: Placement, ranges: Mapping[str, Range], means: Mapping[str, Array]) -> Any:
    """A `ModelProto`. `means` has the mean of each channel, for the inputs of convolutions and Gemms."""
    writer = _Writer(model, placement, placement.shared_ranges(ranges), means)
    for value in model.inputs:
        writer.round_for_integer_readers(value.name)
    for node in model.nodes:
        writer.add(node)
    return model.build(writer.nodes, writer.constants)


class _Writer:
    def __init__(
        self, model: FloatModel, placement: Placement, ranges: Mapping[str, Range], means: Mapping[str, Array]
    ) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[str, Array] = {}
        self._model = model
        self._placement = placement
        self._ranges = ranges
        self._means = means
        self._names = set(model.names)
        self._rounded_names: dict[str, str] = {}
        self._parameters: dict[Range, list[str]] = {}

    def add(self, node: Any) -> None:
        placement, key = self._placement, node.output[0]
        if key in self._rounded_names:  # a clamp that its producer has seen to
            return
        if key not in placement.integer_nodes:
            self.nodes.append(node)
            for name in node.output:
                self.round_for_integer_readers(name)
            return
        layer = copy.deepcopy(node)
        for index, name in enumerate(data_inputs(node)):
            layer.input[index] = self._rounded_names[name]
        if key in placement.products:
            layer.input[1:] = self._integer_operands(node)
        self.nodes.append(layer)
        results = placement.results(node)
        if placement.rounded.issuperset(results):
            self._round_results(layer, results)

    def round_for_integer_readers(self, name: str) -> None:
        if name in self._placement.rounded:
            self._round(name, name, self._name(f"{name}_rounded"))

    def _round_results(self, layer: Any, results: list[str]) -> None:
        """All readers get the rounded values, under the old names, so that the floats need never be made."""
        clamp = self._placement.clamps.get(layer.output[0])
        if clamp is not None and not self._ranges[results[0]].clamps_to(*self._placement.clamp_bounds(clamp)):
            layer = copy.deepcopy(clamp)
            self.nodes.append(layer)
        for index, name in enumerate(results):
            layer.output[index] = self._name(f"{name}_exact")
            self._round(name, layer.output[index], name)

    def _round(self, tensor: str, source: str, result: str) -> None:
        limits = self._ranges[tensor]
        if limits not in self._parameters:
            self._parameters[limits] = self._scale_and_zero_point(tensor, limits.scale, limits.zero_point)
        steps = self._name(f"{tensor}_quantized")
        self._add_node("QuantizeLinear", [source, *self._parameters[limits]], steps)
        self._add_node("DequantizeLinear", [steps, *self._parameters[limits]], result)
        self._rounded_names[tensor] = result

    def _integer_operands(self, node: Any) -> list[str]:
        """Symmetric int8 weights with a scale for each channel, and an int32 bias."""
        weights, bias, axis = self._model.constants[node.input[1]], self._model.bias(node), channel_axis(node)
        input_scale = self._ranges[node.input[0]].scale
        largest = np.abs(weights).max(tuple(other for other in range(weights.ndim) if other != axis))
        # A channel of tiny weights gets steps that are coarse enough for its bias to fit.
        for_bias = np.abs(bias, dtype=np.float64) / input_scale / (MAX_BIAS_STEPS / 2)
        scales = np.maximum(np.maximum(largest / WEIGHT_STEPS, for_bias), MIN_SCALE).astype(np.float32)
        steps = np.rint(weights / along(scales, axis, weights.ndim))
        operands = [self._dequantized(node.input[1], steps.astype(np.int8), scales, axis)]
        if node.op_type == "MatMul":
            return operands
        errors = np.moveaxis(steps * along(scales, axis, weights.ndim) - weights, axis, 0)
        bias = bias - _mean_shift(errors, self._means[node.input[0]], attribute(node, "group", 1))
        bias_steps = np.rint(bias / (input_scale * scales)).astype(np.int32)
        return [*operands, self._dequantized(f"{node.output[0]}_bias", bias_steps, input_scale * scales, 0)]

    def _dequantized(self, stem: str, steps: Array, scales: Array, axis: int) -> str:
        parameters = self._scale_and_zero_point(stem, scales, np.zeros(scales.shape, steps.dtype))
        result = self._name(f"{stem}_rounded")
        self._add_node("DequantizeLinear", [self._constant(f"{stem}_quantized", steps), *parameters], result, axis=axis)
        return result

    def _scale_and_zero_point(self, stem: str, scale: Any, zero_point: Any) -> list[str]:
        return [self._constant(f"{stem}_scale", scale), self._constant(f"{stem}_zero_point", zero_point)]

    def _constant(self, stem: str, value: Any) -> str:
        name = self._name(stem)
        self.constants[name] = np.asarray(value)
        return name

    def _add_node(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> None:
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))

    def _name(self, stem: str) -> str:
        return claim_name(stem, self._names)


def _mean_shift(errors: Array, input_means: Array, groups: int) -> Array:
    """What the weights' rounding errors add to each output channel on average, which the bias can take off."""
    by_group = errors.reshape(groups, -1, errors.shape[1], errors[0, 0].size).sum(-1)
    return np.asarray((by_group * input_means.reshape(groups, 1, -1)).sum(-1).ravel())
