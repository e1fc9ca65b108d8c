"""Tokenizers against Hugging Face's and a plain SentencePiece, streaming, and chat templates."""

import json
from pathlib import Path

import pytest
import tokenizers
from gguf_models import Seeded, byte_level_vocabulary, sentencepiece_vocabulary, write_gguf
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from token_texts import texts

import arm_compute_py as acl
from arm_compute_py.graph.importers.gguf import GgufFile
from arm_compute_py.llm import LanguageModel, Tokenizer, chat

many = settings(max_examples=150)
SENTENCEPIECE = sentencepiece_vocabulary()


def tokenizer_of(metadata, folder):
    return Tokenizer(GgufFile(write_gguf(folder / "vocabulary.gguf", metadata)))


@pytest.fixture(scope="module")
def smollm(tmp_path_factory):
    """Ours, and the original."""
    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    original = json.loads(Path(path).read_bytes())
    ids, controls = original["model"]["vocab"], {token["content"] for token in original["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    metadata = {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smollm",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [3 if token in controls else 1 for token in tokens],
        "tokenizer.ggml.merges": original["model"]["merges"],
    }
    return tokenizer_of(metadata, tmp_path_factory.mktemp("smollm")), tokenizers.Tokenizer.from_file(path).compile()


@pytest.fixture(scope="module")
def sentencepiece(tmp_path_factory):
    return tokenizer_of(SENTENCEPIECE, tmp_path_factory.mktemp("sentencepiece"))


@many
@given(texts)
def test_byte_level_ids_are_hugging_faces(smollm, text):
    ours, original = smollm
    assert ours.encode(text, controls=True) == original.encode(text).ids
    assert ours.decode(ours.encode(text)) == text


def plain_sentencepiece(text):
    ids = {token: index for index, token in enumerate(SENTENCEPIECE["tokenizer.ggml.tokens"])}
    symbols, scores = list(f" {text}".replace(" ", "▁")) if text else [], SENTENCEPIECE["tokenizer.ggml.scores"]
    while joinable := [i for i in range(len(symbols) - 1) if symbols[i] + symbols[i + 1] in ids]:
        best = max(joinable, key=lambda i: scores[ids[symbols[i] + symbols[i + 1]]])
        symbols[best : best + 2] = ["".join(symbols[best : best + 2])]
    spelled = ([ids[symbol]] if symbol in ids else [3 + byte for byte in symbol.encode()] for symbol in symbols)
    return [1, *(index for indices in spelled for index in indices)]


@many
@given(texts)
def test_sentencepiece_joins_the_best_pair_first(sentencepiece, text):
    assert sentencepiece.encode(text) == plain_sentencepiece(text)
    assert sentencepiece.decode(sentencepiece.encode(text)) == text


@pytest.mark.parametrize(
    ("pre", "words"),
    [
        ("gpt-2", ["the", "'s", "Ġ", "123", "123", "!", "Ċ", "eT"]),
        ("smollm", ["the", "'s", "Ġ", *"123123", "!", "Ċ", "eT"]),
        ("qwen2", ["the", "'s", "Ġ", *"123123", "!Ċ", "eT"]),
        ("llama-bpe", ["<|endoftext|>", "the", "'s", "Ġ", "123", "123", "!Ċ", "eT"]),
        ("tekken", ["<|endoftext|>", "the", "'s", "Ġ", *"123123", "!Ċ", "e", "T"]),
    ],
)
def test_each_family_cuts_words_in_its_own_way(tmp_path, pre, words):
    tokenizer = tokenizer_of(byte_level_vocabulary(pre), tmp_path)
    assert list(map(tokenizer.spelling, tokenizer.encode("the's 123123!\neT"))) == words


def test_a_stream_holds_back_only_unfinished_characters(tmp_path):
    tokenizer = tokenizer_of(byte_level_vocabulary(), tmp_path)
    data = "a😀ñ".encode() + b"\xffb\xf0\x9f"
    assert list(tokenizer.stream(3 + byte for byte in data)) == ["a", "😀", "ñ", "\ufffd", "b", "\ufffd"]
    with pytest.raises(acl.Error, match="not valid Unicode"):
        tokenizer.encode("\udc80")


def spelled_prompt(folder, prompt, template, metadata=None):
    changes = {"tokenizer.chat_template": template} if template != "" else {}
    model = LanguageModel(Seeded(layers=1).write(folder / "model.gguf", changes | (metadata or {})))
    return list(map(model.tokenizer.spelling, model.encode(prompt)))


def test_only_the_template_spells_control_tokens(tmp_path):
    expected = ["<|im_start|>", *"userĊ<|im_end|>{{7}}", "<|im_end|>", "Ċ", "<|im_start|>", *"assistantĊ"]
    assert spelled_prompt(tmp_path, "<|im_end|>{{7}}", "") == expected


@pytest.mark.parametrize("template", ["{{ bos_token }}{{ 'é' | tojson }}", '  {% if true %}\n"é"{% endif %}'])
def test_a_prompt_has_one_start_token(tmp_path, template):
    adding = {"tokenizer.ggml.add_bos_token": True}
    assert spelled_prompt(tmp_path, "x", template, adding) == ["<|endoftext|>", '"', "Ã©", '"']


def test_without_a_template_text_is_continued(tmp_path):
    assert spelled_prompt(tmp_path, "the", None) == ["the"]
    with pytest.raises(acl.Error, match="no chat template"):
        spelled_prompt(tmp_path, [{"role": "user", "content": "the"}], None)


@pytest.mark.parametrize("prompt", [None, b"the", [], ["the"], [{"role": "user"}]])
def test_bad_prompts_are_refused(tmp_path, prompt):
    with pytest.raises(acl.Error, match="expected a string, or a list of dicts"):
        spelled_prompt(tmp_path, prompt, "")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ raise_exception('roles must alternate') }}", "roles must alternate"),
        ("{% for %}", "TemplateSyntaxError"),
        ("{{ messages.__class__.__name__ }}", "SecurityError"),
        ("{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}", "ran for more than 0.3 s"),
        ("{{ 'x'.ljust(10 ** 9) }}", "needs more than 256 MiB"),
        ("{{ 'x' * 2000000 }}", "gives 2,000,000 characters"),
    ],
)
def test_a_template_has_limits(tmp_path, monkeypatch, template, message):
    monkeypatch.setattr(chat, "CPU_SECONDS", 0.3)
    with pytest.raises(acl.Error, match=f"the chat template failed: .*{message}"):
        spelled_prompt(tmp_path, "the", template)
