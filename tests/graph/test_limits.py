"""Models that claim more than any machine has, and damaged ones by the hundred."""

import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import ncnn_models as ncnn
import numpy as np
import onnx_models as onnx
import pytest
import tflite_models as tflite

import arm_compute_py as acl
from arm_compute_py import backend
from arm_compute_py.core import cpu_info
from arm_compute_py.runtime.functions import RNN, ArithmeticAddition, Conv3D, DeconvolutionLayer


def onnx_claim(folder, claim, side):
    nodes = {
        "input": [onnx.node("Relu", "x")],
        "weights": [onnx.node("Add", "x w")],
        "result": [onnx.node("Tile", "x sides")],
    }[claim]
    constants = {"w": onnx.normal(1, 1), "sides": np.array([side, side])}
    model = onnx.make_model(nodes, {"x": (side, side) if claim == "input" else (1, 1)}, constants)
    if claim == "weights":
        model.graph.initializer[0].dims[:] = side, side
    return onnx.save(model, folder)


def tflite_claim(folder, claim, side):
    x, w = tflite.fed([[1.0]]), tflite.constant([[1.0]])
    layer = tflite.layer("TILE", [x, [side, side]]) if claim == "result" else tflite.layer("ADD", [x, w])
    {"input": x, "weights": w, "result": layer.outputs[0]}[claim].shape = (side, side)
    return tflite.save(folder, layer)


def ncnn_claim(folder, claim, side):
    lines = {
        "input": [ncnn.layer("ReLU", "x", "y")],
        "weights": [ncnn.layer("MemoryData", "", "w", {0: side, 1: side}), ncnn.layer("BinaryOp", "x w", "y")],
        "result": [ncnn.layer("Tile", "x", "y", {2: (side, side)})],
    }[claim]
    source = ncnn.input_layer("x", (side, side) if claim == "input" else (1, 1))
    return ncnn.write_model(folder, ncnn.param_text([source, *lines]), b"")


def assert_refused_cheaply(path):
    tracemalloc.start()
    try:
        with pytest.raises(acl.Error, match=r"over the limit|cannot be read|truncated|has 4 bytes"):
            acl.load(path)
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


@pytest.fixture
def small_machine(monkeypatch):
    monkeypatch.setattr(cpu_info, "memory_bytes", lambda: 1 << 20)


@pytest.mark.parametrize("side", [2**19, 2**13], ids=["1 TiB", "256 MiB"])
@pytest.mark.parametrize("claim", ["input", "weights", "result"])
@pytest.mark.parametrize("write", [onnx_claim, tflite_claim, ncnn_claim])
def test_a_huge_tensor_is_refused_before_memory_is_asked_for(tmp_path, small_machine, write, claim, side):
    assert_refused_cheaply(write(tmp_path, claim, side))


def test_a_huge_input_is_refused_before_a_layer_makes_a_table_for_it(tmp_path, small_machine):
    x = tflite.Tensor(shape=(1, 2**26, 1, 1), is_fed=True)
    resize = tflite.layer("RESIZE_NEAREST_NEIGHBOR", [x, [2, 2]], tflite.options("ResizeNearestNeighbor"), "float32")
    assert_refused_cheaply(tflite.save(tmp_path, resize))


def test_tensors_that_fit_only_one_at_a_time(small_machine):
    info = acl.TensorInfo((100_000,))
    with pytest.raises(
        acl.Error, match=r"the plan needs 1,2\d\d,\d+ bytes, over the limit of this machine's 1,048,576"
    ):
        ArithmeticAddition().configure(info, info)


def test_a_container_has_less_memory_than_its_machine(monkeypatch):
    limits = {"/sys/fs/cgroup/pod/job/memory.max": "max", "/sys/fs/cgroup/pod/memory.max": "5000"}
    monkeypatch.setattr(
        cpu_info, "_read", lambda path: (limits | {"/proc/self/cgroup": "0::/pod/job"}).get(str(path), "")
    )
    assert cpu_info.memory_bytes.__wrapped__() == 5000


def test_running_out_of_memory_is_an_error(tmp_path, monkeypatch):
    def exhausted(*arguments, **options):
        raise MemoryError("none left")

    path, x = onnx_claim(tmp_path, "input", 2), onnx.normal(2, 2)
    network, layer = acl.load(path), ArithmeticAddition().configure(acl.TensorInfo(x.shape), x)
    packing = onnx.save(onnx.make_model([onnx.node("MatMul", "x w")], {"x": x.shape}, {"w": x}), tmp_path)
    monkeypatch.setattr(layer.plan, "direct_call", exhausted)
    with pytest.raises(acl.Error, match="out of memory: none left"):
        layer.run(x)
    monkeypatch.setattr(np, "empty", exhausted)
    with pytest.raises(acl.Error, match="out of memory: none left"):
        network.run(x)
    with pytest.raises(acl.Error, match=r"model\.onnx: .*cannot allocate .*: none left"):
        acl.load(packing)


def test_a_deconvolution_has_no_kernel_for_each_step_of_its_stride():
    x, weights, bias = onnx.normal(1, 2, 2, 1), onnx.normal(1, 2, 1, 1), np.float32([3])
    layer = DeconvolutionLayer(stride=300).configure(acl.TensorInfo(x.shape), weights, bias)
    assert len(layer.plan.choices) <= 3
    expected = np.full((1, 302, 301, 1), bias)
    for tap in range(2):
        expected[:, tap::300, ::300] += x * weights[0, tap, 0, 0]
    np.testing.assert_allclose(layer.run(x), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (RNN(), [(70_000, 1, 1), (1, 1), (1, 1)]),
        (Conv3D(), [(70_000, 1, 1, 1, 1), (1, 1, 1, 1, 1)]),
        (DeconvolutionLayer(stride=100), [(1, 1, 1, 1), (1, 100, 100, 1)]),
    ],
)
def test_a_layer_that_would_be_too_many_kernels(function, shapes):
    with pytest.raises(acl.Error, match="the limit of"):
        function.validate(*map(acl.TensorInfo, shapes))


def test_an_ncnn_file_of_too_many_layers(tmp_path):
    with pytest.raises(acl.Error, match="262,145 layers, over the limit"):
        acl.load(ncnn.write_model(tmp_path, "7767517\n1 1\n" + "Noop\n" * (2**18 + 1), b""))


def test_an_attribute_of_a_later_opset():
    attention = onnx.node("Attention", "x x x", right_window_size=1)
    with pytest.raises(acl.Error, match="right_window_size, which its operator lacks in this opset"):
        backend.prepare(onnx.make_model([attention], {"x": (1, 1, 2, 2)}, opset=23))


def test_segment_ids_of_an_unsigned_type(tmp_path):
    layer = tflite.layer("SEGMENT_SUM", [tflite.fed([1.0, 2.0, 4.0]), tflite.constant([0, 0, 1], "uint8")])
    [sums] = acl.load(tflite.save(tmp_path, layer)).run(layer.inputs[0].array).values()
    assert sums.tolist() == [3, 4]


def test_damaged_files_give_results_or_errors():
    command = [sys.executable, Path(__file__).parents[1] / "fuzz", "--count=300", "--seconds=inf"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    counts = re.findall(r"300 files .* (\d+) ran, .* (\d+) refused, 0 faults", finished.stdout)
    assert len(counts) == 3
    assert all(int(ran) > 50 and int(refused) > 50 for ran, refused in counts)
