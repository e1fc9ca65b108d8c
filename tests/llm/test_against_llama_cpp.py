"""Token ids and logits beside llama.cpp's. `make test-llama` builds it, and takes a folder of trained models."""

import os
import pydoc_data.topics
from pathlib import Path

import numpy as np
import pytest
from gguf_models import (
    MODELS,
    Seeded,
    byte_level_vocabulary,
    relative_error,
    seeded_tokens,
    sentencepiece_vocabulary,
    write_gguf,
)
from hypothesis import given, settings
from token_texts import texts

from arm_compute_py.graph.importers.gguf import GgufFile
from arm_compute_py.llm import LanguageModel, Tokenizer
from arm_compute_py.llm.pre_tokenizers import PRE_TOKENIZERS

llama_cpp = pytest.importorskip("llama_cpp", reason="llama.cpp takes minutes to compile: see `make test-llama`")

TRAINED = sorted(Path(folder).glob("*.gguf")) if (folder := os.environ.get("GGUF")) else []
MAX_DIVERGENCE = 0.02


def their_logits(path, prompt, steps):
    peer = llama_cpp.Llama(str(path), n_threads=1, n_threads_batch=1, verbose=False)
    rows = []
    for tokens in [prompt, *([token] for token in steps)]:
        peer.eval(tokens)
        rows.append(np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(peer.ctx, -1), (peer.n_vocab(),)).copy())
    return np.array(rows, float)


def our_logits(model, prompt, steps):
    return np.array([model.feed(prompt), *(model.feed([token]) for token in steps)], float)


def check_ids(path):
    ours, theirs = Tokenizer(GgufFile(path)), llama_cpp.Llama(str(path), vocab_only=True, verbose=False)

    @settings(max_examples=100)
    @given(texts)
    def check(text):
        for controls in (False, True):
            assert ours.encode(text, controls=controls) == theirs.tokenize(text.encode(), special=controls)

    check()


@pytest.mark.parametrize("pre", [*PRE_TOKENIZERS, "sentencepiece"])
def test_ids_of_each_kind_of_vocabulary(tmp_path, pre):
    sizes = {key: value for key, value in Seeded().metadata.items() if not key.startswith("tokenizer")}
    vocabulary = sentencepiece_vocabulary() if pre == "sentencepiece" else byte_level_vocabulary(pre)
    check_ids(write_gguf(tmp_path / "vocabulary.gguf", sizes | vocabulary))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("prompt_length", [1, 150])
def test_logits_of_seeded_models(tmp_path, name, prompt_length):
    path, prompt, steps = MODELS[name].write(tmp_path / "model.gguf"), seeded_tokens(prompt_length), seeded_tokens(33)
    error = relative_error(our_logits(LanguageModel(path), prompt, steps), their_logits(path, prompt, steps))
    assert error < (8e-2 if MODELS[name].types else 4e-3)


@pytest.mark.parametrize("path", TRAINED, ids=lambda path: path.stem)
def test_trained_models(path, context):
    check_ids(path)
    model = LanguageModel(path, context=context)
    tokens = model.tokenizer.encode(" ".join(pydoc_data.topics.topics["objects"].split()))
    prompt, steps = tokens[:64], tokens[64:96]
    ours, theirs = (
        logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        for logits in (our_logits(model, prompt, steps), their_logits(path, prompt, steps))
    )
    assert (np.exp(theirs) * (theirs - ours)).sum(axis=1).mean() < MAX_DIVERGENCE
    assert "Paris" in "".join(model.generate("What is the capital of France?", temperature=0, max_tokens=12))
