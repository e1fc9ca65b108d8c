"""Reductions, normalizations and sorting."""

from functools import partial

from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions import reductions as shared
from arm_compute_py.graph.importers.functions import selection
from arm_compute_py.graph.importers.functions.base import Operator, integer, integers
from arm_compute_py.graph.importers.tflite.node import OPERATORS, TfliteNode, computes, translates
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axis
from arm_compute_py.runtime.program import Program

KINDS = {
    "MEAN": "Mean",
    "REDUCE_ALL": "Min",
    "REDUCE_ANY": "Max",
    "REDUCE_MAX": "Max",
    "REDUCE_MIN": "Min",
    "REDUCE_PROD": "Prod",
    "SUM": "Sum",
}


class Reduce(Operator):
    """An axis may be named twice, and with none nothing is reduced."""

    static = (1,)

    kind: str
    keep_dims: bool

    def lower(self, program: Program, x: View, axes: View) -> View:
        distinct = {checked_axis(axis, x.rank) for axis in integers("axes", axes)} if x.rank else set()
        reduce = shared.Reduce(kind=self.kind, axes=tuple(sorted(distinct)), keepdims=self.keep_dims)
        return reduce.lower(program, x) if distinct else x


@translates(*KINDS)
def _reduce(node: TfliteNode) -> None:
    node.emit(Reduce(kind=KINDS[node.layer.operator], keep_dims=node.option("keep_dims")))


class ArgExtreme(Operator):
    static = (1,)

    kind: str

    def lower(self, program: Program, x: View, axis: View) -> View:
        return shared.ArgExtreme(kind=self.kind, axis=integer("axis", axis), keepdims=0).lower(program, x)


def _arg_extreme(kind: str, node: TfliteNode) -> None:
    node.finish(node.step(ArgExtreme(kind=kind), *node.inputs))


@translates("LOCAL_RESPONSE_NORMALIZATION")
def _local_response(node: TfliteNode) -> None:
    size, kappa = 2 * node.option("radius") + 1, node.option("bias")
    weights = node.options("alpha", "beta")
    node.emit(functions.NormalizationLayer("cross_map", size=size, kappa=kappa, is_scaled=False, **weights))


@translates("UNIQUE")
def _unique(node: TfliteNode) -> None:
    runs = node.step(selection.SortedRuns(axis=0), *node.inputs)
    firsts, inverse, _ = node.step(selection.RunSummary(in_order_of_appearance=True), *runs)
    node.finish(node.step(functions.Gather(), node.input(0), firsts), inverse)


computes(L2_NORMALIZATION=functions.L2NormalizeLayer(), LOG_SOFTMAX=functions.LogSoftmaxLayer())
OPERATORS.update(
    ARG_MAX=partial(_arg_extreme, "max"),
    ARG_MIN=partial(_arg_extreme, "min"),
    CUMSUM=lambda node: node.emit(shared.Cumulative(kind="sum", **node.options("exclusive", "reverse"))),
    SOFTMAX=lambda node: node.emit(functions.SoftmaxLayer(beta=node.option("beta"))),
    TOPK_V2=lambda node: node.finish(*node.step(selection.TopK(), *node.inputs)),
)
