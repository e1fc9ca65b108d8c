"""Every OpenCL variant under a memory and race checker, and on devices as small as embedded ones."""

import json
import math
from collections import defaultdict
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import unavailable
from processes import run
from small_devices import watched_context

from arm_compute_py.validation.registry import all_cases
from arm_compute_py.validation.variants import able_variants, lowered_kernels, registered_variants

# pyopencl has a loader of its own, which the `oclgrind` command cannot preload itself into.
OCLGRIND_ICD = "oclgrind/liboclgrind-rt-icd.so"
# Elements in a case's operands: enough for several work-groups and ragged edges, and few enough to simulate.
IDEAL_SIZE = 1500
CASES_FOR_EACH_VARIANT = 40


def distance_from_ideal(case):
    size = sum(math.prod(operand.shape) for operand in case.operands if operand)
    return abs(math.log((size + 1) / IDEAL_SIZE))


def entry_points(case, label, variant):
    """The OpenCL kernels, with their fixed work-groups, that a plan launches if it uses the variant. None is built."""
    context, entries = watched_context(), []
    context.precision = case.precision
    idle = SimpleNamespace(run=lambda *data: None, direct_call=lambda *ends: None)
    context.backend.link = lambda listing: entries.extend(listing.entries) or idle
    rng = np.random.default_rng(0)
    operands = [operand and (operand.generate(rng) if operand.constant else operand.info) for operand in case.operands]
    case.function.configure(*operands, context=context.force(variant.name))
    if label not in context.chosen:
        return set()
    launches = [entry.command for entry in entries if entry.variant == variant.name]
    return {label} | {(launch.kernel, launch.group_is_fixed and launch.group) for launch in launches}


@pytest.fixture(scope="module")
def subset(opencl):
    """For each variant's label, cases that between them reach its different entry points."""
    candidates = defaultdict(dict)
    for case in sorted(all_cases(), key=distance_from_ideal):
        for kernel in lowered_kernels(case):
            for label, variant in able_variants(kernel, opencl.backend.device).items():
                candidates[label][case] = variant

    chosen = defaultdict(list)
    for label, options in candidates.items():
        reached = set()
        for case, variant in islice(options.items(), CASES_FOR_EACH_VARIANT):
            points = entry_points(case, label, variant)
            if not points <= reached:
                reached |= points
                chosen[label].append((case.id, variant.name))
    return chosen


@pytest.fixture
def run_subset(subset, tmp_path):
    """Gives the device's limits, and the labels of the variants that ran there."""
    pairs = sorted({pair for pairs in subset.values() for pair in pairs})
    file = tmp_path / "subset.json"
    file.write_text(json.dumps(pairs))
    code = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import small_devices; small_devices.main()"

    return lambda **environment: map(json.loads, run(code, SUBSET=file, **environment))


@pytest.fixture
def oclgrind(tmp_path):
    """Its options are variables too. Whatever it reports goes to the log, and fails the test."""
    libraries = [path for folder in ("/usr/lib", "/usr/local/lib") for path in Path(folder).glob(OCLGRIND_ICD)]
    if not libraries:
        unavailable("oclgrind is not installed")
    return {
        "OCL_ICD_VENDORS": libraries[0],
        "OCL_ICD_FILENAMES": None,
        "OCLGRIND_DATA_RACES": 1,
        "OCLGRIND_CHECK_API": 1,
        "OCLGRIND_LOG": tmp_path / "oclgrind.log",
    }


def test_the_subset_reaches_every_variant(subset, opencl):
    # Users' own kernels have no validation cases.
    registered = registered_variants(opencl.backend.device)
    assert sorted(subset) == [label for label in registered if not label.startswith("custom/")]


def test_oclgrind_reports_nothing(subset, run_subset, oclgrind):
    device, ran = run_subset(**oclgrind)
    assert oclgrind["OCLGRIND_LOG"].read_text() == ""
    assert device["name"] == "Oclgrind Simulator"
    assert set(ran) >= set(subset)


def test_a_device_with_no_local_memory(run_subset, oclgrind):
    # One byte is the least that it takes, and holds no kernel's array.
    device, _ = run_subset(**oclgrind, OCLGRIND_LOCAL_MEM_SIZE=1)
    assert oclgrind["OCLGRIND_LOG"].read_text() == ""
    assert device["local"] == 1


@pytest.mark.parametrize("cap", [12, 64, 256])
def test_a_device_with_small_work_groups(run_subset, pocl, cap):
    device, _ = run_subset(**pocl, POCL_MAX_WORK_GROUP_SIZE=cap)
    assert device["group"] == cap


def test_oclgrind_would_report_a_race_and_a_stray_write(opencl, oclgrind):
    code = """
        from arm_compute_py.runtime import CustomFunction, OpenClCall

        class Faulty(CustomFunction):
            def opencl(self, x, y):
                source = "__kernel void k(__global float *y) { y[0] = get_global_id(0); y[1 << 20] = 0; }"
                return OpenClCall(source, "k", [y], items=4)

        Faulty()(np.ones(4, np.float32), context=acl.Context("opencl", cache_dir=False))
    """
    run(code, **oclgrind)
    log = oclgrind["OCLGRIND_LOG"].read_text()
    assert "data race" in log
    assert "Invalid write" in log
