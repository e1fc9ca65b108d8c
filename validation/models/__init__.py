"""Finds the first layer of a model that a device gets wrong."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, Unpack

from arm_compute_py.core.errors import naming
from arm_compute_py.core.progress import progress_bar
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers import read_graph
from arm_compute_py.graph.network import NetworkOptions
from arm_compute_py.graph.samples import Sample
from arm_compute_py.validation.models.inquiry import Inquiry
from arm_compute_py.validation.models.report import ModelReport


def validate_model(
    model: str | os.PathLike[str] | Graph,
    inputs: Any,
    *,
    outputs: Iterable[str] | None = None,
    input_shapes: Mapping[str, Sequence[int | str]] | None = None,
    **options: Unpack[NetworkOptions],
) -> ModelReport:
    """Compare each layer with its float64 reference: alone, then fused, and then in the network that `acl.load` gives.

    Each layer is judged on the operands that the device gave it, so rounding errors do not add up.

    Args:
        model: A model's file, or a Graph.
        inputs: As for `network.run`. Any state is that of a stream's start.
        outputs, input_shapes, **options: As for `acl.load`.
    """
    graph = model if isinstance(model, Graph) else read_graph(model)
    with nullcontext() if isinstance(model, Graph) else naming(model), progress_bar("Layers") as show_progress:
        checks_passes = options.get("optimize", True)
        options["optimize"] = False
        written = graph.finalize(outputs=outputs, input_shapes=input_shapes, **options)
        given = Sample("inputs", inputs).inputs(written.inputs, written.preprocess)
        arrays = given | written.state
        written.run(given)  # refuses inputs that do not fit
        inquiry = Inquiry(written, arrays, show_progress)
        written.close()
        if inquiry.check_alone() and checks_passes:
            inquiry.check_together()
    return ModelReport(str(written.context.backend), written.precision, list(inquiry.layers.values()))
