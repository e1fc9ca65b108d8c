"""The samples in the pages on the runtime, and its examples."""

import re
import runpy
import subprocess
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def run_python(page, folder):
    """The samples assert what they claim."""
    script = folder / "samples.py"
    script.write_text("".join(blocks(page, "python")))
    assert "assert " in script.read_text()
    runpy.run_path(script)


def test_the_page_on_memory_and_threads(tmp_path):
    run_python("runtime.md", tmp_path)


@pytest.mark.usefixtures("opencl")
def test_the_page_on_custom_kernels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in zip(("acl_kernel.h", "scale.c"), blocks("custom-kernels.md", "c"), strict=True):
        Path(name).write_text(text)
    subprocess.run(*blocks("custom-kernels.md", "sh"), shell=True, check=True)
    run_python("custom-kernels.md", tmp_path)


def test_the_published_interface_is_the_one_that_is_built():
    declarations = blocks("custom-kernels.md", "c")[0].partition("\n\n")[2]
    assert declarations in (ROOT / "neon_kernels/api/custom.h").read_text()


def test_a_kernel_runs_over_a_window_by_hand():
    example = runpy.run_path(ROOT / "examples/kernel_over_window.py")
    total, expected = example["total"], example["x"] + example["y"]
    assert_array_equal(total, expected)
    total[...] = 0
    example["run"](example["Window"](1, 3, 2, 7))
    assert_array_equal(total[1:3, 2:7], expected[1:3, 2:7])
    assert (total != 0).sum() == 10
