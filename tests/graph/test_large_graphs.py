"""Loading takes work and memory in proportion to the number of nodes. `benchmarks/graph_size.py` times it."""

import pickle
import sys
import tracemalloc
from collections import defaultdict

import numpy as np
import pytest
from large_graphs import CHANNELS, FORMATS, FORMS, SIDE, chain, comb, graph, long_residuals

from arm_compute_py.runtime.passes import arena

SMALL, LARGE = 40, 200


@pytest.fixture(autouse=True)
def few_fitted(monkeypatch):
    """So that small graphs take the path of large ones."""
    monkeypatch.setattr(arena, "MAX_FITTED", 8)


def lines_run(load):
    """By function, so that a small quadratic step is not lost among the rest."""
    counts = defaultdict(int)

    def trace(frame, event, argument):
        counts[frame.f_code.co_qualname] += 1
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        load(threads=1)
    finally:
        sys.settrace(earlier)
    return counts


def peak_bytes(load):
    tracemalloc.start()
    try:
        load(threads=1)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def measured(measure, write, form, folder):
    write(form(SMALL), folder)(threads=1)  # for its imports
    return [measure(write(form(count), folder)) for count in (SMALL, LARGE)]


def faster_than_linear(write, form, folder):
    small, large = measured(lines_run, write, form, folder)
    return {name for name, count in large.items() if count / LARGE > 2 * max(small[name] / SMALL, 2)}


@pytest.mark.parametrize(
    ("name", "form"),
    [*(("graph", form) for form in FORMS), *((name, "comb") for name in FORMATS if name != "graph"), ("ncnn", "fan")],
)
def test_work_is_linear(name, form, tmp_path):
    assert not faster_than_linear(FORMATS[name], FORMS[form], tmp_path)


def test_a_quadratic_step_would_be_noticed(monkeypatch):
    monkeypatch.setattr(arena, "MAX_FITTED", LARGE)
    assert faster_than_linear(graph, long_residuals, None) == {"_fit"}


@pytest.mark.parametrize("name", FORMATS)
def test_memory_is_linear(name, tmp_path):
    small, large = measured(peak_bytes, FORMATS[name], comb, tmp_path)
    assert large / LARGE < 1.1 * small / SMALL


def test_tensors_past_those_that_are_fitted_closely_keep_their_contents():
    x = np.random.default_rng(0).standard_normal((1, CHANNELS, SIDE, SIDE), np.float32)
    values = {-1: x.astype(float)}
    for index, (kind, inputs) in enumerate(layers := long_residuals(100)):
        total = sum(values[source] for source in inputs)
        mixed = np.broadcast_to(total.mean(axis=1, keepdims=True), x.shape) * (1 + index / 2**20)
        values[index] = {"add": total, "mix": mixed, "tanh": np.tanh(total)}[kind]
    [result] = graph(layers, None)(threads=1).run(x).values()
    np.testing.assert_allclose(result, values[len(layers) - 1], rtol=1e-4, atol=1e-5)


def test_a_graph_may_be_deeper_than_the_limit_of_recursion():
    network = pickle.loads(pickle.dumps(graph(chain(sys.getrecursionlimit() + 100), None)()))
    [result] = network.run(np.ones((1, CHANNELS, SIDE, SIDE), np.float32)).values()
    assert 0 < result.min() == result.max() < 1
