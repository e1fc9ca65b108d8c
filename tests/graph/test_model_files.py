"""Files that are missing, damaged, saved oddly, or that need what is not supported."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import onnx
import pytest
from ncnn_models import input_layer, layer, param_text, write_model
from onnx_models import make_model, node, normal, save

import arm_compute_py as acl
from arm_compute_py.graph.importers.onnx.file import parse_file

PARAM = param_text(
    [
        input_layer("x", (2, 4, 4)),
        layer("Convolution", "x", "a", {0: 2, 1: 3, 4: 1, 5: 1, 6: 36, 9: 2, 10: (0.1,)}),
        layer("BatchNorm", "a", "b", {0: 2, 1: 0.01}),
        layer("Pooling", "b", "c", {1: 2, 2: 2}),
        layer("InnerProduct", "c", "d", {0: 2, 2: 16}),
        layer("Softmax", "d", "y"),
    ]
)


def onnx_model():
    nodes = [
        node("Pad", "x pads", "a"),
        node("Conv", "a w v", "b", strides=(1, 1), auto_pad="VALID"),
        node("BatchNormalization", "b v v v v", "c", epsilon=0.01),
        node("MaxPool", "c", "d", kernel_shape=(2, 2)),
        node("Constant", "", "shape", value_ints=[0, -1]),
        node("Reshape", "d shape"),
    ]
    constants = {"pads": np.array([0, 0, 1, 1] * 2), "w": normal(2, 2, 1, 1), "v": np.ones(2, np.float32)}
    return make_model(nodes, {"x": (1, 2, 4, 4)}, constants)


def test_weights_read_aside_complete_what_protobuf_reads(tmp_path):
    expected = onnx_model()
    expected.graph.initializer.insert(1, onnx.helper.make_tensor("listed", onnx.TensorProto.FLOAT, (2,), (1, 2)))
    for index in (0, 3):
        expected.graph.initializer.insert(index, onnx.numpy_helper.from_array(normal(300, 300, seed=index), f"{index}"))
    with save(expected, tmp_path).open("rb") as file:
        model, raw_data = parse_file(file)
    assert list(raw_data) == [0, 3]
    for index, (weights, start, nbytes) in raw_data.items():
        model.graph.initializer[index].raw_data = weights.read(range(start, start + nbytes)).tobytes()
    assert model == expected


def test_a_plain_model_loads_without_importing_the_onnx_package(tmp_path):
    program = "import sys, arm_compute_py as acl; acl.load(sys.argv[1]); sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, save(onnx_model(), tmp_path)], check=False).returncode == 0


def test_paths_that_are_no_model(tmp_path):
    (tmp_path / "model.txt").touch()
    causes = {
        tmp_path / "absent.onnx": "absent.onnx: no such file",
        tmp_path: "is a folder",
        tmp_path / "model.txt": r"unknown model format, expected a name that ends in \.onnx",
        tmp_path / ("long" * 100 + ".onnx"): "longlong",
        None: "path is None",
    }
    for path, cause in causes.items():
        with pytest.raises(acl.Error, match=cause):
            acl.load(path)


def test_missing_and_foreign_ncnn_weights(tmp_path):
    path = write_model(tmp_path, PARAM)
    weights = path.with_suffix(".bin")
    weights.write_bytes(weights.read_bytes() + bytes(8))
    with pytest.raises(acl.Error, match=r"model\.bin has 8 bytes more"):
        acl.load(path)
    weights.unlink()
    with pytest.raises(acl.Error, match=r"cannot read .*model\.bin: No such file"):
        acl.load(path)


def cuts(path, limit=None):
    whole = path.read_bytes()
    for length in range(len(whole))[:limit]:
        path.write_bytes(whole[:length])
        yield


def test_every_cut_of_an_onnx_file(tmp_path):
    path = save(onnx_model(), tmp_path)
    for _ in cuts(path):
        with pytest.raises(acl.Error, match=r"model\.onnx: is truncated"):
            acl.load(path)


def test_every_cut_of_ncnn_weights(tmp_path):
    path = write_model(tmp_path, PARAM)
    for _ in cuts(path.with_suffix(".bin")):
        with pytest.raises(acl.Error, match=r"model\.bin is truncated"):
            acl.load(path)


def test_every_cut_of_a_param_file(tmp_path):
    path = write_model(tmp_path, PARAM)
    for _ in cuts(path, limit=-1):  # the last line needs no newline
        with pytest.raises(acl.Error, match=r"model\.param: .*(is truncated|is not an ncnn)"):
            acl.load(path)


@pytest.mark.parametrize("suffix", [".onnx", ".param"])
def test_a_flipped_bit_gives_a_model_that_runs_or_an_error(tmp_path, suffix):
    path = save(onnx_model(), tmp_path) if suffix == ".onnx" else write_model(tmp_path, PARAM)
    whole, rng, ran = path.read_bytes(), np.random.default_rng(0), 0
    for position in range(len(whole)):
        for bit in rng.choice(8, 2, replace=False):
            damaged = bytearray(whole)
            damaged[position] ^= 1 << bit
            path.write_bytes(damaged)
            with suppress(acl.Error):
                network = acl.load(path)
                if all(info.nbytes < 1e6 for info in [*network.inputs.values(), *network.outputs.values()]):
                    network.run({name: np.ones(info.shape, info.dtype) for name, info in network.inputs.items()})
                    ran += 1
    assert 0 < ran < 2 * len(whole)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace(" ", " \t"),
        lambda text: text.rstrip(),
        lambda text: text.replace("\n6 6\n", "\n5 6\n"),
    ],
)
def test_param_files_as_editors_save_them(tmp_path, resave):
    path, x = write_model(tmp_path, PARAM), normal(2, 4, 4)
    expected = acl.load(path).run(x)["y"]
    path.write_bytes(resave(PARAM).encode())
    np.testing.assert_array_equal(acl.load(path).run(x)["y"], expected)


def test_one_message_lists_all_unsupported_onnx_operators(tmp_path):
    nodes = [node("Odd", "x", "a"), node("Relu", "a", "b", domain="custom"), node("Odd", "b", "c"), node("New", "c")]
    with pytest.raises(acl.Error, match=r"operators: New \('y'\), Odd \('a' and 1 more\), custom\.Relu \('b'\)$"):
        acl.load(save(make_model(nodes, {"x": (2, 2)}), tmp_path))


def test_one_message_lists_all_unsupported_ncnn_layers(tmp_path):
    lines = [input_layer("x", (4,)), layer("Mystery", "x", "a", {6: '"+(0w, 1)"'}), layer("Custom", "a", "y")]
    with pytest.raises(acl.Error, match=r"operators: Custom \('to_y'\), Mystery \('to_a'\)$"):
        acl.load(write_model(tmp_path, param_text(lines), b""))


def test_an_opset_that_is_too_old(tmp_path):
    with pytest.raises(acl.Error, match="uses opset 6, expected 7 or later"):
        acl.load(save(make_model([node("Add", "x x")], {"x": (2,)}, opset=6), tmp_path))


@pytest.fixture
def external(tmp_path):
    """A model in a folder of its own, whose weights are in `weights.data`."""
    (tmp_path / "own").mkdir()
    path = tmp_path / "own/model.onnx"
    model = make_model([node("Add", "x w")], {"x": (4,)}, {"w": normal(4)})
    onnx.save(model, path, save_as_external_data=True, location="weights.data", size_threshold=0)
    return path


def test_external_weights(external):
    np.testing.assert_array_equal(acl.load(external).run(np.zeros(4, np.float32))["y"], normal(4))
    weights = external.with_name("weights.data")
    for _ in cuts(weights):
        with pytest.raises(acl.Error, match="initializer 'w': cannot be read"):
            acl.load(external)
    weights.unlink()
    with pytest.raises(acl.Error, match=r"weights\.data"):
        acl.load(external)


@pytest.mark.parametrize("route", ["relative", "absolute", "link"])
def test_external_weights_come_only_from_the_models_folder(external, tmp_path, route):
    outside = external.with_name("weights.data").rename(tmp_path / "outside.data")
    external.with_name("link.data").symlink_to(outside)
    model = onnx.load(external, load_external_data=False)
    [location] = [entry for entry in model.graph.initializer[0].external_data if entry.key == "location"]
    location.value = {"relative": "../outside.data", "absolute": str(outside), "link": "link.data"}[route]
    with pytest.raises(acl.Error, match="initializer 'w': cannot be read"):
        acl.load(save(model, external.parent))
