"""Layers that bring blobs in, or only pass them on."""

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation, of_one_blob
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.runtime.functions import Copy

SHAPE_KEYS = (2, 11, 1, 0)


def _input(builder: Builder, layer: NcnnLayer) -> None:
    """A shape that is left open is taken to be a picture's, until a layer settles it."""
    channels, depth, height, width = (max(layer.integer(key), 0) for key in SHAPE_KEYS)
    shape: list[int | str]
    if depth:
        shape = [channels or "channels", depth, height or "height", width or "width"]
    elif width and not channels:
        shape = [height, width] if height else [width]
    else:
        shape = [channels or "channels", height or "height", width or "width"]
    builder.add_input(layer, shape)


def _memory_data(builder: Builder, layer: NcnnLayer) -> None:
    shape = [layer.count(key) for key in SHAPE_KEYS if key == 0 or layer.integer(key)]
    read = layer.choice(21, "storage", {0: builder.weights.tagged, 1: builder.weights.floats}, default=1)
    builder.emit(layer, Copy(), View.adopting(read(*shape)[None]))


def _split(builder: Builder, layer: NcnnLayer) -> None:
    [x] = builder.inputs(layer, 1)
    for blob in layer.outputs:
        builder.define(layer, blob, x)


def _noop(builder: Builder, layer: NcnnLayer) -> None:
    if len(layer.outputs) > len(layer.inputs):
        raise Error(f"has {len(layer.outputs)} outputs for {len(layer.inputs)} inputs")
    for blob, value in zip(layer.outputs, builder.inputs(layer), strict=False):
        builder.define(layer, blob, value)


LAYERS: dict[str, Translation] = {
    "DeepCopy": of_one_blob(lambda layer: Copy()),
    "Input": _input,
    "MemoryData": _memory_data,
    "Noop": _noop,
    "Split": _split,
}
