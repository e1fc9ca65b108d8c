"""Graph, Stream and SubStream."""

from dataclasses import dataclass

import numpy as np
import pytest
from onnx_models import normal

import arm_compute_py as acl
from arm_compute_py.runtime.functions import (
    ActivationLayer,
    ArithmeticAddition,
    ArithmeticSubtraction,
    ConvolutionLayer,
    FullyConnectedLayer,
    SoftmaxLayer,
)

INFO = acl.TensorInfo((2, 4))
X = normal(2, 4)


@dataclass(frozen=True)
class Halves(acl.Function):
    output_count = 2

    def lower(self, program, x):
        return x[:, :2], x[:, 2:]


def test_a_residual_stream_with_a_bias_in_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, weights, bias = normal(1, 56, 56, 64), normal(64, 3, 3, 64) / 24, normal(64)
    np.save("bias.npy", bias)

    stream = acl.Stream(acl.TensorInfo((1, 56, 56, 64), "float32"), name="data")
    branch = acl.SubStream(stream) << ConvolutionLayer(padding=1).bind(weights, "bias.npy", name="conv1")
    stream << ArithmeticAddition().bind(stream, branch) << SoftmaxLayer()
    [result] = stream.finalize(target="cpu").run({"data": x}).values()

    powers = np.exp(x.astype(np.float64) + ConvolutionLayer(padding=1)(x, weights, bias))
    np.testing.assert_allclose(result, powers / powers.sum(-1, keepdims=True), atol=1e-6)
    assert stream.info == acl.TensorInfo(x.shape)


def test_streams_with_two_inputs_and_several_outputs():
    left = acl.Stream(INFO, name="left")
    right = acl.Stream(INFO, name="right", graph=left.graph)
    left << ArithmeticSubtraction().bind(right, left)
    left.graph.output(left.tail, "difference")
    left << Halves().bind(name="half")
    acl.SubStream(left, 1) << ActivationLayer().bind(name="second")
    inputs = {"right": 3 * X, "left": X}

    results = left.finalize().run(inputs)
    assert list(results) == ["difference", "half:0", "half:1"]
    np.testing.assert_array_equal(results["half:0"], (3 * X - X)[:, :2])
    second = left.finalize(outputs="second").run(inputs)["second"]
    np.testing.assert_array_equal(second, np.maximum(results["difference"][:, 2:], 0))


def test_a_graph_gives_the_values_that_no_node_reads():
    graph = acl.Graph()
    first, second = graph.add(Halves(), graph.input(INFO), outputs=["first", "second"])
    assert graph.info(second) == acl.TensorInfo((2, 2))
    graph.add(ArithmeticAddition(), first, 1.5, name="sum")
    results = graph.finalize().run(X)
    assert list(results) == ["second", "sum"]
    np.testing.assert_array_equal(results["sum"], X[:, :2] + 1.5)


def test_a_network_is_unaffected_by_later_changes():
    weights = np.eye(4, dtype=np.float32)
    stream = acl.Stream(acl.TensorInfo(("batch", 4))) << FullyConnectedLayer().bind(weights, name="y")
    network = stream.finalize()
    weights[:] = 0
    stream << ActivationLayer()
    np.testing.assert_array_equal(network.run(X)["y"], X)


def test_npy_files(tmp_path):
    path, weights = tmp_path / "weights.npy", normal(3, 4)
    np.save(path, np.asfortranarray(weights))
    network = (acl.Stream(INFO) << FullyConnectedLayer().bind(path, name="y")).finalize()
    np.testing.assert_allclose(network.run(X)["y"], X @ weights.T, atol=1e-6)

    whole = path.read_bytes()
    np.save(path, np.array([{}]))
    for contents in [path.read_bytes(), *(whole[:length] for length in range(len(whole))), None]:
        path.unlink() if contents is None else path.write_bytes(contents)
        with pytest.raises(acl.Error, match=r"'y': .*weights\.npy: cannot be read"):
            acl.Stream(INFO) << FullyConnectedLayer().bind(path, name="y")


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda stream: stream << SoftmaxLayer, "expected an instance of a Function"),
        (lambda stream: stream << SoftmaxLayer().bind(name="input"), "two tensors are named 'input'"),
        (lambda stream: stream << ArithmeticAddition().bind(stream, acl.Stream(INFO)), "belongs to another graph"),
        (lambda stream: (stream << SoftmaxLayer(axis=2).bind(name="last")).finalize(), "'last': axis is 2"),
        (lambda stream: stream.finalize(outputs=["inptu"]), "no tensor named 'inptu'; the closest are 'input'"),
        (lambda stream: stream.finalize(outputs=[]), "no outputs"),
        (lambda stream: stream.finalize(input_shapes={"x": (1,)}), "no input named 'x'"),
        (lambda stream: stream.finalize(input_shapes=(1, 4)), "expected a dict"),
        (lambda stream: stream.finalize(input_shapes={"input": 4}), "input 'input': shape is 4"),
        (lambda stream: stream.finalize(context="cpu"), "context is 'cpu'"),
        (lambda stream: stream.finalize(context=acl.Context(), threads=1), "shorthand for context="),
        (lambda stream: stream.finalize(precision="fp8"), "precision is 'fp8'"),
        (lambda stream: stream.finalize(preprocess="imagenet"), "preprocess is 'imagenet'"),
        (lambda stream: [stream.graph.output(value, "y") for value in (stream.tail, X)], "two outputs are named 'y'"),
        (lambda stream: stream.graph.add(Halves(), stream.tail, outputs=["one"]), "1 outputs, but Halves has 2"),
        (lambda stream: stream.graph.constant(None), "a constant is None"),
        (lambda stream: acl.SubStream(stream, 1), "output is 1"),
        (lambda stream: acl.Stream((2, 4)), "expected an instance of TensorInfo"),
    ],
)
def test_mistakes(mistake, cause):
    with pytest.raises(acl.Error, match=cause):
        mistake(acl.Stream(INFO))
