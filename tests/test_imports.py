"""A program imports only what it uses, and everything is still there when it is asked for."""

import importlib
import pkgutil
import subprocess
import sys

import pytest

from arm_compute_py.graph.importers.onnx import operators
from arm_compute_py.runtime import functions


@pytest.mark.parametrize("package", ["", ".graph", ".runtime", ".runtime.functions"])
def test_every_public_name_can_be_had_and_is_listed(package):
    module = importlib.import_module(f"arm_compute_py{package}")
    assert set(module.__all__) <= set(dir(module))
    assert all(callable(getattr(module, name)) for name in module.__all__)
    assert not hasattr(module, "Absent")


def test_the_functions_are_those_that_their_families_export():
    names = (f"{functions.__name__}.{module.name}" for module in pkgutil.iter_modules(functions.__path__))
    exports = [export for name in names for export in getattr(importlib.import_module(name), "__all__", ())]
    assert sorted(exports) == functions.__all__


def test_every_family_of_onnx_operators_is_searched():
    assert set(operators.FAMILIES) == {module.name for module in pkgutil.iter_modules(operators.__path__)}


def test_importing_leaves_out_what_most_programs_never_use():
    program = (
        "import sys, arm_compute_py.graph.importers.tflite, arm_compute_py.graph.importers.ncnn; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout
    for unused in ("protobuf", "importers.onnx", "runtime.opencl", "cl_variants", "kernels.custom", "graph.quantizer"):
        assert unused not in loaded
