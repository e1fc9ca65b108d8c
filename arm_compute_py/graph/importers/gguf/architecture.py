"""What a file's metadata says about its decoder."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.cached_attention import CACHE_BLOCK
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.window import ceil_div
from arm_compute_py.graph.importers.gguf.file import GgufFile


class Family(NamedTuple):
    rotates_neighbours: bool
    """Otherwise a rotated pair has a member in each half of a head."""
    normalizes_heads: bool


FAMILIES = {
    "llama": Family(rotates_neighbours=True, normalizes_heads=False),
    "qwen2": Family(rotates_neighbours=False, normalizes_heads=False),
    "qwen3": Family(rotates_neighbours=False, normalizes_heads=True),
}
# Settings that change a decoder's results, each with the only value that is supported.
PLAIN_SETTINGS = {"{}.expert_count": 0, "{}.attention.causal": True, "split.count": 1}
MAX_DEPTH = 1024
# Within the original context, YaRN leaves alone the pairs that turn this often, and fully slows those that turn once.
YARN_FAST_TURNS, YARN_SLOW_TURNS = 32, 1


@dataclass(frozen=True)
class Rotation:
    """The rotary embedding."""

    pairs: int
    base: float
    slowing: float
    """How many times longer the context has been stretched."""
    yarn_context: int | None
    magnitude: float

    @classmethod
    def read(cls, file: GgufFile, name: str, depth: int, context_length: int) -> Self:
        if (rotated := file.count(f"{name}.rope.dimension_count", depth)) % 2 or rotated > depth:
            raise Error(f"{name}.rope.dimension_count is {rotated}, expected an even number of at most {depth}")
        if (base := file.positive(f"{name}.rope.freq_base", 10_000.0)) <= 1:
            raise Error(f"{name}.rope.freq_base is {base}, expected more than 1")
        scaling = f"{name}.rope.scaling"
        kind = file.value(f"{scaling}.type", str, "linear")
        require_choice(f"{scaling}.type", kind, ("none", "linear", "yarn"))
        key = f"{scaling}.factor" if f"{scaling}.factor" in file.metadata else f"{name}.rope.scale_linear"
        slowing = file.positive(key) if kind != "none" and file.value(key, float, 0.0) else 1.0
        magnitude = file.positive(f"{scaling}.attn_factor", 1.0)
        if kind != "yarn":
            return cls(rotated // 2, base, slowing, None, magnitude)
        original = file.count(f"{scaling}.original_context_length", context_length)
        return cls(rotated // 2, base, slowing, original, magnitude * (1 + 0.1 * math.log(max(slowing, 1))))

    def frequencies(self) -> Array:
        """In radians for each position."""
        pairs = np.arange(self.pairs)
        unscaled: Array = self.base ** (-pairs / self.pairs)
        if self.yarn_context is None:
            return unscaled / self.slowing
        fast, slow = (
            self.pairs * math.log(self.yarn_context / (2 * math.pi * turns), self.base)
            for turns in (YARN_FAST_TURNS, YARN_SLOW_TURNS)
        )
        first, last = max(math.floor(fast), 0), min(math.ceil(slow), 2 * self.pairs - 1)
        factors: Array = np.interp(pairs, (first, max(last, first + 0.001)), (1, 1 / self.slowing))
        return unscaled * factors


@dataclass(frozen=True)
class Architecture:
    name: str
    layers: int
    width: int
    hidden_width: int
    heads: int
    shared_heads: int
    depth: int
    context_length: int
    epsilon: float
    rotation: Rotation

    @classmethod
    def read(cls, file: GgufFile) -> Self:
        if (name := file.value("general.architecture", str)) not in FAMILIES:
            raise Error(f"unknown architecture {name!r:.60}, expected one of {', '.join(map(repr, FAMILIES))}")
        for pattern, plain in PLAIN_SETTINGS.items():
            if (found := file.metadata.get(key := pattern.format(name), plain)) != plain:
                raise Error(f"{key} is {found!r:.60}, and only {plain} is supported")
        if "prism.hadamard.version" in file.metadata:
            raise Error("the weights have a Hadamard transform folded in (prism.hadamard), which is not supported")
        width, heads = file.count(f"{name}.embedding_length"), file.count(f"{name}.attention.head_count")
        if heads % (shared_heads := file.count(f"{name}.attention.head_count_kv", heads)):
            raise Error(f"{name}.attention.head_count is {heads}, expected a multiple of {shared_heads}")
        depth, value_depth = (file.count(f"{name}.attention.{one}_length", width // heads) for one in ("key", "value"))
        if depth != value_depth or depth > MAX_DEPTH:
            raise Error(f"keys have {depth} elements and values {value_depth}, expected one length up to {MAX_DEPTH}")
        context_length = file.count(f"{name}.context_length")
        return cls(
            name=name,
            layers=file.count(f"{name}.block_count"),
            width=width,
            hidden_width=file.count(f"{name}.feed_forward_length"),
            heads=heads,
            shared_heads=shared_heads,
            depth=depth,
            context_length=context_length,
            epsilon=file.positive(f"{name}.attention.layer_norm_rms_epsilon"),
            rotation=Rotation.read(file, name, depth, context_length),
        )

    @property
    def family(self) -> Family:
        return FAMILIES[self.name]

    def cache_info(self, positions: int) -> TensorInfo:
        """Every layer's cache. Blocks are outermost, so the memory in use grows from the start."""
        shape = (ceil_div(positions, CACHE_BLOCK), self.layers, self.shared_heads, 2, CACHE_BLOCK * self.depth)
        return TensorInfo(shape, "float16")
