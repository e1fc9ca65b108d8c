"""Constants, shapes, and the operators that only move elements."""

import math

import numpy as np

from arm_compute_py.core.data_types import BOOL, FLOAT32, INT64
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import ADD, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import (
    Ints,
    Movement,
    expanded,
    integers,
    like,
    listed,
    number,
    positions,
    scalar,
)
from arm_compute_py.graph.importers.functions.shapes import (
    Range,
    Reshape,
    Shape,
    Size,
    Squeeze,
    Tile,
    Unsqueeze,
)
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import OPERATORS, emitting, translates, with_attributes
from arm_compute_py.graph.importers.onnx.tensors import element_type
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import (
    checked_axes,
    checked_axis,
    checked_integers,
    require_rank,
    require_types,
)
from arm_compute_py.runtime.program import Program, broadcast_shapes

LISTED_CONSTANTS = {"value_float": FLOAT32, "value_floats": FLOAT32, "value_int": INT64, "value_ints": INT64}


@translates("Constant")
def _constant(node: OnnxNode) -> None:
    if len(node.attributes) != 1:
        raise Error(f"has {len(node.attributes)} attributes, expected 1")
    [attribute] = node.attributes
    require_choice("its attribute", attribute, ["value", "sparse_value", *LISTED_CONSTANTS])
    value = node.get(attribute)
    if isinstance(value, View):
        node.emit_constant(value)
    elif attribute in LISTED_CONSTANTS and np.asarray(value).dtype.kind in "if":
        node.emit_constant(View.adopting(np.array(value).astype(LISTED_CONSTANTS[attribute])))
    else:
        raise Error(f"attribute {attribute} is {value!r:.60}, expected numbers")


@translates("Identity")
def _identity(node: OnnxNode) -> None:
    """Exporters share equal initializers through it, and a translation should still see a constant."""
    if (source := node.input(0)) and source.constant:
        node.emit_constant(source.constant)
    else:
        node.emit(functions.Copy())


@translates("ConstantOfShape")
class ConstantOfShape(Movement):
    static = (0,)

    value: View | None = None

    def lower(self, program: Program, shape: View) -> View:
        return expanded(scalar("value", self.value or View.filled(0.0)), integers("shape", shape))


@translates("Reshape")
def _reshape(node: OnnxNode) -> None:
    """Exporters spell "keep this extent" as three nodes, which each new plan would have to work through."""
    parts = node.operands_behind(node.input(1), functions.ConcatenateLayer(axis=0))
    extents = [_spelled_extent(node, axis, part) for axis, part in enumerate(parts)]
    reshape = with_attributes(Reshape, node)
    if extents and None not in extents and len(node.inputs) == 2 and not reshape.allowzero:
        node.emit(reshape, node.input(0), np.array(extents, INT64))
    else:
        node.emit(reshape)


def _spelled_extent(node: OnnxNode, axis: int, part: Value | None) -> int | None:
    """A constant, or 0 for Unsqueeze(Gather(Shape(x), axis))."""

    def integer_in(value: Value | None, shape: Ints) -> int | None:
        view = value.constant if value else None
        return view.value.item() if view and view.shape == shape and view.dtype == INT64 else None

    match node.operands_behind(part, Unsqueeze(), Unsqueeze(axes=(0,))):
        case (extent, *axes) if all(integer_in(given, (1,)) == 0 for given in axes):
            match node.operands_behind(extent, functions.Gather()):
                case (shape, index) if integer_in(index, ()) == axis:
                    return 0 if node.operands_behind(shape, Shape()) == (node.input(0),) else None
    return integer_in(part, (1,))


@translates("Expand")
class Expand(Movement):
    static = (1,)

    def lower(self, program: Program, x: View, shape: View) -> View:
        extents = expanded(like(x, 0), integers("shape", shape)).shape
        return expanded(x, broadcast_shapes([x.shape, extents]))


@translates("Slice")
class Slice(Movement):
    static = (1, 2, 3, 4)

    starts: Ints | None = None
    ends: Ints | None = None
    axes: Ints | None = None

    def lower(
        self,
        program: Program,
        x: View,
        starts: View | None = None,
        ends: View | None = None,
        axes: View | None = None,
        steps: View | None = None,
    ) -> View:
        first = listed("starts", starts, self.starts)
        along = listed("axes", axes, self.axes or tuple(range(len(first))))
        # Going backwards from before the beginning, ONNX starts at the first element, and Python takes none.
        extents = [x.shape[axis] for axis in checked_axes(along, x.rank)]
        first = (*(max(start, -extent) for start, extent in zip(first, extents, strict=False)), *first[len(extents) :])
        strides = integers("steps", steps) if steps else 1
        return functions.Slice(starts=first, ends=listed("ends", ends, self.ends), steps=strides, axes=along).lower(
            program, x
        )


@translates("Split")
class Split(Movement):
    static = (1,)

    count: int
    axis: int = 0
    split: Ints | None = None
    num_outputs: int | None = None

    def lower(self, program: Program, x: View, split: View | None = None) -> tuple[View, ...]:
        extents = checked_integers("split", listed("split", split, self.split or ()), minimum=0)
        if len(extents) not in (0, self.count) or self.num_outputs not in (None, self.count):
            raise Error(f"has {self.count} outputs, expected {len(extents) or self.num_outputs}")
        return functions.Split(parts=extents or self.count, axis=self.axis).lower(program, x)


class Pad(Movement):
    static = (1, 2, 3)

    mode: str = "constant"
    pads: Ints | None = None
    value: float = 0.0

    def lower(
        self, program: Program, x: View, pads: View | None = None, value: View | None = None, axes: View | None = None
    ) -> View:
        return self.as_layer(x.rank, pads, value, axes).lower(program, x)

    def as_layer(
        self, rank: int | None, pads: View | None, value: View | None, axes: View | None
    ) -> functions.PadLayer:
        require_choice("mode", self.mode, ("constant", "reflect", "edge", "wrap"))
        amounts = listed("pads", pads, self.pads)
        rank = len(amounts) // 2 if rank is None else rank
        padded = checked_axes(integers("axes", axes) if axes else None, rank)
        if len(amounts) != 2 * len(padded):
            raise Error(f"pads is {amounts}, expected two for each of {len(padded)} axes")
        sides = {axis: (amounts[index], amounts[len(padded) + index]) for index, axis in enumerate(padded)}
        fill = number("constant_value", value) if value and value.size else self.value
        return functions.PadLayer(tuple(sides.get(axis, (0, 0)) for axis in range(rank)), mode=self.mode, value=fill)


@translates("Pad")
def _pad(node: OnnxNode) -> None:
    """With amounts that are known, a convolution can take it over."""
    pad = with_attributes(Pad, node)
    pads, value = (given.constant if given else None for given in map(node.input, (1, 2)))
    if len(node.inputs) <= 3 and all(given is None or given.constant for given in node.inputs[1:]):
        node.emit(pad.as_layer(None, pads, value, None), node.input(0))
    else:
        node.emit(pad)


@translates("Dropout")
class Dropout(Movement):
    static = (2,)
    ignored = ("ratio", "seed")

    count: int
    opset: int

    def lower(
        self, program: Program, x: View, ratio: View | None = None, training: View | None = None
    ) -> tuple[View, ...]:
        if self.count > 2 or (training and number("training_mode", training)):
            raise Error("only inference is supported")
        return (x, View.filled(1, x.shape, BOOL if self.opset >= 10 else x.dtype))[: self.count]


def _diagonals(program: Program, x: View) -> tuple[View, View]:
    """The row and the column of each element of its matrices."""
    if x.rank < 2:
        raise Error(f"x has shape {x.shape}, expected at least two axes")
    return positions(program, x.shape[-2], 1), positions(program, x.shape[-1])


@translates("Trilu")
class Trilu(Movement):
    upper: int = 1

    def lower(self, program: Program, x: View, k: View | None = None) -> View:
        require_types([INT64], k=k)
        rows, columns = _diagonals(program, x)
        offsets = Operation("subtract")(columns, rows)
        kept = compare("greater_equal" if self.upper else "less_equal", offsets, scalar("k", k or like(rows, 0)))
        return program.compute(select(program.compute(kept), x, like(x, 0)))


@translates("EyeLike")
class EyeLike(Movement):
    dtype: int | None = None
    k: int = 0

    def lower(self, program: Program, x: View) -> View:
        require_rank(2, x=x)
        rows, columns = _diagonals(program, x)
        ones = compare("equal", Operation("subtract")(columns, rows), like(rows, self.k))
        return program.compute(cast(ones, element_type(self.dtype) if self.dtype else x.dtype))


@translates("OneHot")
class OneHot(Movement):
    static = (1,)

    axis: int = -1

    def lower(self, program: Program, indices: View, depth: View, values: View) -> View:
        classes, axis = number("depth", depth), checked_axis(self.axis, indices.rank + 1)
        if not 1 <= classes < math.inf or values.shape != (2,):
            raise Error(f"depth is {classes} and values has shape {values.shape}, expected at least 1, and (2,)")
        places, chosen = positions(program, int(classes), indices.rank - axis), cast(indices.insert_axis(axis), INT64)
        from_end = compare("equal", ADD(chosen, like(places, int(classes))), places)
        is_hot = Operation("bitwise_or")(compare("equal", chosen, places), from_end)
        return program.compute(select(is_hot, values[1], values[0]))


def _blocks(kind: "type[functions.DepthToSpaceLayer | functions.SpaceToDepthLayer]", node: OnnxNode) -> None:
    node.emit(kind(node.get("blocksize", kind=int), mode=node.get("mode", "DCR"), layout="NCHW"))


OPERATORS.update(
    Concat=lambda node: node.emit(functions.ConcatenateLayer(axis=node.get("axis", kind=int))),
    DepthToSpace=lambda node: _blocks(functions.DepthToSpaceLayer, node),
    Flatten=lambda node: node.emit(functions.FlattenLayer(axis=node.get("axis", 1))),
    Range=emitting(Range),
    Shape=emitting(Shape),
    Size=emitting(Size),
    SpaceToDepth=lambda node: _blocks(functions.SpaceToDepthLayer, node),
    Squeeze=emitting(Squeeze),
    Tile=emitting(Tile),
    Transpose=lambda node: node.emit(functions.Permute(node.get_list("perm", int, None))),
    Unsqueeze=emitting(Unsqueeze),
)
