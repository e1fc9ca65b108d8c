"""The machinery of validation: it must notice each kind of fault, survive it, and report it."""

import ctypes
import json
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass, replace
from xml.etree import ElementTree

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.normalize import SoftmaxKernel
from arm_compute_py.core.kernels.pool import CpuPool, PoolKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions import ActivationLayer, ConvolutionLayer, PoolingLayer, SoftmaxLayer
from arm_compute_py.runtime.planner import CommandPlanner
from arm_compute_py.validation import (
    Case,
    Expected,
    Report,
    Settings,
    compare_reports,
    constant,
    exact,
    summed,
    support_table,
    validate,
)
from arm_compute_py.validation.checker import Checker
from arm_compute_py.validation.memory import GuardedArray
from arm_compute_py.validation.report import Result
from arm_compute_py.validation.support import probe_cases
from arm_compute_py.validation.tolerances import MismatchError, compare
from arm_compute_py.validation.trial import Trial
from arm_compute_py.validation.values import uniform
from arm_compute_py.validation.worker import Worker

POOL = Case(PoolingLayer(size=2), (1, 6, 6, 5))
FEW = Settings(filters="PoolingLayer(kind=average,size=2)(")
SELECT_FEW = ("validate", "--filter", *FEW.filters)


def failures_of(case, **settings):
    return "\n".join(Checker(Settings(**settings)).check(case).failures)


def emit_instead(monkeypatch, family, change):
    """Runs the kernels that `change(kernel, device)` gives, in place of each of a family's."""
    emit = CommandPlanner.run

    def run(planner, kernel):
        for changed in change(kernel, planner.device) if type(kernel) is family else [kernel]:
            emit(planner, changed)

    monkeypatch.setattr(CommandPlanner, "run", run)


def zero(view, offset):
    return CopyKernel(View.filled(0.0, (1,)), view.restride((1,), (1,), view.offset + offset))


def report_of(*results):
    return Report(Settings(), {"cpu": "Cortex-A76"}, [], len(results), list(results))


@pytest.mark.parametrize(
    ("result", "expected", "agrees"),
    [
        ([1 + 2e-6], Expected(np.array([1.0])), True),
        ([1 + 1e-5], Expected(np.array([1.0])), False),
        ([1e-20], Expected(np.array([2e-20])), False),
        ([1 + 2e-7], exact([1.0]), False),
        ([1e-6], summed([0.0], 100), True),
        ([1e-3], summed([0.0], 100), False),
        ([np.nan, np.inf, np.inf], summed([np.nan, np.inf, 1e39], 9), True),
        ([np.nan], summed([1.0], 9), False),
        ([1.0], summed([np.nan], 9), False),
        ([3e38], summed([np.inf], 9), False),
        ([-np.inf], summed([np.inf], 9), False),
        ([5.0], summed([1.0], 9, np.inf), False),
        ([1.0, 1.0], exact([1.0]), False),
    ],
)
def test_tolerances(result, expected, agrees):
    if agrees:
        compare(np.array(result, np.float32), expected)
    else:
        with pytest.raises(MismatchError):
            compare(np.array(result, np.float32), expected)


def test_integers_are_exact_whatever_the_reference_allows():
    with pytest.raises(MismatchError, match=r"1 of 2 elements wrong: at \(1,\)"):
        compare(np.array([0, 2**60]), summed([0, 2**60 + 1], 9))


def test_an_id_spells_out_the_case():
    layer = ConvolutionLayer(stride=(2, 1), activation=ActivationLayer("elu", alpha=0.5))
    case = Case(layer, (1, 5, 7, 3), constant((4, 3, 3, 3), values=uniform(0, 1)), None)
    assert case.id == (
        "ConvolutionLayer(activation=ActivationLayer(alpha=0.5,kind=elu),stride=(2,1))"
        "(float32[1x5x7x3],const:float32[4x3x3x3]~uniform(0,1),None)"
    )


def test_the_seed_decides_the_data():
    first, again, other = (Trial(POOL, seed).arrays[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_guarded_array_ends_at_an_inaccessible_page():
    read = (
        "import ctypes; from arm_compute_py import TensorInfo; from arm_compute_py.validation import memory;"
        "array = memory.GuardedArray(TensorInfo([5])).operand; ctypes.string_at(array.ctypes.data, 21)"
    )
    assert subprocess.run([sys.executable, "-c", read], check=False).returncode == -signal.SIGSEGV
    memory = GuardedArray(acl.TensorInfo([5]))
    assert np.isnan(np.frombuffer(ctypes.string_at(memory.operand.ctypes.data, 20), np.float32)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda kernel, _: [], "it is nan"),
        (lambda kernel, _: [kernel, zero(kernel.output, -1)], "outside an operand"),
        (lambda kernel, _: [kernel, zero(kernel.input, 0)], "an input was written to"),
        (lambda kernel, cpu: [kernel, *[zero(kernel.output, 0)] * (cpu.threads > 1)], "between 1 and 3 threads"),
        (lambda kernel, _: [kernel] * kernel.input.is_contiguous, "strided inputs"),
    ],
)
def test_faults_on_the_cpu_are_noticed(monkeypatch, change, message):
    assert failures_of(POOL) == ""
    emit_instead(monkeypatch, PoolKernel, change)
    assert message in failures_of(POOL)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda kernel, _: [], "it is nan"),
        (lambda kernel, _: [kernel, zero(kernel.output, kernel.output.size)], "outside an operand"),
    ],
)
def test_faults_on_opencl_are_noticed(opencl, monkeypatch, change, message):
    assert failures_of(POOL, target="opencl") == ""
    emit_instead(monkeypatch, PoolKernel, change)
    assert message in failures_of(POOL, target="opencl")


def test_a_variant_that_is_never_chosen_is_forced(monkeypatch):
    class Idle(CpuPool):
        method = "idle"

        def cost(self, kernel, device):
            return float("inf")

        def emit(self, kernel, planner):
            pass

    monkeypatch.setattr(PoolKernel, "variants", [*PoolKernel.variants, Idle()])
    assert failures_of(POOL).startswith("pool/idle: output 0 has 125 of 125 elements wrong")


def test_nightly_tries_the_settings_that_a_tuner_may_choose(monkeypatch):
    @dataclass(frozen=True)
    class Tunable(CpuPool):
        works: bool = True

        def alternatives(self, kernel, device):
            yield Tunable(works=False)

        def emit(self, kernel, planner):
            if self.works:
                super().emit(kernel, planner)

    monkeypatch.setattr(PoolKernel, "variants", [Tunable()])
    assert "pool(works=False)" in failures_of(POOL, mode="nightly")


def test_falling_back_to_the_cpu_is_a_failure(opencl, monkeypatch):
    monkeypatch.setattr(acl.Context, "choose_variant", lambda context, kernel: CpuPool())
    assert "fell back to the cpu" in failures_of(POOL, target="opencl")


def test_the_caches_are_bypassed(opencl, monkeypatch, tmp_path):
    monkeypatch.setenv("ARM_COMPUTE_CACHE_DIR", str(tmp_path))
    report = validate(Settings(target="opencl", filters=FEW.filters, sample=1))
    assert report.counts["passed"] == report.planned
    assert report.environment["gpu"] == opencl.backend.device.name
    assert report.environment["driver"] == opencl.backend.device.driver
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("fate", "message"), [(signal.SIGABRT, "crashed: Aborted"), (signal.SIGSTOP, "hung")])
def test_a_lost_worker_costs_one_case(fate, message):
    worker = Worker(FEW, timeout=60 if fate == signal.SIGABRT else 0.1)
    try:
        _, ids = worker.plan()
        os.kill(worker.process.pid, fate)
        [failure] = worker.check(ids[0]).failures
        assert message in failure
        worker.timeout = 60
        assert worker.check(ids[1]).status == "passed"
    finally:
        worker.close()


def test_an_interrupted_run_resumes(tmp_path):
    path, later = tmp_path / "report.json", []

    def interrupt(report, result):
        if len(report.results) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        validate(FEW, report_file=path, in_process=True, on_result=interrupt)
    earlier = Report.load(path).results
    report = validate(FEW, report_file=path, resume=True, in_process=True, on_result=lambda _, one: later.append(one))
    assert len(earlier) == 3
    assert len({result.id for result in report.results}) == report.planned > 3
    assert Report.load(path).results == earlier + later
    with pytest.raises(acl.Error, match="cannot resume, since seed was 0 and is now 1"):
        validate(replace(FEW, seed=1), report_file=path, resume=True, in_process=True)


def test_the_command_reports(arm_compute, tmp_path):
    run = arm_compute(*SELECT_FEW, "--skip", "x3x64]", "--report", tmp_path / "r.json", "--junit", tmp_path / "r.xml")
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "24 passed, 0 failed, 1 skipped")
    saved = json.loads((tmp_path / "r.json").read_text())
    assert (saved["version"], saved["counts"]) == (1, {"passed": 24, "failed": 0, "skipped": 1})
    assert all(result["seconds"] > 0 for result in saved["results"] if result["status"] == "passed")
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert (len(suite.findall("testcase")), len(suite.findall("testcase/skipped"))) == (25, 1)
    assert suite.find("properties/property[@name='cpu']").get("value") == saved["environment"]["cpu"]


def test_a_failure_prints_the_command_that_repeats_it(arm_compute, monkeypatch, tmp_path):
    emit_instead(monkeypatch, PoolKernel, lambda kernel, _: [kernel, zero(kernel.output, 0)])
    run = arm_compute(*SELECT_FEW, "--in-process", "--seed", 7, "--junit", tmp_path / "r.xml")
    assert (run.returncode, run.stdout.splitlines()[-1]) == (1, "0 passed, 25 failed, 0 skipped")
    assert len(ElementTree.parse(tmp_path / "r.xml").findall("testsuite/testcase/failure")) == 25

    failure, _, rest = run.stdout.partition("repeat with: arm-compute ")
    again = arm_compute(*shlex.split(rest.splitlines()[0]), "--in-process")
    assert again.stdout.startswith(failure)
    assert again.stdout.endswith("0 passed, 1 failed, 0 skipped\n")


def test_junit_survives_control_characters(tmp_path):
    report_of(Result("A()", ["build log: \x1b[31m<error>\x00"])).save_junit(tmp_path / "r.xml")
    assert "<error>" in ElementTree.parse(tmp_path / "r.xml").find("testsuite/testcase/failure").text


def test_comparing_lists_what_got_worse(arm_compute, tmp_path):
    pairs = [
        (Result("breaks"), Result("breaks", ["wrong"])),
        (Result("stays broken", ["wrong"]), Result("stays broken", ["wrong"])),
        (Result("is mended", ["wrong"]), Result("is mended")),
        (Result("is skipped"), Result("is skipped", skipped="no float64")),
        (Result("slows", seconds=1e-3), Result("slows", seconds=2e-3)),
        (Result("jitters", seconds=1e-6), Result("jitters", seconds=5e-6)),
        (Result("goes"), Result("comes")),
    ]
    old, new = (report_of(*results) for results in zip(*pairs, strict=True))
    comparison = compare_reports(old, new)
    assert [result.id for result in comparison.new_failures + comparison.new_skips] == ["breaks", "is skipped"]
    assert (comparison.slowdowns, comparison.missing) == ([("slows", 1e-3, 2e-3)], ["goes"])

    old.save(tmp_path / "old.json")
    new.save(tmp_path / "new.json")
    run = arm_compute("validate", "--compare", tmp_path / "old.json", tmp_path / "new.json")
    assert (run.returncode, run.stdout.splitlines()[-1]) == (1, "1 new failures, 1 new skips, 1 slowdowns, 1 missing")
    assert arm_compute("validate", "--compare", tmp_path / "new.json", tmp_path / "new.json").returncode == 0


@pytest.mark.parametrize(
    ("contents", "message"),
    [("", "not a validation report"), ("[1]", "not a validation report"), ('{"version": 2}', "version is 2")],
)
def test_a_bad_report_is_named(tmp_path, contents, message):
    (tmp_path / "bad.json").write_text(contents)
    with pytest.raises(acl.Error, match=f"bad.json: .*{message}"):
        Report.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--filter", "Nonesuch", "--in-process"], "no precommit case matches 'Nonesuch'"),
        (["--target", "npu"], "target is 'npu'"),
        (["--resume"], "no report file"),
        (["--timeout", "nan"], "timeout is nan"),
        (["--compare", "absent.json", "absent.json"], "absent.json: cannot be read"),
    ],
)
def test_bad_arguments_are_named(arm_compute, arguments, message):
    run = arm_compute("validate", *arguments)
    assert run.returncode == 1
    assert message in run.stderr


def test_ops_follows_the_code(arm_compute, monkeypatch):
    monkeypatch.setattr(SoftmaxKernel, "variants", [one for one in SoftmaxKernel.variants if one.target == "cpu"])
    table = json.loads(arm_compute("ops", "--json").stdout)
    assert "float32" in table[SoftmaxLayer.__name__]["cpu"]
    assert "bool" not in table[SoftmaxLayer.__name__]["cpu"]
    assert table[SoftmaxLayer.__name__]["opencl"] == []
    assert {"float32", "uint64", "bool"} <= set(table["Permute"]["opencl"])


def test_every_type_that_ops_lists_can_be_planned():
    table = support_table()
    assert [name for name, row in table.items() if not (row["cpu"] and row["opencl"])] == []

    def plans(case):
        operands = [one and (one.generate(rng) if one.constant else one.info) for one in case.operands]
        try:
            return bool(case.function.configure(*operands))
        except acl.Error:
            return False

    rng = np.random.default_rng(0)
    listed = [
        (kind.__name__, dtype.name, cases)
        for kind, by_type in probe_cases().items()
        for dtype, cases in by_type.items()
        if dtype.name in table.get(kind.__name__, {}).get("cpu", ())
    ]
    assert [(name, dtype) for name, dtype, cases in listed if not any(map(plans, cases))] == []
