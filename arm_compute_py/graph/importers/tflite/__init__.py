"""TFLite models, which LiteRT runs."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.support import CustomOperators
from arm_compute_py.graph.importers.tflite import operators as operators  # fills the table
from arm_compute_py.graph.importers.tflite.file import ModelFile, Signature
from arm_compute_py.graph.importers.tflite.scope import Scope, Source
from arm_compute_py.graph.importers.tflite.tensors import Tensor
from arm_compute_py.graph.importers.tflite.variables import Variables


def read(path: Path, custom: CustomOperators, signature: str | None = None) -> Graph:
    """With no signature, it is the first subgraph, and its tensors keep their own names."""
    file = ModelFile(path)
    ends = _chosen(file, signature)
    source, subgraph = Source(file, custom), file.subgraph(ends.subgraph)
    source.check(ends.subgraph)
    for name, tensor in [*ends.inputs.items(), *ends.outputs.items()]:
        if tensor.type == "COMPLEX64":
            raise Error(f"{name!r} is COMPLEX64, which is not supported for an input or an output")

    graph = Graph()
    scope = Scope(source, graph, Variables(graph))
    for name, tensor in ends.inputs.items():
        if not tensor.is_variable:
            scope.values[tensor] = graph.input(tensor.info(name), name)
    scope.translate(subgraph)
    # Converters do not know the shapes that a custom operator gives.
    unknown = {tensor for layer in subgraph.layers if layer.custom_options is not None for tensor in layer.outputs}
    for name, tensor in ends.outputs.items():
        value = scope.value(tensor)
        value.info = value.info or (None if tensor in unknown else tensor.info(name))
        graph.output(value, name)
    scope.variables.close()
    return graph


def _chosen(file: ModelFile, signature: str | None) -> Signature:
    if signature is None:
        first = file.subgraph(0)
        chosen = Signature(0, _by_name("input", first.inputs), _by_name("output", first.outputs))
    elif not file.signatures:
        raise Error(f"signature is {signature!r}, but the model has none")
    else:
        require_choice("signature", signature, file.signatures)
        chosen = file.signatures[signature]
    if not chosen.outputs:
        raise Error("has no outputs")
    return chosen


def _by_name(side: str, tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    """One that has no name of its own goes by its place."""
    uses = Counter(tensor.name for tensor in tensors)
    return {
        tensor.name if tensor.name and uses[tensor.name] == 1 else f"{tensor.name or side}:{index}": tensor
        for index, tensor in enumerate(tensors)
    }
