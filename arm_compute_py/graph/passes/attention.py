"""Finds attention in its exported pieces: softmax(queries . keys * scale + mask) . values."""

import math
from dataclasses import dataclass
from typing import Any

from arm_compute_py.core.data_types import FLOAT32
from arm_compute_py.core.kernels.expression import MULTIPLY
from arm_compute_py.core.view import View
from arm_compute_py.graph.nodes import Model
from arm_compute_py.graph.passes.patterns import Constant, Found, Op, Pattern, number, over, rewrite, times
from arm_compute_py.graph.passes.products import is_plain_product
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ArithmeticAddition, Attention, MatMul, SoftmaxLayer
from arm_compute_py.runtime.program import Program


@dataclass(frozen=True, kw_only=True)
class FoundAttention(Function):
    """A pass sees no shapes, so this keeps the pieces for those that `Attention` does not take."""

    product: MatMul
    scale: float
    masking: Function | None
    softmax: SoftmaxLayer

    def lower(self, program: Program, queries: View, keys: View, values: View, mask: View | None = None) -> View:
        """The keys are (..., depth, position)."""
        if self._is_attention(queries, keys, values, mask):
            leading = (None,) * (4 - queries.rank)
            parts = queries[leading], keys[leading].move_axis(2, 3), values[leading]
            return Attention(scale=self.scale).lower(program, *parts, mask)[(0,) * len(leading)]
        scores: Any = self.product.lower(program, queries, keys)
        if self.scale != 1:
            scores = program.compute(MULTIPLY(scores, View.filled(self.scale, dtype=scores.dtype)))
        if self.masking:
            scores = self.masking.lower(program, scores, mask)
        return self.product.lower(program, self.softmax.lower(program, scores), values)

    def _is_attention(self, queries: View, keys: View, values: View, mask: View | None) -> bool:
        operands = [view for view in (queries, keys, values, mask) if view]
        if not (2 <= queries.rank <= 4 and all(view.dtype == FLOAT32 and view.size for view in operands)):
            return False
        *batch, query_count, depth = queries.shape
        if keys.shape[:-1] != (*batch, depth) or values.shape[:-1] != (*batch, keys.shape[-1]):
            return False
        scores = (*batch, query_count, keys.shape[-1])
        extents = zip(reversed(mask.shape if mask else ()), reversed(scores), strict=False)
        fits = (not mask or mask.rank <= len(scores)) and all(ours in (1, theirs) for ours, theirs in extents)
        return fits and self.softmax.axis in (-1, queries.rank - 1)


def _product(a: Pattern, b: Pattern, *, costly: bool) -> Op:
    return Op(MatMul, a, b, name="product", costly=costly, where=is_plain_product)


def _attention(found: Found) -> tuple[Any, ...] | None:
    factor, divisor = (number(found[name]) if name in found else 1.0 for name in ("factor", "divisor"))
    if not (divisor and math.isfinite(factor / divisor)):
        return None
    pieces: dict[str, Any] = {name: found.get(name) for name in ("product", "masking", "softmax")}
    return FoundAttention(scale=factor / divisor, **pieces), *map(found.get, ("queries", "keys", "values", "mask"))


_SCORES = _product("queries", "keys", costly=True)
_SCALED: Pattern = [_SCORES, times(_SCORES, Constant("factor")), over(_SCORES, Constant("divisor"))]
_WEIGHTS = Op(
    SoftmaxLayer,
    [_SCALED, Op(ArithmeticAddition, _SCALED, "mask", name="masking", costly=True)],
    name="softmax",
    costly=True,
    where=lambda softmax: softmax.beta == 1 and not softmax.logarithm,
)


def fuse_attention(model: Model) -> Model:
    return rewrite(model, [(_product(_WEIGHTS, "values", costly=False), _attention)])
