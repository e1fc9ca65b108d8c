"""ncnn models: a `.param` text with its `.bin` weights beside it.

Each family of layers has a module. The numbers in them are ncnn's own parameter keys.
"""

from pathlib import Path

from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.ncnn import (
    blobs,
    convolution,
    detection,
    elementwise,
    movement,
    normalization,
    patches,
    pooling,
    products,
    recurrent,
    resampling,
)
from arm_compute_py.graph.importers.ncnn.builder import Builder
from arm_compute_py.graph.importers.ncnn.param import parse_layers
from arm_compute_py.graph.importers.ncnn.weights import WeightReader
from arm_compute_py.graph.importers.support import CustomOperators, Placeholder, custom_function, refuse_unsupported

FAMILIES = (
    blobs,
    convolution,
    detection,
    elementwise,
    movement,
    normalization,
    patches,
    pooling,
    products,
    recurrent,
    resampling,
)
LAYERS = {kind: translation for family in FAMILIES for kind, translation in family.LAYERS.items()}


def read(path: Path, custom: CustomOperators) -> Graph:
    try:
        layers = parse_layers(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Error(f"is not UTF-8 text, expected an ncnn .param: {error}") from error
    refuse_unsupported((layer.kind, layer.name) for layer in layers if layer.kind not in {*LAYERS, *custom})

    weights = WeightReader(path.with_suffix(".BIN" if path.suffix.isupper() else ".bin"))
    builder = Builder(weights)
    for layer in layers:
        with naming(f"line {layer.line}, {layer.kind} {layer.name!r}"):
            if layer.kind in custom:
                builder.emit_custom(layer, custom_function(custom[layer.kind], layer.attributes(), len(layer.outputs)))
            else:
                LAYERS[layer.kind](builder, layer)
                layer.refuse_unread()
    # A placeholder does not know how many of the weights are its own.
    if not any(isinstance(function, Placeholder) for function in custom.values()):
        weights.require_end()

    read_blobs = {blob for layer in layers for blob in layer.inputs}
    for blob in (blob for layer in layers for blob in layer.outputs if blob not in read_blobs):
        builder.graph.output(builder.graph.values[blob])
    return builder.graph
