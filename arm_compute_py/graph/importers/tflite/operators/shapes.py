"""Shapes, and the operators that only move elements."""

from dataclasses import replace
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import INT64
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions import shapes as shared
from arm_compute_py.graph.importers.functions.base import Ints, Movement, expanded, integer, integers, number
from arm_compute_py.graph.importers.tflite.node import OPERATORS, Relabel, TfliteNode, computes, moves, translates
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_integers, require_shape
from arm_compute_py.runtime.program import Program, broadcast_shapes


def pairs(name: str, view: View, count: int) -> tuple[Any, ...]:
    """(before, after) for each of so many axes."""
    require_shape((count, 2), **{name: view})
    amounts = checked_integers(name, integers(name, view), minimum=0)
    return tuple(zip(amounts[::2], amounts[1::2], strict=True))


def dilated(program: Program, x: View, steps: Ints, value: float) -> View:
    """With the elements of each axis that far apart, and `value` between them."""
    steps = checked_integers("dilations", steps, x.rank, minimum=1)
    singles = x[(slice(None), None) * x.rank]
    cells = functions.PadLayer(tuple(pair for step in steps for pair in ((0, 0), (0, step - 1))), value=value)
    shape = [extent * step for extent, step in zip(x.shape, steps, strict=True)]
    return program.reshape(cells.lower(program, singles), shape)[tuple(slice(1 - step or None) for step in steps)]


def reinterpreted(program: Program, x: View, dtype: str) -> View:
    """The same bytes. A last axis comes or goes where the widths differ. They are copied, so each has one type."""
    width = np.dtype(dtype).itemsize
    if width > x.dtype.itemsize and x.shape[-1:] != (width // x.dtype.itemsize,):
        raise Error(f"x is {x.info}, expected a last axis that fills one {dtype}")
    parts = (x.dtype.itemsize // width,) * (width < x.dtype.itemsize)
    result = View.empty(x.shape[:-1] if width > x.dtype.itemsize else x.shape + parts, np.dtype(dtype))
    program.add(CopyKernel(x, replace(View.empty(x.shape, x.dtype), storage=result.storage)))
    return result


@translates("RESHAPE")
def _reshape(node: TfliteNode) -> None:
    """The shape is an input, or in early files an option, where (0,) means a scalar."""
    shape = node.option("new_shape", ())
    if node.has(1) and len(node.tensor(1).shape) == 1:
        node.move(shared.Reshape(allowzero=1))
    else:
        node.move(functions.ReshapeLayer(() if shape == (0,) else shape), node.input(0))


class Transpose(Movement):
    static = (1,)

    def lower(self, program: Program, x: View, order: View) -> View:
        return functions.Permute(integers("order", order)).lower(program, x)


class Reverse(Movement):
    static = (1,)

    def lower(self, program: Program, x: View, axes: View) -> View:
        return functions.Reverse(axes=integers("axes", axes)).lower(program, x) if axes.size else x


class Slice(Movement):
    """A size of -1 is the rest of its axis."""

    static = (1, 2)

    def lower(self, program: Program, x: View, begin: View, size: View) -> View:
        starts = checked_integers("begin", integers("begin", begin), x.rank, minimum=0)
        sizes = checked_integers("size", integers("size", size), x.rank, minimum=-1)
        if any(start + max(count, 0) > extent for start, count, extent in zip(starts, sizes, x.shape, strict=True)):
            raise Error(f"begin is {starts} and size {sizes}, which reach past shape {x.shape}")
        ends = (None if count == -1 else start + count for start, count in zip(starts, sizes, strict=True))
        return x[tuple(map(slice, starts, ends))]


class StridedSlice(Movement):
    """With `offset`, each end counts from its beginning."""

    static = (1, 2, 3)

    layer: functions.StridedSlice
    offset: bool

    def lower(self, program: Program, x: View, begin: View, end: View, strides: View) -> View:
        require_shape(begin.shape, end=end, strides=strides)
        starts, ends = integers("begin", begin), integers("end", end)
        if self.offset:
            ends = tuple(map(sum, zip(starts, ends, strict=True)))
        return replace(self.layer, starts=starts, ends=ends, steps=integers("strides", strides)).lower(program, x)


@translates("STRIDED_SLICE")
def _strided_slice(node: TfliteNode) -> None:
    masks = node.options("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
    node.move(StridedSlice(layer=functions.StridedSlice(starts=(), ends=(), **masks), offset=node.option("offset")))


class Split(Movement):
    static = (1, 2)

    count: int

    def lower(self, program: Program, x: View, axis: View, sizes: View | None = None) -> tuple[View, ...]:
        require_shape((self.count,), sizes=sizes)
        split = functions.Split(parts=integers("sizes", sizes) if sizes else self.count, axis=integer("axis", axis))
        parts = split.lower(program, x)
        if not sizes and parts[0].shape != parts[-1].shape:
            raise Error(f"axis {split.axis} of shape {x.shape} does not divide into {self.count} equal parts")
        return parts


@translates("SPLIT", "SPLIT_V")
def _split(node: TfliteNode) -> None:
    order = (1, 0) if node.layer.operator == "SPLIT" else (0, 2, 1)
    node.move(Split(count=len(node.layer.outputs)), *map(node.input, order))


class Pad(Movement):
    static = (1, 2)

    mode: str

    def lower(self, program: Program, x: View, paddings: View, value: View | None = None) -> View:
        return self.as_layer(paddings, value).lower(program, x)

    def as_layer(self, paddings: View, value: View | None) -> functions.PadLayer:
        fill = number("constant_values", value) if value else 0
        if value and (steps := value.quantization):
            fill = (fill - steps.zero_points[0]) * steps.scales[0]
        return functions.PadLayer(pairs("paddings", paddings, paddings.size // 2), mode=self.mode, value=fill)


@translates("PAD", "PADV2", "MIRROR_PAD")
def _pad(node: TfliteNode) -> None:
    """With amounts that are known, a convolution can take it over."""
    is_mirror = node.layer.operator == "MIRROR_PAD"
    pad = Pad(mode=node.choice("mode", {0: "reflect", 1: "symmetric"}) if is_mirror else "constant")
    amounts, value = node.input(1), node.input(2)
    if amounts and amounts.constant and (value is None or value.constant):
        node.emit(pad.as_layer(amounts.constant, value.constant if value else None), node.input(0))
    else:
        node.move(pad)


class Dilate(Movement):
    static = (1, 2)

    def lower(self, program: Program, x: View, dilations: View, value: View) -> View:
        plain = Relabel().lower(program, x)
        return dilated(program, plain, integers("dilations", dilations), number("padding_value", value))


class BroadcastTo(Movement):
    static = (1,)

    def lower(self, program: Program, x: View, shape: View) -> View:
        return expanded(x, integers("shape", shape))


class BroadcastArgs(Movement):
    static = (0, 1)

    def lower(self, program: Program, a: View, b: View) -> View:
        return View.adopting(np.array(broadcast_shapes([integers("a", a), integers("b", b)]), INT64))


class Bitcast(Movement):
    dtype: str

    def lower(self, program: Program, x: View) -> View:
        if self.dtype == "bool":
            raise Error("the output is bool, expected a number")
        return reinterpreted(program, Relabel().lower(program, x), self.dtype)


@translates("UNPACK")
def _unpack(node: TfliteNode) -> None:
    node.move(functions.Unstack(count=len(node.layer.outputs), axis=node.option("axis")))


computes(RANGE=shared.Range())
moves(
    BROADCAST_TO=BroadcastTo(),
    DENSIFY=functions.Copy(),  # a constant is dense as soon as it is read
    DILATE=Dilate(),
    EXPAND_DIMS=shared.Unsqueeze(),
    REVERSE_V2=Reverse(),
    SLICE=Slice(),
    TILE=shared.Tile(),
    TRANSPOSE=Transpose(),
    ZEROS_LIKE=functions.Fill(0),
)
OPERATORS.update(
    BITCAST=lambda node: node.move(Bitcast(dtype=node.output().dtype.name)),
    BROADCAST_ARGS=lambda node: node.finish(node.step(BroadcastArgs(), *node.inputs)),
    CONCATENATION=lambda node: node.emit(functions.ConcatenateLayer(axis=node.option("axis"))),
    FILL=lambda node: node.move(BroadcastTo(), node.input(1), node.input(0)),
    PACK=lambda node: node.emit(functions.StackLayer(axis=node.option("axis"))),
    RANK=lambda node: node.finish(node.step(shared.Size(), node.step(shared.Shape(), *node.inputs))),
    SHAPE=lambda node: node.finish(node.step(shared.Shape(), *node.inputs)),
    SQUEEZE=lambda node: node.move(shared.Squeeze(axes=node.option("squeeze_dims", ()))),
)
