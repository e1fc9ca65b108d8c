"""Small valid models: those that the importers' tests compare with other runtimes, and ONNX's own node tests."""

import importlib
import inspect
import itertools
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import hypothesis
import numpy as np
import pytest

MAX_BYTES = 1 << 16

hypothesis.settings.register_profile("seeds", max_examples=4, derandomize=True, deadline=None, phases=["generate"])
hypothesis.settings.load_profile("seeds")


@dataclass(frozen=True)
class Sample:
    model: bytes
    inputs: list
    """Arrays, in the order of the model's inputs."""
    weights: bytes | None = None

    @property
    def nbytes(self):
        return len(self.model) + len(self.weights or b"") + sum(array.nbytes for array in self.inputs)


def seeds(kind):
    found = {"onnx": _onnx, "tflite": _tflite, "ncnn": _ncnn}[kind]()
    return [sample for sample in found if sample.nbytes <= MAX_BYTES]


def _onnx():
    from onnx.backend.test.case.node import collect_testcases
    from onnx_models import model_of
    from test_onnx_standard import as_arrays, is_in_scope

    def compared(nodes, inputs, constants=None, **unused):
        inputs = inputs[0] if isinstance(inputs, list) else inputs
        model = model_of(nodes if isinstance(nodes, list) else [nodes], inputs, constants)
        return Sample(model.SerializeToString(), list(inputs.values()))

    # The operators that the tests of this project add are few, so each counts many times.
    own = _recorded("test_onnx_contributed", "compare", compared) + _recorded("test_onnx_dynamic", "agree", compared)
    return 5 * own + [
        Sample(case.model.SerializeToString(), list(map(np.asarray, as_arrays(case.data_sets[0][0]))))
        for case in filter(is_in_scope, collect_testcases(None))
    ]


def _tflite():
    from tflite_models import Layer, Subgraph, serialize

    def compared(folder, first, *others, **unused):
        first = Subgraph([first]) if isinstance(first, Layer) else first
        return Sample(serialize(first, *others), [tensor.array for tensor in first.inputs])

    modules = ("test_tflite_operators", "test_streaming")
    return [sample for module in modules for sample in _recorded(module, "assert_agrees", compared)]


def _ncnn():
    from ncnn_models import input_layer, param_text, seeded_weights

    def compared(lines, weights=None, tolerance=None, **given):
        inputs = {name: np.ones(x, np.float32) if isinstance(x, tuple) else x for name, x in given.items()}
        text = param_text([*(input_layer(name, x.shape) for name, x in inputs.items()), *lines])
        return Sample(text.encode(), list(inputs.values()), seeded_weights(text) if weights is None else weights)

    modules = ("test_ncnn_layers", "test_ncnn_families")
    return [sample for module in modules for sample in _recorded(module, "check", compared)]


def _recorded(module_name, comparison, as_sample):
    """Runs the tests that call `comparison`, a function or a fixture, with one that only keeps its model."""
    module, samples = importlib.import_module(module_name), []

    def record(*arguments, **options):
        samples.append(as_sample(*arguments, **options))
        return mock.MagicMock()

    with mock.patch.object(module, comparison, record), tempfile.TemporaryDirectory() as folder:
        for name, test in list(vars(module).items()):
            if name.startswith("test_") and f"{comparison}(" in inspect.getsource(test):
                fixtures = {comparison: record, "tmp_path": Path(folder), "context": None}
                wanted = {key: fixtures[key] for key in inspect.signature(test).parameters if key in fixtures}
                for arguments in _parametrizations(test):
                    with suppress(Exception, pytest.fail.Exception):  # it may go on to look at the results
                        test(**wanted, **arguments)
    assert samples, f"no test in {module_name} calls {comparison}"
    return samples


def _parametrizations(test):
    axes = []
    for mark in getattr(test, "pytestmark", []):
        if mark.name == "parametrize":
            names, rows = mark.args
            axes.append(
                [{names: row} if isinstance(names, str) else dict(zip(names, row, strict=True)) for row in rows]
            )
    return [{key: value for part in parts for key, value in part.items()} for parts in itertools.product(*axes)]
