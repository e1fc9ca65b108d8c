"""The tuner and its file. Where a test needs a winner, every command counts as a millisecond, so nothing is timed."""

import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import arm_compute_py as acl
from arm_compute_py.core.kernel import Kernel, Variant
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime import CustomFunction, OpenClCall, PythonFunction, Tunable
from arm_compute_py.runtime.functions import ActivationLayer, Attention, ConvolutionLayer
from arm_compute_py.runtime.tuning import search
from arm_compute_py.runtime.tuning.bench import require_agreement
from arm_compute_py.runtime.tuning.file import TunerFile
from arm_compute_py.runtime.tuning.keys import DeviceKey, device_key, signature
from arm_compute_py.runtime.tuning.timing import is_clearly_faster

SAMPLE = Path(__file__).with_name("tuning_v1.json")
INFO = acl.TensorInfo((4, 6))
X = np.arange(24, dtype=np.float32).reshape(4, 6)
DEFAULT, FASTEST = "repeat(times=8)", "repeat(times=2)"


@dataclass(frozen=True)
class RepeatKernel(Kernel):
    """A copy, which a variant makes `effort * times` times."""

    family = "repeat"

    input: View
    output: View
    effort: int = 1


@dataclass(frozen=True)
class CpuRepeat(Variant):
    target, method = "cpu", "repeat"

    times: int = 8
    fault: str | None = None

    def accepts(self, kernel, device):
        return self.fault != "unwilling"

    def alternatives(self, kernel, device):
        yield from (replace(self, times=times) for times in (16, 4, 6, 2))
        yield from (replace(self, times=1, fault=fault) for fault in ("reversed", "partial", "refused", "unwilling"))

    def emit(self, kernel, planner):
        if self.fault == "refused":
            raise acl.Error("it did not build")
        source = kernel.input[::-1] if self.fault == "reversed" else kernel.input
        rows = slice(1 if self.fault == "partial" else 0, None)
        copy = next(variant for variant in CopyKernel.variants if variant.target == self.target)
        for _ in range(self.times * kernel.effort):
            copy.emit(CopyKernel(source[rows], kernel.output[rows]), planner)


@dataclass(frozen=True)
class ClRepeat(CpuRepeat):
    target = "opencl"


@pytest.fixture(autouse=True)
def repeat_variants(monkeypatch):
    """Only during these tests, since validation looks for every family that has variants."""
    monkeypatch.setattr(RepeatKernel, "variants", [CpuRepeat(), ClRepeat()])


@dataclass(frozen=True)
class Repeat(acl.Function):
    effort: int = 1

    def lower(self, program, x):
        output = View.empty(x.shape, x.dtype)
        program.add(RepeatKernel(x, output, self.effort))
        return output


def counting(context, seconds_for=lambda listing, entry: 1e-3):
    """The context, with made-up times for its commands."""
    link = context.backend.link

    def link_counting(listing):
        executable = link(listing)

        def run(inputs, outputs, seconds=None):
            executable.run(inputs, outputs)
            if seconds is not None:
                seconds += [seconds_for(listing, entry) for entry in listing.entries]

        return SimpleNamespace(run=run, direct_call=lambda *ends: None)

    context.backend.link = link_counting
    return context


def chosen(context):
    return Repeat().configure(INFO, context=context).plan.choices[0].variant


def chain(context, *efforts):
    stream = acl.Stream(INFO)
    for index, effort in enumerate(efforts):
        stream << Repeat(effort).bind(name=f"layer{index}")
    return stream.finalize(context=context)


@pytest.fixture(params=["cpu", "opencl"])
def target(request):
    if request.param == "opencl":
        request.getfixturevalue("opencl")
    return request.param


@pytest.fixture
def file(tmp_path):
    return tmp_path / "results" / "tuning.json"


@pytest.fixture
def tuned_file(file):
    acl.tune(Repeat(), X, context=counting(acl.Context(tuner_file=file)))
    return file


def test_the_fastest_correct_candidate_wins_and_later_runs_use_it(target, file):
    layer = Repeat().configure(INFO, context=counting(acl.Context(target, tuner_file=file)))
    report = acl.tune(layer)

    (kernel,) = report.improved
    assert (kernel.default, kernel.chosen, kernel.is_complete) == (DEFAULT, FASTEST, True)
    assert kernel.discarded == {
        "repeat(times=1,fault=reversed)": "its output differs from the default's",
        "repeat(times=1,fault=partial)": "its output differs from the default's",
        "repeat(times=1,fault=refused)": "it did not build",
    }
    assert (report.default_seconds, report.tuned_seconds) == pytest.approx((8e-3, 2e-3))
    assert report.file == str(file)
    assert layer.plan.choices[0].variant == chosen(acl.Context(target, tuner_file=file)) == FASTEST
    assert_array_equal(layer.run(X), X)
    assert chosen(acl.Context(target, tuner_file=False)) == DEFAULT


def test_a_network_uses_its_results_and_like_layers_are_searched_once(file):
    network = chain(counting(acl.Context(tuner_file=file)), 1, 3, 1)
    report = acl.tune(network)
    assert [kernel.layers for kernel in report.kernels] == [["layer1"], ["layer0", "layer2"]]
    for tuned in (network, pickle.loads(pickle.dumps(network))):
        assert {choice.variant for choice in tuned.plan().choices} == {FASTEST}
        assert_array_equal(tuned.run(X)["layer2"], X)


def test_a_function_that_was_called_before_uses_the_results():
    context = counting(acl.Context(cache_dir=False))
    Repeat()(X, context=context)
    assert acl.tune(Repeat(), X, context=context).file is None
    assert Repeat().layer_for([X], context).plan.choices[0].variant == FASTEST


def test_rapid_tries_fewer_and_keeps_an_earlier_winner(tuned_file):
    (fresh,) = acl.tune(Repeat(), X, mode="rapid", context=counting(acl.Context(cache_dir=False))).kernels
    assert (fresh.chosen, len(fresh.timings)) == ("repeat(times=4)", 4)
    (again,) = acl.tune(Repeat(), X, mode="rapid", context=counting(acl.Context(tuner_file=tuned_file))).kernels
    assert again.chosen == FASTEST


def test_the_budget_goes_to_the_slowest_kernel_first(monkeypatch):
    clock, wins = SimpleNamespace(now=0.0), search.Search._wins

    def slow_duel(*arguments):
        clock.now += 10
        return wins(*arguments)

    monkeypatch.setattr("time.monotonic", lambda: clock.now)
    monkeypatch.setattr(search.Search, "_wins", slow_duel)
    report = acl.tune(chain(counting(acl.Context(cache_dir=False)), 1, 20), budget=20)
    assert [(kernel.chosen, len(kernel.timings)) for kernel in report.kernels] == [("repeat(times=4)", 3), (DEFAULT, 0)]
    assert report.elapsed_seconds == 20
    assert "the budget cut 2 of the searches short" in str(report)


def test_a_winner_that_loses_among_the_other_layers_is_dropped():
    def seconds_for(listing, entry):
        is_alone = len({entry.layer for entry in listing.entries}) == 1
        return 1e-3 if is_alone or entry.variant == DEFAULT else 1

    report = acl.tune(chain(counting(acl.Context(cache_dir=False), seconds_for), 1, 2))
    assert [min(kernel.timings, key=kernel.timings.get) for kernel in report.kernels] == [FASTEST, FASTEST]
    assert not report.improved


def test_only_a_gain_beyond_noise_counts():
    steady = [100, 101, 99, 100, 100]
    assert is_clearly_faster([90, 91, 89, 90, 90], steady)
    assert not is_clearly_faster([98] * 5, steady)
    assert not is_clearly_faster([80, 85, 90, 110, 120], steady)


@pytest.mark.parametrize(
    ("index", "value", "agrees"), [(0, 1.00001, True), (0, 1.01, False), (0, np.nan, False), (1, 5.00001, False)]
)
def test_floats_may_round_differently_but_the_gaps_between_them_may_not_change(index, value, agrees):
    output = View.empty((4,))[::2]
    expected = np.array([1, 5, np.inf, np.nan], np.float32)
    results = expected.copy()
    results[index] = value
    contents = [{output.storage: data.view(np.uint8)} for data in (results, expected)]
    with nullcontext() if agrees else pytest.raises(acl.Error, match="differs"):
        require_agreement(RepeatKernel(output, output), *contents)


@dataclass(frozen=True)
class Lookup(CustomFunction):
    """SLIP=1 shows only with indices other than zero, and SLIP=oops does not build."""

    def opencl(self, table, indices, result):
        source = """__kernel void k(__global const float *table, __global const int *indices, __global float *result) {
            result[get_global_id(0)] = table[indices[get_global_id(0)] >> SLIP];
        }"""
        macros = {"SLIP": Tunable(0, 1, "oops")}
        return OpenClCall(source, "k", [table, indices, result], items=6, group=Tunable(1, 2), macros=macros)


def test_a_users_kernel_is_tuned_on_the_indices_that_earlier_layers_make(opencl):
    graph = acl.Graph()
    x = graph.input(acl.TensorInfo((6,)))
    order = PythonFunction(lambda x: np.argsort(x).astype(np.int32), outputs=acl.TensorInfo((6,), "int32"))
    graph.add(Lookup(), x, graph.add(order, x), name="sorted")
    network = graph.finalize(context=acl.Context("opencl", tuner_file=False))

    (kernel,) = acl.tune(network, mode="exhaustive").kernels
    assert list(kernel.timings) == ["opencl", "opencl(SLIP=0,group=2)"]
    assert "differs" in kernel.discarded["opencl(SLIP=1,group=1)"]
    assert "did not build" in kernel.discarded["opencl(SLIP=oops,group=1)"]
    assert_array_equal(network.run(-X[0])["sorted"], np.sort(-X[0]))


def test_real_kernels_agree_with_their_defaults(target):
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal((1, 12, 12, 16), np.float32), rng.standard_normal((16, 3, 3, 16), np.float32)
    # The sums have unit variance, as in a trained network.
    stream = acl.Stream(acl.TensorInfo(("batch", 12, 12, 16)))
    stream << ConvolutionLayer(padding=1).bind(weights / 12) << ActivationLayer("tanh").bind(name="y")
    network = stream.finalize(context=acl.Context(target, tuner_file=False))
    before = network.run(x)["y"]
    with pytest.raises(acl.Error, match="give real inputs"):
        acl.tune(network)
    report = acl.tune(network, x, mode="rapid")
    assert report.kernels[0].timings
    assert not any(kernel.discarded for kernel in report.kernels)
    assert_allclose(network.run(x)["y"], before, atol=1e-4)


def test_the_kernels_inside_a_composed_one_are_tuned(opencl, file):
    x = np.random.default_rng(0).standard_normal((1, 2, 16, 8), np.float32)
    layer = Attention().configure(acl.TensorInfo(x.shape), x, x, context=acl.Context("opencl", tuner_file=file))
    report = acl.tune(layer, mode="rapid", budget=1)
    planned = set()
    layer.plan.context.tuning.find = lambda kernel: planned.add(signature(kernel))
    layer.plan.replanned()
    assert "convolution" in {kernel.signature.partition(":")[0] for kernel in report.kernels}
    assert {kernel.signature for kernel in report.kernels} <= planned


def test_what_was_found_before_an_interrupt_is_saved(file, monkeypatch):
    emit = CpuRepeat.emit

    def emit_until_interrupted(variant, kernel, planner):
        if variant.times == 6:
            raise KeyboardInterrupt
        emit(variant, kernel, planner)

    monkeypatch.setattr(CpuRepeat, "emit", emit_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        acl.tune(Repeat(), X, context=counting(acl.Context(tuner_file=file)))
    assert chosen(acl.Context(tuner_file=file)) == "repeat(times=4)"


def test_forced_variants_win_and_are_not_tuned(tuned_file):
    assert chosen(acl.Context(tuner_file=tuned_file, variants=["repeat(times=6)"])) == "repeat(times=6)"
    context = acl.Context(tuner_file=tuned_file, variants=["repeat"])
    assert not acl.tune(Repeat(), X, context=context).kernels
    assert chosen(context) == DEFAULT


def test_the_default_file_is_in_the_cache_folder_and_damage_there_only_costs_its_results(tmp_path):
    file = tmp_path / "tuning-v1.json"
    file.write_text('{"version": 1, "dev')
    context = counting(acl.Context(cache_dir=tmp_path))
    assert chosen(context) == DEFAULT
    assert acl.tune(Repeat(), X, context=context).file == str(file)
    assert chosen(acl.Context(cache_dir=tmp_path)) == FASTEST


def test_an_unwritable_file_is_an_error_only_if_it_was_named():
    context = counting(acl.Context(cache_dir=f"{os.devnull}/cache"))
    assert (acl.tune(Repeat(), X, context=context).file, chosen(context)) == (None, FASTEST)
    with pytest.raises(acl.Error, match="cannot be written"):
        acl.tune(Repeat(), X, context=acl.Context(tuner_file=f"{os.devnull}/tuning.json"))


def test_with_no_results_planning_computes_no_signature(file, monkeypatch):
    monkeypatch.delattr("arm_compute_py.runtime.tuning.choices.signature")
    assert chosen(acl.Context(tuner_file=file)) == DEFAULT
    assert not file.parent.exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FASTEST, "gone"),
        (FASTEST, "repeat"),
        (FASTEST, "repeat(times=3)"),
        (FASTEST, "repeat(times=1,fault=unwilling)"),
        ('"driver": "', '"driver": "newer '),
        ('"name": "', '"name": "another '),
        ('"sources": "', '"sources": "0'),
    ],
)
def test_a_stale_entry_gives_the_default(tuned_file, old, new):
    tuned_file.write_text(tuned_file.read_text().replace(old, new))
    assert chosen(acl.Context(tuner_file=tuned_file)) == DEFAULT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_was_saved_on_windows_is_the_same(tuned_file, encoding):
    tuned_file.write_text(tuned_file.read_text(), encoding, newline="\r\n")
    assert chosen(acl.Context(tuner_file=tuned_file)) == FASTEST


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "is damaged"),
        (b"\xff\x00\xfe", "is damaged"),
        (b"[" * 100_000, "is damaged"),
        (b"[]", "'version'"),
        (b'{"version": true}', "'version'"),
        (b'{"version": 2}', "has version 2, and this release reads version 1"),
        (b'{"version": 1, "devices": [{"kernels": {}}]}', "'target'"),
        (b'{"version": 1, "devices": [{"kernels": {"k": 1}}]}', "'variant'"),
    ],
    ids=range(8),
)
def test_a_named_file_that_cannot_be_understood_is_an_error_and_is_left_alone(tmp_path, text, message):
    file = tmp_path / "tuning.json"
    opened_earlier = acl.Context(tuner_file=file)
    file.write_bytes(text)
    with pytest.raises(acl.Error, match=f"tuning.json: .*{message}"):
        acl.Context(tuner_file=file)
    with pytest.raises(acl.Error, match=message):
        acl.tune(Repeat(), X, context=opened_earlier)
    assert file.read_bytes() == text


def test_the_version_1_sample_opens_applies_and_survives_a_merge(tmp_path):
    file, sample = tmp_path / "tuning.json", json.loads(SAMPLE.read_text())
    file.write_bytes(SAMPLE.read_bytes())
    context = counting(acl.Context(tuner_file=file))
    assert chosen(context) == DEFAULT
    acl.tune(Repeat(), X, context=context)
    assert json.loads(file.read_text())["devices"][:-1] == sample["devices"]

    sample["devices"][0] |= device_key(context.backend.device)._asdict()
    file.write_text(json.dumps(sample))
    assert chosen(acl.Context(tuner_file=file)) == "repeat(times=4)"


def test_writers_at_the_same_time_lose_nothing(file):
    def write(index):
        TunerFile(file, is_cache=False).merge(DeviceKey("cpu", "", "", ""), {f"kernel{index}": {"variant": "v"}})

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, range(32)))
    assert len(json.loads(file.read_text())["devices"][0]["kernels"]) == 32
    assert list(file.parent.iterdir()) == [file]


def test_a_signature_follows_the_work_and_not_the_storage():
    def of(source, effort=1):
        return signature(RepeatKernel(source, View.empty((4, 6)), effort))

    plain = View.empty((4, 6))
    assert of(plain) == of(View.empty((12, 6))[8:])
    others = [View.empty((4, 6), order=(1, 0)), View.empty((4, 6), np.dtype("int32")), View.of_array(X), plain[1:]]
    assert len({of(plain), of(plain, effort=2), of(View.empty((5, 6))[1:]), *map(of, others)}) == 7


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ((), {"mode": "thorough"}, "mode is 'thorough'"),
        ((), {"budget": 0}, "budget is 0"),
        ((), {"budget": float("nan")}, "budget is nan"),
        ((), {"budget": "5"}, "budget is '5'"),
        ((), {"context": acl.Context(cache_dir=False)}, "context= is for a Function"),
        ((X, X), {}, "got 2 inputs"),
        ((X.T,), {}, r"expected \(4, 6\)"),
    ],
)
def test_bad_arguments_are_named(inputs, options, message):
    with pytest.raises(acl.Error, match=message):
        acl.tune(chain(acl.Context(cache_dir=False), 1), *inputs, **options)


def test_other_subjects_and_places_are_refused(tmp_path):
    with pytest.raises(acl.Error, match="cannot tune a str"):
        acl.tune("model.onnx")
    with pytest.raises(acl.Error, match="tuner_file is True, expected a path or False"):
        acl.Context(tuner_file=True)
    with pytest.raises(acl.Error, match="regular file"):
        acl.Context(tuner_file=tmp_path)


def test_the_progress_bar_is_drawn_when_asked_for(capsys):
    layer = Repeat().configure(INFO, context=counting(acl.Context(cache_dir=False)))
    acl.tune(layer)
    assert capsys.readouterr() == ("", "")
    acl.tune(layer, progress=True)
    assert "100%" in capsys.readouterr().err


def test_the_command_tunes_a_model(arm_compute, tmp_path, file):
    model = tmp_path / "model.param"
    model.write_text("7767517\n2 2\nInput x 0 1 x 0=12 1=12 2=16\nConvolution y 1 1 x y 0=16 1=3 4=1 6=2304\n")
    np.arange(1 + 2304, dtype=np.float32).tofile(tmp_path / "model.bin")
    options = [model, "--tuner-file", file]
    report = json.loads(arm_compute("tune", *options, "--mode", "rapid", "--json").stdout)
    (device,) = json.loads(file.read_text())["devices"]
    searched = {kernel["signature"]: kernel["chosen"] for kernel in report["kernels"] if kernel["timings"]}
    assert {key: entry["variant"] for key, entry in device["kernels"].items()} == searched != {}
    assert f"saved in {file}" in arm_compute("tune", *options, "--budget", "0.1").stdout
    assert arm_compute("bench", *options, "--runs", "1").returncode == 0
