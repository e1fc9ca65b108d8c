"""ONNX models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.onnx.file import RawData, not_a_model, parse_file
from arm_compute_py.graph.importers.onnx.messages import ModelProto
from arm_compute_py.graph.importers.onnx.scope import Scope, Source, opsets_of
from arm_compute_py.graph.importers.onnx.tensors import read_info
from arm_compute_py.graph.importers.support import CustomOperators, refuse_unsupported

OLDEST_OPSET = 7


def read(path: Path, custom: CustomOperators) -> Graph:
    with path.open("rb") as file:
        model, raw_data = parse_file(file)
    return translate(model, path.parent, custom, raw_data)


def parse(serialized: bytes) -> Any:
    try:
        return ModelProto.FromString(serialized)
    except DecodeError as error:
        raise not_a_model(error) from error


def translate(
    model: Any, folder: Path | None, custom: CustomOperators, raw_data: Mapping[int, RawData] | None = None
) -> Graph:
    """A `ModelProto` as a graph. With no folder, it may have no external weights."""
    opsets = opsets_of(model.opset_import)
    if not model.graph.output or not opsets:
        raise not_a_model("it has no outputs or no operator set")
    opset = opsets.get("", OLDEST_OPSET)
    if opset < OLDEST_OPSET and not all(_is_unchanged_since(node.op_type, opset) for node in model.graph.node):
        raise Error(f"uses opset {opset}, expected {OLDEST_OPSET} or later")
    source = Source(folder, model.functions, custom)
    refuse_unsupported(source.unsupported(model.graph.node, opsets))

    scope = Scope(source, Graph(), opsets)
    scope.add_initializers(model.graph, raw_data)
    for described in model.graph.input:
        if described.name not in scope.values:
            with naming(f"input {described.name!r}"):
                if (info := read_info(described)) is None:
                    raise Error("has no declared type and rank")
                scope.values[described.name] = scope.graph.input(info, described.name)
    scope.add_nodes(model.graph.node)
    for described in model.graph.output:
        value = scope.output(described.name)
        with naming(f"output {described.name!r}"):
            value.info = value.info or read_info(described)
        scope.graph.output(value, described.name)
    return scope.graph


def _is_unchanged_since(operator: str, opset: int) -> bool:
    from onnx import defs

    is_standard = isinstance(operator, str) and defs.has(operator, OLDEST_OPSET)
    return is_standard and defs.get_schema(operator, OLDEST_OPSET).since_version <= opset
