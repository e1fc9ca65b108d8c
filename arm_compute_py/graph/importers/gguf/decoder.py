"""The llama, qwen2 and qwen3 decoders as graphs."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32
from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div, round_up
from arm_compute_py.graph.graph import Graph
from arm_compute_py.graph.importers.gguf.architecture import Architecture
from arm_compute_py.graph.importers.gguf.file import GgufFile
from arm_compute_py.graph.importers.gguf.weights import Weights
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime import functions as f
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.program import Program

LOGIT_PART_BYTES, MAX_LOGIT_PARTS = 4 << 20, 16


@dataclass(frozen=True, kw_only=True)
class InPlaceAttention(f.CachedAttention):
    """Writes to its layer's part of the plan's own input, which must be a whole Tensor on the plan's device."""

    def cache_to_update(self, program: Program, cache: View) -> View:
        return cache


@dataclass(frozen=True, kw_only=True)
class FreshStart(Function):
    """The positions of tokens that follow no others, and an empty cache for them."""

    architecture: Architecture

    @property
    def output_count(self) -> int:
        return 2

    def lower(self, program: Program, tokens: View) -> tuple[View, View]:
        most = self.architecture.context_length
        if tokens.rank != 1 or not 0 < tokens.size <= most:
            raise Error(f"tokens has shape {tokens.shape}, expected a vector of 1 to {most:,}, the context's length")
        cache = self.architecture.cache_info(tokens.size)
        return View.adopting(np.arange(tokens.size, dtype=INT32)), View.filled(0, cache.static_shape, cache.dtype)


class Decoder:
    """A graph from int32 `tokens` to the `logits` of the one that follows them.

    With a `context_length`, its inputs are the tokens' rows of the `embeddings`, their `positions`, and a `cache` that
    each run updates in place. So the largest tensor of a small model never has to be in memory.
    """

    def __init__(self, file: GgufFile, architecture: Architecture, context_length: int | None = None) -> None:
        self.graph = graph = Graph()
        self._architecture, self._weights = architecture, Weights(file)
        self.vocabulary_size = max(self._weights.stored("token_embd.weight").info.static_shape[0], 1)
        self.embeddings = self._weights.stored("token_embd.weight", (self.vocabulary_size, architecture.width))
        if context_length is None:
            tokens = graph.input(TensorInfo(("tokens",), INT32), "tokens")
            table = graph.constant(self._weights.matrix([self.embeddings]), "token_embd.weight")
            rows = graph.add(f.Gather(), table, tokens, name="embeddings")
            start = FreshStart(architecture=architecture)
            self._positions, self._cache = graph.add(start, tokens, name="start", outputs=("positions", "cache"))
        else:
            rows = graph.input(TensorInfo(("tokens", architecture.width), self.embeddings.info.dtype), "embeddings")
            self._positions = graph.input(TensorInfo(("tokens",), INT32), "positions")
            self._cache = graph.input(architecture.cache_info(context_length), "cache")
        self._attention = f.CachedAttention() if context_length is None else InPlaceAttention()
        self._tables = self._rotation_tables()

        x = graph.add(f.Cast("float32"), rows, name="token_embd")
        for layer in range(architecture.layers):
            x = self._layer(x, layer)
        logits = self._logits(self._normalized(x, "output_norm", architecture.width))
        logits.info = TensorInfo((self.vocabulary_size,), FLOAT32)
        graph.output(logits)
        self._weights.require_all_used()

    def _logits(self, x: Value) -> Any:
        """In several products, since packing holds a matrix twice, and this one is packed last."""
        add, weights, size = self.graph.add, self._weights, self.vocabulary_size
        stored = self.embeddings
        if "output.weight" in weights:
            stored = weights.stored("output.weight", stored.info.static_shape)
        step = round_up(ceil_div(size, min(ceil_div(stored.info.nbytes, LOGIT_PART_BYTES), MAX_LOGIT_PARTS)), 256)
        bias, parts = self._bias({"output.bias": size}), []
        for first in range(0, size, step):
            matrix = weights.matrix([stored.rows(first, min(step, size - first))])
            part = add(f.FullyConnectedLayer(), x, matrix, bias and bias[first : first + step], name=f"output.{first}")
            parts.append(part)
        return add(f.ReshapeLayer((-1,)), add(f.ConcatenateLayer(), *parts), name="logits")

    def _rotation_tables(self) -> list[Value]:
        """Cosines and sines, of (token, 1, pair)."""
        add, rotation = self.graph.add, self._architecture.rotation
        with np.errstate(all="ignore"):
            frequencies = rotation.frequencies()
            if "rope_freqs.weight" in self._weights:
                frequencies = frequencies / self._weights.vector("rope_freqs.weight", rotation.pairs)
            frequencies = frequencies.astype(FLOAT32)
        if not np.isfinite(frequencies).all():
            raise Error("a frequency of the rotary embedding is not finite, expected positive scaling factors")
        positions = add(f.ReshapeLayer((-1, 1, 1)), add(f.Cast("float32"), self._positions))
        angles = add(f.PixelWiseMultiplication(), positions, frequencies, name="angles")
        tables = [add(f.CosLayer(), angles, name="cosines"), add(f.SinLayer(), angles, name="sines")]
        if rotation.magnitude == 1:
            return tables
        return [add(f.ActivationLayer("linear", alpha=rotation.magnitude), table) for table in tables]

    def _layer(self, x: Value, layer: int) -> Value:
        add, sizes, block = self.graph.add, self._architecture, f"blk.{layer}."
        attended = self._attended(self._normalized(x, f"{block}attn_norm", sizes.width), layer, block)
        if layer == sizes.layers - 1:  # from here on, only the last token matters
            x, attended = (add(f.Slice(starts=(-1,), ends=(None,)), value) for value in (x, attended))
        change = self._projected(attended, block, {"attn_output": sizes.width}, sizes.heads * sizes.depth)
        x = add(f.ArithmeticAddition(), change, x, name=f"{block}attn_sum")

        normalized = self._normalized(x, f"{block}ffn_norm", sizes.width)
        widths = {"ffn_gate": sizes.hidden_width, "ffn_up": sizes.hidden_width}
        projected = self._projected(normalized, block, widths, sizes.width)
        hidden = add(f.GatedLinearUnit("swish"), projected, name=f"{block}ffn_hidden")
        change = self._projected(hidden, block, {"ffn_down": sizes.width}, sizes.hidden_width)
        result: Value = add(f.ArithmeticAddition(), change, x, name=f"{block}ffn_sum")
        return result

    def _attended(self, x: Value, layer: int, block: str) -> Value:
        add, sizes = self.graph.add, self._architecture
        heads, shared, depth = sizes.heads, sizes.shared_heads, sizes.depth
        widths = {"attn_q": heads * depth, "attn_k": shared * depth, "attn_v": shared * depth}
        if f"{block}attn_qkv.weight" in self._weights:
            widths = {"attn_qkv": sum(widths.values())}
        projected = add(f.ReshapeLayer((-1, heads + 2 * shared, depth)), self._projected(x, block, widths, sizes.width))

        # Queries and keys are normalized and turned together.
        turned, values = add(f.Split(parts=(heads + shared, shared), axis=1), projected)
        if sizes.family.normalizes_heads:
            gains = [self._weights.vector(f"{block}attn_{one}_norm.weight", depth) for one in "qk"]
            by_head = np.repeat(gains, (heads, shared), axis=0)
            turned = add(f.RMSNorm(epsilon=sizes.epsilon), turned, by_head, name=f"{block}attn_qk_norm")
        rotate = f.RotaryEmbedding(interleaved=sizes.family.rotates_neighbours)
        queries, keys = add(
            f.Split(parts=(heads, shared), axis=1), add(rotate, turned, *self._tables, name=f"{block}rope")
        )

        own_part = f.StridedSlice(starts=(0, layer), ends=(0, 0), begin_mask=1, end_mask=1, shrink_axis_mask=2)
        cache = add(own_part, self._cache)
        attended, _ = add(self._attention, queries, keys, values, self._positions, cache, name=f"{block}attention")
        result: Value = add(f.ReshapeLayer((-1, heads * depth)), attended)
        return result

    def _normalized(self, x: Value, name: str, width: int) -> Any:
        gain = View.adopting(self._weights.vector(f"{name}.weight", width))
        return self.graph.add(f.RMSNorm(epsilon=self._architecture.epsilon), x, gain, name=name)

    def _projected(self, x: Value, block: str, widths: Mapping[str, int], inputs: int) -> Any:
        """The products with several matrices, side by side. Neighbours of one type are one product."""
        weights, products = self._weights, []
        stored = {name: weights.stored(f"{block}{name}.weight", (width, inputs)) for name, width in widths.items()}
        for _, run in itertools.groupby(stored, lambda name: stored[name].info.dtype):
            names = list(run)
            layer = block + "+".join(names)
            matrix = self.graph.constant(weights.matrix([stored[name] for name in names]), f"{layer}.weight")
            bias = self._bias({f"{block}{name}.bias": widths[name] for name in names})
            products.append(self.graph.add(f.FullyConnectedLayer(), x, matrix, bias, name=layer))
        return products[0] if len(products) == 1 else self.graph.add(f.ConcatenateLayer(), *products)

    def _bias(self, widths: Mapping[str, int]) -> View | None:
        weights = self._weights
        if not any(name in weights for name in widths):
            return None
        parts = [weights.vector(name, n) if name in weights else np.zeros(n, FLOAT32) for name, n in widths.items()]
        return View.adopting(np.concatenate(parts))
