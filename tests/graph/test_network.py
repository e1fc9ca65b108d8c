"""Running a loaded model."""

import gc
import multiprocessing
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ncnn_models import input_layer, layer, param_text, write_model
from onnx_models import make_model, node, normal, run_onnxruntime, save

import arm_compute_py as acl

SHAPE = (1, 16, 24, 24)
X = normal(*SHAPE)
ANY_SIZE = {"x": ("batch", 16, "height", "width")}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Large enough that its layers are shared between threads."""
    nodes = [
        node("Conv", "x dense", "a", pads=(1, 1, 1, 1)),
        node("Relu", "a", "features"),
        node("Conv", "features depthwise", "b", group=32, strides=(2, 2)),
        node("GlobalAveragePool", "b", "c"),
        node("Flatten", "c", "d"),
        node("Gemm", "d classes", "logits"),
        node("Softmax", "logits"),
    ]
    constants = {"dense": normal(32, 16, 3, 3) / 12, "depthwise": normal(32, 1, 3, 3) / 3, "classes": normal(32, 5) / 4}
    return save(make_model(nodes, {"x": SHAPE}, constants), tmp_path_factory.mktemp("network"))


def test_inputs_and_outputs(path):
    network = acl.load(path)
    assert (network.inputs, network.outputs) == ({"x": acl.TensorInfo(SHAPE)}, {"y": acl.TensorInfo((1, 5))})
    first = network.run({"x": X})["y"]
    network.run(-X)
    np.testing.assert_allclose(first, run_onnxruntime(path, {"x": X})["y"], atol=1e-6)


def test_any_tensors_by_name(path):
    results = acl.load(path, outputs=["y", "features", "x", "classes"]).run(X)
    assert list(results) == ["y", "features", "x", "classes"]
    assert results["features"].shape == (1, 32, 24, 24)
    np.testing.assert_array_equal(results["x"], X)
    np.testing.assert_array_equal(results["classes"], normal(32, 5) / 4)
    assert not np.shares_memory(results["x"], X)


def test_symbolic_dimensions(path):
    network = acl.load(path, input_shapes=ANY_SIZE)
    assert network.outputs["y"].shape == ("y:0", 5)
    assert acl.load(path, input_shapes={"x": ("n", *SHAPE[1:])}).outputs["y"].shape == ("n", 5)
    for size in [*range(3, 23), 3]:  # more than the plans that are kept
        x = normal(size % 3, 16, size, 7)
        expected = acl.load(path, input_shapes={"x": x.shape}).run(x)["y"]
        np.testing.assert_array_equal(network.run(x)["y"], expected, strict=True)
    assert network.plan([x.shape]) is network.plan([list(x.shape)])
    with pytest.raises(acl.Error, match="'b': the window's height is 3, more than the padded input's 2"):
        network.run(normal(1, 16, 2, 7))


def test_a_model_declares_its_own_symbols(tmp_path):
    model = make_model([node("Relu", "x")], {"x": ("batch", None, 3)})
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    network = acl.load(save(model, tmp_path))
    assert (network.inputs["x"].shape, network.outputs["y"].shape) == (("batch", "x:1", 3), ("batch", "y:1", 3))


@pytest.mark.parametrize("input_shapes", [None, ANY_SIZE])
@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (X[:, :3], r"input 'x' .*\(1, 3, 24, 24\), expected .*16"),
        (X[0], r"input 'x' .*\(16, 24, 24\), expected"),
        (X.astype(np.float64), "input 'x' is float64.*, expected float32"),
        ({"data": X}, "no input named 'data', expected 'x'"),
        ({}, "input 'x' is missing"),
        (None, "input 'x'"),
        ("cat.jpg", "input 'x' is a str, expected an array"),
    ],
)
def test_wrong_inputs(path, input_shapes, inputs, cause):
    with pytest.raises(acl.Error, match=cause):
        acl.load(path, input_shapes=input_shapes).run(inputs)


def test_inputs_of_any_strides(path):
    network = acl.load(path)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(SHAPE)
    for x in (X[:, ::-1], X.transpose(0, 1, 3, 2), np.broadcast_to(X[:, :1], SHAPE), unaligned):
        np.testing.assert_array_equal(network.run(x)["y"], network.run(x.copy())["y"])


def test_out(path):
    network = acl.load(path, outputs=["logits", "y"])
    expected, columns = network.run(X), np.zeros((1, 5, 2), np.float32)
    out = {"y": columns[..., 1]}
    results = network.run(X, out=out)
    assert results["y"] is out["y"]
    np.testing.assert_array_equal(columns, np.dstack([np.zeros((1, 5)), expected["y"]]))
    np.testing.assert_array_equal(results["logits"], expected["logits"])
    for wrong, cause in [(out["y"], "expected a dict"), ({"z": X}, "no output named 'z'"), ({"y": X}, r"\(1, 5\)")]:
        with pytest.raises(acl.Error, match=cause):
            network.run(X, out=wrong)


def test_tensors_in_give_tensors_out(path):
    network = acl.load(path)
    result = network.run(acl.Tensor(X))["y"]
    assert isinstance(result, acl.Tensor)
    np.testing.assert_array_equal(result.numpy(), network.run(X)["y"])


def test_closing_lets_go_of_the_weights(path):
    with acl.load(path) as network:
        result = network.run(X)["y"]
        weights = weakref.ref(network.model.nodes[0].inputs[1].constant.storage)
    gc.collect()
    assert weights() is None
    assert result.sum() == pytest.approx(1)
    for use in (lambda: network.run(X), lambda: pickle.dumps(network)):
        with pytest.raises(acl.Error, match="the network is closed"):
            use()


@pytest.mark.parametrize("input_shapes", [None, ANY_SIZE])
def test_pickle(path, input_shapes):
    network = acl.load(path, threads=3, input_shapes=input_shapes)
    expected = network.run(X)["y"]
    copy = pickle.loads(pickle.dumps(network))
    network.close()
    assert copy.context.backend.device.threads == 3
    np.testing.assert_array_equal(copy.run(X)["y"], expected)


def test_a_pickle_of_a_deep_model_needs_no_file(tmp_path):
    lines = [layer("BatchNorm", f"x{index}", f"x{index + 1}", {0: 2}) for index in range(400)]
    path = write_model(tmp_path, param_text([input_layer("x0", (2,)), *lines]))
    network = acl.load(path)
    pickled = pickle.dumps(network)
    path.with_suffix(".bin").unlink()
    np.testing.assert_array_equal(pickle.loads(pickled).run(normal(2))["x400"], network.run(normal(2))["x400"])


def test_results_ignore_the_thread_count(path):
    first, *others = (acl.load(path, threads=threads, outputs=["features", "y"]).run(X) for threads in (1, 2, 3, 7))
    for results in others:
        np.testing.assert_equal(results, first)


@pytest.mark.parametrize("threads", [1, 2])
def test_eight_callers_at_once(path, threads):
    inputs = [normal(1, 16, 20 + index % 3, 24, seed=index) for index in range(200)]
    network, serial = (acl.load(path, threads=threads, input_shapes=ANY_SIZE) for _ in range(2))
    with ThreadPoolExecutor(8) as callers:
        np.testing.assert_equal(list(callers.map(network.run, inputs)), list(map(serial.run, inputs)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_runs_and_closes(path):
    network = acl.load(path, threads=2)
    expected = network.run(X)

    def in_child():
        with network:
            np.testing.assert_equal(network.run(X), expected)
        np.testing.assert_equal(acl.load(path, threads=2).run(X), expected)

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    np.testing.assert_equal(network.run(X), expected)


def test_memory_is_a_lower_bound_where_the_data_decides_what_follows(path, tmp_path):
    nodes = [node("NonZero", "x", "places"), node("Cast", "places", "floats", to=1), node("Exp", "floats")]
    memory = acl.load(save(make_model(nodes, {"x": SHAPE}), tmp_path)).memory
    assert not memory.is_complete
    assert memory.outputs > X.nbytes
    assert str(memory).startswith("at least")
    assert acl.load(path).memory.is_complete
