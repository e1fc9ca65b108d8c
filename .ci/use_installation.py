"""Uses a base installation as a user would, on models that it writes to the current folder."""

import importlib.resources
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import arm_compute_py as acl
from arm_compute_py.core.library import manifest
from arm_compute_py.validation.registry import all_cases

ONNX_MODEL = """<ir_version: 8, opset_import: ["" : 13]>
    pointwise (float[1, 2, 4, 4] x) => (float[1, 1, 4, 4] y) <float[1, 2, 1, 1] weights = {2, -3}> {
        y = Conv(x, weights)
    }"""
NCNN_MODEL = """7767517
2 2
Input data 0 1 x 0=4 1=4 2=2
Convolution pointwise 1 1 x y 0=1 1=1 6=2
"""
NCNN_FLOAT32_TAG = bytes(4)

package = importlib.resources.files(acl)
assert Path(acl.__file__).is_relative_to(sys.prefix), f"imported {acl.__file__}"
assert (package / "py.typed").is_file()
assert manifest().opencl, "no OpenCL sources are embedded"
assert list(all_cases("precommit")), "the validation suite has no cases"

onnx.save(onnx.parser.parse_model(ONNX_MODEL), "model.onnx")
Path("model.param").write_text(NCNN_MODEL)
Path("model.bin").write_bytes(NCNN_FLOAT32_TAG + np.array([2, -3], "<f4").tobytes())

x = np.arange(32, dtype=np.float32).reshape(2, 4, 4)
expected = 2 * x[:1] - 3 * x[1:]
np.testing.assert_array_equal(acl.load("model.onnx").run(x[None])["y"], expected[None])

np.save("x.npy", x)
subprocess.run([Path(sys.prefix, "bin", "arm-compute"), "run", "model.param", "x.npy", "--save", "y.npy"], check=True)
np.testing.assert_array_equal(np.load("y.npy"), expected)
