"""Files that are damaged, or that hold something else, are refused by name."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from gguf_models import VOCABULARY_SIZE, Seeded

import arm_compute_py as acl
from arm_compute_py.graph.importers.gguf import GgufFile
from arm_compute_py.llm import LanguageModel

SMALL = Seeded(layers=1, width=32, heads=4, hidden_width=32, tied=True)


@pytest.fixture
def path(tmp_path):
    return SMALL.write(tmp_path / "model.gguf")


def use(path):
    model = LanguageModel(path)
    return list(model.generate("the", chat=False, max_tokens=2))


def header_size(path):
    return min(tensor.start for tensor in GgufFile(path).tensors.values())


def test_a_truncated_file_is_refused_wherever_it_ends(path):
    whole = path.read_bytes()
    for length in [*range(80), *range(80, header_size(path), 37), len(whole) // 2, len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(acl.Error, match=r"model\.gguf: .*truncated"):
            LanguageModel(path)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"general.architecture": "mamba"}, "unknown architecture 'mamba', expected one of 'llama', 'qwen2', 'qwen3'"),
        ({"llama.block_count": None}, "lacks llama.block_count"),
        ({"llama.block_count": 2**31 - 1}, "'blk.1.attn_norm.weight' is missing"),
        ({"llama.block_count": -1}, "block_count is -1, expected an integer from 1"),
        ({"llama.block_count": "one"}, "block_count is 'one', expected an integer"),
        ({"llama.attention.head_count": [4]}, "head_count is an array of 1 numbers, expected an integer"),
        ({"llama.attention.head_count": 2**30}, r"attn_q.weight' has shape \(32, 32\), expected"),
        ({"llama.attention.head_count_kv": 3}, "head_count is 4, expected a multiple of 3"),
        ({"llama.attention.key_length": 2**30}, "keys have 1073741824 elements and values 8"),
        ({"llama.attention.layer_norm_rms_epsilon": float("nan")}, "epsilon is nan"),
        ({"llama.rope.dimension_count": 7}, "dimension_count is 7, expected an even number"),
        ({"llama.rope.freq_base": 1.0}, "freq_base is 1.0"),
        ({"llama.rope.scaling.type": "longrope"}, "type is 'longrope', expected one of 'none', 'linear', 'yarn'"),
        ({"llama.rope.scaling.factor": -2.0}, "factor is -2.0"),
        ({"llama.expert_count": 8}, "expert_count is 8"),
        ({"split.count": 3}, "split.count is 3"),
        ({"general.alignment": 3}, "alignment is 3"),
        ({"tokenizer.ggml.model": "bert"}, "model is 'bert'"),
        ({"tokenizer.ggml.pre": "novel"}, "pre is 'novel'"),
        ({"tokenizer.ggml.tokens": [1, 2]}, "expected an array of strings"),
        ({"tokenizer.ggml.tokens": ["x" * 2000]}, "longest token has 2,000 bytes"),
        (
            {
                "tokenizer.ggml.tokens": [f"{index:1000}" for index in range(300)],
                "tokenizer.ggml.token_type": [3] * 300,
            },
            "special tokens have 300,000 characters",
        ),
        ({"tokenizer.ggml.token_type": [1]}, "token_type has 1 numbers"),
        ({"tokenizer.ggml.eos_token_id": VOCABULARY_SIZE}, "eos_token_id is 320, expected 0 to 319"),
    ],
)
def test_bad_metadata_is_named(tmp_path, metadata, message):
    with pytest.raises(acl.Error, match=rf"model\.gguf: .*{message}"):
        use(SMALL.write(tmp_path / "model.gguf", metadata))


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"blk.0.ffn_up.weight": None}, "'blk.0.ffn_up.weight' is missing"),
        ({"blk.0.attn_k.weight": np.ones((32, 16))}, r"attn_k.weight' has shape \(32, 16\), expected \(16, 32\)"),
        ({"blk.0.attn_k.bias": np.ones(3)}, r"attn_k.bias' has shape \(3,\), expected \(16,\)"),
        ({"token_embd.weight": np.ones(32)}, r"token_embd.weight' has shape \(32,\)"),
        ({"output.weight": np.ones((7, 32))}, r"output.weight' has shape \(7, 32\)"),
        ({"blk.0.attn_sinks.weight": np.ones(4)}, "'blk.0.attn_sinks.weight' has no place"),
        ({"rope_freqs.weight": np.zeros(4)}, "frequency of the rotary embedding is not finite"),
    ],
)
def test_bad_tensors_are_named(tmp_path, tensors, message):
    with pytest.raises(acl.Error, match=message):
        LanguageModel(SMALL.write(tmp_path / "model.gguf", tensors=tensors))


@pytest.mark.parametrize(
    ("after", "skipped", "patch", "message"),
    [
        (b"", 0, b"GGML", "not a GGUF file"),
        (b"GGUF", 0, struct.pack("<I", 1), "has version 1"),
        (b"GGUF", 0, struct.pack(">I", 3), "is big-endian"),
        (b"GGUF", 4, struct.pack("<Q", 2**63), "claims .* tensors"),
        (b"GGUF", 12, struct.pack("<Q", 2**40), "claims .* metadata keys"),
        (b"GGUF", 20, struct.pack("<Q", 2**64 - 1), "truncated or damaged"),
        (b"ggml.tokens", 0, struct.pack("<I", 13), "tokens': its type is number 13"),
        (b"ggml.tokens", 4, struct.pack("<I", 9), "a flat array"),
        (b"ggml.tokens", 8, struct.pack("<Q", 2**50), "claims .* strings"),
        (b"ggml.tokens", 16, struct.pack("<Q", 2**64 - 9), "tokens': the file is truncated or damaged"),
        (b"token_type", 8, struct.pack("<Q", 2**62), "token_type': the file is truncated or damaged"),
        (b"ggml.b", -1, b"e", "eos_token_id' is there twice"),
        (b"token_embd.weight", 0, struct.pack("<I", 2**31), "has 2147483648 axes"),
        (b"token_embd.weight", 4, struct.pack("<QQ", 2**63, 2**63), "truncated or damaged"),
        (b"token_embd.weight", 20, struct.pack("<I", 39), "its type is number 39"),
        (b"token_embd.weight", 20, struct.pack("<I", 12), "does not hold whole blocks"),
        (b"token_embd.weight", 24, struct.pack("<Q", 4), "its offset is 4"),
        (b"token_embd.weight", 24, struct.pack("<Q", 32), "output_norm.weight': its offset is"),
    ],
)
def test_a_damaged_header_is_named(path, after, skipped, patch, message):
    data = bytearray(path.read_bytes())
    place = data.index(after) + len(after) + skipped
    data[place : place + len(patch)] = patch
    path.write_bytes(data)
    with pytest.raises(acl.Error, match=message):
        LanguageModel(path)


def test_any_changed_byte_of_the_header_gives_an_answer_or_an_error(path):
    whole, size, rng, answers = path.read_bytes(), header_size(path), np.random.default_rng(0), 0
    places = [*rng.integers(600, size=50), *rng.integers(size, size=30), *size - rng.integers(1, 700, 50)]
    for place in places:
        path.write_bytes(whole[:place] + rng.bytes(1) + whole[place + 1 :])
        with suppress(acl.Error):
            use(path)
            answers += 1
    assert 0 < answers < len(places)


def test_a_file_may_be_deleted_under_a_model_but_not_written_to(path):
    model = LanguageModel(path)
    with path.open("r+b") as file:
        path.unlink()
        assert np.isfinite(model.feed([1, 2, 3])).all()
        file.truncate(100)
    with pytest.raises(acl.Error, match="has been written to since it was loaded"):
        model.feed([1])


def test_bad_arguments_are_named(path):
    for given, message in [(path.parent, "is a folder"), (path.with_name("other"), "no such file"), (3, "path is 3")]:
        with pytest.raises(acl.Error, match=message):
            LanguageModel(given)
    with pytest.raises(acl.Error, match="context_length is 401, expected an integer from 1 to 400"):
        LanguageModel(path, context_length=401)
