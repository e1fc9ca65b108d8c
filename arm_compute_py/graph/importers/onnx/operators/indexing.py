"""Gathers and scatters."""

import typing
from collections.abc import Callable
from functools import partial

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT64
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import ADD, Operand, Operation, cast
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Movement, Operator, like, positions
from arm_compute_py.graph.importers.functions.shapes import ReverseSequence
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import OPERATORS, emitting, translates
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_axis, require_shape, require_types
from arm_compute_py.runtime.program import Program

REDUCTIONS = {"none": "update", "add": "add", "mul": "mul", "max": "max", "min": "min", "mean": "add"}


class ScatterMean(Operator):
    """What was there counts as one of the terms."""

    adding: Function

    def lower(self, program: Program, x: View, indices: View, updates: View) -> View:
        wide = FLOAT32 if x.dtype.kind == "f" else INT64
        if not np.can_cast(x.dtype, wide):
            raise Error(f"x is {x.dtype}, expected a type that {wide} holds for a mean")
        terms = [program.compute(cast(view, wide)) for view in (x, updates)]
        ones = [like(view, 1).broadcast_to(view.shape) for view in terms]
        total, count = (typing.cast(View, self.adding.lower(program, old, indices, new)) for old, new in (terms, ones))
        whole = total if wide == FLOAT32 else Operation("subtract")(total, Operation("floored_modulo")(total, count))
        return program.compute(cast(Operation("divide")(whole, count), x.dtype))


def _scatter(node: OnnxNode, kind: Callable[..., Function]) -> None:
    reduction = node.get("reduction", "none")
    require_choice("reduction", reduction, REDUCTIONS)
    function = kind(reduction=REDUCTIONS[reduction])
    node.emit(ScatterMean(adding=function) if reduction == "mean" else function)


@translates("Scatter", "ScatterElements")
def _scatter_elements(node: OnnxNode) -> None:
    _scatter(node, partial(functions.ScatterElements, axis=node.get("axis", 0)))


@translates("TensorScatter")
class TensorScatter(Movement):
    axis: int = -2
    mode: str = "linear"

    def lower(self, program: Program, cache: View, update: View, starts: View | None = None) -> View:
        require_choice("mode", self.mode, ("linear", "circular"))
        axis = checked_axis(self.axis, cache.rank)
        if axis == 0 or update.rank != cache.rank:
            raise Error(f"axis is {self.axis}, expected one after the batch of both {cache.shape} and {update.shape}")
        require_types([INT64], write_indices=starts)
        require_shape(cache.shape[:1], write_indices=starts)
        places: Operand = positions(program, update.shape[axis], cache.rank - 1 - axis)
        if starts:
            places = ADD(places, starts[(slice(None), *[None] * (cache.rank - 1))])
        if self.mode == "circular":
            places = Operation("floored_modulo")(places, like(places, cache.shape[axis]))
        indices = program.compute(places).broadcast_to(update.shape)
        return functions.ScatterElements(axis=axis).lower(program, cache, indices, update)


def _along_axis(kind: type[functions.Gather | functions.GatherElements], node: OnnxNode) -> None:
    node.emit(kind(axis=node.get("axis", 0)))


OPERATORS.update(
    Gather=partial(_along_axis, functions.Gather),
    GatherElements=partial(_along_axis, functions.GatherElements),
    GatherND=lambda node: node.emit(functions.GatherNd(batch_dims=node.get("batch_dims", 0))),
    ReverseSequence=emitting(ReverseSequence),
    ScatterND=partial(_scatter, kind=functions.ScatterNd),
)
