"""One model on its way from float to int8."""

import random
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.deviation import Deviation
from arm_compute_py.graph.importers.onnx import translate
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.preprocess import Preprocess
from arm_compute_py.graph.quantizer.calibration import Statistics
from arm_compute_py.graph.quantizer.float_model import PRODUCTS, FloatModel, layer_name, operator
from arm_compute_py.graph.quantizer.placement import Placement
from arm_compute_py.graph.quantizer.sensitivity import split_off_head
from arm_compute_py.graph.quantizer.writer import write_qdq
from arm_compute_py.graph.samples import Sample
from arm_compute_py.runtime.context import Context

# So many samples, drawn evenly from all, are kept to measure errors on.
TRIAL_SAMPLES = 8
# A join is reported if its smallest part would have this many times fewer steps than it has alone.
DISPARATE = 8
OTHER_HEAVY_OPERATORS = ("Attention", "ConvTranspose", "Einsum", "GRU", "LSTM", "RNN")


class Job:
    """`calibrate` comes first. Products are known by their outputs."""

    def __init__(
        self,
        path: Path,
        keep_float: Collection[str],
        input_shapes: Mapping[str, Sequence[int | str]] | None,
        context: Context,
    ) -> None:
        self.model = model = FloatModel(path)
        self._input_shapes = input_shapes
        self._context = context
        candidates = [node for node in model.nodes if operator(node) in PRODUCTS]
        if unknown := sorted(set(keep_float) - set(map(layer_name, candidates))):
            raise Error(f"keep_float has {unknown[0]!r}, expected the name of a Conv, Gemm or MatMul")
        self.reasons: dict[str, str] = {}
        """Why a node stays in float."""
        for node in model.nodes:
            if operator(node) in OTHER_HEAVY_OPERATORS:
                self.reasons[node.output[0]] = f"only {', '.join(PRODUCTS)} are quantized"
        for node in candidates:
            if reason := "it was asked for" if layer_name(node) in keep_float else model.obstacle(node):
                self.reasons[node.output[0]] = reason
        self.products = [node.output[0] for node in candidates if node.output[0] not in self.reasons]
        if not self.products:
            raise Error("has nothing to quantize, expected a Conv, Gemm or MatMul with constant float32 weights")
        self._rounded = Placement(model, self.products).rounded
        self._judged, self._head = split_off_head(model, self._rounded)
        self._statistics: dict[str, Statistics] = {}
        self._means: dict[str, Array] = {}
        self._trials: list[tuple[dict[str, Array], dict[str, Array]]] = []

    def calibrate(self, samples: Iterable[Sample], preprocess: Preprocess | None, *, histograms: bool) -> int:
        """Returns the number of samples."""
        model = self.model
        biased = {node.input[0] for node in map(model.producers.__getitem__, self.products) if node.op_type != "MatMul"}
        joined = {name for node in self._head if operator(node) == "Concat" for name in node.input}
        for name in sorted(self._rounded | joined - model.constants.keys()):
            self._statistics[name] = Statistics(has_histogram=histograms, has_means=name in biased)
        watched = [*self._statistics, *self._judged, *model.output_names]
        generator, count = random.Random(0), 0
        with self._network(model.build(model.nodes, {}), watched) as network:
            for count, sample in enumerate(samples, 1):
                with naming(sample.name):
                    inputs = sample.inputs(network.inputs, preprocess)
                    tensors = network.run(inputs)
                    self._observe(tensors)
                trial = (inputs, {name: tensors[name] for name in self._judged})
                if count <= TRIAL_SAMPLES:
                    self._trials.append(trial)
                elif (place := generator.randrange(count)) < TRIAL_SAMPLES:
                    self._trials[place] = trial
        self._means = {name: self._statistics[name].channel_means for name in biased}
        for value in model.outputs:
            if not value.type.tensor_type.HasField("shape"):  # which the format requires
                element_type = onnx.helper.np_dtype_to_tensor_dtype(tensors[value.name].dtype)
                value.type.CopyFrom(onnx.helper.make_tensor_type_proto(element_type, [None] * tensors[value.name].ndim))
        self.reasons.update(self._disparate_joins())
        return count

    def quantized(self, products: Collection[str], percentile: float | None) -> Any:
        """A `ModelProto`."""
        placement = Placement(self.model, products)
        ranges = {name: self._statistics[name].range(percentile) for name in placement.rounded}
        return write_qdq(self.model, placement, ranges, self._means)

    def error(self, products: Collection[str], percentile: float | None) -> float:
        """Of the worst judged tensor, relative to its spread, since an offset such as that of logits says nothing."""
        deviations = {name: Deviation() for name in self._judged}
        with self._network(self.quantized(products, percentile), self._judged) as network:
            for inputs, expected in self._trials:
                for name, found in network.run(inputs).items():
                    if found.dtype.kind == "f" and found.shape == expected[name].shape:
                        offset = _offset(expected[name])
                        deviations[name].add(expected[name] - offset, found - offset)
        return max(deviation.relative for deviation in deviations.values())

    def _network(self, proto: Any, outputs: Iterable[str]) -> Network:
        graph = translate(proto, None, {})
        return graph.finalize(outputs=outputs, input_shapes=self._input_shapes, context=self._context, precision="fp32")

    def _observe(self, tensors: Mapping[str, Array]) -> None:
        for name, statistics in self._statistics.items():
            if tensors[name].dtype == np.float32:
                statistics.add(tensors[name])
            if not statistics.is_finite and name in self._rounded:
                raise Error(f"tensor {name!r} holds NaN or infinity, expected finite values to calibrate on")

    def _disparate_joins(self) -> Iterator[tuple[str, str]]:
        for node in (node for node in self._head if operator(node) == "Concat"):
            spans = [self._statistics[name].extremes.span for name in node.input if name in self._statistics]
            narrowest, widest = min(filter(None, spans), default=0), max(spans, default=0)
            if widest > DISPARATE * narrowest:
                yield node.output[0], f"it joins values that span {narrowest:.3g} and {widest:.3g}: no scale suits both"


def _offset(array: Array) -> float:
    """Its mean, unless that would leave nothing, as of a lone score."""
    finite = array[np.isfinite(array)]
    return float(finite.mean()) if finite.size and np.ptp(finite) else 0.0
