"""The standard's Attention, and ONNX Runtime's."""

import math
from collections.abc import Sequence

from arm_compute_py.core.data_types import BOOL, INT64, INTEGER_TYPES
from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, Operand, Operation, cast, compare, select
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Ints, Operator, like, positions
from arm_compute_py.graph.importers.onnx.messages import TensorProto
from arm_compute_py.graph.importers.onnx.node import OnnxNode
from arm_compute_py.graph.importers.onnx.operator import MICROSOFT, translates, with_attributes
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import (
    checked_integers,
    require_float,
    require_rank,
    require_shape,
    require_types,
)
from arm_compute_py.runtime.program import Program

# With any of these, the standard's own definition runs.
UNFUSED_OPTIONS = {"softcap": 0.0, "left_window_size": -1, "right_window_size": -1}


def split_heads(name: str, x: View, heads: int | None) -> View:
    """(batch, position, width) as (batch, head, position, depth), unless it is that already."""
    if x.rank == 4:
        return x
    if x.rank != 3 or not heads or heads < 0 or x.shape[2] % heads:
        raise Error(f"{name} has shape {x.shape}, expected (batch, position, width) for {heads} heads")
    return x.split_axis(2, (heads, x.shape[2] // heads)).move_axis(2, 1)


def join_heads(program: Program, x: View) -> View:
    batch, heads, length, depth = x.shape
    return program.reshape(x.move_axis(1, 2), (batch, length, heads * depth))


def _after(program: Program, past: View | None, new: View) -> View:
    return functions.ConcatenateLayer(axis=2).lower(program, past, new) if past else new


class Attention(Operator):
    ignored = (*UNFUSED_OPTIONS, "qk_matmul_output_mode", "softmax_precision")

    count: int
    is_causal: int = 0
    kv_num_heads: int | None = None
    q_num_heads: int | None = None
    scale: float | None = None

    def lower(
        self,
        program: Program,
        queries: View,
        keys: View,
        values: View,
        mask: View | None = None,
        past_keys: View | None = None,
        past_values: View | None = None,
    ) -> tuple[View, ...]:
        keys = _after(program, past_keys, split_heads("K", keys, self.kv_num_heads))
        values = _after(program, past_values, split_heads("V", values, self.kv_num_heads))
        if mask and mask.rank and mask.shape[-1] < keys.shape[2]:
            sides = (*[(0, 0)] * (mask.rank - 1), (0, keys.shape[2] - mask.shape[-1]))
            mask = functions.PadLayer(sides, value=0 if mask.dtype == BOOL else -math.inf).lower(program, mask)
        layer = functions.Attention(
            scale=self.scale, causal=bool(self.is_causal), past_length=past_keys.shape[2] if past_keys else 0
        )
        result = layer.lower(program, split_heads("Q", queries, self.q_num_heads), keys, values, mask)
        return (join_heads(program, result) if queries.rank == 3 else result, keys, values)[: self.count]


@translates("Attention")
def _attention(node: OnnxNode) -> None:
    is_plain = all(node.get(name, default) == default for name, default in UNFUSED_OPTIONS.items())
    if (
        is_plain
        and len(node.inputs) <= 6
        and len(node.outputs) <= 3
        and node.get("softmax_precision", TensorProto.FLOAT, int) == TensorProto.FLOAT
    ):
        node.emit(with_attributes(Attention, node))
    else:
        node.scope.defer_to_standard(node)


class MaskedAttention(Operator):
    """ONNX Runtime's masks hold 0 or 1 for each key, or lengths. A masked score gets `mask_filter_value` added."""

    count: int
    num_heads: int
    mask_filter_value: float = -10000.0
    scale: float = 0.0
    unidirectional: int = 0

    def attend(self, program: Program, parts: Sequence[View], mask: View | None, bias: View | None, past: int) -> View:
        queries, keys, values = parts
        require_float(attention_bias=bias)
        if mask:
            hidden = select(
                _visible(program, mask, queries.shape[0], keys.shape[2]),
                like(keys, 0),
                like(keys, self.mask_filter_value),
            )
            bias = program.compute(ADD(hidden, bias) if bias else hidden)
        layer = functions.Attention(scale=self.scale or None, causal=bool(self.unidirectional), past_length=past)
        return join_heads(program, layer.lower(program, queries, keys, values, bias))


def _visible(program: Program, mask: View, batch: int, keys: int) -> Operand:
    """It broadcasts to (batch, head, query, key)."""
    require_types(INTEGER_TYPES, mask=mask)
    if mask.rank in (2, 3):
        return compare("greater", mask[:, None, None] if mask.rank == 2 else mask[:, None], like(mask, 0))
    if mask.shape not in ((batch,), (2 * batch,)):
        raise Error(f"mask has shape {mask.shape}, expected ends, ends and then starts, or a flag for each key")
    places, bounds = positions(program, keys), program.compute(cast(mask, INT64))[:, None, None, None]
    before_end = compare("less", places, bounds[:batch])
    return (
        before_end
        if mask.size == batch
        else Operation("bitwise_and")(before_end, compare("greater_equal", places, bounds[batch:]))
    )


class PackedAttention(MaskedAttention):
    """The queries, keys and values lie side by side, and the past keys and values are stacked."""

    qkv_hidden_sizes: Ints | None = None

    def lower(
        self,
        program: Program,
        packed: View,
        mask: View | None = None,
        past: View | None = None,
        bias: View | None = None,
    ) -> tuple[View, ...]:
        widths = checked_integers("qkv_hidden_sizes", self.qkv_hidden_sizes or packed.shape[-1] // 3, 3, minimum=1)
        require_rank(3, input=packed)
        parts = [
            split_heads("input", part, self.num_heads) for part in functions.Split(parts=widths).lower(program, packed)
        ]
        if past:
            require_rank(5, past=past)
            require_shape((2, *past.shape[1:]), past=past)
            parts[1:] = [_after(program, past[index], part) for index, part in enumerate(parts[1:])]
        result = self.attend(program, parts, mask, bias, past.shape[3] if past else 0)
        return (result, functions.StackLayer().lower(program, *parts[1:])) if self.output_count > 1 else (result,)


def _packed_attention(node: OnnxNode, inputs: int) -> PackedAttention:
    if (
        node.get("do_rotary", 0)
        or node.get("past_present_share_buffer", 0)
        or len(node.inputs) > inputs
        or len(node.outputs) > 2
    ):
        raise Error("do_rotary and a buffer that the past and the present share are not supported")
    node.ignore("rotary_embedding_dim")
    return with_attributes(PackedAttention, node)


@translates(MICROSOFT + "Attention")
def _runtime_attention(node: OnnxNode) -> None:
    packed = node.step(functions.FullyConnectedLayer(weights_layout="IO"), *node.inputs[:3])
    node.emit(_packed_attention(node, 6), packed, *node.inputs[3:])


@translates(MICROSOFT + "QAttention")
def _quantized_attention(node: OnnxNode) -> None:
    x, weights, bias, x_scale, scales, mask, x_zero_point, zero_points, past = map(node.input, range(9))
    packed = node.step(functions.DynamicMatMul(), x, weights, x_zero_point, zero_points, x_scale, scales, bias)
    node.emit(_packed_attention(node, 9), packed, mask, past)


@translates(MICROSOFT + "MultiHeadAttention")
class MultiHeadAttention(MaskedAttention):
    def lower(
        self,
        program: Program,
        queries: View,
        keys: View | None = None,
        values: View | None = None,
        bias: View | None = None,
        mask: View | None = None,
        attention_bias: View | None = None,
        past_keys: View | None = None,
        past_values: View | None = None,
    ) -> tuple[View, ...]:
        if not (keys and values) or self.count > 3:
            raise Error("packed queries, keys and values, and the output of scores, are not supported")
        require_float(query=queries, key=keys, value=values, bias=bias)
        named = {"query": queries, "key": keys, "value": values}
        parts = [split_heads(name, view, self.num_heads) for name, view in named.items()]
        if bias:
            require_rank(1, bias=bias)
            shifts = functions.Split(parts=tuple(part.shape[1] * part.shape[3] for part in parts)).lower(program, bias)
            for index, (given, shift) in enumerate(zip(named.values(), shifts, strict=True)):
                if given.rank == 3:  # keys and values that come in heads have had their bias
                    parts[index] = split_heads("bias", program.compute(ADD(given, shift)), self.num_heads)
        parts[1:] = _after(program, past_keys, parts[1]), _after(program, past_values, parts[2])
        result = self.attend(program, parts, mask, attention_bias, past_keys.shape[2] if past_keys else 0)
        return (result, *parts[1:])[: self.count]


class RotaryEmbedding(Operator):
    interleaved: int = 0
    num_heads: int = 0
    rotary_embedding_dim: int = 0

    def lower(self, program: Program, x: View, cosines: View, sines: View, places: View | None = None) -> View:
        require_rank(2 if places else 3, cos_cache=cosines, sin_cache=sines)
        if x.rank not in (3, 4) or 0 in cosines.shape:
            raise Error(f"x has shape {x.shape} and cos_cache {cosines.shape}, expected 3 or 4 axes, and some angles")
        heads = split_heads("x", x, self.num_heads or x.shape[-1] // (2 * cosines.shape[-1]))
        if places and places.shape == (1,):  # that of the first
            places = program.compute(ADD(cast(places, INT64), positions(program, heads.shape[2])[None]))
        tables = [functions.Gather().lower(program, table, places) if places else table for table in (cosines, sines)]
        require_rank(3, angles=tables[0])
        pairs = (self.rotary_embedding_dim or heads.shape[3]) // 2
        layer = functions.RotaryEmbedding(interleaved=bool(self.interleaved))
        turned = layer.lower(program, heads, *(table[:, None, :, :pairs] for table in tables))
        return join_heads(program, turned) if x.rank == 3 else turned


@translates("RotaryEmbedding")
def _rotary_embedding(node: OnnxNode) -> None:
    node.emit(with_attributes(RotaryEmbedding, node))


@translates(MICROSOFT + "RotaryEmbedding")
def _runtime_rotary_embedding(node: OnnxNode) -> None:
    if node.get("scale", 1.0) != 1 or node.get("is_packed_batching", 0):
        raise Error("scale and is_packed_batching are not supported")
    node.emit(with_attributes(RotaryEmbedding, node), *map(node.input, (0, 2, 3, 1)))
