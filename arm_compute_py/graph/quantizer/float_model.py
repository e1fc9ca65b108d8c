"""An ONNX model in the plain form that the quantizer works on."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error
from arm_compute_py.graph.importers.onnx import parse
from arm_compute_py.graph.importers.onnx.external_data import external_locations
from arm_compute_py.graph.importers.onnx.tensors import read_constant

STANDARD_DOMAINS = ("", "ai.onnx")
# The first that have scales for each channel, and initializers that are not inputs.
OPSET, IR_VERSION = 13, 7
# Each trial is one protobuf message, which holds under 2 GiB.
MAX_WEIGHT_BYTES = 2 * 10**9
PRODUCTS = ("Conv", "Gemm", "MatMul")
QUANTIZED = ("DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul", "ConvInteger")


class FloatModel:
    """Its constants are arrays, its opset has per-channel scales, and batch normalizations are folded.

    A node is known by its first output, since names may be missing or repeated.
    """

    def __init__(self, path: Path) -> None:
        proto = parse(path.read_bytes())
        self.weight_files = {path.parent / location for location in external_locations(proto.graph)}
        self.constants: dict[str, Array] = {
            tensor.name: read_constant(tensor, path.parent).value for tensor in proto.graph.initializer
        }
        if (size := sum(array.nbytes for array in self.constants.values())) > MAX_WEIGHT_BYTES:
            raise Error(f"has {size:,} bytes of weights, over the quantizer's limit of {MAX_WEIGHT_BYTES:,}")
        self._shell = _without_weights(proto)
        graph = self._shell.graph
        if found := next((node for node in graph.node if node.op_type in QUANTIZED), None):
            raise Error(f"is quantized already: it has a {found.op_type}")
        self.constants |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.inputs = [value for value in graph.input if value.name not in self.constants]
        self.outputs = list(graph.output)
        self.output_names = [value.name for value in graph.output]
        self.nodes = [node for node in graph.node if not self._becomes_constant(node, path.parent)]
        for field in ("node", "initializer", "input", "output", "value_info"):
            graph.ClearField(field)
        self.names = {*self.constants, *(value.name for value in self.inputs), *_names_in(self.nodes)}
        self.reader_counts = Counter([*names_read(self.nodes), *self.output_names])
        self.producers = {name: node for node in self.nodes for name in node.output}
        self.folded_count = self._fold_batch_normalizations()

    def build(self, nodes: list[Any], more_constants: dict[str, Array]) -> Any:
        """A `ModelProto` with these nodes, and the constants that they read."""
        model = onnx.ModelProto()
        model.CopyFrom(self._shell)
        model.ir_version = max(model.ir_version, IR_VERSION)
        model.graph.node.extend(nodes)
        model.graph.input.extend(self.inputs)
        model.graph.output.extend(self.outputs)
        read = {*names_read(nodes), *self.output_names}
        for name, array in (self.constants | more_constants).items():
            if name in read:
                model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model

    def obstacle(self, node: Any) -> str | None:
        """Why a product cannot be quantized."""
        weights, bias = self.constants.get(node.input[1]), operand(node, 2)
        if weights is None or node.input[0] in self.constants:
            return "its second operand is computed, and only products with constant weights are quantized"
        if weights.dtype != np.float32 or not weights.size or not np.isfinite(weights).all():
            return "its weights are not finite float32"
        if node.op_type == "MatMul" and weights.ndim != 2:
            return "its weights are not one matrix"
        if (attribute(node, "alpha", 1), attribute(node, "beta", 1), attribute(node, "transA", 0)) != (1, 1, 0):
            return "it scales or transposes its operands"
        channels = weights.shape[channel_axis(node)]
        if bias and not (bias in self.constants and self.constants[bias].shape in ((channels,), (1, channels))):
            return "its bias is not a constant for each channel"
        return None if np.isfinite(self.bias(node)).all() else "its bias is not finite"

    def bias(self, node: Any) -> Array:
        """Of a product, with zeros for none."""
        if name := operand(node, 2):
            return self.constants[name].ravel()
        return np.zeros(self.constants[node.input[1]].shape[channel_axis(node)], np.float32)

    def _becomes_constant(self, node: Any, folder: Path) -> bool:
        if node.output[0] in self.output_names:
            return False
        if operator(node) == "Constant" and node.attribute[0].name == "value":
            self.constants[node.output[0]] = read_constant(node.attribute[0].t, folder).value
        elif operator(node) == "Identity" and node.input[0] in self.constants:
            self.constants[node.output[0]] = self.constants[node.input[0]]
        elif operator(node) == "Transpose" and node.input[0] in self.constants:
            self.constants[node.output[0]] = self.constants[node.input[0]].transpose(attribute(node, "perm", None))
        return node.output[0] in self.constants

    def _fold_batch_normalizations(self) -> int:
        kept = [node for node in self.nodes if not (operator(node) == "BatchNormalization" and self._folds(node))]
        count, self.nodes = len(self.nodes) - len(kept), kept
        return count

    def _folds(self, node: Any) -> bool:
        product = self.producers.get(node.input[0])
        if product is None or operator(product) not in ("Conv", "Gemm") or self.obstacle(product):
            return False
        if self.reader_counts[node.input[0]] > 1 or len(node.output) > 1 or set(node.input[1:]) - self.constants.keys():
            return False
        gamma, beta, mean, variance = (self.constants[name].astype(np.float64) for name in node.input[1:])
        factors = gamma / np.sqrt(variance + attribute(node, "epsilon", 1e-5))
        weights = self.constants[product.input[1]]
        folded = {
            "weights": weights * along(factors, channel_axis(product), weights.ndim),
            "bias": (self.bias(product) - mean) * factors + beta,
        }
        del product.input[1:]
        for role, array in folded.items():
            product.input.append(claim_name(f"{node.output[0]}_{role}", self.names))
            self.constants[product.input[-1]] = array.astype(np.float32)
        product.output[0] = node.output[0]
        self.producers[node.output[0]] = self.producers.pop(node.input[0])
        return True


def claim_name(stem: str, taken: set[str]) -> str:
    while stem in taken:
        stem += "_"
    taken.add(stem)
    return stem


def operator(node: Any) -> str:
    return str(node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}")


def layer_name(node: Any) -> str:
    return str(node.name or node.output[0])


def attribute(node: Any, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(entry) for entry in node.attribute if entry.name == name), default)


def operand(node: Any, index: int) -> str:
    """Empty if it is left out."""
    return str(node.input[index]) if index < len(node.input) else ""


def channel_axis(product: Any) -> int:
    """The axis of its weights that runs over its output's channels."""
    return 0 if product.op_type == "Conv" or attribute(product, "transB", 0) else 1


def along(values: Array, axis: int, rank: int) -> Array:
    return values.reshape([-1 if other == axis else 1 for other in range(rank)])


def names_read(nodes: Iterable[Any]) -> Iterator[str]:
    """Those that their bodies read too."""
    for node in nodes:
        yield from node.input
        for entry in node.attribute:
            yield from names_read(entry.g.node)
            yield from (value.name for value in entry.g.output)


def _names_in(nodes: Iterable[Any]) -> Iterator[str]:
    for node in nodes:
        yield from (node.name, *node.output)
        for entry in node.attribute:
            yield from _names_in(entry.g.node)


def _without_weights(model: Any) -> Any:
    """And in a recent enough opset. The converter sees the weights as inputs, which spares copying them."""
    graph = model.graph
    declared = {value.name for value in graph.input}
    for tensor in graph.initializer:
        if tensor.name not in declared:
            graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    graph.ClearField("initializer")
    opset = max((entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS), default=OPSET)
    try:
        return model if opset >= OPSET else version_converter.convert_version(model, OPSET)
    except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
        raise Error(
            f"cannot be converted from opset {opset} to {OPSET}: export it with a later one. {error}"
        ) from error
