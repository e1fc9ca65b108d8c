"""The fused layers of ONNX Runtime's transformer optimizer, other than attention."""

from collections.abc import Callable
from functools import partial
from typing import Any

from arm_compute_py.core.data_types import INT32
from arm_compute_py.core.kernels.expression import cast, compare
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.arithmetic import Add
from arm_compute_py.graph.importers.functions.base import Movement, like, positions
from arm_compute_py.graph.importers.functions.reductions import reduced
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import MICROSOFT, OPERATORS, translates
from arm_compute_py.graph.importers.onnx.operators.elementwise import Activation
from arm_compute_py.graph.importers.onnx.operators.quantized import dequantized
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import require_rank
from arm_compute_py.runtime.program import Program

DEFAULT_EPSILON = 1e-12


def _sum(node: OnnxNode, total: Any, *terms: Any) -> Any:
    for term in filter(None, terms):
        total = node.step(Add(), total, term)
    return total


def _biased(kind: str, node: OnnxNode) -> None:
    node.emit(Activation(kind), _sum(node, node.input(0), node.input(1)))


def _skip_normalization(kind: type[functions.LayerNorm], node: OnnxNode) -> None:
    x, skip, gamma, *rest = map(node.input, range(5))
    beta, bias = rest if kind.centres else (None, rest[0])
    total = _sum(node, x, bias, skip)
    node.finish(node.step(kind(epsilon=node.get("epsilon", DEFAULT_EPSILON)), total, gamma, beta), None, None, total)


class Positions(Movement):
    def lower(self, program: Program, tokens: View) -> View:
        require_rank(2, input_ids=tokens)
        return positions(program, tokens.shape[1])


class MaskLengths(Movement):
    def lower(self, program: Program, tokens: View, mask: View | None = None) -> View:
        require_rank(2, input_ids=tokens, mask=mask or tokens)
        if mask is None:
            return View.filled(0, tokens.shape[:1], INT32)
        return reduced(program, "sum", cast(compare("equal", mask, like(mask, 1)), INT32), [1])[:, 0]


def _embed(node: OnnxNode, look_up: Callable[[int, Any], Any], gamma: Any, beta: Any, places: Any) -> None:
    """`look_up` gives rows of the table that is the input of that position."""
    tokens, segments = node.input(0), node.input(1)
    words, placed = look_up(2, tokens), look_up(3, places or node.step(Positions(), tokens))
    total = _sum(node, words, placed, segments and look_up(4, segments))
    node.ignore("mask_index_type")
    normalized = node.step(functions.LayerNorm(epsilon=node.get("epsilon", DEFAULT_EPSILON)), total, gamma, beta)
    node.finish(normalized, node.step(MaskLengths(), tokens, node.input(7)), total)


@translates(MICROSOFT + "EmbedLayerNormalization")
def _embed_layer_normalization(node: OnnxNode) -> None:
    def look_up(table: int, rows: Any) -> Any:
        return node.step(functions.Gather(), node.input(table), rows)

    _embed(node, look_up, node.input(5), node.input(6), node.input(8))


@translates(MICROSOFT + "QEmbedLayerNormalization")
def _quantized_embed_layer_normalization(node: OnnxNode) -> None:
    def real(index: int, steps: Any) -> Any:
        return dequantized(node, steps, node.input(index + 6), node.input(index + 11))

    def look_up(table: int, rows: Any) -> Any:
        return real(table, node.step(functions.Gather(), node.input(table), rows))

    _embed(node, look_up, real(5, node.input(5)), real(6, node.input(6)), None)


OPERATORS.update(
    {
        MICROSOFT + "BiasGelu": partial(_biased, "gelu"),
        MICROSOFT + "FastGelu": partial(_biased, "gelu_tanh"),
        MICROSOFT + "SkipLayerNormalization": partial(_skip_normalization, functions.LayerNorm),
        MICROSOFT + "SkipSimplifiedLayerNormalization": partial(_skip_normalization, functions.RMSNorm),
    }
)
