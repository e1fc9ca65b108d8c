"""Whole TFLite files: published ones, signatures, and those that are damaged or need what is not supported."""

import os
import pickle
import struct
from contextlib import suppress
from dataclasses import replace

import flatbuffers
import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_models import Subgraph, Tensor, constant, fed, layer, like, litert, options, save, schema, variable

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ActivationLayer

FLOAT_MODELS = ("blazeface_fp16", "deeplabv3_float", "mnist_lstm")
QUANTIZED_MODELS = ("mobilenet_v2_uint8", "resnet8_int8", "ssd_mobilenet_v1_uint8", "vww_int8")
STRONG_DETECTIONS = 3  # weaker ones have tied scores
X = np.array([[-1, 0, 2]], np.float32)


def check_published(shared, name, **load_options):
    folder = shared / "models" / f"tflite_{name}"
    case, network = np.load(folder / "case.npz"), acl.load(folder / "model.tflite", **load_options)
    results = network.run({name: case[f"in/{name}"] for name in network.inputs})
    assert {f"out/{output}" for output in results} == {key for key in case if key.startswith("out/")}
    for output, result in results.items():
        expected = case[f"out/{output}"]
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        if "PostProcess" in output and expected.ndim > 1:
            result, expected = result[:, :STRONG_DETECTIONS], expected[:, :STRONG_DETECTIONS]
        error = np.linalg.norm(result.astype(float) - expected) / np.linalg.norm(expected.astype(float))
        assert error <= (0.12 if name in QUANTIZED_MODELS else 1e-4)
    return network


@pytest.mark.parametrize("name", FLOAT_MODELS + QUANTIZED_MODELS)
def test_published_models(shared, name):
    check_published(shared, name)


@pytest.mark.parametrize("name", ["mnist_lstm", "resnet8_int8"])
def test_published_models_on_opencl(shared, opencl, name):
    check_published(shared, name, context=opencl)


def test_a_dynamic_batch_and_a_pickle(shared):
    network = pickle.loads(pickle.dumps(acl.load(shared / "models/tflite_resnet8_int8/model.tflite")))
    [source], [(name, result)] = network.inputs.values(), network.outputs.items()
    assert source.shape == ("input_1_int8:0", 32, 32, 3)
    assert result == acl.TensorInfo(("Identity_int8:0", 10), "int8", acl.QuantizationInfo(1 / 256, -128))
    pictures = np.random.default_rng(0).integers(-128, 128, (3, 32, 32, 3), np.int8)
    singles = [network.run(picture[None])[name][0] for picture in pictures]
    np.testing.assert_array_equal(network.run(pictures)[name], singles)


def test_signatures(tmp_path):
    a, b = fed(X), fed(X * X)
    signatures = [("negate", 0, ["x"], ["y"]), ("subtract", 1, ["left", "right"], ["difference"])]
    path = save(tmp_path, layer("NEG", [a]), layer("SUB", [a, b]), signatures=signatures)
    assert list(acl.load(path).run({"t0": X})) == ["t1"]
    feeds = {"right": X, "left": X * X}
    expected = litert(path).get_signature_runner("subtract")(**feeds)
    np.testing.assert_equal(acl.load(path, signature="subtract").run(feeds), expected)
    with pytest.raises(acl.Error, match="signature is 'add', expected one of 'negate', 'subtract'"):
        acl.load(path, signature="add")
    with pytest.raises(acl.Error, match="but the model has none"):
        acl.load(save(tmp_path, layer("NEG", [a])), signature="negate")
    with pytest.raises(acl.Error, match="only TFLite models have signatures"):
        acl.load(path.rename(path.with_suffix(".onnx")), signature="negate")


def test_tensors_with_no_names_of_their_own(tmp_path):
    first = layer("SUB", [fed(X, name=""), fed(X, name="")], outputs=Tensor(name="y"))
    second = layer("NEG", first.outputs, outputs=Tensor(name="y"))
    network = acl.load(save(tmp_path, Subgraph([first, second], outputs=first.outputs + second.outputs)))
    np.testing.assert_equal(network.run({"input:0": 2 * X, "input:1": X}), {"y:0": X, "y:1": -X})


def test_one_message_lists_all_unsupported_operators(tmp_path):
    branch = layer("IF", [fed([True])], options("If", thenSubgraphIndex=1, elseSubgraphIndex=1), Tensor(name="a"))
    inner = layer("MULTINOMIAL", [], outputs=Tensor(name="b"))
    flex, newer = (layer(name, [], outputs=Tensor(name="c")) for name in ("FlexErf", "STABLEHLO_CASE"))
    listed = r"operators: FlexErf \('c' and 1 more\), MULTINOMIAL \('b'\), builtin operator 209 \('c'\)$"
    with pytest.raises(acl.Error, match=listed):
        acl.load(save(tmp_path, Subgraph([branch, flex, replace(flex), newer]), inner))


def test_a_registered_custom_operator(tmp_path):
    path = save(tmp_path, layer("Leak", [fed(X)], flexbuffers.Dumps({"slope": 0.5})))
    network = acl.load(path, operators={"Leak": lambda slope: ActivationLayer("leaky_relu", alpha=slope)})
    np.testing.assert_array_equal(network.run(X)["t1"], [[-0.5, 0, 2]])


def fully_connected(weights=None, **values):
    return layer("FULLY_CONNECTED", [fed(X), weights or X, None], options("FullyConnected", **values))


def blockwise():
    steps = schema.QuantizationParametersT()
    steps.detailsType, steps.details = schema.QuantizationDetails.BlockwiseQuantization, schema.BlockwiseQuantizationT()
    return constant(X, "int8", fields={"quantization": steps})


def sparse(shape, *extents):
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.dimMetadata = [0, 1], [schema.DimensionMetadataT() for _ in extents]
    for level, extent in zip(sparsity.dimMetadata, extents, strict=True):
        level.denseSize = extent
    return Tensor(shape=shape, array=X, fields={"sparsity": sparsity})


TERABYTE = (2**19, 2**19)
REFUSED = [
    ("the option weights_format is not supported", fully_connected(weightsFormat=1)),
    ("the option fused_activation_function is 5, which is not", fully_connected(fusedActivationFunction=5)),
    ("the option in slot 5 of FullyConnectedOptions is not", fully_connected(quantSpec=[1])),
    ("has blockwise quantization", fully_connected(blockwise())),
    ("has an external buffer", fully_connected(Tensor(shape=(1, 3), fields={"externalBuffer": 1}))),
    ("has no data, and is read before", fully_connected(Tensor(shape=(1, 3)))),
    ("has 12 bytes, expected 24", fully_connected(Tensor(shape=(2, 3), array=X))),
    ("has 2 scales along axis 0", fully_connected(constant(X, "int8", scale=[1, 2]))),
    ("has the extent 2, expected 3", fully_connected(sparse((1, 3), 1, 2))),
    ("over the limit of sparsity", fully_connected(sparse(TERABYTE, *TERABYTE))),
    ("over the limit of 512 GiB", fully_connected(Tensor(shape=TERABYTE, array=X))),
    ("over the limit of 512 GiB", layer("NEG", [Tensor(shape=TERABYTE, is_fed=True)])),
    ("over the limit of 512 GiB", layer("NEG", [variable(*TERABYTE)])),
    ("over the limit of 512 GiB", layer("FILL", [list(TERABYTE), 1.0], outputs="float32")),
    ("over the limit of 512 GiB", layer("TILE", [fed(X), list(TERABYTE)])),
    ("expected those with beta", layer("SOFTMAX", [fed(X)], options("Gather"))),
    ("is STRING, which is not supported", layer("RESHAPE", [Tensor("string", is_fed=True), [1]])),
    ("COMPLEX64, which is not supported for", layer("RFFT2D", [fed(X), [1, 4]], outputs="complex64")),
    ("subgraphs call themselves", layer("IF", [fed([True])], options("If"))),
    ("is declared float32", layer("RESHAPE", [fed(X, "int8", scale=1), [3]], outputs="float32")),
    ("then_subgraph_index is missing", layer("IF", [fed([True])])),
    ("the option kernel_type is not supported", layer("LSTM", [fed(X)], options("LSTM", kernelType=1))),
    ("it has 2 outputs, expected 1", layer("NEG", [fed(X)], outputs=["float32"] * 2)),
    ("its option num_classes is missing", layer("TFLite_Detection_PostProcess", [fed(X)], flexbuffers.Dumps({}))),
]


@pytest.mark.parametrize(("cause", "case"), REFUSED, ids=[cause for cause, _ in REFUSED])
def test_refusals_name_their_cause(tmp_path, cause, case):
    with pytest.raises(acl.Error, match=cause):
        acl.load(save(tmp_path, case))


def test_data_after_the_flatbuffer(tmp_path):
    """As in a model of over 2 GiB."""
    path = save(tmp_path, layer("ADD", [fed(X), X]))
    model, builder = schema.ModelT.InitFromPackedBuf(path.read_bytes()), flatbuffers.Builder()
    vars(model.buffers[1]).update(data=None, offset=1024, size=12)
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output().ljust(1024, b"\0") + struct.pack("3f", 5, 6, 7))
    np.testing.assert_array_equal(acl.load(path).run(X)["t2"], [[4, 6, 9]])


@pytest.fixture
def small_model(tmp_path):
    steps = {"scale": 0.1, "zero_point": 2}
    picture = fed(np.ones((1, 2, 1, 2)), "int8", **steps)
    filters = [constant(np.ones((2, 2, 2, 2)), "int8", scale=[0.1, 0.2]), constant([1, 2], scale=[0.01, 0.02])]
    convolution = layer("CONV_2D", [picture, *filters], options("Conv2D", strideH=1, strideW=1))
    rows = layer("RESHAPE", [*convolution.outputs, [1, 2, 2]])
    floats = layer("DEQUANTIZE", rows.outputs, outputs="float32")
    recurrent = [*floats.outputs, [[1.0, 2.0]], [[0.5]], [0.0], variable(1, 1)]
    rnn = layer("UNIDIRECTIONAL_SEQUENCE_RNN", recurrent, options("SequenceRNN"), like(floats.outputs[0]))
    return save(tmp_path, Subgraph([convolution, rows, floats, rnn]), signatures=[("main", 0, ["x"], ["y"])])


def run_on_ones(network):
    return network.run({name: np.ones(info.shape, info.dtype) for name, info in network.inputs.items()})


def test_every_cut(small_model):
    whole = small_model.read_bytes()
    run_on_ones(acl.load(small_model))
    for length in reversed(range(len(whole.rstrip(b"\0")))):  # the zeros after that may be padding
        os.truncate(small_model, length)
        with pytest.raises(acl.Error, match=r"model\.tflite: is truncated"):
            acl.load(small_model)


def test_a_flipped_bit_gives_a_model_that_runs_or_an_error(small_model):
    whole, rng, ran = small_model.read_bytes(), np.random.default_rng(0), 0
    positions = rng.choice(len(whole), 500, replace=False)
    for position in positions:
        damaged = bytearray(whole)
        damaged[position] ^= 1 << rng.integers(8)
        small_model.unlink()  # overwriting makes some file systems wait for the disk
        small_model.write_bytes(damaged)
        with suppress(acl.Error):
            network = acl.load(small_model)
            if all(info.nbytes < 1e6 for info in [*network.inputs.values(), *network.outputs.values()]):
                run_on_ones(network)
                ran += 1
    assert 0 < ran < len(positions)
