"""Reductions and running totals."""

from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import listed
from arm_compute_py.graph.importers.functions.reductions import ArgExtreme, Cumulative, Reduce
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import OPERATORS, emitting, translates, with_attributes
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axes
from arm_compute_py.runtime.program import Program

REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Min", "Prod", "Sum", "SumSquare")


class ReduceMean(functions.ReduceMean):
    def lower(self, program: Program, x: View) -> View:
        return Reduce(kind="Mean", axes=tuple(checked_axes(self.axis, x.rank)), keepdims=self.keep_dims).lower(
            program, x
        )


@translates("ReduceMean")
def _reduce_mean(node: OnnxNode) -> None:
    """With axes that are known, it may be found to be part of a normalization."""
    general, axes = with_attributes(Reduce, node, kind="Mean"), node.input(1)
    is_known = len(node.inputs) <= 2 and (not axes or axes.constant)
    if is_known and (known := listed("axes", axes.constant if axes else None, general.axes or ())):
        node.emit(ReduceMean(axis=known, keep_dims=bool(general.keepdims)), node.input(0))
    else:
        node.emit(general)


OPERATORS.update({f"Reduce{kind}": emitting(Reduce, kind=kind) for kind in REDUCTIONS})
OPERATORS.update(
    ArgMax=emitting(ArgExtreme, kind="max"),
    ArgMin=emitting(ArgExtreme, kind="min"),
    CumProd=emitting(Cumulative, kind="product"),
    CumSum=emitting(Cumulative, kind="sum"),
)
