"""ONNX models."""

from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from onnx import load_model_from_string

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operators import OPERATORS
from arm_compute_py.graph.importers.onnx.tensors import read_constant, read_info
from arm_compute_py.graph.importers.support import refuse_unsupported

STANDARD_DOMAINS = ("", "ai.onnx")
OLDEST_OPSET = 7


def read(path: Path) -> Graph:
    model = _parse(path)
    opset = max((entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS), default=None)
    if not model.graph.output or opset is None:
        raise Error("is truncated, or not an ONNX model: it has no outputs or no operator set")
    refuse_unsupported((_operator(node), _name(node)) for node in model.graph.node if _operator(node) not in OPERATORS)
    if opset < OLDEST_OPSET:
        raise Error(f"uses opset {opset}, expected {OLDEST_OPSET} or later")
    if model.graph.sparse_initializer:
        raise Error("has sparse initializers, which are not supported")

    graph = Graph()
    for tensor in model.graph.initializer:
        with naming(f"initializer {tensor.name!r}"):
            graph.constant(read_constant(tensor, path.parent), tensor.name)
    for source in model.graph.input:
        if source.name not in graph.values:
            with naming(f"input {source.name!r}"):
                if (info := read_info(source)) is None:
                    raise Error("has no declared type and rank")
                graph.input(info, source.name)
    for node in model.graph.node:
        with naming(f"{node.op_type} {_name(node)!r}"):
            translated = OnnxNode(graph, node, _name(node), opset, path.parent)
            OPERATORS[node.op_type](translated)
            translated.refuse_unread()
    for output in model.graph.output:
        if output.name not in graph.values:
            raise Error(f"no node computes the output {output.name!r}")
        value = graph.values[output.name]
        value.info = value.info or read_info(output)
        graph.output(value)
    return graph


def _parse(path: Path) -> Any:
    try:
        return load_model_from_string(path.read_bytes())
    except DecodeError as error:
        raise Error(f"is truncated, or not an ONNX model: {error}") from error


def _operator(node: Any) -> str:
    return str(node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}")


def _name(node: Any) -> str:
    return str(node.name or next(iter(node.output), ""))
