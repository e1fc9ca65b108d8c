"""Real graphs with seeded weights give the CPU's results on OpenCL. Their pictures are small, for PoCL's sake."""

import numpy as np
import pytest
from ncnn_models import seeded_weights, write_model

import arm_compute_py as acl

CLASSIFIERS = [
    *(f"race/networks/{name}" for name in ("mobilenet", "mobilenet_v2", "squeezenet")),
    *(f"ncnn-graphs/{name}" for name in ("resnet18", "resnet50")),
]
PICTURE = np.random.default_rng(1).standard_normal((3, 64, 64), np.float32)


def on_both(path, opencl, outputs):
    options = {"outputs": outputs, "input_shapes": {"data": PICTURE.shape}}
    return [acl.load(path, context=context, **options).run(PICTURE) for context in (opencl, None)]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers(shared, opencl, tmp_path, name):
    # The ResNets' last pooling has the window of a full-sized picture.
    text = (shared / f"{name}.param").read_text().replace(" 0=1 1=7", " 0=1 4=1")
    logits, probabilities = text.splitlines()[-1].split()[4:6]
    results, expected = on_both(write_model(tmp_path, text, seeded_weights(text)), opencl, [logits, probabilities])
    scale = np.abs(expected[logits]).max()
    np.testing.assert_allclose(results[logits], expected[logits], rtol=0, atol=1e-5 * scale, strict=True)
    np.testing.assert_allclose(results[probabilities], expected[probabilities], rtol=0, atol=1e-4, strict=True)


def test_mobilenet_yolo(shared, opencl, tmp_path):
    text = (shared / "race/networks/mobilenet_yolo.param").read_text()
    path = write_model(tmp_path, text, seeded_weights(text, {"conv22_indoor": 3, "conv23_indoor": 3}))
    results, expected = on_both(path, opencl, ["conv22", "conv23", "detection_out"])
    assert len(expected["detection_out"])
    for name, result in results.items():
        np.testing.assert_allclose(result, expected[name], rtol=1e-4, atol=1e-4, strict=True)
