"""Max pooling with indices, and its inverse."""

from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import MaxPoolingWithIndices, MaxUnpoolingLayer
from arm_compute_py.runtime.functions.unpooling import IndexedPooling
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.families.spatial import (
    both,
    draw_picture,
    draw_sliding,
    padding_sides,
    relabelled,
    shape_in,
    sweep,
    under_each_tap,
)
from arm_compute_py.validation.values import integers, with_specials

REPEATED_AXES = {"picture": "N", "tensor": "", "plane": "NC"}


def _index_of_each(layer: IndexedPooling, shape: Shape) -> Array:
    repeated = REPEATED_AXES[layer.index_scope]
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


def _unpooled_shape(layer: MaxUnpoolingLayer, shape: Shape) -> Shape:
    extents = dict(zip(layer.layout, shape, strict=True))
    for axis, letter in enumerate("HW"):
        size, stride = both(layer.size)[axis], both(layer.stride)[axis]
        least = (extents[letter] - 1) * stride + size - sum(padding_sides(layer.padding, axis, max(size - stride, 0)))
        extents[letter] = both(layer.output_size or least)[axis]
    return shape_in(layer.layout, **extents)


@reference(MaxUnpoolingLayer)
def unpool(layer: MaxUnpoolingLayer, x: Array, indices: Array) -> Expected:
    result = np.zeros(_unpooled_shape(layer, x.shape), x.dtype)
    counted = [letter not in REPEATED_AXES[layer.index_scope] for letter in layer.layout]
    for place in np.ndindex(x.shape):
        part = result[tuple(slice(None) if counts else at for counts, at in zip(counted, place, strict=True))]
        part.flat[indices[place]] = x[place]
    return exact(result)


@cases
def pools_with_indices(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(25, 700):
        size = draw.one_of((2, 2), draw.pair(1, 4))
        layer = MaxPoolingWithIndices(
            size=size,
            ceil_mode=draw.chance(),
            index_scope=draw.one_of(*REPEATED_AXES),
            index_type=draw.one_of("int32", "uint32", "int64"),
            **draw_sliding(draw),
        )
        values = draw.one_of(None, integers(-2, 2), with_specials())
        yield Case(layer, Operand(draw_picture(draw, layer, size, draw.extent()), values=values))


@cases
def unpools(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(15, 400):
        layer = MaxUnpoolingLayer(
            layout=draw.one_of("NHWC", "NCHW"),
            size=draw.pair(2, 3),
            stride=draw.pair(1, 3),
            padding="same" if draw.chance(0.2) else draw.integer(0, 1),
            index_scope=draw.one_of(*REPEATED_AXES),
            output_size=draw.pair(5, 9) if draw.chance(0.3) else None,
        )
        shape = shape_in(
            layer.layout, N=draw.integer(1, 2), H=draw.integer(2, 5), W=draw.integer(2, 5), C=draw.extent(9)
        )
        last = int(_index_of_each(layer, _unpooled_shape(layer, shape)).max())
        indices = draw.operand(shape, draw.one_of("uint32", "int32", "int64"), integers(0, last))
        yield Case(layer, Operand(shape, draw.one_of("float32", "float32", "uint8")), indices)
