"""`acl.quantize`: float ONNX to int8 ONNX."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error, naming, require_choice, require_instance
from arm_compute_py.core.files import is_same_file, write_atomically
from arm_compute_py.core.progress import tracked
from arm_compute_py.graph.hub import local_file
from arm_compute_py.graph.importers import read_graph
from arm_compute_py.graph.preprocess import Preprocess
from arm_compute_py.graph.samples import read_samples
from arm_compute_py.runtime.context import Context, given_or_default

METHODS = ("auto", "minmax", "percentile")
DEFAULT_PERCENTILE = 99.999
TRIED_PERCENTILES = (None, 99.9999, 99.999, 99.99)
# Clipping costs more on new data than on the samples that it was fitted to, so it must win by this factor.
CLIPPING_HANDICAP = 2
DEFAULT_TOLERANCE = 0.1


@dataclass(frozen=True)
class FloatLayer:
    name: str
    operator: str
    reason: str


@dataclass(frozen=True)
class QuantizationReport:
    path: str
    size: int
    """In bytes."""
    samples: int
    method: str
    percentile: float | None
    folded_normalizations: int
    integer_layers: list[str]
    """The convolutions and matrix products."""
    float_layers: list[FloatLayer]
    error: float
    """At the worst of the model's last sums, relative to its spread, on a few of the calibration samples."""


def quantize(
    model: str | os.PathLike[str],
    output: str | os.PathLike[str],
    data: Any,
    *,
    preprocess: Preprocess | None = None,
    method: str = "auto",
    percentile: float | None = None,
    tolerance: float | None = DEFAULT_TOLERANCE,
    keep_float: Iterable[str] = (),
    input_shapes: Mapping[str, Sequence[int | str]] | None = None,
    context: Context | None = None,
) -> QuantizationReport:
    """Calibrate a float ONNX model, and write it as QDQ ONNX with uint8 tensors and per-channel int8 weights.

    Args:
        model: An `.onnx` file.
        output: Another `.onnx` file. Its inputs and outputs stay float.
        data: A folder of pictures, `.npy` or `.npz` files, or any iterable of inputs, which is read once.
        preprocess: How pictures become inputs. They need one.
        method: "minmax" covers every value that was seen, and "percentile" leaves out the rarest. "auto" is min-max,
            unless one of a few percentiles halves the error.
        percentile: Over 50 and at most 100. Giving one chooses that method.
        tolerance: While the relative error is above this, the most sensitive layers go back to float, up to a quarter
            of them. None quantizes them all.
        keep_float: The names of more layers to leave in float.
        input_shapes: Shapes to calibrate with, as for `acl.load`. The written model keeps its own.
        context: Where to run the model.
    """
    percentiles = _percentiles(method, percentile)
    if not (tolerance is None or (isinstance(tolerance, int | float) and tolerance >= 0)):
        raise Error(f"tolerance is {tolerance!r}, expected a relative error such as {DEFAULT_TOLERANCE}, or None")
    if preprocess is not None:
        require_instance("preprocess", preprocess, Preprocess)
    with naming(model):
        model = local_file(model, [".onnx"]) if isinstance(model, str) else model
    _check_paths(model, output)

    # Here, since they import onnx.
    from arm_compute_py.graph.quantizer.float_model import layer_name
    from arm_compute_py.graph.quantizer.job import Job
    from arm_compute_py.graph.quantizer.sensitivity import sensitive_products

    with naming(model):
        names = [keep_float] if isinstance(keep_float, str) else list(keep_float)
        job = Job(Path(model), names, input_shapes, given_or_default(context))
    if any(is_same_file(output, path) for path in job.model.weight_files):
        raise Error(f"{output}: holds the model's weights, expected another file to write")
    with read_samples(data, "Calibrating") as samples:
        count = job.calibrate(samples, preprocess, histograms=any(percentiles))
    with tracked(percentiles, "Choosing ranges") as candidates:
        errors = {candidate: job.error(job.products, candidate) for candidate in candidates}
    chosen, error = min(errors.items(), key=lambda entry: entry[1] * (CLIPPING_HANDICAP if entry[0] else 1))
    if tolerance is not None and error > tolerance:
        sensitive, error = sensitive_products(job.products, partial(job.error, percentile=chosen), tolerance)
        for name, alone in sensitive.items():
            job.reasons[name] = f"it is sensitive: quantized alone, it causes an error of {alone:.1%}"
    products = [name for name in job.products if name not in job.reasons]
    serialized = job.quantized(products, chosen).SerializeToString()
    write_atomically(output, serialized)

    return QuantizationReport(
        path=str(output),
        size=len(serialized),
        samples=count,
        method="percentile" if chosen else "minmax",
        percentile=chosen,
        folded_normalizations=job.model.folded_count,
        integer_layers=[layer_name(job.model.producers[name]) for name in products],
        float_layers=[
            FloatLayer(layer_name(node), node.op_type, job.reasons[node.output[0]])
            for node in job.model.nodes
            if node.output[0] in job.reasons
        ],
        error=error,
    )


def _percentiles(method: str, percentile: float | None) -> Sequence[float | None]:
    """Those to try. None is min-max."""
    require_choice("method", method, METHODS)
    if percentile is None:
        return TRIED_PERCENTILES if method == "auto" else [None if method == "minmax" else DEFAULT_PERCENTILE]
    if method == "minmax":
        raise Error("a percentile is given, but the method is 'minmax'")
    if not (isinstance(percentile, int | float) and 50 < percentile <= 100):
        raise Error(f"percentile is {percentile!r}, expected over 50 and at most 100, such as {DEFAULT_PERCENTILE}")
    return [percentile]


def _check_paths(model: str | os.PathLike[str], output: str | os.PathLike[str]) -> None:
    for name, path in (("model", model), ("output", output)):
        if not (isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".onnx"):
            raise Error(f"{name} is {str(path)!r:.200}, expected the path of an .onnx file")
    read_graph(model)  # refuses what cannot be run, in the model's own terms
    if is_same_file(output, model):
        raise Error(f"{output}: is the model itself, expected another file to write")
