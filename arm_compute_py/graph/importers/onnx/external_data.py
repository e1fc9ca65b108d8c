"""The files that hold a model's weights."""

from typing import Any


def external_locations(graph: Any) -> set[str]:
    """Of a `GraphProto` and the graphs in it, relative to the model's folder."""
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(attribute.t for attribute in attributes)]
    locations = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    return locations.union(*(external_locations(attribute.g) for attribute in attributes if attribute.HasField("g")))
