"""`arm-compute validate MODEL`: a sound model passes, and an injected fault is put down to its layer."""

import json
from dataclasses import replace

import ncnn_models as ncnn
import numpy as np
import pytest
from gguf_models import Seeded
from hypothesis import given
from hypothesis import strategies as st
from onnx_models import model_of, node, normal, save
from random_graphs import RandomGraph

import arm_compute_py as acl
from arm_compute_py.core.kernels.convolution import ConvolutionKernel, IntegerConvolutionKernel
from arm_compute_py.core.kernels.pool import PoolKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime import planner
from arm_compute_py.validation.models import validate_model
from arm_compute_py.validation.models.margins import judge

X = normal(1, 8, 12, 12)
ODD_CHANNELS = 24


def named(name, operator, inputs, **attributes):
    made = node(operator, inputs, f"{name}_out", **attributes)
    made.name = name
    return made


@pytest.fixture
def residual(tmp_path):
    """Only `middle` has 24 channels, and only `last` takes a residual."""
    nodes = [
        named("first", "Conv", "x w1", pads=[1] * 4),
        named("middle", "Conv", "first_out w2 b2"),
        named("relu", "Relu", "middle_out"),
        named("last", "Conv", "relu_out w3", pads=[1] * 4),
        named("add", "Add", "last_out first_out"),
        named("pool", "AveragePool", "add_out", kernel_shape=[3, 3]),
        node("Softmax", "pool_out", axis=1),
    ]
    shapes = {
        "w1": (16, 8, 3, 3),
        "w2": (ODD_CHANNELS, 16, 1, 1),
        "b2": (ODD_CHANNELS,),
        "w3": (16, ODD_CHANNELS, 3, 3),
    }
    return save(model_of(nodes, {"x": X}, {name: normal(*shape) / 8 for name, shape in shapes.items()}), tmp_path)


@pytest.fixture
def inject(monkeypatch):
    """Has the device run another kernel than it was asked to, wherever `fault` gives one."""

    def install(fault):
        link = planner.CommandPlanner.run
        monkeypatch.setattr(
            planner.CommandPlanner,
            "run",
            lambda self, kernel, *variant: link(self, (not self._variant and fault(kernel)) or kernel, *variant),
        )

    return install


def with_one_channel_off(kernel, share=0.01):
    if type(kernel) is ConvolutionKernel and kernel.channels == ODD_CHANNELS:
        weights = np.array(kernel.weights.value)
        weights[:, 5] *= 1 + share
        return replace(kernel, weights=View.adopting(weights))
    return None


def failures(report):
    return [(layer.name, layer.stage) for layer in report.layers if layer.failure]


def test_a_fault_in_one_layer_is_put_down_to_it_alone(residual, inject, context):
    assert validate_model(residual, X, context=context).summary == "7 passed, 0 failed, 0 skipped"
    inject(with_one_channel_off)
    assert failures(validate_model(residual, X, context=context)) == [("middle", "alone")]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_lower_precision_is_allowed_its_rounding_and_no_more(precision, residual, inject):
    options = {"context": acl.Context(variants=["half_gemm"]), "precision": precision}
    assert not failures(validate_model(residual, X, **options))
    inject(lambda kernel: with_one_channel_off(kernel, 0.1))
    assert failures(validate_model(residual, X, **options)) == [("middle", "alone")]


def test_a_fault_in_a_fusion(residual, inject, context):
    inject(lambda kernel: getattr(kernel, "residual", None) and replace(kernel, residual=None))
    report = validate_model(residual, X, context=context)
    assert (failures(report), report.first_failure.fused_with) == ([("add", "fused")], ["last"])


@pytest.mark.parametrize("precision", [None, "fp16"])
def test_a_fault_in_the_memory_plan(precision, residual, monkeypatch):
    """`relu` overwrites `first`, which `add` still needs. Asking for those as outputs hides the fault."""
    plan_arena = planner.plan_arena

    def overlapping(commands, external, *others, **options):
        offsets, size = plan_arena(commands, external, *others, **options)
        if len(external) > 2 or len(commands) < 4:
            return offsets, size
        both = [storage for storage in offsets if storage.nbytes in (2 * X.nbytes, 3 * X.nbytes)][:2]
        return offsets | dict.fromkeys(both, size), size + 3 * X.nbytes

    monkeypatch.setattr(planner, "plan_arena", overlapping)
    report = validate_model(residual, X, context=acl.Context(threads=1, variants=["gemm"]), precision=precision)
    assert failures(report) == [("add", "planned")]


def test_a_fault_in_the_integer_kernels_of_a_qdq_model(residual, inject, tmp_path):
    acl.quantize(residual, tmp_path / "int8.onnx", [X], tolerance=None)
    assert not failures(validate_model(tmp_path / "int8.onnx", X))
    inject(
        lambda kernel: (
            isinstance(kernel, IntegerConvolutionKernel)
            and kernel.channels == ODD_CHANNELS
            and replace(kernel, input_zero_point=kernel.input_zero_point + 4)
        )
    )
    [failed] = [layer for layer in validate_model(tmp_path / "int8.onnx", X).layers if layer.failure]
    assert (failed.stage, "middle" in failed.fused_with) == ("fused", True)


def test_a_quantized_tflite_layer_must_be_exact(shared, inject):
    model = shared / "models/tflite_resnet8_int8/model.tflite"
    x = np.random.default_rng(0).integers(-128, 128, (1, 32, 32, 3), np.int8)
    inject(
        lambda kernel: (
            isinstance(kernel, IntegerConvolutionKernel)
            and kernel.channels == 10
            and replace(kernel, rounding=kernel.rounding._replace(zero_point=kernel.rounding.zero_point + 1))
        )
    )
    [(name, stage)] = failures(validate_model(model, x))
    assert ("dense" in name, stage) == (True, "alone")


def test_an_ncnn_layer_goes_by_its_own_name(tmp_path, inject):
    pooling = ncnn.layer("Pooling", "data", "pooled", {0: 0, 1: 2, 2: 2})
    model = ncnn.write_model(tmp_path, ncnn.param_text([ncnn.input_layer("data", X.shape[1:]), pooling]))
    inject(lambda kernel: isinstance(kernel, PoolKernel) and replace(kernel, kind="average"))
    assert failures(validate_model(model, X[0])) == [(pooling.split()[1], "alone")]


def test_a_layer_with_no_reference_is_skipped_and_says_why(tmp_path):
    model = save(model_of([node("DFT", "x")], {"x": normal(1, 8, 1)}), tmp_path)
    [layer] = validate_model(model, normal(1, 8, 1)).layers
    assert (layer.status, layer.skipped) == ("skipped", "there is no reference for the fft kernel")


@given(st.integers(0, 2**32))
def test_random_graphs_pass(seed):
    sample = RandomGraph(seed)
    assert not failures(validate_model(sample.graph, sample.inputs))


@pytest.mark.parametrize(
    "name",
    [
        "ncnn_nanodet_int8/model.param",
        "onnx_shufflenet_v2_int8/model.onnx",
        "onnx_silero_vad/model.onnx",
        "tflite_blazeface_fp16/model.tflite",
        "tflite_mnist_lstm/model.tflite",
    ],
)
def test_published_models_pass(name, shared):
    model = shared / "models" / name
    with np.load(model.with_name("case.npz")) as case:
        inputs = {key.removeprefix("in/"): case[key] for key in case if key.startswith("in/")}
    report = validate_model(model, inputs)
    assert report.counts["passed"] == len(report.layers) > 3


def test_a_deep_network_may_store_its_tensors_in_a_lower_precision(shared):
    model = shared / "models/ncnn_fastestdet/model.param"
    with np.load(model.with_name("case.npz")) as case:
        report = validate_model(
            model, case["in/input.1"], precision="bf16", context=acl.Context(variants=["half_gemm"])
        )
    assert not failures(report)


def test_block_weights_may_round_their_input(tmp_path):
    model = Seeded(layers=1, types={"": "Q8_0"}).write(tmp_path / "model.gguf")
    assert not failures(validate_model(model, np.int32([3, 1, 4, 1, 5])))


@pytest.mark.parametrize("wrong", [np.nan, np.inf, 1.001])
def test_one_wrong_element_is_a_failure(wrong):
    expected = np.float32([1] * 999 + [np.nan, -np.inf])
    assert not judge(expected, expected, 1e-4).failure
    found = np.where(np.arange(1001) == 7, np.float32(wrong), expected)
    assert judge(found, expected, 1e-4, [expected]).failure.startswith("has 1 of 1001 elements wrong: at (7,)")


def test_the_command(residual, inject, arm_compute, tmp_path):
    passed = arm_compute("validate", residual, "--threads", 1)
    assert (passed.returncode, passed.stdout.splitlines()[-1]) == (0, "7 passed, 0 failed, 0 skipped")
    inject(with_one_channel_off)
    failed = arm_compute("validate", residual, "--report", tmp_path / "report.json")
    assert (failed.returncode, failed.stdout.splitlines()[0]) == (1, "FAILED middle, alone")
    assert failed.stdout.endswith("first to diverge: middle\n6 passed, 1 failed, 0 skipped\n")
    assert json.loads((tmp_path / "report.json").read_text())["first_failure"] == "middle"
    assert "--filter is for the cases" in arm_compute("validate", residual, "--filter", "Conv").stderr
    assert "--precision needs a model" in arm_compute("validate", "--precision", "bf16").stderr
