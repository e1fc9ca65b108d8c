"""Sorting, and searches whose results have a length that depends on the data."""

import math

import numpy as np

from arm_compute_py.core.data_types import BOOL, FLOAT64, INT32, INT64, UINT8
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import (
    Movement,
    Operator,
    integer,
    like,
    positions,
    same_bits,
)
from arm_compute_py.graph.importers.functions.reductions import reduced
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axis
from arm_compute_py.runtime.program import Program, Result, Truncated

MAX_SEARCHED = 2**31 - 1
MAX_COMPARED_COLUMNS = 4096


def ranking(program: Program, x: View, k: int, axis: int, *, largest: bool) -> View:
    """The places of the k best elements of any type. Equal ones keep their order."""
    keys = program.compute(cast(x, UINT8)) if x.dtype == BOOL else x
    if x.dtype == FLOAT64:
        # As integers, the bits are in the order of the magnitudes.
        sizes = same_bits(program, program.compute(Operation("abs")(x)), INT64)
        keys = program.compute(select(compare("less", x, like(x, 0)), Operation("negate")(sizes), sizes))
    return functions.TopK(k, axis=axis, largest=largest).lower(program, keys)[1]


class TopK(Operator):
    static = (1,)
    ignored = ("sorted",)

    axis: int = -1
    largest: int = 1
    k: int | None = None

    @property
    def output_count(self) -> int:
        return 2

    def lower(self, program: Program, x: View, k: View | None = None) -> tuple[View, View]:
        if (wanted := integer("K", k) if k else self.k) is None:
            raise Error("K is missing")
        if x.dtype != FLOAT64:
            return functions.TopK(wanted, axis=self.axis, largest=bool(self.largest)).lower(program, x)
        places = ranking(program, x, wanted, self.axis, largest=bool(self.largest))
        return functions.GatherElements(axis=self.axis).lower(program, x, places), places


def _places_where(program: Program, flags: View) -> tuple[Result, View]:
    """The places in a vector of bool that hold, and for each place how many hold up to it."""
    count = flags.size
    if count > MAX_SEARCHED:
        raise Error(f"x has {count:,} elements, over the limit of {MAX_SEARCHED:,}")
    if count == 0:
        return View.filled(0, (0,), INT64), View.filled(0, (0,), INT32)
    ranks = functions.CumSum().lower(program, program.compute(cast(flags, INT32)))
    targets = program.compute(select(flags, ADD(ranks, like(ranks, -1)), like(ranks, -1)))
    scatter = functions.ScatterElements(out_of_range="skip")
    return Truncated(
        scatter.lower(program, View.filled(0, (count,), INT64), targets, positions(program, count)), ranks[-1:]
    ), ranks


class NonZeroPlaces(Movement):
    """Counted through the whole tensor."""

    def lower(self, program: Program, x: View) -> Result:
        return _places_where(program, program.reshape(program.compute(cast(x, BOOL)), (x.size,)))[0]


class Coordinates(Movement):
    """Of places in a tensor like x, a row for each axis."""

    def lower(self, program: Program, places: View, x: View) -> View:
        steps, extents = (
            View.adopting(np.array(row, INT64))[:, None] for row in (View.empty(x.shape).strides, x.shape)
        )
        return program.compute(Operation("truncated_modulo")(Operation("divide")(places, steps), extents))


class SortedRuns(Operator):
    """Sorts the slices along an axis: their order, where each run of equal ones starts, and each one's run, from 1."""

    axis: int

    @property
    def output_count(self) -> int:
        return 3

    def lower(self, program: Program, x: View) -> tuple[Result, ...]:
        slices = x.move_axis(checked_axis(self.axis, x.rank), 0)
        count, columns = slices.shape[0], math.prod(slices.shape[1:])
        if columns > MAX_COMPARED_COLUMNS:
            raise Error(f"a slice has {columns:,} elements, over the limit of {MAX_COMPARED_COLUMNS:,}")
        rows, order, take = program.reshape(slices, (count, columns)), positions(program, count), functions.Gather()
        if count == 0:
            return order, order, order
        for column in reversed(range(columns)):
            keys = take.lower(program, rows[:, column], order)
            order = take.lower(program, order, ranking(program, keys, count, 0, largest=False))
        ordered = take.lower(program, rows, order)
        differs = reduced(program, "max", compare("not_equal", ordered[1:], ordered[:-1]), [1])[:, 0]
        is_first = functions.ConcatenateLayer().lower(program, View.filled(1, (1,), BOOL), differs)
        return order, *_places_where(program, is_first)


class RunSummary(Operator):
    """From the results of `SortedRuns`: each run's first slice, each slice's run, and the runs' lengths."""

    in_order_of_appearance: bool

    @property
    def output_count(self) -> int:
        return 3

    def lower(self, program: Program, order: View, starts: View, runs: View) -> tuple[View, ...]:
        if order.size == 0:
            return order, order, order
        take, put = functions.Gather().lower, functions.ScatterElements().lower
        ends = functions.ConcatenateLayer().lower(program, starts[1:], View.filled(order.size, (1,), INT64))
        firsts, lengths = take(program, order, starts), program.compute(Operation("subtract")(ends, starts))
        inverse = put(program, order, order, program.compute(ADD(cast(runs, INT64), like(order, -1))))
        if not self.in_order_of_appearance:
            return firsts, inverse, lengths
        shown = ranking(program, firsts, firsts.size, 0, largest=False)
        renumbered = put(program, shown, shown, positions(program, shown.size))
        return take(program, firsts, shown), take(program, renumbered, inverse), take(program, lengths, shown)
