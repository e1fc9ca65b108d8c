"""The precommit cases, a test for each Function and back end, and what they must cover."""

from collections import defaultdict
from functools import cache

import pytest
from conftest import IS_CI

from arm_compute_py.core.cpu_info import supported_instruction_sets
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.planner import CommandPlanner
from arm_compute_py.validation import Settings, validate
from arm_compute_py.validation.checker import Checker
from arm_compute_py.validation.registry import all_cases, public_functions, references
from arm_compute_py.validation.selection import sampled
from arm_compute_py.validation.variants import family_variants, kernel_families

ACL_PRECOMMIT_CASES = 51_662
BEST, *OTHER_INSTRUCTION_SETS = supported_instruction_sets()
SHARES = 20  # of a long test, so that workers finish together
COMMONEST_LAYERS = {
    "ActivationLayer",
    "ArithmeticAddition",
    "ArithmeticDivision",
    "ArithmeticSubtraction",
    "BatchNormalizationLayer",
    "ConcatenateLayer",
    "ConvolutionLayer",
    "DeconvolutionLayer",
    "DepthwiseConvolutionLayer",
    "FullyConnectedLayer",
    "MatMul",
    "Permute",
    "PixelWiseMultiplication",
    "PoolingLayer",
    "ReshapeLayer",
    "SoftmaxLayer",
    "YoloDetectionOutput",
}
CASES = defaultdict(list)
for case in all_cases("precommit"):
    CASES[case.name].append(case)


@cache
def checker(**settings):
    return Checker(Settings(**settings))


def is_float32(case):
    return case.precision in (None, "fp32") and all(item.info.dtype == "float32" for item in case.operands if item)


def assert_pass(checker, cases):
    failures = [f"{case}\n    {failure}" for case in cases for failure in checker.check(case).failures]
    assert not failures, "\n".join([f"{len(failures)} failures, beginning with", *failures[:5]])


@pytest.fixture(scope="module")
def thinnest_sample():
    return validate(Settings(sample=1, threads=1), in_process=True)


@pytest.mark.parametrize("name", CASES)
def test_cases_pass(name):
    assert_pass(checker(instruction_set=BEST), CASES[name])


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("instruction_set", OTHER_INSTRUCTION_SETS)
def test_a_sample_passes_with_the_other_instruction_sets(instruction_set, name):
    cpu = checker(instruction_set=instruction_set)
    assert_pass(cpu, sampled(CASES[name], 10, cpu.device))


@pytest.mark.parametrize("name", CASES)
def test_a_sample_passes_on_opencl(opencl, name):
    gpu = checker(target="opencl")
    assert_pass(gpu, sampled(CASES[name], 1, gpu.device))


@pytest.mark.skipif(not IS_CI, reason="building their programs takes minutes, so only CI does")
@pytest.mark.parametrize("share", range(SHARES))
def test_every_float32_case_of_the_commonest_layers_passes_on_opencl(opencl, share):
    cases = [case for name in sorted(COMMONEST_LAYERS) for case in CASES[name] if is_float32(case)]
    assert_pass(checker(target="opencl"), cases[share::SHARES])


def test_every_function_has_a_reference_and_cases():
    functions = public_functions()
    assert "ConvolutionLayer" in functions
    assert [name for name, kind in functions.items() if kind not in references()] == []
    assert [name for name, kind in functions.items() if kind.__name__ not in CASES] == []


def test_every_arm_nn_workload_is_served(shared):
    workloads = set((shared / "reference/armnn-workloads.txt").read_text().split())
    served = {workload for cases in CASES.values() for case in cases for workload in case.serves}
    assert served == workloads


def test_even_the_thinnest_sample_reaches_every_variant(thinnest_sample):
    assert "convolution/winograd(tile=4)" in thinnest_sample.variants
    assert thinnest_sample.unreached_variants == []


def test_nightly_has_the_precommit_cases_and_more_than_acl():
    nightly = {case.id for case in all_cases("nightly")}
    assert len(nightly) > ACL_PRECOMMIT_CASES
    assert [case.id for cases in CASES.values() for case in cases if case.id not in nightly] == []
    assert [case_id for case_id in nightly if " at 0x" in case_id] == []


@pytest.mark.parametrize(
    "family",
    [family for family in kernel_families() if family_variants(family, "cpu")],
    ids=lambda family: family.family,
)
def test_one_wrong_element_from_any_family_is_caught(family, thinnest_sample, monkeypatch):
    reaching = {
        result.function
        for result in thinnest_sample.results
        if any(label.startswith(f"{family.family}/") for label in result.variants)
    }
    emit = CommandPlanner.run

    def emit_and_spoil(planner, kernel):
        emit(planner, kernel)
        if type(kernel) is family and kernel.writes[0].size:
            first = kernel.writes[0].restride((1,), (1,))
            # Zero is a safe index for whatever reads it next.
            emit(planner, CopyKernel(View.filled(7 * (first.dtype.kind == "f"), (1,), first.dtype), first))

    monkeypatch.setattr(CommandPlanner, "run", emit_and_spoil)
    cpu = checker(threads=1)
    failures = (failure for name in sorted(reaching) for case in CASES[name] for failure in cpu.check(case).failures)
    assert any("elements wrong" in failure for failure in failures)
