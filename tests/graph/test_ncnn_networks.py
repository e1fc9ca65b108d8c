"""Real ncnn graphs with seeded weights, against ncnn."""

import numpy as np
import pytest
from ncnn_models import run_ncnn, seeded_weights, write_model

import arm_compute_py as acl

HEADS = ["conv22", "conv23"]


def seeded_model(source, folder, gains=None):
    text = source.read_text()
    return write_model(folder, text, seeded_weights(text, gains))


def seeded_inputs(network):
    rng = np.random.default_rng(1)
    return {name: rng.standard_normal(info.shape, np.float32) for name, info in network.inputs.items()}


def yolo(shared, folder, head_gain):
    gains = {f"{head}_indoor": head_gain for head in HEADS}
    return seeded_model(shared / "race/networks/mobilenet_yolo.param", folder, gains)


def test_mobilenet_yolo(shared, tmp_path):
    path = yolo(shared, tmp_path, head_gain=1.2)
    network = acl.load(path)
    inputs = seeded_inputs(network)

    detections = network.run(inputs)["detection_out"]
    expected = run_ncnn(path, inputs, ["detection_out"])["detection_out"]
    assert len(expected) >= 5
    np.testing.assert_allclose(detections, expected, rtol=1e-4, atol=1e-4, strict=True)

    heads = acl.load(path, outputs=HEADS).run(inputs)
    for name, expected in run_ncnn(path, inputs, HEADS).items():
        np.testing.assert_allclose(heads[name], expected, rtol=0, atol=1e-4, strict=True)


def test_mobilenet_yolo_that_detects_nothing(shared, tmp_path):
    network = acl.load(yolo(shared, tmp_path, head_gain=0.01))
    assert network.outputs == {"detection_out": acl.TensorInfo(("rows", 6))}
    assert network.run(seeded_inputs(network))["detection_out"].shape == (0, 6)


def test_mobilenet_yolo_as_ncnn_optimized_it(shared, tmp_path):
    path = seeded_model(shared / "ncnn-graphs/mobilenet_yolo.param", tmp_path)
    network = acl.load(path, outputs=HEADS)
    inputs = seeded_inputs(network)
    heads = network.run(inputs)
    for name, expected in run_ncnn(path, inputs, HEADS).items():
        np.testing.assert_allclose(heads[name], expected, rtol=0, atol=1e-4, strict=True)


@pytest.mark.parametrize(
    "name",
    [
        *(f"race/networks/{name}" for name in ("mobilenet", "mobilenet_v2", "squeezenet")),
        *(f"ncnn-graphs/{name}" for name in ("efficientnet_b0", "mnasnet", "proxylessnasnet", "regnety_400m")),
        *(f"ncnn-graphs/{name}" for name in ("resnet18", "resnet50")),
    ],
)
def test_classifiers(shared, tmp_path, name):
    path = seeded_model(shared / f"{name}.param", tmp_path)
    kind, _, _, _, logits, probabilities, *_ = path.read_text().splitlines()[-1].split()
    assert kind == "Softmax"
    network = acl.load(path, outputs=[logits, probabilities])
    inputs = seeded_inputs(network)
    results, expected = network.run(inputs), run_ncnn(path, inputs, [logits, probabilities])
    scale = np.abs(expected[logits]).max()
    np.testing.assert_allclose(results[logits], expected[logits], rtol=0, atol=1e-5 * scale, strict=True)
    np.testing.assert_allclose(results[probabilities], expected[probabilities], rtol=0, atol=1e-4, strict=True)
