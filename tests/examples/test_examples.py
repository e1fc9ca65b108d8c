"""The example networks, and the scripts that run them."""

import importlib
import runpy
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arm_compute_py.validation.registry import expected_outputs

onnxruntime.disable_telemetry_events()

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL_INPUTS = {
    "alexnet": (1, 95, 63, 3),
    "deepspeech": (2, 3, 494),
    "googlenet": (1, 49, 64, 3),
    "inception_v3": (1, 107, 75, 3),
    "mobilenet_v1": (2, 64, 33, 3),
    "mobilenet_v2": (2, 64, 33, 3),
    "resnet18": (2, 64, 33, 3),
    "resnet50": (1, 64, 33, 3),
    "resnext50": (1, 64, 33, 3),
    "shufflenet_v2": (2, 64, 33, 3),
    "squeezenet": (2, 64, 50, 3),
    "srcnn": (1, 17, 20, 3),
    "ssd_mobilenet": (1, 64, 48, 3),
    "vgg16": (1, 32, 32, 3),
    "vgg19": (1, 32, 32, 3),
    "yolov3": (1, 64, 32, 3),
}
TORCHVISION_NAMES = {
    "resnext50": "resnext50_32x4d",
    "shufflenet_v2": "shufflenet_v2_x1_0",
    "squeezenet": "squeezenet1_1",
}
IN_TORCHVISION = ["alexnet", "googlenet", "inception_v3", "mobilenet_v2", "resnet18", "resnet50", "vgg16", "vgg19"]


@pytest.fixture(autouse=True)
def networks(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module("networks")


@pytest.fixture
def script(monkeypatch, capsys):
    """Runs an example in this process, and gives the lines that it printed."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def in_float64(graph, x):
    """Each layer as it was written, by its NumPy reference."""
    arrays = {graph.inputs["input"]: x}
    for node in graph.nodes:
        operands = [value.constant.value if value.constant else arrays[value] for value in node.inputs]
        results = expected_outputs(node.function, operands)
        arrays.update((value, result.values) for value, result in zip(node.outputs, results, strict=True))
    return {name: arrays[value] for name, value in graph.outputs.items()}


def assert_agrees(found, expected):
    assert found.shape == expected.shape
    assert expected.std() > 1e-3
    assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


def test_every_network_is_tested(networks):
    assert networks.NETWORKS.keys() == SMALL_INPUTS.keys()


@pytest.mark.parametrize("name", SMALL_INPUTS)
def test_network_agrees_with_float64(networks, name):
    graph = networks.NETWORKS[name].graph(networks.Layers(), SMALL_INPUTS[name])
    x = np.random.default_rng(1).standard_normal(SMALL_INPUTS[name], np.float32)
    found, expected = graph.finalize().run(x), in_float64(graph, x)
    assert found.keys() == expected.keys()
    for output in found:
        assert_agrees(found[output], expected[output])


@pytest.mark.parametrize("name", [*IN_TORCHVISION, *TORCHVISION_NAMES])
def test_network_is_torchvisions(networks, name):
    torchvision = pytest.importorskip("torchvision", reason="torchvision is too large to be a dependency")
    import torch

    class Recording(networks.Layers):
        def array(self, name, *arguments):
            state[name] = torch.from_numpy(array := super().array(name, *arguments))
            return array

    state, architecture = {}, networks.NETWORKS[name]
    x = np.random.default_rng(1).standard_normal(architecture.input_shape, np.float32)
    found = architecture.graph(Recording()).finalize().run(x)["output"]

    options = {"aux_logits": False, "init_weights": False} if name in ("googlenet", "inception_v3") else {}
    with torch.device("meta"):
        model = torchvision.models.get_model(TORCHVISION_NAMES.get(name, name), **options).eval()
    model.load_state_dict(state, assign=True)
    assert_agrees(found, model(torch.from_numpy(x).permute(0, 3, 1, 2)).detach().numpy())


def test_script_takes_weights_and_an_input(script, tmp_path):
    shapes = {"conv1": (64, 3, 9, 9), "conv2": (32, 64, 5, 5), "conv3": (3, 32, 5, 5)}
    weights = {f"{name}.weight": np.zeros(shape) for name, shape in shapes.items()}
    weights |= {f"{name}.bias": np.full(shape[0], 7.25) for name, shape in shapes.items()}
    np.savez(tmp_path / "weights.npz", **weights)
    np.save(tmp_path / "x.npy", np.ones((1, 8, 9, 3), np.float32))
    files = ["--weights", tmp_path / "weights.npz", "--input", tmp_path / "x.npy"]
    *_, summary, timing = script("run_network.py", "srcnn", *files, "--shape", 1, 8, 9, 3, "--threads", 1, "--runs", 2)
    assert "(1, 8, 9, 3)" in summary
    assert summary.count("7.25") == 3
    assert "the median of 2 runs" in timing


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"other": [0.0]}, "have no 'conv1.weight'"),
        ({"conv1.weight": [0.0]}, r"expected floats of shape \(64, 3, 9, 9"),
    ],
)
def test_script_names_the_weights_that_do_not_fit(script, tmp_path, weights, message):
    np.savez(tmp_path / "weights.npz", **weights)
    with pytest.raises(SystemExit, match=message):
        script("run_network.py", "srcnn", "--weights", tmp_path / "weights.npz")


def test_trained_resnet_knows_a_cat(script, shared):
    _, likeliest, *_ = script("classify_resnet.py", shared / "models/photos/chelsea.png")
    assert "cat" in likeliest


def test_embeddings_are_onnx_runtimes_of_each_sentence_alone():
    example = importlib.import_module("sentence_embeddings")
    embedder = example.Embedder()
    session = onnxruntime.InferenceSession(example.hf_hub_download(example.REPOSITORY, "onnx/model.onnx"))
    for sentence, vector in zip(example.SENTENCES, embedder.embed(example.SENTENCES), strict=True):
        mean = session.run(None, embedder.tokenize([sentence]))[0][0].mean(axis=0)
        assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-5)


def test_quantized_embeddings_find_the_answer(script):
    _, nearest, *_ = script("sentence_embeddings.py", "--int8")
    assert "Quantizing" in nearest


def test_a_kernel_runs_over_a_window_by_hand():
    example = runpy.run_path(EXAMPLES / "kernel_over_window.py")
    total, expected = example["total"], example["x"] + example["y"]
    assert_array_equal(total, expected)
    total[...] = 0
    example["run"](example["Window"](1, 3, 2, 7))
    assert_array_equal(total[1:3, 2:7], expected[1:3, 2:7])
    assert (total != 0).sum() == 10
