"""Model files as graphs. An importer only translates: Functions do the checking, and passes the rewriting."""

import importlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from arm_compute_py.core.collector import collector_paused
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.hub import local_file
from arm_compute_py.graph.importers.support import CustomOperators, checked_operators
from arm_compute_py.graph.network import Network, NetworkOptions

FORMATS = {".onnx": "onnx", ".tflite": "tflite", ".param": "ncnn", ".gguf": "gguf"}


@collector_paused()
def read_graph(
    path: str | os.PathLike[str], operators: CustomOperators | None = None, signature: str | None = None
) -> Graph:
    """The graph in an ONNX or a TFLite file, or in an ncnn `.param` with its `.bin` beside it."""
    if not isinstance(path, str | os.PathLike):
        raise Error(f"path is {path!r:.60}, expected the path of a model file")
    with naming(path):
        try:
            return _read(local_file(path, FORMATS), checked_operators(operators), signature)
        except OSError as error:
            raise Error(f"cannot read {error.filename}: {error.strerror}") from error


def _read(path: Path, operators: CustomOperators, signature: str | None) -> Graph:
    if not path.is_file():
        raise Error("is a folder, expected a model file" if path.is_dir() else "no such file")
    if path.suffix.lower() not in FORMATS:
        raise Error(f"unknown model format, expected a name that ends in {' or '.join(FORMATS)}")
    kind = FORMATS[path.suffix.lower()]
    if signature is not None and kind != "tflite":
        raise Error(f"signature is {signature!r}, but only TFLite models have signatures")
    read = importlib.import_module(f"{__name__}.{kind}").read
    graph: Graph = read(path, operators) if signature is None else read(path, operators, signature)
    return graph


def load(
    path: str | os.PathLike[str],
    *,
    outputs: Iterable[str] | None = None,
    input_shapes: Mapping[str, Sequence[int | str]] | None = None,
    operators: CustomOperators | None = None,
    signature: str | None = None,
    state: Mapping[str, str] | None = None,
    **options: Unpack[NetworkOptions],
) -> Network:
    """Load a model, and plan it if its inputs have fixed shapes.

    Args:
        path: An `.onnx` or a `.tflite` file, or ncnn's `.param` with its `.bin` beside it. One on the Hugging Face
            Hub is `hf://OWNER/REPOSITORY[@REVISION][/FILE]`.
        outputs: Any tensors by name, instead of the model's own outputs.
        input_shapes: Other shapes for inputs, by name. A string is a dimension that may vary between runs.
        operators: A Function for each operator, by its name in the file, that is unknown or should be replaced. In the
            place of a Function may be a callable, such as its class, that makes one from a layer's attributes.
        signature: Which of a TFLite model's signatures to run. Its names are then those of the inputs and outputs.
        state: For each input that the network should feed itself, the output whose last value it gets.
        **options: `context`, or `target` and `threads` as shorthand for one, where the target "auto" picks the faster
            of the CPU and OpenCL; `preprocess`, which lets `run` take pictures; `precision`; and `optimize=False`,
            which runs every layer as it was written.
    """
    graph = read_graph(path, operators, signature)
    with naming(path):
        return graph.finalize(outputs=outputs, input_shapes=input_shapes, state=state, **options)
