"""The block formats, and the Functions that came with ggml's operators."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arm_compute_py.core.block_formats import BLOCK_FORMATS
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import Cast, GatedLinearUnit, Gather, Im2Col, SetRows
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, summed
from arm_compute_py.validation.blocks import ENCODED_VALUES, decode, encoded
from arm_compute_py.validation.families.activation import activate
from arm_compute_py.validation.families.spatial import (
    both,
    draw_picture,
    draw_sliding,
    relabelled,
    sweep,
    under_each_tap,
)
from arm_compute_py.validation.values import integers, normal


def _draw_rows(draw: Draw, name: str, *outer: int) -> Shape:
    return (*outer, draw.integer(1, 3) * BLOCK_FORMATS[name].length)


@cases
def block_casts(draw: Draw) -> Iterator[Case]:
    for name in BLOCK_FORMATS:
        for _ in draw.times(1, 20):
            shape = _draw_rows(draw, name, *draw.shape(draw.integer(0, 2), size=12))
            yield Case(Cast(draw.one_of("float32", "float32", "float16")), Operand(shape, name))
            yield Case(Cast(name), Operand(shape, draw.one_of("float32", "float32", "float16"), ENCODED_VALUES))
    yield Case(Cast("float32"), Operand((0, 32), "q4_0"))
    yield Case(Cast("q4_k"), (3, 0))


@cases
def gathered_blocks(draw: Draw) -> Iterator[Case]:
    for name in BLOCK_FORMATS:
        for _ in draw.times(1, 20):
            shape = _draw_rows(draw, name, *draw.shape(draw.integer(1, 2), size=12))
            layer = Gather(axis=draw.one_of(0, -2, -2, -1), out_of_range=draw.one_of("error", "zero"))
            indices = integers(0, shape[layer.axis] - (layer.out_of_range == "error"))
            yield Case(
                layer, draw.operand(shape, name), Operand(draw.shape(draw.integer(0, 2), size=9), "int32", indices)
            )


@reference(GatedLinearUnit)
def gated_linear_unit(layer: GatedLinearUnit, x: Array, values: Array | None = None) -> Expected:
    first, second = np.split(x, 2, -1) if values is None else (x, values)
    gate, passed = (second, first) if layer.swapped else (first, second)
    return summed(activate(layer.activation, gate) * passed, 2, np.abs(passed))


@cases
def gated_linear_units(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(20, 400):
        layer = GatedLinearUnit(draw.one_of("relu", "swish", "gelu", "gelu_tanh", "logistic"), swapped=draw.chance())
        shape, dtype = draw.shape(), draw.one_of("float32", "float32", "float16")
        if draw.chance():
            yield Case(layer, Operand(shape, dtype, normal(3)), Operand(shape, dtype))
        else:
            yield Case(layer, Operand((*shape[:-1], 2 * shape[-1]), dtype, normal(3)))


@reference(Im2Col)
def im2col(layer: Im2Col, x: Array) -> Expected:
    image = relabelled(x, layer.layout, "NHWC")
    rows, columns = (sweep(layer, axis, image.shape[1 + axis], both(layer.size)[axis]) for axis in (0, 1))
    patches = np.stack(list(under_each_tap(image, rows, columns, 0)), axis=-1 if layer.layout == "NCHW" else -2)
    return exact(patches.reshape(*patches.shape[:3], -1))


@cases
def patches(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(20, 400):
        size, dtype = draw.pair(1, 4), draw.one_of("float32", "float32", "float16", "int8")
        layer = Im2Col(size, **draw_sliding(draw))
        if dtype == "float32" and draw.chance(0.3):
            layer = replace(layer, output_dtype="float16")
        yield Case(layer, Operand(draw_picture(draw, layer, size, draw.extent(9), room=6), dtype))


def with_rows_set(x: Array, places: Array, rows: Array) -> Expected:
    """Each of `places` is the index of a row within its own matrix, or else is skipped. The last of equal ones wins."""
    is_blocks = bool(x.dtype.names)
    result, new = (decode(x), encoded(rows, x.dtype)) if is_blocks else (x.copy(), exact(rows))
    usual_errors = np.zeros(result.shape)
    for row in np.ndindex(places.shape):
        if 0 <= places[row] < x.shape[-2]:
            result[*row[:-1], places[row]] = new.values[row]
            usual_errors[*row[:-1], places[row]] = new.scale
    return replace(new, values=result, scale=usual_errors)


@reference(SetRows)
def set_rows(layer: SetRows, x: Array, indices: Array, rows: Array) -> Expected:
    places = np.tile(indices, [whole // own for whole, own in zip(rows.shape, indices.shape, strict=False)])
    wraps = (places < 0) & (layer.out_of_range == "error")
    return with_rows_set(x, places + x.shape[-2] * wraps, rows)


@cases
def rows_set(draw: Draw) -> Iterator[Case]:
    for dtype in ("float32", "float32", "float16", "int32", *BLOCK_FORMATS):
        for _ in draw.times(1 if dtype in BLOCK_FORMATS else 3, 30):
            layer = SetRows(out_of_range=draw.one_of("error", "skip"))
            shared = [draw.integer(1, 2) for _ in range(draw.integer(0, 2))]
            batch, (height, count) = [extent * draw.integer(1, 2) for extent in shared], draw.pair(1, 4)
            [width] = _draw_rows(draw, dtype) if dtype in BLOCK_FORMATS else [draw.extent()]
            places = integers(-height, height - (layer.out_of_range == "error"))
            indices = draw.operand((*shared, count), draw.one_of("int32", "int64"), places)
            shape = (*batch, count, width)
            rows = Operand(shape, dtype) if dtype == "int32" else Operand(shape, values=ENCODED_VALUES)
            yield Case(layer, Operand((*batch, height, width), dtype), indices, rows)
