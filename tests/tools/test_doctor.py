"""`arm-compute doctor`, on made-up root folders."""

import grp
import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import unavailable

from arm_compute_py.core.cpu_info import default_instruction_set
from arm_compute_py.tools.doctor import drivers, host, opencl, probe
from arm_compute_py.tools.doctor.drivers import check_device_nodes, check_drivers

LOADER_VARIABLES = ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH")
ENTRY_POINT = "void *clGetExtensionFunctionAddress(const char *name) { return 0; }"
CRASH = "#include <stdlib.h>\n__attribute__((constructor)) static void start(void) { abort(); }"


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in LOADER_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ARM_COMPUTE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path


def put(root, name, text=""):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def library(root, name, source=ENTRY_POINT):
    if not shutil.which("cc"):
        unavailable("no C compiler")
    path = put(root, name)
    subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path], input=source, text=True, check=True)
    return path


def problems(findings):
    found = [finding for finding in findings if finding.status == "problem"]
    assert all(finding.fix for finding in found)
    return found


def test_a_working_machine_has_no_problem(pocl, root, arm_compute, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", pocl["OCL_ICD_VENDORS"])
    monkeypatch.setattr(drivers, "DEVICE_NODES", [])
    done = arm_compute("doctor", "--json")
    report = json.loads(done.stdout)
    details = {finding["subject"]: finding["detail"] for finding in report["findings"]}
    assert (done.returncode, report["problems"]) == (0, 0)
    assert details["CPU kernels"].startswith(default_instruction_set())
    assert "libOpenCL" in details["pyopencl"]
    assert details["opencl:0"].endswith("passed a self-test")


def test_the_command_prints_fixes_and_fails_on_a_problem(pocl, root, arm_compute, monkeypatch):
    library_name = Path(pocl["OCL_ICD_VENDORS"]).read_text().strip()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(put(root, "vendors/pocl.icd", f"{library_name}\r\n").parent))
    done = arm_compute("doctor")
    assert done.returncode == 1
    assert "fix: leave only the library's name in it" in done.stdout
    assert "there are none, so only the CPU runs" in done.stdout  # the real loader cannot use that file either


def test_a_machine_with_no_opencl_gets_notes(root, monkeypatch):
    monkeypatch.setattr(opencl, "find_spec", lambda name: None)
    findings = [*check_drivers(root), *check_device_nodes(root), *opencl.check_opencl()]
    assert [(finding.status, finding.subject) for finding in findings] == [
        ("note", subject) for subject in ("ICD files", "device nodes", "pyopencl")
    ]


@pytest.mark.parametrize(
    ("source", "reason"), [(None, "No such file"), ("int other;", "undefined symbol"), (CRASH, "it crashed")]
)
def test_an_icd_file_whose_library_does_not_load_is_named(root, source, reason):
    good = library(root, "good.so")
    bad = library(root, "bad.so", source) if source else root / "bad.so"
    put(root, "etc/OpenCL/vendors/good.icd", f"{good}\n")
    file = put(root, "etc/OpenCL/vendors/bad.icd", str(bad))
    (problem,) = problems(check_drivers(root))
    assert reason in problem.detail
    assert f"remove {file}" in problem.fix


def test_a_driver_that_hangs_or_fails_its_self_test_is_a_problem(root, monkeypatch):
    def elsewhere(function, *arguments):
        answers = {"describe_loader": "1.0", "describe_devices": ["GPU"]}
        return answers.get(function) or probe.probe("import time; time.sleep(60)")

    monkeypatch.setattr(probe, "TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(opencl, "find_spec", lambda name: True)
    monkeypatch.setattr(opencl, "_elsewhere", elsewhere)
    (problem,) = problems(opencl.check_opencl())
    assert (problem.subject, problem.detail) == ("opencl:0", "GPU; failed a self-test: it hung for 0.1 s")


def test_the_loaders_variables_are_followed(root, monkeypatch):
    driver = library(root, "driver.so")
    put(root, "etc/OpenCL/vendors/usual.icd", str(driver))
    other = put(root, "elsewhere/other.icd", str(driver))
    for name, value, subjects in [
        ("OCL_ICD_VENDORS", other.parent, ["ICD file other.icd"]),
        ("OCL_ICD_VENDORS", other, ["ICD file other.icd"]),
        ("OCL_ICD_VENDORS", "usual.icd", ["ICD file usual.icd"]),
        ("OCL_ICD_VENDORS", driver, ["OCL_ICD_VENDORS"]),
        ("OCL_ICD_VENDORS", root / "missing.icd", []),
        ("OPENCL_VENDOR_PATH", other.parent, ["ICD file other.icd"]),
        ("OCL_ICD_FILENAMES", driver, ["OCL_ICD_FILENAMES", "ICD file usual.icd"]),
    ]:
        with monkeypatch.context() as patch:
            patch.setenv(name, str(value))
            assert [finding.subject for finding in check_drivers(root) if finding.status == "ok"] == subjects


def test_the_fix_for_a_libmali_with_no_icd_file_works(root):
    put(root, "dev/mali0")
    assert "install your board's libmali" in list(check_drivers(root))[-1].fix
    library(root, "usr/lib/aarch64-linux-gnu/libmali.so.1")
    (problem,) = problems(check_drivers(root))
    subprocess.run(problem.fix.replace("sudo ", ""), shell=True, check=True)
    assert [(finding.status, finding.subject) for finding in check_drivers(root)] == [("ok", "ICD file mali.icd")]


@pytest.mark.parametrize("node", ["mali0", "dri/renderD128", "kgsl-3d0", "nvidia0"])
def test_a_device_node_that_cannot_be_opened_is_a_problem(root, monkeypatch, node):
    put(root, "dev/dri/by-path/link")
    put(root, "dev/dri/card0")
    put(root, f"dev/{node}").chmod(0o600)
    assert not problems(check_device_nodes(root))
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # which root is never told
    (problem,) = problems(check_device_nodes(root))
    assert f'udev rule KERNEL=="{Path(node).name}"' in problem.fix


def test_a_node_that_a_group_may_use_needs_that_group(monkeypatch):
    node = SimpleNamespace(stat=lambda: SimpleNamespace(st_gid=109, st_mode=0o660))
    monkeypatch.setattr(grp, "getgrgid", {109: SimpleNamespace(gr_name="render")}.__getitem__)
    assert "usermod -aG render" in drivers._access_fix(node)
    monkeypatch.setattr(grp, "getgrgid", {}.__getitem__)
    assert "--group-add 109" in drivers._access_fix(node)


def test_the_cache_folder_and_its_tuner_file_are_checked(root, monkeypatch):
    assert not problems(host.check_cache())
    put(root, "cache/tuning-v1.json", "{")
    assert "is damaged" in problems(host.check_cache())[0].detail
    monkeypatch.setenv("ARM_COMPUTE_CACHE_DIR", f"{os.devnull}/cache")
    assert "cannot be written" in problems(host.check_cache())[0].detail


def test_a_forced_instruction_set_that_does_not_exist_is_a_problem(monkeypatch):
    monkeypatch.setenv("ARM_COMPUTE_ISA", "mmx")
    assert "'mmx'" in problems(host.check_cpu())[0].detail
