"""Translates lists of nodes: a model's graph, the graphs inside its nodes, and the bodies of functions."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph import passes
from arm_compute_py.graph.control import Inlined
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.onnx.file import RawData
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operators import translation_of
from arm_compute_py.graph.importers.onnx.tensors import element_type, read_constant, read_info, type_proto
from arm_compute_py.graph.importers.support import CustomOperators, custom_function, refuse_unsupported
from arm_compute_py.graph.nodes import Model, Node, Value
from arm_compute_py.runtime.functions import Copy

MAX_NESTING = 24
MAX_NODES = 2**20
# Equal constants up to this size become one, so that the arithmetic on shapes that uses them is done once.
MAX_SHARED_BYTES = 64
CACHED_BODIES = 128
FOR_TRAINING = ("Bernoulli", "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")


def opsets_of(imports: Iterable[Any]) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in imports}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _operator(node: Any) -> str:
    return f"{node.domain}.{node.op_type}" if _domain(node.domain) else str(node.op_type)


def _name(node: Any) -> str:
    return str(node.name or next(iter(node.output), ""))


def _graphs_in(node: Any) -> list[Any]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


class Source:
    """What all the scopes of one file share."""

    def __init__(self, folder: Path | None, functions: Iterable[Any], custom: CustomOperators) -> None:
        self.folder = folder
        self.custom = custom
        self.producers: dict[Value | None, Node] = {}
        self._functions = {(_domain(body.domain), body.name, body.overload): body for body in functions}
        self._function_sizes: dict[int, int] = {}
        self._small_constants: dict[object, View] = {}

    def function(self, node: Any) -> Any:
        """The model's own definition of the node's operator, or None."""
        return self._functions.get((_domain(node.domain), node.op_type, node.overload))

    def shared(self, view: View) -> View:
        if view.storage.nbytes > MAX_SHARED_BYTES:
            return view
        return self._small_constants.setdefault((view.dtype, view.shape, view.value.tobytes()), view)

    def unsupported(self, nodes: Iterable[Any], opsets: Mapping[str, int]) -> list[tuple[str, str]]:
        """The operator and the name of each such node. A model past the limits is refused before it is expanded."""
        found: list[tuple[str, str]] = []
        if self._size(nodes, opsets, 0, found) > MAX_NODES:
            raise Error(f"has more than the limit of {MAX_NODES:,} nodes, once its functions are expanded")
        return found

    def _size(
        self, nodes: Iterable[Any], opsets: Mapping[str, int], depth: int, unsupported: list[tuple[str, str]]
    ) -> int:
        _require_depth(depth)
        total = 0
        for node in nodes:
            total += 1 + sum(self._size(graph.node, opsets, depth + 1, unsupported) for graph in _graphs_in(node))
            if _operator(node) in self.custom:
                continue
            if body := self.function(node):
                if id(body) not in self._function_sizes:
                    inner = {**opsets, **opsets_of(body.opset_import)}
                    self._function_sizes[id(body)] = self._size(body.node, inner, depth + 1, unsupported)
                total += self._function_sizes[id(body)]
            elif not translation_of(_operator(node)) and not _standard_schema(node, opsets):
                unsupported.append((_operator(node), _name(node)))
        return total


def _require_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise Error(f"its graphs and functions nest past the limit of {MAX_NESTING}, or a function calls itself")


@dataclass
class Scope:
    source: Source
    graph: Graph
    opsets: Mapping[str, int]
    values: dict[str, Value] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """The attributes that the function in hand was called with."""
    prefix: str = ""
    """Of the names of a function's nodes."""
    absent: frozenset[str] = frozenset()
    """The function's inputs that its caller left out."""
    depth: int = 0

    def add_initializers(self, proto: Any, raw_data: Mapping[int, RawData] | None = None) -> None:
        sparse = [(tensor.values.name, tensor) for tensor in proto.sparse_initializer]
        for index, (name, tensor) in enumerate([*((tensor.name, tensor) for tensor in proto.initializer), *sparse]):
            with naming(f"initializer {name!r}"):
                self.bind_constant(name, read_constant(tensor, self.source.folder, (raw_data or {}).get(index)))

    def add_nodes(self, protos: Iterable[Any]) -> None:
        _require_depth(self.depth)
        for proto in protos:
            name = self.prefix + _name(proto)
            with naming(f"{proto.op_type} {name!r}"):
                self._add_node(OnnxNode(self, proto, name, self.opsets.get(_domain(proto.domain), 1)))

    def input(self, name: str) -> Value | None:
        if not name or name in self.absent:
            return None
        if name not in self.values:
            raise Error(f"no earlier node computes its input {name!r}")
        return self.values[name]

    def output(self, name: str) -> Value:
        if name not in self.values:
            raise Error(f"no node computes the output {name!r}")
        return self.values[name]

    def name_in_graph(self, name: str) -> str:
        """A function's tensors are in its caller's graph, and a subgraph's may hide those outside it."""
        is_own = name and not self.prefix and not (self.depth and name in self.graph.values)
        return name if is_own else self.graph.unused_name(f"{self.prefix}{name}")

    def bind_constant(self, name: str, view: View) -> None:
        self.values[name] = self.graph.constant(self.source.shared(view), self.name_in_graph(name))

    def attributes_of(self, proto: Any) -> dict[str, Any]:
        """By name, as protos. Those that refer to the function's own are looked up, and may then be missing."""
        found = {
            item.name: self.arguments.get(item.ref_attr_name) if item.ref_attr_name else item
            for item in proto.attribute
        }
        return {name: item for name, item in found.items() if item is not None}

    def bodies(self, protos: Sequence[Any]) -> tuple[tuple[Model, ...], list[Value]]:
        """A node's subgraphs, and the values of this scope that any of them reads."""
        names = [name for name in dict.fromkeys(_names_read(protos)) if name in self.values]
        return tuple(self._body(proto, names) for proto in protos), [
            self.values[name] for name in names if not self.values[name].constant
        ]

    def _body(self, proto: Any, outer_names: Sequence[str]) -> Model:
        inner = replace(self, graph=Graph(), values={}, depth=self.depth + 1)
        captured = []
        for name in outer_names:
            if constant := self.values[name].constant:
                inner.bind_constant(name, constant)
            else:
                captured.append(inner.add_parameter(name))
        own = [inner.add_parameter(described.name) for described in proto.input]
        inner.add_initializers(proto)
        inner.add_nodes(proto.node)
        outputs = [inner.graph.add(Copy(), inner.output(described.name)) for described in proto.output]
        for value, described in zip(outputs, proto.output, strict=True):
            code = described.type.tensor_type.elem_type
            value.info = read_info(described) or (TensorInfo((), element_type(code)) if code else None)
        return inner.as_model([*own, *captured], outputs)

    def add_parameter(self, name: str) -> Value:
        """An input of a body, whose shape and type are those of whatever it is given."""
        value = Value(self.name_in_graph(name))
        self.values[name] = self.graph.values[value.name] = value
        return value

    def as_model(self, inputs: Iterable[Value], outputs: Iterable[Value]) -> Model:
        by_place = {f"output {index}": value for index, value in enumerate(outputs)}
        return Model({value.name: value for value in inputs}, self.graph.nodes, by_place)

    def _add_node(self, node: OnnxNode) -> None:
        operator = _operator(node.proto)
        if operator in self.source.custom:
            node.emit(custom_function(self.source.custom[operator], node.plain_attributes(), len(node.outputs)))
        elif body := self.source.function(node.proto):
            self.call(node, body)
        elif translate := translation_of(operator):
            translate(node)
            node.refuse_unread()
        else:
            self.defer_to_standard(node)

    def call(self, node: OnnxNode, body: Any, defaults: Iterable[Any] = ()) -> None:
        """Puts a function's nodes in the place of the one that calls it."""
        if len(node.inputs) > len(body.input) or len(node.outputs) > len(body.output):
            raise Error(f"has more inputs or outputs than the {len(body.input)} and {len(body.output)} of its function")
        given = {name: value for name, value in zip(body.input, node.inputs, strict=False) if value}
        inner = Scope(
            self.source,
            self.graph,
            {**self.opsets, **opsets_of(body.opset_import)},
            given,
            ChainMap(self.attributes_of(node.proto), {item.name: item for item in [*defaults, *body.attribute_proto]}),
            f"{node.name}/",
            frozenset(body.input) - given.keys(),
            self.depth + 1,
        )
        inner.add_nodes(body.node)
        node.finish(
            *(inner.output(name) if wanted else None for name, wanted in zip(body.output, node.outputs, strict=False))
        )

    def defer_to_standard(self, node: OnnxNode) -> None:
        """Leaves a node to the body that the standard gives its operator, which may depend on types and shapes."""
        import onnx

        if not (schema := _standard_schema(node.proto, self.opsets)):
            raise Error("its operator is not supported in this opset")
        node.ignore(*schema.attributes)
        node.refuse_unread()
        if not schema.min_input <= len(node.inputs) <= schema.max_input or not all(node.inputs[: schema.min_input]):
            raise Error(f"has {sum(map(bool, node.inputs))} inputs, expected {schema.min_input} to {schema.max_input}")
        for name in (name for name, attribute in schema.attributes.items() if attribute.required):
            node.get(name)
        inputs = [f"input {index}" if value else "" for index, value in enumerate(node.inputs)]
        outputs = [f"output {index}" if name else "" for index, name in enumerate(node.outputs)]
        call = onnx.helper.make_node(node.proto.op_type, inputs, outputs, node.name, domain=schema.domain)
        for name, attribute in self.attributes_of(node.proto).items():
            if name not in schema.attributes:
                raise Error(f"has the attribute {name}, which its operator lacks in this opset")
            if attribute.type != schema.attributes[name].type.value:
                raise Error(f"attribute {name} has the wrong type, expected {schema.attributes[name].type.name}")
            call.attribute.append(attribute)
            call.attribute[-1].name = name
        node.outputs = [name for name in node.outputs if name]
        opsets = tuple(self.opsets.items())
        node.emit(StandardFunction(count=len(node.outputs), call=call.SerializeToString(), opsets=opsets))


def _names_read(graphs: Iterable[Any]) -> Iterator[str]:
    for graph in graphs:
        for node in graph.node:
            yield from node.input
            yield from _names_read(_graphs_in(node))
        yield from (described.name for described in graph.output)


def _standard_schema(node: Any, opsets: Mapping[str, int]) -> Any:
    """That of an operator which the standard defines by others, or None."""
    import onnx

    domain = _domain(node.domain)
    if node.op_type in FOR_TRAINING or not (isinstance(node.op_type, str) and isinstance(domain, str)):
        return None
    version = min(max(opsets.get(domain, 1), 1), 2**16)
    if not onnx.defs.has(node.op_type, version, domain):
        return None
    schema: Any = onnx.defs.get_schema(node.op_type, version, domain)
    return schema if schema.has_function or schema.has_context_dependent_function else None


@dataclass(frozen=True, kw_only=True)
class StandardFunction(Inlined):
    call: bytes
    """The serialized node."""
    opsets: tuple[tuple[str, int], ...]

    def body_for(self, operands: Sequence[View | None]) -> Model:
        return _standard_body(self, tuple(type_proto(view).SerializeToString() for view in operands))


@lru_cache(CACHED_BODIES)
def _standard_body(function: StandardFunction, types: tuple[bytes, ...]) -> Model:
    import onnx

    call, opsets = onnx.NodeProto.FromString(function.call), dict(function.opsets)
    schema = _standard_schema(call, opsets)
    versions = schema.all_function_opset_versions
    version = max((found for found in versions if found <= opsets.get(schema.domain, 1)), default=versions[0])
    try:
        if version in schema.context_dependent_function_opset_versions:
            serialized = schema.get_context_dependent_function_with_opset_version(version, function.call, types)
        else:
            serialized = schema.get_function_with_opset_version(version)
    except (RuntimeError, ValueError, IndexError, onnx.shape_inference.InferenceError) as error:
        raise Error(f"{call.op_type} does not take these operands and attributes: {error}") from error
    body = onnx.FunctionProto.FromString(serialized)
    if not body.node:
        raise Error(f"{call.op_type} is not supported with these operands and attributes")

    scope = Scope(Source(None, (), {}), Graph(), opsets)
    refuse_unsupported(scope.source.unsupported(body.node, {**opsets, **opsets_of(body.opset_import)}))
    inputs = [scope.add_parameter(name) for name in call.input if name]
    defaults = [attribute.default_value for attribute in schema.attributes.values() if attribute.default_value.type]
    scope.call(OnnxNode(scope, call, call.name, version), body, defaults)
    return passes.optimize(scope.as_model(inputs, [scope.output(name) for name in call.output if name]))
