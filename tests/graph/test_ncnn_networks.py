"""Real ncnn graphs with seeded weights, and published models, against ncnn."""

import os

import numpy as np
import pytest
from ncnn_models import run_ncnn, seeded_weights, write_model

import arm_compute_py as acl
from arm_compute_py.graph.importers import read_graph

HEADS = ["conv22", "conv23"]
GRAPHS_BY_SIZE = {
    128: "blazeface",
    224: """efficientnet_b0 efficientnetv2_b0 googlenet googlenet_int8 mnasnet mobilenet mobilenet_int8 mobilenet_v2
        mobilenet_v3 proxylessnasnet regnety_400m resnet18 resnet18_int8 resnet50 resnet50_int8 shufflenet
        shufflenet_v2 vgg16 vgg16_int8""",
    227: "alexnet squeezenet squeezenet_int8",
    300: "mobilenet_ssd mobilenet_ssd_int8 squeezenet_ssd squeezenet_ssd_int8",
    320: "nanodet_m yolo-fastest-1.1",
    352: "FastestDet mobilenetv2_yolov3 yolo-fastestv2",
    384: "vision_transformer",
    416: "mobilenet_yolo yolov4-tiny",
}
GRAPH_SIZES = {name: size for size, names in GRAPHS_BY_SIZE.items() for name in names.split()}
HUGE_GRAPHS = ("alexnet", "vgg16", "vgg16_int8", "vision_transformer")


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


def relative_error(result, expected):
    assert result.shape == expected.shape
    return np.linalg.norm(result - expected) / np.linalg.norm(expected)


def compare_with_ncnn(path, shape=None):
    """The outputs, and what their layers read. Seeded detections are mostly ties, so only their heads count."""
    _, counts, *lines = path.read_text().splitlines()
    kind, _, count, _, *blobs = lines[int(counts.split()[0]) - 1].split()  # ncnn reads no more than are declared
    names = blobs[: int(count) + ("DetectionOutput" not in kind)]
    [source] = read_graph(path).inputs
    network = acl.load(path, outputs=blobs[: int(count) + 1], input_shapes=shape and {source: shape})
    inputs = seeded_inputs(network)
    results, expected = network.run(inputs), run_ncnn(path, inputs, names)
    limit = 1e-5
    if " 8=2" in path.read_text():
        # One rounding that falls the other way spreads, so the measure is how far a slight nudge moves ncnn itself.
        nudged = run_ncnn(path, {source: inputs[source] * np.float32(1 + 1e-5)}, names)
        limit = 2 * max(relative_error(nudged[name], expected[name]) for name in names)
        assert limit < 0.25
    for name in names:
        assert relative_error(results[name], expected[name]) < limit, name


@pytest.mark.parametrize("name", ["mobilenet", "mobilenet_v2", "squeezenet"])
def test_graphs_before_ncnn_optimized_them(shared, tmp_path, name):
    compare_with_ncnn(seeded_model(shared / f"race/networks/{name}.param", tmp_path))


@pytest.mark.parametrize("name", GRAPH_SIZES)
def test_benchmark_graphs(shared, tmp_path, name):
    if name in HUGE_GRAPHS and not os.environ.get("ARM_COMPUTE_HUGE_GRAPHS"):
        pytest.skip("hundreds of megabytes of weights: set ARM_COMPUTE_HUGE_GRAPHS=1")
    path = seeded_model(shared / f"ncnn-graphs/{name}.param", tmp_path)
    compare_with_ncnn(path, (3, GRAPH_SIZES[name], GRAPH_SIZES[name]))
    path.with_suffix(".bin").unlink()


def test_every_benchmark_graph_is_listed(shared):
    assert {path.stem for path in (shared / "ncnn-graphs").glob("*.param")} == set(GRAPH_SIZES)


@pytest.mark.parametrize("name", ["fastestdet", "nanodet_int8", "ultraface_rfb", "waifu2x_cunet", "yolo_fastest"])
def test_published_models(shared, name):
    folder = shared / f"models/ncnn_{name}"
    case = np.load(folder / "case.npz")
    results = acl.load(folder / "model.param").run({key[3:]: case[key] for key in case if key.startswith("in/")})
    for key in (key for key in case if key.startswith("out/")):
        assert relative_error(results[key[4:]], case[key]) < (0.12 if "int8" in name else 1e-4)
