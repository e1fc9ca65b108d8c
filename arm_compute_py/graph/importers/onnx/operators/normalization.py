"""Normalizations and softmax."""

import math
from dataclasses import dataclass
from functools import partial

from arm_compute_py.core.data_types import FLOAT64
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import ADD, Operand, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Operator, like, positions
from arm_compute_py.graph.importers.functions.reductions import ArgExtreme, reduced
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import OPERATORS, translates, with_attributes
from arm_compute_py.graph.importers.onnx.operators.pooling import lp_norm
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_axis
from arm_compute_py.runtime.program import Program

SUBTRACT = Operation("subtract")


def _as_rows(program: Program, x: View, axis: int, flattens: bool) -> tuple[View, int]:
    """Before opset 13, a softmax covers all the axes from its own on."""
    axis = checked_axis(axis, x.rank)
    if flattens and axis < x.rank - 1:
        return functions.FlattenLayer(axis=axis).lower(program, x), 1
    return x, axis


@dataclass(frozen=True, kw_only=True)
class Softmax(functions.SoftmaxLayer):
    flattens: bool

    def lower(self, program: Program, x: View) -> View:
        rows, axis = _as_rows(program, x, self.axis, self.flattens)
        if x.dtype != FLOAT64:
            layer = functions.LogSoftmaxLayer if self.logarithm else functions.SoftmaxLayer
            result = layer(axis=axis).lower(program, rows)
        else:
            result = program.compute(self._in_float64(program, rows, axis))
        return result if rows is x else program.reshape(result, x.shape)

    def _in_float64(self, program: Program, x: View, axis: int) -> Operand:
        shifted = SUBTRACT(x, reduced(program, "max", x, [axis]))
        powers = Operation("exp")(shifted)
        if not self.logarithm:
            return Operation("divide")(powers, reduced(program, "sum", powers, [axis]))
        # The largest term is summed apart, since beside it the small ones would be rounded away.
        is_peak = compare("equal", shifted, like(x, 0))
        peaks = reduced(program, "sum", cast(is_peak, FLOAT64), [axis])
        rest = reduced(program, "sum", select(is_peak, like(x, 0), powers), [axis])
        return SUBTRACT(shifted, Operation("log1p")(ADD(rest, SUBTRACT(peaks, like(x, 1)))))


class LogSoftmax(Softmax):
    logarithm = True


class Hardmax(Operator):
    axis: int
    flattens: bool

    def lower(self, program: Program, x: View) -> View:
        rows, axis = _as_rows(program, x, self.axis, self.flattens)
        best = ArgExtreme(kind="max", axis=axis).lower(program, rows)
        is_best = compare("equal", positions(program, rows.shape[axis], rows.rank - 1 - axis), best)
        return program.reshape(program.compute(cast(is_best, x.dtype)), x.shape)


def _over_rows(kind: type[Softmax | Hardmax], node: OnnxNode) -> None:
    node.emit(kind(axis=node.get("axis", 1 if node.opset < 13 else -1), flattens=node.opset < 13))


@translates("BatchNormalization")
def _batch_normalization(node: OnnxNode) -> None:
    if node.get("training_mode", 0) or not node.get("spatial", 1) or len(node.outputs) > 1:
        raise Error("only inference, with statistics for each channel, is supported")
    node.ignore("momentum")
    x, gamma, beta, mean, variance = map(node.input, range(5))
    function = functions.BatchNormalizationLayer(layout="NCHW", epsilon=node.get("epsilon", 1e-5))
    node.emit(function, x, mean, variance, beta, gamma)


class LayerNormalization(Operator):
    ignored = ("stash_type",)  # statistics are always float32

    centres: bool
    axis: int = -1
    epsilon: float = 1e-5

    def lower(self, program: Program, x: View, scale: View, bias: View | None = None) -> View:
        layer = functions.LayerNorm if self.centres else functions.RMSNorm
        axes = tuple(range(checked_axis(self.axis, x.rank), x.rank))
        return layer(axis=axes, epsilon=self.epsilon).lower(program, x, scale, bias)


def _layer_normalization(centres: bool, node: OnnxNode) -> None:
    if len(node.outputs) > 1:
        node.scope.defer_to_standard(node)
    else:
        node.emit(with_attributes(LayerNormalization, node, centres=centres))


@translates("GroupNormalization")
class GroupNormalization(Operator):
    ignored = ("stash_type",)

    opset: int
    num_groups: int
    epsilon: float = 1e-5

    def lower(self, program: Program, x: View, scale: View, bias: View) -> View:
        layer = functions.GroupNorm(groups=self.num_groups, epsilon=self.epsilon, layout="NCHW")
        if self.opset < 21 and x.rank > 1 and scale.shape == bias.shape == (layer.group_count(x.shape[1]),):
            shape = (self.num_groups, x.shape[1] // self.num_groups)
            scale, bias = (program.reshape(view[:, None].broadcast_to(shape), x.shape[1:2]) for view in (scale, bias))
        return layer.lower(program, x, scale, bias)


@translates("InstanceNormalization")
def _instance_normalization(node: OnnxNode) -> None:
    node.emit(functions.InstanceNormalizationLayer(layout="NCHW", epsilon=node.get("epsilon", 1e-5)))


@translates("LpNormalization")
class LpNormalization(Operator):
    axis: int = -1
    p: int = 2

    def lower(self, program: Program, x: View) -> View:
        require_choice("p", self.p, (1, 2))
        norm = program.compute(lp_norm(program, x, self.p, [checked_axis(self.axis, x.rank)]))
        return program.compute(select(compare("equal", norm, like(x, 0)), like(x, 0), Operation("divide")(x, norm)))


@translates("LRN")
class LRN(Operator):
    size: int
    alpha: float = 1e-4
    beta: float = 0.75
    bias: float = 1.0

    def lower(self, program: Program, x: View) -> View:
        if x.rank < 2:
            raise Error(f"x has shape {x.shape}, expected a batch and channels")
        layer = functions.NormalizationLayer(
            size=self.size, alpha=self.alpha, beta=self.beta, kappa=self.bias, layout="NCHW"
        )
        picture = x if x.rank == 4 else program.reshape(x, (*x.shape[:2], 1, math.prod(x.shape[2:])))
        return program.reshape(layer.lower(program, picture), x.shape)


OPERATORS.update(
    Hardmax=partial(_over_rows, Hardmax),
    LayerNormalization=partial(_layer_normalization, True),
    LogSoftmax=partial(_over_rows, LogSoftmax),
    RMSNormalization=partial(_layer_normalization, False),
    SimplifiedLayerNormalization=partial(_layer_normalization, False),
    Softmax=partial(_over_rows, Softmax),
)
