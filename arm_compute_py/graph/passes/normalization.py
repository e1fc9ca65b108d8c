"""Finds layer and RMS normalization in their exported pieces."""

from functools import partial
from typing import Any

from arm_compute_py.graph.nodes import Model
from arm_compute_py.graph.passes.patterns import (
    Constant,
    Found,
    Op,
    Pattern,
    Rule,
    activation,
    add,
    number,
    over,
    rewrite,
    times,
)
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions import LayerNorm, RMSNorm


def _mean(x: Pattern) -> Op:
    return Op(functions.ReduceMean, x, name="mean", where=lambda mean: mean.keep_dims and mean.axis is not None)


def _normalized(x: Pattern) -> Pattern:
    squares: Pattern = [Op(functions.ElementwisePower, x, 2.0), times(x, x)]
    spread = add(_mean(squares), Constant("epsilon"))
    root = activation(spread, functions.ActivationLayer("sqrt"))
    return [over(x, root), times(x, [over(1.0, root), Op(functions.RsqrtLayer, spread)])]


def _standardize(kind: type[LayerNorm], found: Found) -> tuple[Any, ...]:
    return kind(axis=found["mean"].axis, epsilon=number(found["epsilon"])), found["x"]


RULES: list[Rule] = [
    (_normalized(Op(functions.ArithmeticSubtraction, "x", _mean("x"))), partial(_standardize, LayerNorm)),
    (_normalized("x"), partial(_standardize, RMSNorm)),
    (
        times(Op(LayerNorm, "x", name="norm", costly=True), Constant("gamma", 1)),
        lambda found: (found["norm"], found["x"], found["gamma"]),
    ),
    (
        add(Op(LayerNorm, "x", "gamma", name="norm", costly=True), Constant("beta", 1)),
        lambda found: (found["norm"], found["x"], found["gamma"], found["beta"]),
    ),
]


def fuse_normalizations(model: Model) -> Model:
    return rewrite(model, RULES)
