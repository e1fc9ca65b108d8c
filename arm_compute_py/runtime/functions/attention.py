"""Attention and rotary position embedding."""

import math
from dataclasses import dataclass

from arm_compute_py.core.data_types import BOOL, FLOAT16, FLOAT32, INT32
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.attention import AttentionKernel
from arm_compute_py.core.kernels.cached_attention import CACHE_BLOCK, CachedAttentionKernel
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.expression import select
from arm_compute_py.core.kernels.rotary import RotaryKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import (
    checked_integers,
    checked_numbers,
    require_float,
    require_rank,
    require_shape,
    require_types,
)
from arm_compute_py.runtime.program import Program, empty_with_fastest_axis

__all__ = ["Attention", "CachedAttention", "RotaryEmbedding"]


@dataclass(frozen=True, kw_only=True)
class Attention(Function):
    """softmax(scale * queries . keys + mask) . values, on tensors of (batch, head, position, depth).

    Keys and values may have fewer heads, each of which serves a run of the queries' heads. `scale` is
    1 / sqrt(depth) by default. The mask broadcasts to (batch, head, query, key), and is float32, or bool with True
    where a query may look. If `causal`, query i sees the keys up to i + `past_length`. A query that sees no key gives
    zeros.
    """

    scale: float | None = None
    causal: bool = False
    past_length: int = 0

    def lower(self, program: Program, queries: View, keys: View, values: View, mask: View | None = None) -> View:
        require_float(queries=queries, keys=keys, values=values)
        require_rank(4, queries=queries, keys=keys, values=values)
        (batch, heads, query_count, depth), (_, shared_heads, key_count, value_depth) = queries.shape, values.shape
        require_shape((batch, shared_heads, key_count, depth), keys=keys)
        require_shape((batch, shared_heads, key_count, value_depth), values=values)
        _require_whole_groups(queries, shared_heads)
        [past_length] = checked_integers("past_length", self.past_length, 1, minimum=0)
        mask = mask and _additive_mask(program, mask, (batch, heads, query_count, key_count))
        output = View.empty((batch, heads, query_count, value_depth))
        if key_count == 0:
            return View.filled(0.0, output.shape)
        scale = 1 / math.sqrt(depth) if self.scale is None else self.scale
        program.add(
            AttentionKernel(
                queries, keys, values, output, scale, mask, min(past_length, key_count) if self.causal else None
            )
        )
        return output


def _require_whole_groups(queries: View, shared_heads: int) -> None:
    if not (shared_heads and queries.shape[-1]) or queries.shape[1] % shared_heads:
        raise Error(f"queries has shape {queries.shape}, expected some depth, and a multiple of {shared_heads} heads")


def _additive_mask(program: Program, mask: View, shape: tuple[int, ...]) -> View:
    """With adjacent keys, and still broadcast along the other axes."""
    if mask.dtype not in (FLOAT32, BOOL):
        raise Error(f"mask is {mask.dtype}, expected float32 or bool")
    mask.broadcast_to(shape)
    rows = mask.broadcast_to((*mask.shape[:-1], shape[-1]))
    if mask.dtype != FLOAT32:
        rows = program.compute(select(rows, View.filled(0.0), View.filled(-math.inf)))
    return (rows if rows.has_adjacent_columns else program.contiguous(rows)).broadcast_to(shape)


@dataclass(frozen=True, kw_only=True)
class CachedAttention(Function):
    """A decoder's causal attention, on tensors of (token, head, depth). It gives its output and the updated cache.

    Each token's key and value are stored at its position, and its query sees all positions up to that one. So one plan
    serves a cache of any length. The `positions` are int32 and never fall. Of tokens with the same one, the last is
    stored. Heads are shared, and `scale` is, as in `Attention`.

    The cache is float16 (block, shared head, 2, 64 * depth). For each block of 64 positions it has the keys as
    (depth, position), and then the values as (position, depth).
    """

    narrow_types = "own"

    scale: float | None = None

    @property
    def output_count(self) -> int:
        return 2

    def lower(
        self, program: Program, queries: View, keys: View, values: View, positions: View, cache: View
    ) -> tuple[View, View]:
        require_float(queries=queries, keys=keys, values=values)
        require_types([INT32], positions=positions)
        require_types([FLOAT16], cache=cache)
        require_rank(3, queries=queries, keys=keys)
        require_rank(4, cache=cache)
        (tokens, _, depth), shared_heads = queries.shape, keys.shape[1]
        require_shape((tokens, shared_heads, depth), keys=keys, values=values)
        require_shape((tokens,), positions=positions)
        require_shape((max(cache.shape[0], 1), shared_heads, 2, CACHE_BLOCK * depth), cache=cache)
        _require_whole_groups(queries, shared_heads)
        [scale] = checked_numbers("scale", 1 / math.sqrt(depth) if self.scale is None else self.scale, 1)
        if self.chooses_output_type:
            raise Error("the results' types are fixed, expected no output_quantization or output_dtype")
        output, updated = View.empty(queries.shape), self.cache_to_update(program, cache)
        if output.size:
            program.add(CachedAttentionKernel(queries, keys, values, positions, updated, updated, output, scale))
        return output, updated

    def cache_to_update(self, program: Program, cache: View) -> View:
        copy = View.empty(cache.shape, cache.dtype)
        program.add(CopyKernel(cache, copy))
        return copy


@dataclass(frozen=True, kw_only=True)
class RotaryEmbedding(Function):
    """Turns pairs of x's last axis by the angles whose cosines and sines are given.

    The tables' last axis has one entry for each pair, and their other axes broadcast to x's: (position, pairs) suits
    (batch, head, position, depth). With n pairs, pair i is the elements i and n + i, or if `interleaved` 2i and
    2i + 1. Elements after the first 2n are left as they are.
    """

    interleaved: bool = False

    def lower(self, program: Program, x: View, cosines: View, sines: View) -> View:
        require_float(x=x, cosines=cosines, sines=sines)
        require_shape(cosines.shape, sines=sines)
        if min(x.rank, cosines.rank) == 0 or 2 * cosines.shape[-1] > x.shape[-1]:
            raise Error(f"cosines has shape {cosines.shape}, expected a last axis of at most half that of x, {x.shape}")
        pairs, output = cosines.shape[-1], empty_with_fastest_axis(x, x.rank - 1)
        source, target = (view.slice_axis(-1, 0, 2 * pairs) for view in (x, output))
        cosines, sines = (table.broadcast_to((*x.shape[:-1], pairs)) for table in (cosines, sines))
        program.add(RotaryKernel(source, cosines, sines, target, self.interleaved))
        program.place(x.slice_axis(-1, 2 * pairs, None), output.slice_axis(-1, 2 * pairs, None))
        return output
