"""`arm-compute inspect`."""

import json

import ncnn_models
import numpy as np
import pytest
import tflite_models
from onnx_models import make_model, node, normal, save

CONSTANTS = {"w": normal(8, 3, 3, 3), "m": normal(8 * 4 * 4, 10)}
CONVOLUTION_OPERATIONS = 2 * 8 * 4 * 4 * 27


@pytest.fixture
def inspect(arm_compute):
    def run(*arguments, status=0):
        result = arm_compute("inspect", *arguments, "--json")
        assert result.returncode == status, result.stderr
        report = json.loads(result.stdout)
        return report, {layer["name"]: layer for layer in report["layers"]}

    return run


def classifier(folder, shape=("batch", 3, 6, 6), name="conv"):
    nodes = [
        node("Conv", "x w", "c", name=name),
        node("Relu", "c", "r"),
        node("Flatten", "r", "f"),
        node("MatMul", "f m"),
    ]
    return save(make_model(nodes, {"x": shape}, CONSTANTS), folder)


def shapes(layer):
    return [output["shape"] for output in layer["outputs"]]


@pytest.mark.parametrize(("batch", "options"), [(1, []), (5, ["--input-shape", "5,3,6,6"])])
def test_counts(inspect, tmp_path, batch, options):
    report, layers = inspect(classifier(tmp_path), *options)
    assert list(layers) == ["x", "conv", "r", "f", "y"]
    assert [layer["sources"] for layer in layers.values()] == [[], [0], [1], [2], [3]]
    assert layers["conv"]["outputs"] == [{"name": "c", "dtype": "float32", "shape": [batch, 8, 4, 4]}]
    assert [layers[name]["operations"] for name in ("conv", "r", "y")] == [
        batch * CONVOLUTION_OPERATIONS,
        0,
        batch * 2560,
    ]
    assert (layers["conv"]["weight_bytes"], layers["conv"]["activation_bytes"]) == (4 * 8 * 27, batch * 4 * 128)
    assert report["operations"] == batch * (CONVOLUTION_OPERATIONS + 2560)
    assert report["weight_bytes"] == sum(array.nbytes for array in CONSTANTS.values())
    assert report["arena_bytes"] >= batch * 4 * 128
    assert report["outputs"] == [{"name": "y", "dtype": "float32", "shape": [batch, 10]}]


def test_shared_weights_count_once(inspect, tmp_path):
    model = make_model([node("MatMul", "x m", "a"), node("MatMul", "a m")], {"x": (1, 9)}, {"m": normal(9, 9)})
    report, layers = inspect(save(model, tmp_path))
    assert report["weight_bytes"] == layers["a"]["weight_bytes"] == layers["y"]["weight_bytes"] == 4 * 81


def test_quantized_convolution_counts_once(inspect, tmp_path):
    nodes = [
        node("QuantizeLinear", "x s z", "q"),
        node("DequantizeLinear", "q s z", "d"),
        node("DequantizeLinear", "w s z", "k"),
        node("Conv", "d k", "c"),
        node("QuantizeLinear", "c s z", "r"),
        node("DequantizeLinear", "r s z"),
    ]
    constants = {"w": np.ones((8, 3, 3, 3), np.int8), "s": np.float32(0.1), "z": np.int8(0)}
    report, layers = inspect(save(make_model(nodes, {"x": (1, 3, 6, 6)}, constants), tmp_path))
    assert report["operations"] == layers["c"]["operations"] == CONVOLUTION_OPERATIONS
    assert layers["r"]["outputs"][0]["dtype"] == "int8"


def test_open_dimensions_are_not_guessed(arm_compute, inspect, tmp_path):
    path = classifier(tmp_path, (1, 3, "height", "width"))
    report, layers = inspect(path)
    assert (shapes(layers["conv"]), layers["conv"]["operations"], report["arena_bytes"]) == ([None], None, None)
    printed = arm_compute("inspect", path).stdout
    assert "leaving out 4 of the layers" in printed
    assert "--input-shape" in printed


def test_layer_that_refuses_its_operands(inspect, tmp_path):
    report, layers = inspect(classifier(tmp_path), "--input-shape", "1,3,7,7", status=1)
    assert report["problems"] == [layers["y"]["problem"]]
    assert shapes(layers["f"]) == [[1, 200]]
    assert layers["conv"]["operations"] == 2 * 200 * 27


def test_unsupported_onnx_operators(arm_compute, inspect, tmp_path):
    nodes = [
        node("Conv", "x w", "c"),
        node("Warp", "c", "a b", name="first"),
        node("Warp", "a", "d", name="second"),
        node("Weft", "b d", "e"),
        node("Relu", "x", "beside"),
        node("Add", "e beside"),
    ]
    path = save(make_model(nodes, {"x": (1, 3, 6, 6)}, CONSTANTS), tmp_path)
    report, layers = inspect(path, status=1)
    assert report["unsupported"] == {"Warp": ["first", "second"], "Weft": ["e"]}
    assert (layers["first"]["kind"], shapes(layers["first"]), layers["e"]["sources"]) == ("Warp", [None, None], [2, 3])
    assert (shapes(layers["beside"]), shapes(layers["y"])) == ([[1, 3, 6, 6]], [None])
    assert report["operations"] == CONVOLUTION_OPERATIONS
    assert "Warp in 'first', 'second'" in arm_compute("inspect", path).stdout


def test_unsupported_operators_are_listed_when_the_rest_cannot_be_read(inspect, tmp_path):
    model = make_model([node("Warp", "x", "a"), node("Relu", "a", colour=1)], {"x": (2,)})
    report, _ = inspect(save(model, tmp_path), "--input-shape", "3", status=1)
    assert report["unsupported"] == {"Warp": ["a"]}
    assert "colour" in report["problems"][0]


def test_unsupported_ncnn_layer_with_weights(inspect, tmp_path):
    lines = [
        ncnn_models.input_layer("x", (3, 6, 6)),
        ncnn_models.layer("Convolution", "x", "c", {0: 8, 1: 3, 6: 216}),
        ncnn_models.layer("Warp", "c", "a b"),
    ]
    text = ncnn_models.param_text(lines)
    path = ncnn_models.write_model(tmp_path, text, ncnn_models.seeded_weights(text) + bytes(64))
    report, layers = inspect(path, status=1)
    assert (report["unsupported"], report["problems"]) == ({"Warp": ["to_a"]}, [])
    assert (shapes(layers["to_c"]), layers["to_c"]["operations"]) == ([[8, 4, 4]], CONVOLUTION_OPERATIONS)


def test_unsupported_tflite_operator(inspect, tmp_path):
    layer = tflite_models.layer("Warp", [tflite_models.fed(normal(2, 3))], b"", ["float32", "int32"])
    report, _ = inspect(tflite_models.save(tmp_path, layer), status=1)
    assert (list(report["unsupported"]), report["problems"]) == (["Warp"], [])
    assert shapes(report["layers"][-1]) == [None, None]


def test_names_stay_text(arm_compute, inspect, tmp_path):
    name = 'a"]; 9 -> 9 [b]&lt;\\N\x1b[2J\n'
    path, drawing = classifier(tmp_path, name=name), tmp_path / "model.dot"
    assert name in inspect(path)[1]
    printed = arm_compute("inspect", path, "--draw", drawing).stdout
    assert r'a"]; 9 -> 9 [b]&lt;\N\x1b[2J\n  ConvolutionLayer' in printed
    lines = drawing.read_text().splitlines()
    label = r'"a\"]; 9 -> 9 [b]&amp;lt;\\N\\x1b[2J\\n\nConvolutionLayer\nfloat32(1, 8, 4, 4)"'
    assert lines[3:5] == [f"  1 [label={label}, fillcolor=lightblue];", "  0 -> 1;"]


def test_refusals(arm_compute, tmp_path):
    path = classifier(tmp_path)
    wrong_kind = arm_compute("inspect", path, "--draw", tmp_path / "model.svg")
    assert (wrong_kind.returncode, "dot -Tsvg" in wrong_kind.stderr) == (2, True)
    assert "no input named 'z'" in arm_compute("inspect", path, "--input-shape", "z=1").stderr
    path.write_bytes(path.read_bytes()[:100])
    truncated = arm_compute("inspect", path)
    assert (truncated.returncode, truncated.stdout, "truncated" in truncated.stderr) == (1, "", True)
