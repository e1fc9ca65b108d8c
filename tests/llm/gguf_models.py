"""Small seeded GGUF files, written by the `gguf` package, and a float64 model of what they mean."""

from dataclasses import dataclass, field
from functools import cached_property

import gguf
import numpy as np

CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
CONTROLS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
MERGES = ["t h", "th e", "Ġ the", "Ġ Ġ", "1 2", "12 3", "Ã ©", "' s", "e Ġ", "! Ċ", "e T", "/ /"]
VOCABULARY_SIZE = 320
EPSILON, BASE = 1e-5, 500.0


def byte_level_vocabulary(pre="qwen2"):
    """Its metadata. Byte n is token n + 3."""
    spelled = gguf.vocab.bytes_to_unicode()
    tokens = [*CONTROLS, *(spelled[byte] for byte in range(256)), *(merge.replace(" ", "") for merge in MERGES)]
    kinds = [3] * len(CONTROLS) + [1] * (len(tokens) - len(CONTROLS)) + [4]
    tokens += ["<think>", *(f"[PAD{index}]" for index in range(len(tokens) + 1, VOCABULARY_SIZE))]
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": pre,
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": kinds + [5] * (len(tokens) - len(kinds)),
        "tokenizer.ggml.merges": MERGES,
        "tokenizer.ggml.bos_token_id": 0,
        "tokenizer.ggml.eos_token_id": 2,
        "tokenizer.chat_template": CHAT_TEMPLATE,
    }


def sentencepiece_vocabulary():
    """Seeded scores, but for runs of spaces, which all have the lowest, as in Llama's."""
    rng = np.random.default_rng(0)
    letters = [*"▁ehtTé12"]
    words = {"".join(rng.choice(letters, rng.integers(2, 5))) for _ in range(400)}
    scores = {word: -float(rank) for rank, word in enumerate(rng.permutation(sorted(words)).tolist())}
    scores |= dict.fromkeys(letters, -1e3) | {"▁" * count: -1e9 for count in range(2, 7)}
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *scores],
        "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256 + [1] * len(scores),
        "tokenizer.ggml.scores": [0.0] * 259 + list(scores.values()),
    }


def write_gguf(path, metadata, tensors=None, types=lambda name: "F32"):
    """A value of None is left out. `types` gives each matrix's."""
    metadata = {key: value for key, value in metadata.items() if value is not None}
    writer = gguf.GGUFWriter(path, metadata.pop("general.architecture", "llama"))
    for key, value in metadata.items():
        is_count = type(value) is int and value >= 0
        writer.add_key_value(key, value, gguf.GGUFValueType.UINT32 if is_count else gguf.GGUFValueType.get_type(value))
    for name, array in (tensors or {}).items():
        if array is not None:
            kind = gguf.GGMLQuantizationType[types(name) if array.ndim == 2 else "F32"]
            writer.add_tensor(name, gguf.quantize(array.astype(np.float32), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@dataclass(frozen=True)
class Seeded:
    architecture: str = "llama"
    layers: int = 2
    width: int = 64
    heads: int = 8
    shared_heads: int = 2
    depth: int = 8
    hidden_width: int = 96
    context_length: int = 400
    tied: bool = False
    biased: tuple[str, ...] = ()
    """The products that have a bias."""
    rope_freqs: bool = False
    scaling: str = "none"
    fused_qkv: bool = False
    types: dict[str, str] = field(default_factory=dict)
    """Of matrices, by a part of their names. "" is all the others."""

    def type_of(self, name):
        return next((kind for part, kind in self.types.items() if part in name), "F32")

    @cached_property
    def metadata(self):
        sizes = {
            "block_count": self.layers,
            "context_length": self.context_length,
            "embedding_length": self.width,
            "feed_forward_length": self.hidden_width,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.shared_heads,
            "attention.key_length": self.depth,
            "attention.value_length": self.depth,
            "attention.layer_norm_rms_epsilon": EPSILON,
            "rope.freq_base": BASE,
        }
        if self.scaling != "none":
            scaling = {"type": self.scaling, "factor": 4.0, "original_context_length": self.context_length // 4}
            sizes |= {f"rope.scaling.{key}": value for key, value in scaling.items()}
        named = {f"{self.architecture}.{key}": value for key, value in sizes.items()}
        return {"general.architecture": self.architecture} | named | byte_level_vocabulary()

    @cached_property
    def tensors(self):
        rng, width, depth = np.random.default_rng(0), self.width, self.depth
        shapes = {"token_embd": (VOCABULARY_SIZE, width), "output_norm": (width,)}
        shapes |= {} if self.tied else {"output": (VOCABULARY_SIZE, width)}
        block = {"attn_norm": (width,), "ffn_norm": (width,), "attn_output": (width, self.heads * depth)}
        block |= {"ffn_gate": (self.hidden_width, width), "ffn_up": (self.hidden_width, width)}
        block |= {"ffn_down": (width, self.hidden_width)}
        heads = {"attn_q": self.heads, "attn_k": self.shared_heads, "attn_v": self.shared_heads}
        heads = {"attn_qkv": sum(heads.values())} if self.fused_qkv else heads
        block |= {name: (count * depth, width) for name, count in heads.items()}
        block |= {"attn_q_norm": (depth,), "attn_k_norm": (depth,)} if self.architecture == "qwen3" else {}
        shapes |= {f"blk.{layer}.{name}": shape for layer in range(self.layers) for name, shape in block.items()}

        tensors = {"rope_freqs.weight": rng.uniform(1, 8, depth // 2)} if self.rope_freqs else {}
        for name, shape in shapes.items():
            is_gain = len(shape) == 1
            tensors[f"{name}.weight"] = (
                rng.uniform(0.5, 2, shape) if is_gain else rng.normal(0, shape[1] ** -0.5, shape)
            )
            if name.split(".")[-1] in self.biased:
                tensors[f"{name}.bias"] = rng.normal(0, 0.5, shape[0])
        return tensors

    def write(self, path, metadata=None, tensors=None):
        return write_gguf(path, self.metadata | (metadata or {}), self.tensors | (tensors or {}), self.type_of)

    def logits(self, tokens):
        """After each token."""
        x = self._stored("token_embd.weight")[tokens]
        for layer in range(self.layers):
            block = f"blk.{layer}."
            x = x + self._linear(self._attention(self._norm(x, block + "attn_norm"), block), block + "attn_output")
            gate, up = (
                self._linear(self._norm(x, block + "ffn_norm"), block + name) for name in ("ffn_gate", "ffn_up")
            )
            x = x + self._linear(gate / (1 + np.exp(-gate)) * up, block + "ffn_down")
        return self._linear(self._norm(x, "output_norm"), "token_embd" if self.tied else "output")

    def _stored(self, name):
        kind = gguf.GGMLQuantizationType[self.type_of(name)]
        return gguf.dequantize(gguf.quantize(self.tensors[name].astype(np.float32), kind), kind).astype(np.float64)

    def _linear(self, x, name):
        return x @ self._stored(f"{name}.weight").T + self.tensors.get(f"{name}.bias", 0)

    def _norm(self, x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * self.tensors[f"{name}.weight"]

    def _attention(self, x, block):
        names = ["attn_qkv"] if self.fused_qkv else ["attn_q", "attn_k", "attn_v"]
        heads = np.hstack([self._linear(x, block + name) for name in names]).reshape(len(x), -1, self.depth)
        queries, keys, values = np.split(heads, [self.heads, self.heads + self.shared_heads], axis=1)
        if self.architecture == "qwen3":
            queries, keys = self._norm(queries, block + "attn_q_norm"), self._norm(keys, block + "attn_k_norm")
        keys, values = (one.repeat(self.heads // self.shared_heads, axis=1) for one in (self._turned(keys), values))
        scores = self._turned(queries).swapaxes(0, 1) @ keys.transpose(1, 2, 0) / np.sqrt(self.depth)
        weights = np.exp(scores - scores.max()) * np.tri(len(x))
        return (weights / weights.sum(-1, keepdims=True) @ values.swapaxes(0, 1)).swapaxes(0, 1).reshape(len(x), -1)

    def _turned(self, x):
        pairs, magnitude = np.arange(self.depth // 2), 1
        speeds = BASE ** (-2 * pairs / self.depth) / self.tensors.get("rope_freqs.weight", 1)
        if self.scaling == "linear":
            speeds = speeds / 4
        elif self.scaling == "yarn":
            original = self.context_length / 4
            low, high = (self.depth * np.log(original / turns / 2 / np.pi) / 2 / np.log(BASE) for turns in (32, 1))
            low, high = max(np.floor(low), 0), min(np.ceil(high), self.depth - 1)
            ramp = np.clip((pairs - low) / (high - low), 0, 1)
            speeds, magnitude = speeds * (1 - ramp) + speeds / 4 * ramp, 1 + 0.1 * np.log(4)
        real, imaginary = (2 * pairs, 2 * pairs + 1) if self.architecture == "llama" else (pairs, pairs + len(pairs))
        turns = magnitude * np.exp(1j * np.arange(len(x))[:, None, None] * speeds)
        turned, result = (x[..., real] + 1j * x[..., imaginary]) * turns, np.empty_like(x)
        result[..., real], result[..., imaginary] = turned.real, turned.imag
        return result


QKV = ("attn_q", "attn_k", "attn_v")
MODELS = {
    "llama": Seeded(),
    "qwen2": Seeded("qwen2", biased=QKV, tied=True),
    "qwen3": Seeded("qwen3", heads=4, depth=32),
    "llama-rope-freqs": Seeded(rope_freqs=True, tied=True, shared_heads=8),
    "llama-linear-biases": Seeded(scaling="linear", biased=(*QKV, "attn_output", "ffn_up", "ffn_down")),
    "qwen2-yarn-fused": Seeded("qwen2", scaling="yarn", fused_qkv=True, biased=("attn_qkv", "output"), shared_heads=1),
    "llama-halves": Seeded(types={"ffn": "BF16", "": "F16"}),
    "qwen3-blocks": Seeded("qwen3", tied=True, types={"attn_v": "Q5_0", "ffn": "Q4_0", "": "Q8_0"}),
}


def seeded_tokens(count):
    return np.random.default_rng(count).integers(VOCABULARY_SIZE, size=count).tolist()


def relative_error(logits, expected):
    return np.abs(logits - expected).max() / np.abs(expected).max()
