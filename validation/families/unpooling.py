"""Max pooling with indices, and its inverse."""

from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import MaxPoolingWithIndices
from arm_compute_py.runtime.functions.unpooling import IndexedPooling
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.families.spatial import (
    both,
    draw_picture,
    draw_sliding,
    relabelled,
    sweep,
    under_each_tap,
)
from arm_compute_py.validation.values import integers, with_specials

SCOPES = ("picture", "tensor", "plane")


def _index_of_each(layer: IndexedPooling, shape: Shape) -> Array:
    repeated = {"picture": "N", "tensor": "", "plane": "NC"}[layer.index_scope]
    counted = [1 if letter in repeated else extent for letter, extent in zip(layer.layout, shape, strict=True)]
    return np.broadcast_to(np.arange(np.prod(counted)).reshape(counted), shape)


@reference(MaxPoolingWithIndices)
def pool_with_indices(layer: MaxPoolingWithIndices, x: Array) -> tuple[Expected, Expected]:
    image, places = (relabelled(array, layer.layout, "NHWC") for array in (x, _index_of_each(layer, x.shape)))
    rows, columns = (
        sweep(layer, axis, image.shape[axis + 1], both(layer.size)[axis], ceil_mode=layer.ceil_mode) for axis in (0, 1)
    )
    taps = np.stack(list(under_each_tap(image, rows, columns, -np.inf)))
    indices = np.stack(list(under_each_tap(places, rows, columns, -1)))
    maxima = taps.max(axis=0)
    first = (((taps == maxima) | np.isnan(taps)) & (indices >= 0)).argmax(axis=0, keepdims=True)
    [found] = np.take_along_axis(indices, first, axis=0).astype(layer.index_type)
    return exact(relabelled(maxima, "NHWC", layer.layout)), exact(relabelled(found, "NHWC", layer.layout))


@cases
def pools_with_indices(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(25, 700):
        size = draw.one_of((2, 2), draw.pair(1, 4))
        layer = MaxPoolingWithIndices(
            size=size,
            ceil_mode=draw.chance(),
            index_scope=draw.one_of(*SCOPES),
            index_type=draw.one_of("int32", "uint32", "int64"),
            **draw_sliding(draw),
        )
        values = draw.one_of(None, integers(-2, 2), with_specials())
        yield Case(layer, Operand(draw_picture(draw, layer, size, draw.extent()), values=values))
