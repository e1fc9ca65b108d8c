"""Operators that run other subgraphs, and resource variables."""

from collections.abc import Sequence

from arm_compute_py.core.data_types import BOOL, INT64
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.functions.control import If, Loop
from arm_compute_py.graph.importers.tflite.node import Relabel, TfliteNode, translates
from arm_compute_py.graph.importers.tflite.scope import Scope
from arm_compute_py.graph.importers.tflite.tensors import Tensor
from arm_compute_py.graph.importers.tflite.variables import Variables
from arm_compute_py.graph.nodes import Model, Value
from arm_compute_py.graph.passes.constants import fold_constants


def _called(node: TfliteNode, role: str) -> int:
    """A subgraph's index has no default: only those that are written down were checked for cycles."""
    if (index := node.option(f"{role}_subgraph_index", None)) is None:
        raise Error(f"the option {role}_subgraph_index is missing")
    return int(index)


def _body_inputs(graph: Graph, tensors: Sequence[Tensor]) -> list[Value]:
    """A loop hands its body plain arrays."""
    values = [graph.input(tensor.info(tensor.name), graph.unused_name(tensor.name)) for tensor in tensors]
    return [
        graph.add(Relabel(quantization=tensor.quantization), value) if tensor.quantization else value
        for tensor, value in zip(tensors, values, strict=True)
    ]


def _body(graph: Graph, outputs: Sequence[Value], count: int) -> Model:
    if len(outputs) != count:
        raise Error(f"its subgraph has {len(outputs)} outputs, expected {count}")
    return Model(graph.inputs, graph.nodes, {f"output {index}": value for index, value in enumerate(outputs)})


@translates("IF")
def _if(node: TfliteNode) -> None:
    tensors, count = [node.tensor(index) for index in range(1, len(node.layer.inputs))], len(node.layer.outputs)
    bodies = []
    for branch in ("then", "else"):
        graph = Graph()
        results = node.scope.call(_called(node, branch), _body_inputs(graph, tensors), graph)
        bodies.append(_body(graph, results, count))
    node.move(If(count=count, bodies=tuple(bodies), captured=len(tensors)))


@translates("WHILE")
def _while(node: TfliteNode) -> None:
    """What the body only hands on is captured, so that constants stay constants and are packed once."""
    scope, body_index = node.scope, _called(node, "body")
    body, tensors = scope.source.file.subgraph(body_index), list(map(node.tensor, range(len(node.layer.inputs))))
    if not len(body.inputs) == len(body.outputs) == len(tensors):
        raise Error(f"its body has {len(body.inputs)} inputs and {len(body.outputs)} outputs, expected {len(tensors)}")
    changed = [index for index, tensor in enumerate(body.inputs) if tensor is not body.outputs[index]]
    order = [*changed, *(index for index in range(len(tensors)) if index not in changed)]

    def condition(values: Sequence[Value | None], graph: Graph) -> Value:
        results = scope.call(_called(node, "cond"), values, graph)
        if len(results) != 1:
            raise Error(f"its condition has {len(results)} outputs, expected 1")
        return results[0]

    graph = Graph()
    graph.input(TensorInfo((), INT64), "iteration")
    graph.input(TensorInfo((), BOOL), "condition")
    inner = dict(zip(order, _body_inputs(graph, [tensors[index] for index in order]), strict=True))
    results = scope.call(body_index, [inner[index] for index in range(len(tensors))], graph)
    step = _body(graph, [condition(results, graph), *(results[index] for index in changed)], len(changed) + 1)

    values = node.inputs
    if not changed:
        raise Error("its body changes nothing, so it would never end")
    loop = Loop(count=len(changed), bodies=(step,), captured=len(order) - len(changed), stacked=())
    last = node.step(loop, None, condition(values, scope.graph), *(values[index] for index in order))
    for index, value in zip(changed, last if isinstance(last, tuple) else (last,), strict=True):
        values[index] = value
    node.relabel(*values)


@translates("STABLEHLO_COMPOSITE")
def _composite(node: TfliteNode) -> None:
    """The decomposition defines it, and the other options only help to recognize it."""
    node.options("name", "composite_attributes", "composite_attributes_format", "version")
    node.relabel(*node.scope.call(_called(node, "decomposition"), node.inputs))


@translates("CALL_ONCE")
def _call_once(node: TfliteNode) -> None:
    """It gives the variables their first values, which follow from constants."""
    graph, source = Graph(), node.scope.source
    assigned = Variables(graph)
    Scope(source, graph, assigned).translate(source.file.subgraph(_called(node, "init")))
    folded = fold_constants(_body(graph, list(assigned.current.values()), len(assigned.current)))
    for key, value in zip(assigned.current, folded.outputs.values(), strict=True):
        if value.constant is None:
            raise Error(f"the first value of a variable, {value.name!r}, does not follow from constants")
        node.scope.variables.initial[key] = value


@translates("VAR_HANDLE")
def _handle(node: TfliteNode) -> None:
    container, name = ((node.option(part) or b"").decode(errors="replace") for part in ("container", "shared_name"))
    node.scope.variables.handles[node.output()] = container, name


@translates("READ_VARIABLE")
def _read(node: TfliteNode) -> None:
    node.relabel(node.scope.variables.read_resource(node.tensor(0), node.output()))


@translates("ASSIGN_VARIABLE")
def _assign(node: TfliteNode) -> None:
    variables = node.scope.variables
    variables.current[variables.resource(node.tensor(0))] = node.scope.value(node.tensor(1))
