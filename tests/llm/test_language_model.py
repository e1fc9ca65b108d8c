"""Decoders against a float64 model, the cache, and generation."""

import itertools
import json
import pickle

import numpy as np
import pytest
from gguf_models import MODELS, VOCABULARY_SIZE, Seeded, relative_error, seeded_tokens
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import arm_compute_py as acl
from arm_compute_py.llm import LanguageModel, Sampler
from arm_compute_py.llm.model import RUN_LENGTHS, run_lengths
from arm_compute_py.runtime.functions import CachedAttention
from arm_compute_py.runtime.layer import Layer
from arm_compute_py.runtime.plan import Plan

# The cache rounds to float16, and products with blocks round their inputs to 8 bits.
TOLERANCE, BLOCK_TOLERANCE = 4e-3, 8e-2


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return MODELS["llama"].write(tmp_path_factory.mktemp("llama") / "model.gguf")


@pytest.fixture
def model(path):
    return LanguageModel(path)


def check_logits(name, folder, context, lengths):
    seeded, tokens = MODELS[name], seeded_tokens(sum(lengths))
    model, expected = LanguageModel(seeded.write(folder / "model.gguf"), context=context), seeded.logits(tokens)
    for begin, end in itertools.pairwise([0, *itertools.accumulate(lengths)]):
        error = relative_error(model.feed(tokens[begin:end]), expected[end - 1])
        assert error < (BLOCK_TOLERANCE if "blocks" in name else TOLERANCE), f"at position {end - 1}"


@pytest.mark.parametrize("name", MODELS)
def test_logits_are_the_float64_models(name, tmp_path):
    """To the very end of the context, by single steps, whole runs and filled-up ones."""
    check_logits(name, tmp_path, acl.Context(), [1] * 34 + [27, 1, 1, 1, 1, 270, 3, 61, 1])


@pytest.mark.parametrize("name", ["llama", "qwen3-blocks"])
def test_logits_on_opencl(name, tmp_path, opencl):
    check_logits(name, tmp_path, opencl, [1, 61, 1, 1, 1, 64, 1])


def test_threads_and_earlier_sequences_change_no_bit(path):
    tokens, results = seeded_tokens(200), []
    for threads in (1, 3):
        model = LanguageModel(path, threads=threads)
        model.feed(seeded_tokens(100 * threads))
        model.reset()
        results.append([model.feed(tokens[:-1]), model.feed(tokens[-1:])])
    assert_array_equal(*results)


def test_a_step_is_one_run_of_one_plan(model, monkeypatch):
    runs, run = [], Layer.run
    monkeypatch.setattr(Layer, "run", lambda layer, *operands: runs.append(layer) or run(layer, *operands))
    monkeypatch.setattr(Plan, "__init__", None)
    for token in seeded_tokens(130):
        model.feed([token])
    assert (len(runs), len(set(runs))) == (130, 1)


@given(st.integers(1, 5000))
def test_runs_cover_a_prompt_with_little_to_spare(count):
    lengths = run_lengths(count)
    assert set(lengths) <= set(RUN_LENGTHS)
    assert sum(lengths[:-1]) < count <= sum(lengths) <= 1.25 * count + 24


def test_load_gives_an_ordinary_network(tmp_path):
    seeded, tokens = MODELS["qwen2"], seeded_tokens(70)
    network = acl.load(seeded.write(tmp_path / "model.gguf"))
    assert network.outputs == {"logits": acl.TensorInfo((VOCABULARY_SIZE,), "float32")}
    for runner in (network, pickle.loads(pickle.dumps(network))):
        assert relative_error(runner.run(np.int32(tokens))["logits"], seeded.logits(tokens)[-1]) < TOLERANCE


def test_a_prompt_longer_than_the_context_is_refused_and_changes_nothing(path):
    model, tokens = LanguageModel(path, context_length=40), seeded_tokens(40)
    model.feed(tokens[:30])
    with pytest.raises(acl.Error, match="prompt of 11 tokens, after 30 earlier ones, is longer than the context of 40"):
        model.feed([0] * 11)
    with pytest.raises(acl.Error, match="prompt of 100 tokens is longer than the context of 40"):
        model.generate("x" * 100, chat=False)
    with pytest.raises(acl.Error, match="prompt of 10,000,000 characters is longer than the context of 40"):
        model.generate("x" * 10**7)
    assert relative_error(model.feed(tokens[30:]), MODELS["llama"].logits(tokens)[-1]) < TOLERANCE


@pytest.mark.parametrize("ids", [[-1], [VOCABULARY_SIZE], [2**70], [1.0], [True], [[1]], "12", 3, None, [], [1, None]])
def test_bad_token_ids_are_refused(model, ids):
    with pytest.raises(acl.Error, match=r"token.*expected"):
        model.feed(ids)
    assert model.tokens == []


@pytest.mark.parametrize(
    "option",
    [{"temperature": -1}, {"temperature": np.nan}, {"top_k": 1.5}, {"top_p": 2}, {"seed": -1}, {"max_tokens": "3"}],
)
def test_bad_options_are_refused_at_the_call(model, option):
    with pytest.raises(acl.Error, match=f"{next(iter(option))} is"):
        model.generate("the", **option)


@pytest.mark.parametrize("positions", [[64], [-1], [3, 64], [-1, 0], [5, 4]])
def test_cached_attention_refuses_bad_positions(positions, context):
    x, cache = np.ones((len(positions), 1, 8), np.float32), np.zeros((1, 1, 2, 512), np.float16)
    with pytest.raises(acl.Error, match="a position is out of range or order"):
        CachedAttention()(x, x, x, np.int32(positions), cache, context=context)
    with pytest.raises(acl.Error, match=r"cache has shape \(1, 1, 2, 256\), expected \(1, 1, 2, 512\)"):
        CachedAttention().validate(x, x, x, np.int32(positions), cache[..., :256])


def test_greedy_generation_follows_the_float64_model(model):
    tokens = model.encode("the end", chat=False)
    start = len(tokens)
    for _ in range(12):
        tokens.append(int(MODELS["llama"].logits(tokens)[-1].argmax()))
    assert not model.tokenizer.end_ids & set(tokens)
    answer = "".join(model.generate("the end", chat=False, temperature=0, max_tokens=12))
    assert (model.tokens, answer) == (tokens[:-1], model.tokenizer.decode(tokens[start:]))


def test_a_seed_decides_the_answer_even_if_answers_are_read_in_turns(model):
    def answer(seed):
        return model.generate("the", chat=False, seed=seed, max_tokens=12)

    first, second = "".join(answer(1)), "".join(answer(2))
    assert first != second
    in_turns = itertools.zip_longest(answer(1), answer(2), fillvalue="")
    assert ["".join(pieces) for pieces in zip(*in_turns, strict=True)] == [first, second]


def test_only_what_continues_the_sequence_is_fed(model, monkeypatch):
    model.feed(model.encode("ab", chat=False))
    fed, feed = [], model._feed
    monkeypatch.setattr(model, "_feed", lambda ids: fed.append(len(ids)) or feed(ids))
    for text in ("abcde", "abcde", "abd"):
        list(model.generate(text, chat=False, max_tokens=1))
    assert fed == [3, 5, 3]


@pytest.mark.parametrize(("favourite", "answer"), [(2, ""), (0, ""), (3 + ord("a"), "a" * 8)])
def test_an_answer_ends_with_the_model_or_the_context(tmp_path, favourite, answer):
    bias = {"output.bias": 100.0 * (np.arange(VOCABULARY_SIZE) == favourite)}
    model = LanguageModel(Seeded(layers=1, context_length=10).write(tmp_path / "model.gguf", tensors=bias))
    assert "".join(model.generate("xyz", chat=False)) == answer


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"temperature": 1, "top_k": 0, "top_p": 1}, [1, 8, 0, 4, 2]),
        ({"temperature": 0.5, "top_k": 99, "top_p": 1}, [1, 64, 0, 16, 4]),
        ({"temperature": 1, "top_k": 2, "top_p": 1}, [0, 8, 0, 4, 0]),
        ({"temperature": 1, "top_k": 0, "top_p": 0.85}, [0, 8, 0, 4, 2]),
        ({"temperature": 1, "top_k": 3, "top_p": 0.85}, [0, 8, 0, 4, 0]),
        ({"temperature": 1, "top_p": 0}, [0, 1, 0, 0, 0]),
        ({"temperature": 1e-320}, [0, 1, 0, 0, 0]),
    ],
)
def test_draws_have_the_right_distribution(options, weights):
    sampler, logits = Sampler(seed=0, **options), np.float32([0, 3, -np.inf, 2, 1]) * np.log(np.float32(2))
    shares = np.bincount([sampler.choose(logits) for _ in range(3000)], minlength=5) / 3000
    assert_array_equal(shares > 0, np.array(weights) > 0)
    assert_allclose(shares, np.divide(weights, sum(weights)), atol=0.03)


def test_logits_that_are_not_numbers_are_refused():
    with pytest.raises(acl.Error, match="largest logit is nan"):
        Sampler().choose(np.float32([1, np.nan]))


def test_the_generate_command(path, model, arm_compute):
    messages = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "the"}]
    result = arm_compute("generate", path, "the", "--system", "Be brief", "--seed", 5, "--max-tokens", 20, "--json")
    assert json.loads(result.stdout)["text"] == "".join(model.generate(messages, seed=5, max_tokens=20))


def test_the_generate_command_spells_out_control_characters(tmp_path, arm_compute):
    bias = {"output.bias": 100.0 * (np.arange(VOCABULARY_SIZE) == 3 + 0x1B)}
    path = Seeded(layers=1).write(tmp_path / "model.gguf", tensors=bias)
    result = arm_compute("generate", path, "xy", "--raw", "--context-length", 3)
    assert (result.returncode, result.stdout) == (0, "\\x1b\\x1b\n")
    assert "filled the context of 3 tokens" in result.stderr


def test_the_bench_command(path, arm_compute):
    report = json.loads(arm_compute("bench", path, "--prompt-tokens", 16, "--steps", 3, "--runs", 2, "--json").stdout)
    assert (report["prompt_tokens"], report["steps"], report["runs"]) == (16, 3, 2)
    assert min(report["tokens_per_second"].values()) > 0
    assert "longer than the context" in arm_compute("bench", path, "--prompt-tokens", 400).stderr
