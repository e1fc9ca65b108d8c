"""Each page's Python runs, as one script, in a folder with stand-ins for the files that it names."""

import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
import stand_ins
from pages import FOLLOWED, PAGES, ROOT, blocks

CUSTOM_KERNELS = "docs/custom-kernels.md"
OTHER_PAGES = {*FOLLOWED, CUSTOM_KERNELS, "README.md"}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ARM_COMPUTE_CACHE_DIR", str(tmp_path / "cache"))
    stand_ins.write_all()


def run_python(page):
    """The names that the samples leave."""
    script = Path("samples.py")
    script.write_text("".join(blocks(page, "python")), encoding="utf-8")
    return runpy.run_path(script)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page not in OTHER_PAGES])
def test_the_samples_run(page, request):
    if any('"opencl"' in code for code in blocks(page, "python")):
        request.getfixturevalue("opencl")
    run_python(page)


def test_the_readmes_samples_give_what_they_should():
    names = run_python("README.md")
    assert stand_ins.CLASSES[names["outputs"]["scores"].argmax()] == "green"
    assert names["y"][0, 1, 1, 0] == pytest.approx(3 * 3 * 64, rel=1e-4)
    np.testing.assert_allclose(names["z"], names["x"] + names["y"], rtol=1e-4)


@pytest.mark.usefixtures("opencl")
def test_the_page_on_custom_kernels():
    for name, text in zip(("acl_kernel.h", "scale.c"), blocks(CUSTOM_KERNELS, "c"), strict=True):
        Path(name).write_text(text)
    subprocess.run(*blocks(CUSTOM_KERNELS, "sh"), shell=True, check=True)
    run_python(CUSTOM_KERNELS)


def test_the_published_interface_is_the_one_that_is_built():
    declarations = blocks(CUSTOM_KERNELS, "c")[0].partition("\n\n")[2]
    assert declarations in (ROOT / "neon_kernels/api/custom.h").read_text()


def test_the_function_reference_is_current():
    script = runpy.run_path(ROOT / "docs/write_functions.py")
    assert script["PAGE"].read_text() == script["page"](), "run `python docs/write_functions.py`"
