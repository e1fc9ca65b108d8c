"""Fixtures for every test."""

import os
import subprocess
from pathlib import Path

import hypothesis
import pytest

import arm_compute_py as acl
from arm_compute_py.tools.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"
IS_CI = os.environ.get("CI") == "true"

# Otherwise PoCL compiles each kernel again for every size of work-group.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

hypothesis.settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
hypothesis.settings.register_profile("thorough", max_examples=1000, deadline=None)
hypothesis.settings.load_profile("quick")


def unavailable(reason):
    """A developer's machine may lack something. CI may not."""
    if IS_CI:
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of real models and photos beside the checkout."""
    if not SHARED.is_dir():
        unavailable(f"{SHARED} is missing")
    return SHARED


@pytest.fixture(scope="session")
def opencl():
    """A context on the default OpenCL device."""
    try:
        return acl.Context("opencl")
    except acl.Error as error:
        unavailable(f"no OpenCL device: {error}")


@pytest.fixture(scope="session")
def pocl(opencl):
    """The environment in which a new process sees PoCL and no other driver. None unsets a variable."""
    files = sorted(Path("/etc/OpenCL/vendors").glob("pocl*.icd"))
    if not files:
        unavailable("PoCL is not installed")
    return {"OCL_ICD_VENDORS": str(files[0]), "OCL_ICD_FILENAMES": None}


@pytest.fixture(params=["cpu", "opencl"])
def context(request):
    """Each back end in turn."""
    return request.getfixturevalue("opencl") if request.param == "opencl" else acl.Context()


@pytest.fixture
def arm_compute(capsys):
    """Runs the command line in this process, and gives its returncode, stdout and stderr."""

    def run(*arguments):
        argv = [str(argument) for argument in arguments]
        try:
            status = main(argv)
        except SystemExit as stop:
            status = stop.code
        return subprocess.CompletedProcess(argv, status, *capsys.readouterr())

    return run
