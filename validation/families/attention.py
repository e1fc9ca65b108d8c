"""Attention and rotary position embedding."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import Attention, CachedAttention, RotaryEmbedding
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, summed
from arm_compute_py.validation.values import given


@reference(Attention)
def attention(layer: Attention, queries: Array, keys: Array, values: Array, mask: Array | None = None) -> Expected:
    keys, values = (np.repeat(array, queries.shape[1] // keys.shape[1], axis=1) for array in (keys, values))
    scores = queries @ keys.mT * (layer.scale or 1 / math.sqrt(queries.shape[-1]))
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if layer.causal:
        scores = np.where(np.tri(queries.shape[2], keys.shape[2], layer.past_length, bool), scores, -np.inf)
    largest = scores.max(-1, keepdims=True, initial=-1e300)
    powers = np.exp(scores - largest)
    return summed(powers @ values / np.maximum(powers.sum(-1, keepdims=True), 1e-300), queries.shape[-1] + 9)


@reference(CachedAttention)
def cached_attention(
    layer: CachedAttention, queries: Array, keys: Array, values: Array, positions: Array, cache: Array
) -> tuple[Expected, Expected]:
    blocks, shared, depth = *cache.shape[:2], queries.shape[-1]
    all_keys = cache[:, :, 0].reshape(blocks, shared, depth, 64).mT
    all_values = cache[:, :, 1].reshape(blocks, shared, 64, depth)
    for key, value, position in zip(keys.astype(np.float16), values.astype(np.float16), positions, strict=True):
        all_keys[position // 64, :, position % 64], all_values[position // 64, :, position % 64] = key, value
    keys, values = (array.swapaxes(0, 1).reshape(1, shared, -1, depth) for array in (all_keys, all_values))
    visible = np.arange(64 * blocks) <= positions[:, None]
    output = attention(Attention(scale=layer.scale), queries.swapaxes(0, 1)[None], keys, values, visible)
    updated = np.stack([array.reshape(blocks, shared, -1) for array in (all_keys.mT, all_values)], axis=2)
    return replace(output, values=output.values[0].swapaxes(0, 1)), exact(updated.astype(np.float16))


@reference(RotaryEmbedding)
def rotary_embedding(layer: RotaryEmbedding, x: Array, cosines: Array, sines: Array) -> Expected:
    pairs = np.arange(cosines.shape[-1])
    real, imaginary = (2 * pairs, 2 * pairs + 1) if layer.interleaved else (pairs, pairs + len(pairs))
    turned, result = (x[..., real] + 1j * x[..., imaginary]) * (cosines + 1j * sines), x.copy()
    result[..., real], result[..., imaginary] = turned.real, turned.imag
    return summed(result, 2)


@cases
def attentions(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(70, 1500):
        layer = Attention(scale=draw.one_of(None, 0.3), causal=draw.chance(0.4), past_length=draw.one_of(0, 0, 3, 100))
        batch, shared, depth = draw.integer(1, 2), draw.integer(1, 2), draw.extent(33)
        scores = (batch, shared * draw.integer(1, 3), draw.extent(), draw.extent(129))
        mask_shape = draw.broadcastable(scores)
        masked_out = Operand(mask_shape, values=given([0.0, -np.inf, -np.inf]))
        mask = draw.one_of(None, None, draw.operand(mask_shape), draw.operand(mask_shape, "bool"), masked_out)
        keys, values = (draw.operand((batch, shared, scores[3], width)) for width in (depth, draw.extent()))
        yield Case(layer, (*scores[:3], depth), keys, values, mask)
    yield Case(Attention(), (1, 2, 3, 4), (1, 2, 0, 4), (1, 2, 0, 5))
    yield Case(Attention(causal=True), (1, 1, 150, 8), (1, 1, 150, 8), (1, 1, 150, 8))


@cases
def cached_attentions(draw: Draw) -> Iterator[Case]:
    # Few depths, since each is an OpenCL program.
    for index in draw.times(16, 400):
        depth = draw.extent(129) if index >= 16 else draw.one_of(64, 70)
        blocks, shared, tokens = draw.integer(1, 5), draw.integer(1, 3), draw.extent(33) if index % 2 else 1
        first, repeats = draw.integer(0, 64 * blocks - 1), draw.one_of(0, 0, tokens // 2)
        positions = np.minimum(first + np.arange(tokens), min(first + tokens - repeats, 64 * blocks) - 1)
        yield Case(
            CachedAttention(scale=draw.one_of(None, 0.3)),
            (tokens, shared * draw.integer(1, 7), depth),
            *[(tokens, shared, depth)] * 2,
            Operand((tokens,), "int32", given(positions.tolist())),
            Operand((blocks, shared, 2, 64 * depth), "float16"),
        )


@cases
def rotary_embeddings(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 700):
        outer, pairs = draw.shape(draw.integer(1, 3), size=60), draw.extent(33)
        table = (*draw.broadcastable(outer), pairs)
        x = (*outer, 2 * pairs + draw.one_of(0, 0, 1, 8))
        yield Case(RotaryEmbedding(interleaved=draw.chance()), x, draw.operand(table), draw.operand(table))
