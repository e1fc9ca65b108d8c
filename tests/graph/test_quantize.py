"""`acl.quantize` and its command, with ONNX Runtime and NumPy as oracles."""

import json
import tracemalloc

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx_models import make_model, node, normal, run_onnxruntime, save
from PIL import Image

import arm_compute_py as acl
from arm_compute_py.graph.quantizer.calibration import Statistics

SHAPE = (1, 3, 12, 12)
SAME = {"pads": [1] * 4}


def samples(count=6, shape=SHAPE):
    return (normal(*shape, seed=seed) for seed in range(1, count + 1))


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def integer_kernels(path):
    return [step.kernel for step in acl.load(path).plan().steps if step.kernel.family == "integer_convolution"]


def operators(path):
    return [entry.op_type for entry in onnx.load(path).graph.node]


def check(source, result, tolerance, x=None):
    """It is valid, both runtimes agree on it, and it is near the float model. Returns both models' outputs."""
    onnx.checker.check_model(result, full_check=True)
    x = next(samples()) if x is None else x
    expected, theirs = (run_onnxruntime(path, {"x": x})["y"] for path in (source, result))
    ours = acl.load(result).run(x)["y"]
    assert distance(ours, theirs) < tolerance / 2
    assert distance(ours, expected) < tolerance
    return expected, ours


@pytest.fixture
def result(tmp_path):
    return tmp_path / "int8.onnx"


def write_classifier(folder, opset=21):
    nodes = [
        node("Conv", "x w1", "a", name="first", **SAME),
        node("BatchNormalization", "a gamma beta mean variance", "b"),
        node("Relu", "b", "c"),
        node("MaxPool", "c", "d", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "d w2 beta", "e", name="depthwise", group=8, **SAME),
        node("Clip", "e zero six", "f"),
        node("Conv", "f w3", "g", name="project"),
        node("Add", "g d", "h"),
        node("Relu", "h", "i"),
        node("Conv", "i w3", "j", name="again"),
        node("Concat", "i j", "k", axis=1),
        node("AveragePool", "k", "l", kernel_shape=[3, 3], strides=[3, 3]),
        node("Flatten", "l", "m"),
        node("Gemm", "m w4 b4", "n", name="hidden", transB=1),
        node("MatMul", "n w5", name="last"),
    ]
    constants = {"w1": normal(8, 3, 3, 3) / 4, "w2": normal(8, 1, 3, 3) / 2, "w3": normal(8, 8, 1, 1) / 3}
    constants |= {"w4": normal(16, 64), "b4": normal(1, 16), "w5": normal(16, 10)}
    constants |= {
        "gamma": normal(8, seed=1),
        "beta": normal(8, seed=2),
        "mean": normal(8),
        "variance": 1 + normal(8) ** 2,
    }
    constants |= {"zero": np.float32(0), "six": np.float32(6)}
    return save(make_model(nodes, {"x": SHAPE}, constants, opset), folder)


@pytest.fixture
def classifier(tmp_path):
    return write_classifier(tmp_path)


@pytest.mark.parametrize(("method", "opset"), [("auto", 21), ("minmax", 11), ("percentile", 13)])
def test_a_network_stays_in_integers_from_its_first_product_to_its_last(tmp_path, result, method, opset):
    source = write_classifier(tmp_path, opset)
    report = acl.quantize(source, result, samples(), method=method)
    check(source, result, 0.04)
    assert report.integer_layers == ["first", "depthwise", "project", "again", "hidden", "last"]
    assert (report.samples, report.folded_normalizations, report.float_layers) == (6, 1, [])
    assert not {"BatchNormalization", "Relu", "Clip"} & set(operators(result))
    assert [kernel.output.dtype.name for kernel in integer_kernels(result)] == ["uint8"] * 5 + ["float32"]


def test_weights_have_a_scale_for_each_channel_and_moves_share_theirs(classifier, result):
    acl.quantize(classifier, result, samples())
    graph = onnx.load(result).graph
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    producers = {entry.output[0]: entry for entry in graph.node}
    x, weights, bias = (producers[name].input for name in next(n for n in graph.node if n.name == "first").input)
    assert (arrays[weights[0]].dtype, arrays[bias[0]].dtype) == (np.int8, np.int32)
    assert np.abs(arrays[weights[0]]).max((1, 2, 3)).tolist() == [127] * 8
    np.testing.assert_array_equal(arrays[bias[1]], arrays[x[1]] * arrays[weights[1]])
    for one, other in ("cd", "lm", "jk"):
        assert producers[one].input[1:] == producers[other].input[1:]


def test_a_narrow_tensor_with_other_readers_keeps_its_own_scale_at_a_concatenation(tmp_path, result):
    nodes = [
        node("Conv", "x small", "a"),
        node("Conv", "x large", "b"),
        node("Concat", "a b", "c", axis=1),
        node("Conv", "c mix", "d"),
        node("Conv", "a large", "e"),
        node("Concat", "e d", axis=1),
    ]
    constants = {"small": normal(3, 3, 1, 1) / 100, "large": normal(3, 3, 1, 1, seed=1), "mix": normal(3, 6, 1, 1)}
    source = save(make_model(nodes, {"x": SHAPE}, constants), tmp_path)
    acl.quantize(source, result, samples(), tolerance=None)
    expected, found = check(source, result, 0.04)
    assert distance(found[:, :3], expected[:, :3]) < 0.04


def test_a_head_that_joins_boxes_and_scores_stays_in_float(tmp_path, result):
    nodes = [
        node("Conv", "x w", "a"),
        node("Sigmoid", "a", "gate"),
        node("Mul", "a gate", "b"),
        node("Conv", "b wb", "offsets"),
        node("Mul", "offsets stride", "boxes"),
        node("Conv", "b ws", "logits"),
        node("Sigmoid", "logits", "scores"),
        node("Concat", "boxes scores", "joined", name="join", axis=1),
        node("Flatten", "joined", axis=2),
    ]
    constants = {"w": normal(8, 3, 1, 1), "wb": normal(4, 8, 1, 1), "ws": normal(2, 8, 1, 1), "stride": np.float32(64)}
    source = save(make_model(nodes, {"x": SHAPE}, constants), tmp_path)
    [layer] = acl.quantize(source, result, samples()).float_layers
    expected, found = check(source, result, 0.05)
    assert (layer.name, "no scale suits both" in layer.reason) == ("join", True)
    assert distance(found[4:], expected[4:]) < 0.03
    assert len(integer_kernels(result)) == 3


def test_a_sensitive_layer_is_found_even_where_larger_outputs_would_hide_it(tmp_path, result):
    """One channel of its input is huge and unused, which leaves the others no steps."""
    outlier = np.array([3000, 1, 1, 1], np.float32).reshape(4, 1, 1, 1)
    nodes = [
        node("Conv", "x spread", "a"),
        node("Conv", "a ignore", "scores", name="fragile"),
        node("Conv", "x large", "boxes"),
        node("Concat", "scores boxes", axis=1),
    ]
    constants = {"spread": normal(4, 3, 1, 1) * outlier, "large": normal(4, 3, 1, 1, seed=1) * 1000}
    constants["ignore"] = normal(2, 4, 1, 1) * (outlier == 1).reshape(1, 4, 1, 1)
    source = save(make_model(nodes, {"x": SHAPE}, constants), tmp_path)
    assert acl.quantize(source, result, samples(), tolerance=None).error > 0.5
    report = acl.quantize(source, result, samples())
    assert [layer.name for layer in report.float_layers if "sensitive" in layer.reason] == ["fragile"]
    expected, found = check(source, result, 0.04)
    assert distance(found[:, :2], expected[:, :2]) < 0.04 > report.error


@pytest.mark.parametrize(
    ("middle", "weights"),
    [
        ([node("Clip", "a one six", "b")], normal(4, 3, 1, 1)),
        ([node("Relu", "a", "b")], normal(4, 3, 1, 1) * np.float32([0, 1e-12, 1, 1]).reshape(4, 1, 1, 1)),
        ([node("Split", "a", "p q", axis=1, num_outputs=2), node("Concat", "q p", "b", axis=1)], normal(4, 3, 1, 1)),
        ([node("Resize", "a - twice", "b")], normal(4, 3, 1, 1)),
        ([node("Add", "a a", "b")], normal(4, 3, 1, 1)),
        ([node("Mul", "a one", "b_scale"), node("Identity", "b_scale", "b")], normal(4, 3, 1, 1)),
    ],
    ids=["clip that excludes zero", "dead channels", "split", "resize", "one tensor twice", "names that collide"],
)
def test_awkward_layers_keep_their_meaning(tmp_path, result, middle, weights):
    constants = {"w": weights, "bias": np.float32([3, 2, 1, 0]), "v": normal(4, 4, 1, 1), "one": np.float32(1)}
    constants |= {"six": np.float32(6), "twice": np.float32([1, 1, 2, 2])}
    nodes = [node("Conv", "x w bias", "a"), *middle, node("Conv", "b v")]
    source = save(make_model(nodes, {"x": SHAPE}, constants), tmp_path)
    acl.quantize(source, result, samples(), tolerance=None)
    check(source, result, 0.03)
    assert len(integer_kernels(result)) == 2


def test_the_bias_takes_off_what_rounding_the_weights_adds(tmp_path, result):
    weights = np.full((2, 64, 1, 1), 0.4 / 127, np.float32)  # all but the first round to zero
    weights[:, 0] = 1
    source = save(make_model([node("Conv", "x w", group=2)], {"x": (1, 128, 4, 4)}, {"w": weights}), tmp_path)
    x = np.repeat(np.float32([1, 3]), 64).reshape(1, 128, 1, 1) + normal(1, 128, 4, 4) / 10
    acl.quantize(source, result, [x])
    check(source, result, 0.01, x)


@given(st.integers(0, 99), st.sampled_from([90, 99, 99.9, 100]), st.sampled_from([1e-6, 1, 1e6]))
def test_percentiles_are_numpys_to_within_a_bin(seed, percentile, magnitude):
    batches = [normal(1500, seed=seed + index) * np.float32(magnitude * 3**index) for index in range(3)]
    statistics = Statistics(has_histogram=True, has_means=False)
    for batch in batches:
        statistics.add(batch)
    values = np.concatenate(batches)
    expected = [-np.percentile(-values, percentile, method="inverted_cdf")]
    expected.append(np.percentile(values, percentile, method="inverted_cdf"))
    np.testing.assert_allclose(statistics.range(percentile), expected, rtol=0.015)


def test_a_rare_outlier_makes_percentiles_the_choice(tmp_path, result):
    shape = (1, 4, 64, 64)
    weights = normal(4, 4, 1, 1) * np.float32([0, 1, 1, 1]).reshape(4, 1, 1)
    source = save(make_model([node("Conv", "x w")], {"x": shape}, {"w": weights}), tmp_path)
    data = list(samples(2, shape))
    data[1][0, 0, 0, 0] = 500
    assert acl.quantize(source, result, data).method == "percentile"
    check(source, result, 0.03, data[0])
    assert acl.quantize(source, result, data, method="minmax").error > 0.2


def test_memory_does_not_grow_with_the_data(tmp_path, result):
    shape = (1, 4, 64, 64)
    source = save(make_model([node("Conv", "x w")], {"x": shape}, {"w": normal(4, 4, 1, 1)}), tmp_path)
    peaks = []
    for count in (10, 150):
        tracemalloc.start()
        acl.quantize(source, result, samples(count, shape), method="percentile")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_real_detector_keeps_its_boxes(shared, result):
    source = shared / "models/onnx_yunet/model.onnx"
    preprocess = acl.Preprocess(scale=1, channels="BGR")
    report = acl.quantize(source, result, shared / "models/photos", preprocess=preprocess, tolerance=None)
    onnx.checker.check_model(result, full_check=True)
    assert len(integer_kernels(result)) == len(report.integer_layers) == 59
    x = {"input": np.load(source.with_name("case.npz"))["in/input"]}
    expected, found = run_onnxruntime(source, x), run_onnxruntime(result, x)
    assert distance(found["bbox_16"], expected["bbox_16"]) < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": []}, "the data is empty"),
        ({"data": {"x": normal(*SHAPE)}}, "the data is a dict"),
        ({"data": "nowhere"}, "nowhere: no such file or folder"),
        ({"data": [normal(*SHAPE), normal(1, 3, 5, 5)]}, "sample 1: input 'x'"),
        ({"data": [np.full(SHAPE, np.nan, np.float32)]}, "sample 0: .* NaN or infinity"),
        ({"data": [Image.new("RGB", (4, 4))]}, "needs its preparation stated"),
        ({"method": "entropy"}, "method is 'entropy'"),
        ({"percentile": 0.999}, "over 50"),
        ({"tolerance": float("nan")}, "tolerance is nan"),
        ({"keep_float": ["frist"]}, "keep_float has 'frist'"),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_written(classifier, result, options, message):
    with pytest.raises(acl.Error, match=message):
        acl.quantize(classifier, result, **{"data": samples()} | options)
    assert not result.exists()


def test_the_source_is_never_written_over_nor_quantized_twice(classifier, result, tmp_path):
    before = classifier.read_bytes()
    (tmp_path / "link.onnx").symlink_to(classifier)
    for output in (classifier, tmp_path / "link.onnx", tmp_path / "missing" / ".." / classifier.name):
        with pytest.raises(acl.Error, match="is the model itself"):
            acl.quantize(classifier, output, samples())
    assert classifier.read_bytes() == before
    acl.quantize(classifier, result, samples())
    with pytest.raises(acl.Error, match="quantized already"):
        acl.quantize(result, tmp_path / "twice.onnx", samples())


def test_external_weights_are_read_and_not_written_over(classifier, result, tmp_path):
    onnx.save(onnx.load(classifier), classifier, save_as_external_data=True, location="w.onnx", size_threshold=0)
    with pytest.raises(acl.Error, match="holds the model's weights"):
        acl.quantize(classifier, tmp_path / "w.onnx", samples())
    acl.quantize(classifier, result, samples())
    (tmp_path / "w.onnx").unlink()
    assert len(integer_kernels(result)) == 6


def test_the_command_takes_a_folder_of_pictures_with_a_stated_preparation(arm_compute, classifier, result, tmp_path):
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    for seed, name in enumerate(["a.png", "more/B.JPG"]):
        Image.fromarray(np.random.default_rng(seed).integers(256, size=(20, 30, 3), dtype=np.uint8)).save(folder / name)
    for name in ("._a.png", "notes.txt"):
        (folder / name).write_text("no picture")
    command = ("quantize", classifier, folder, "-o", result)
    assert "needs its preparation stated" in arm_compute(*command).stderr
    report = json.loads(arm_compute(*command, "--mean", "0.5", "--percentile", "99.9", "--json").stdout)
    assert (report["samples"], report["percentile"], report["size"]) == (2, 99.9, result.stat().st_size)
    printed = arm_compute(*command, "--preprocess", "plain", "--keep-float", "first").stdout
    assert printed.splitlines()[-1].split(None, 2) == ["first", "Conv", "it was asked for"]
    assert len(integer_kernels(result)) == 5
