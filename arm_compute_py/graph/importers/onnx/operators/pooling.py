"""Pooling, and its inverse."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from arm_compute_py.core.data_types import INT64
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Operand, Operation
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import FLOAT_TYPES, Ints, Operator, expanded, integers, like
from arm_compute_py.graph.importers.functions.reductions import reduced
from arm_compute_py.graph.importers.functions.windows import Sliding, as_picture, in_rank_of, with_height
from arm_compute_py.graph.importers.onnx.operator import OPERATORS, emitting, translates
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import require_float, require_shape, require_types
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program


class Pool(Sliding):
    ceil_mode: int = 0

    def window(self, x: View) -> dict[str, Any]:
        if self.kernel_shape is None:
            raise Error("attribute kernel_shape is missing")
        options = self.options(self.spatial_axes(x))
        return options | {"size": as_picture(self.kernel_shape, 1), "ceil_mode": bool(self.ceil_mode)}

    def pooled(self, program: Program, kind: str, x: View, *, count_padding: bool = False) -> View:
        layer = functions.Pooling3dLayer if x.rank == 5 else functions.PoolingLayer
        return in_rank_of(x, layer(kind, **self.window(x), count_padding=count_padding).lower(program, with_height(x)))


@translates("AveragePool")
class AveragePool(Pool):
    count_include_pad: int = 0

    def lower(self, program: Program, x: View) -> View:
        result = self.pooled(program, "average", x, count_padding=bool(self.count_include_pad))
        # ONNX's tests count the part of a dilated window that hangs past the padding, and ONNX Runtime does not.
        is_disputed = self.count_include_pad and self.ceil_mode and max(self.dilations or (1,)) > 1
        if is_disputed and result.shape != replace(self, ceil_mode=0).pooled(Program(), "average", x).shape:
            raise Error("count_include_pad is not supported where ceil_mode adds a dilated window")
        return result


@translates("MaxPool")
class MaxPool(Pool):
    count: int
    storage_order: int = 0

    def lower(self, program: Program, x: View) -> tuple[View, ...]:
        if x.dtype.kind in "iu" and x.dtype.itemsize == 1:
            steps = NarrowType(x.dtype, QuantizationInfo(1.0))
            values, *rest = self.lower(program, program.widen(x, steps))
            return replace(narrow(program, values, steps), quantization=None), *rest
        if self.count == 1:
            return (self.pooled(program, "max", x),)
        if self.count > 2 or x.rank > 4:
            raise Error(f"x has shape {x.shape}, expected one or two spatial axes for the output of indices")
        layer = functions.MaxPoolingWithIndices(**self.window(x), index_scope="tensor", index_type="int64")
        values, indices = (in_rank_of(x, result) for result in layer.lower(program, with_height(x)))
        if not (self.storage_order and x.rank == 4):
            return values, indices
        height, width = x.shape[2:]
        column = Operation("truncated_modulo")(indices, like(indices, width))
        row = Operation("truncated_modulo")(Operation("divide")(indices, like(indices, width)), like(indices, height))
        moves = ADD(MULTIPLY(column, like(indices, height - 1)), MULTIPLY(row, like(indices, 1 - width)))
        return values, program.compute(ADD(indices, moves))


def _powers(x: View, p: int) -> Operand:
    if p < 1:
        raise Error(f"p is {p}, expected at least 1")
    return MULTIPLY(x, x) if p == 2 else Operation("power")(Operation("abs")(x), like(x, p))


def _root(total: Operand, p: int) -> Operand:
    return Operation("sqrt")(total) if p == 2 else Operation("power")(total, like(total, 1 / p))


def lp_norm(program: Program, x: View, p: int, axes: Sequence[int]) -> Operand:
    require_types(FLOAT_TYPES, x=x)
    return _root(reduced(program, "sum", _powers(x, p), axes), p)


@translates("LpPool")
class LpPool(Pool):
    p: int = 2

    def lower(self, program: Program, x: View) -> View:
        require_float(x=x)
        shape, axes, whole = self.pooled(Program(), "max", x).shape, x.rank - 2, self
        if self.ceil_mode and not self.auto_pad.startswith("SAME"):
            # With padding under all of the last window, every mean has the same divisor.
            before, after = zip(*self.sides(axes), strict=True)
            longer = (amount + step - 1 for amount, step in zip(after, self.per_axis("strides", axes), strict=True))
            whole = replace(self, ceil_mode=0, auto_pad="NOTSET", pads=(*before, *longer))
        means = whole.pooled(program, "average", program.compute(_powers(x, self.p)), count_padding=True)
        sums = Operation("linear", math.prod(self.kernel_shape or ()))(means[tuple(map(slice, shape))])
        return program.compute(_root(sums, self.p))


def _require_spatial(x: View) -> None:
    if x.rank < 3:
        raise Error(f"x has shape {x.shape}, expected at least three axes")


class GlobalPool(Operator):
    """Over any number of axes after the channels."""

    kind: str

    def lower(self, program: Program, x: View) -> View:
        _require_spatial(x)
        picture = program.reshape(x, (*x.shape[:2], math.prod(x.shape[2:-1]), x.shape[-1]))
        pooled = functions.PoolingLayer(self.kind, layout="NCHW").lower(program, picture)
        return program.reshape(pooled, (*x.shape[:2], *[1] * (x.rank - 2)))


@translates("GlobalLpPool")
class GlobalLpPool(Operator):
    p: int = 2

    def lower(self, program: Program, x: View) -> View:
        _require_spatial(x)
        return program.compute(lp_norm(program, x, self.p, range(2, x.rank)))


@translates("MaxUnpool")
class MaxUnpool(Sliding):
    static = (2,)

    def lower(self, program: Program, x: View, indices: View, output_shape: View | None = None) -> View:
        require_types([INT64], indices=indices)
        require_shape(x.shape, indices=indices)
        shape = expanded(like(x, 0), integers("output_shape", output_shape) if output_shape else self._shape(x)).shape
        zeros = like(x, 0).broadcast_to((math.prod(shape),))
        flat = functions.ScatterElements().lower(
            program, zeros, *(program.reshape(view, (x.size,)) for view in (indices, x))
        )
        return program.reshape(flat, shape)

    def _shape(self, x: View) -> Ints:
        axes = max(x.rank - 2, 0)
        settings = zip(
            x.shape[2:],
            self.per_axis("strides", axes),
            self.per_axis("kernel_shape", axes),
            self.sides(axes),
            strict=True,
        )
        return (*x.shape[:2], *((extent - 1) * step + taps - sum(sides) for extent, step, taps, sides in settings))


OPERATORS.update(GlobalAveragePool=emitting(GlobalPool(kind="average")), GlobalMaxPool=emitting(GlobalPool(kind="max")))
