"""Comparisons, truth values and select."""

from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import Comparison, LogicalAnd, LogicalNot, LogicalOr, LogicalXor, Select
from arm_compute_py.runtime.functions.logic import LogicalFunction
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.families.unary import EVERY_TYPE, awkward_operand
from arm_compute_py.validation.values import given, integers

PREDICATES = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
CONNECTIVES = {LogicalAnd: np.logical_and, LogicalOr: np.logical_or, LogicalXor: np.logical_xor}


@reference(Comparison)
def comparison(layer: Comparison, a: Array, b: Array) -> Array:
    return np.asarray(getattr(np, layer.predicate)(a, b))


@reference(*CONNECTIVES)
def connective(layer: LogicalFunction, a: Array, b: Array) -> Array:
    return np.asarray(CONNECTIVES[type(layer)](a, b), a.dtype)


@reference(LogicalNot)
def logical_not(layer: LogicalNot, x: Array) -> Array:
    return np.asarray(x == 0, x.dtype)


@reference(Select)
def select(layer: Select, condition: Array, a: Array, b: Array) -> Expected:
    return exact(np.where(condition, a.T, b.T).T if layer.rowwise else np.where(condition, a, b))


def draw_truths(draw: Draw, shape: tuple[int, ...], dtype: str) -> Operand:
    return Operand(shape, dtype, integers(0, 1 if dtype == "bool" else draw.one_of(1, 2, 4)))


@cases
def comparisons(draw: Draw) -> Iterator[Case]:
    for index, dtype in enumerate(EVERY_TYPE):
        # Each type meets half of the predicates, or in a nightly run all.
        for predicate in PREDICATES if draw.nightly else PREDICATES[index % 2 :: 2]:
            column, row = awkward_operand((101, 1), dtype), awkward_operand((67,), dtype)
            yield Case(Comparison(predicate), column, row, serves="Comparison")
    for predicate in PREDICATES:
        edges = given([np.nan, -np.inf, -1.0, -0.0, 0.0, 1.0, np.inf])
        yield Case(Comparison(predicate), Operand((7, 1), values=edges), Operand((7,), values=edges))
    for _ in draw.times(10, 1000):
        shape, dtype = draw.shape(), draw.one_of(*EVERY_TYPE)
        operands = (draw.operand(draw.broadcastable(shape), dtype, integers(0, 3)) for _ in "ab")
        yield Case(Comparison(draw.one_of(*PREDICATES)), *operands)


@cases
def logical_functions(draw: Draw) -> Iterator[Case]:
    for index in draw.times(4, 300):
        shape, dtype = draw.shape(), ("bool", "uint8")[index % 2]
        yield Case(LogicalNot(), draw_truths(draw, shape, dtype), serves="LogicalNot")
        for kind in CONNECTIVES:
            operands = (draw_truths(draw, draw.broadcastable(shape), dtype) for _ in "ab")
            yield Case(kind(), *operands, serves=() if kind is LogicalXor else kind.__name__)


@cases
def selections(draw: Draw) -> Iterator[Case]:
    for index in draw.times(18, 1000):
        shape, dtype, rowwise = draw.shape(), EVERY_TYPE[index % len(EVERY_TYPE)], draw.chance(0.2)
        shapes = [shape[:1], shape, shape] if rowwise else [draw.broadcastable(shape) for _ in range(3)]
        condition = draw_truths(draw, shapes[0], draw.one_of("bool", "uint8"))
        yield Case(Select(rowwise=rowwise), condition, *(awkward_operand(part, dtype) for part in shapes[1:]))
