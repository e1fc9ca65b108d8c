"""ggml's block formats as tensor types."""

import mmap
import pickle

import gguf
import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.core.block_formats import BLOCK_FORMATS
from arm_compute_py.runtime import functions as f
from arm_compute_py.runtime.functions import Cast, Gather
from arm_compute_py.validation.blocks import compare_blocks, encoded
from arm_compute_py.validation.tolerances import MismatchError

PRESCRIBED = ("q4_0", "q4_1", "q5_0", "q5_1", "q8_0")


def random_blocks(name, shape, seed=0):
    info = acl.TensorInfo(shape, name)
    return acl.Tensor.import_memory(np.random.default_rng(seed).integers(0, 256, info.nbytes, np.uint8), info)


def gguf_type(name):
    return gguf.GGMLQuantizationType[name.upper()]


def gguf_decoded(blocks, name):
    with np.errstate(all="ignore"):
        return gguf.dequantize(np.asarray(blocks).view(np.uint8), gguf_type(name))


def test_sizes_are_those_of_gguf():
    for name, blocks in BLOCK_FORMATS.items():
        assert (blocks.length, blocks.dtype.itemsize) == gguf.GGML_QUANT_SIZES[gguf_type(name)]


def test_a_tensor_counts_numbers_and_shares_the_mapping():
    mapping = mmap.mmap(-1, 3 * 2 * 144)
    tensor = acl.Tensor.import_memory(mapping, acl.TensorInfo((3, 512), "Q4_K"))
    assert (str(tensor.info), tensor.shape, tensor.numpy().shape) == ("q4_k(3, 512)", (3, 512), (3, 2))
    mapping[2 * 144] = 7
    assert tensor[1].shape == tensor[1, :].shape == (512,)
    assert tensor[1].numpy().view(np.uint8)[0] == 7
    assert tensor[1:, ...].shape == (2, 512)
    for cut in (lambda: tensor[:, :256], lambda: tensor[..., 0], lambda: tensor[1][:256, ...]):
        with pytest.raises(acl.Error, match="whole rows"):
            cut()


@pytest.mark.parametrize("shape", [(), (4, 33)])
def test_rows_hold_whole_blocks(shape):
    with pytest.raises(acl.Error, match="multiple of 32"):
        acl.TensorInfo(shape, "q8_0")


def test_a_network_holds_blocks_and_pickles(context):
    weights, given = random_blocks("q5_0", (3, 64)), random_blocks("q6_k", (4, 256))
    graph = acl.Graph()
    graph.output(graph.constant(weights), "constant")
    graph.output(graph.input(acl.TensorInfo(("rows", 256), "q6_k")), "given")
    network = pickle.loads(pickle.dumps(graph.finalize(context=context)))
    assert network.run(given.numpy())["constant"].tobytes() == weights.numpy().tobytes()
    result = network.run(given.to(network.context)[::2])["given"]
    assert result.info == acl.TensorInfo((2, 256), "q6_k")
    assert result.numpy().tobytes() == given.numpy()[::2].tobytes()


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_any_bytes_decode_as_in_gguf(name, context):
    blocks = random_blocks(name, (32, 4096))
    np.testing.assert_array_equal(Cast("float32")(blocks.numpy(), context=context), gguf_decoded(blocks, name))


@pytest.mark.parametrize("name", PRESCRIBED)
def test_prescribed_encodings_have_the_bytes_of_gguf(name, context):
    rng = np.random.default_rng(0)
    ties = rng.integers(-254, 255, (64, 256)) / 2
    x = np.concatenate(
        [rng.normal(size=(64, 256)), ties, rng.integers(-8, 9, (8, 256)), np.zeros((1, 256))], dtype="f4"
    )
    assert Cast(name)(x, context=context).tobytes() == gguf.quantize(x, gguf_type(name)).tobytes()


def test_gather_decodes_only_the_rows_that_it_takes(context):
    table, indices = random_blocks("q6_k", (5000, 512)), np.array([[4999, 0], [17, -2]], np.int32)
    layer = Gather().configure(table, acl.TensorInfo((2, 2), "int32"), context=context)
    np.testing.assert_array_equal(layer.run(indices), gguf_decoded(table.numpy()[indices], "q6_k"))
    assert layer.plan.arena_bytes < 4 * 512 * 4


def relative_error(blocks, name, x):
    return np.linalg.norm(gguf_decoded(blocks, name) - x) / np.linalg.norm(x)


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_awkward_rows_are_encoded_well(name, context):
    noise = np.random.default_rng(0).normal(size=256)
    rows = [noise, noise * 1000, noise / 10, -np.abs(noise), np.full(256, -2.5), np.full(256, 2.5)]
    if not name.startswith(("iq2", "iq3")):  # whose codebooks have no level near zero
        rows.append((np.arange(256) == 77) * -3.0)
    x = np.array([*rows, np.zeros(256), noise * 1e-30], np.float32)
    blocks = Cast(name)(x, context=context)
    bits = 8 * BLOCK_FORMATS[name].nbytes / BLOCK_FORMATS[name].length
    for index, row in enumerate(rows):
        assert relative_error(blocks[index], name, row) < min(2.6 * 2**-bits, 0.9), index
    assert not gguf_decoded(blocks[len(rows) :], name).any()


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_what_no_block_holds_spoils_its_own_block_alone(name, context):
    length, misfits = BLOCK_FORMATS[name].length, [np.nan, np.inf, -np.inf, 3e38, 1e12]
    x = np.random.default_rng(0).normal(size=(len(misfits), 2 * length)).astype(np.float32)
    x[:, 5] = misfits
    numbers = gguf_decoded(Cast(name)(x, context=context), name)
    assert not np.isfinite(numbers[:, :length]).any()
    assert np.isfinite(numbers[:, length:]).all()


@pytest.mark.parametrize("name", ["q8_0", "q4_k", "iq2_xs"])
def test_the_check_of_an_encoding_sees_one_spoiled_block(name):
    x = np.random.default_rng(0).uniform(-1, 1, (16, 512)).astype(np.float32)
    blocks = Cast(name)(x)
    expected = encoded(x, blocks.dtype)
    compare_blocks(blocks, expected)
    blocks[3, 1] = Cast(name)(x * np.float32(1.6))[3, 1]
    with pytest.raises(MismatchError):
        compare_blocks(blocks, expected)


def test_the_check_of_an_encoding_sees_a_slightly_worse_encoder():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (64, 512)).astype(np.float32)
    blocks = Cast("q4_k")(x + rng.uniform(-0.025, 0.025, x.shape).astype(np.float32))
    with pytest.raises(MismatchError, match="32768 numbers"):
        compare_blocks(blocks, encoded(x, blocks.dtype))


def blocks_and_numbers(shape, name="q8_0", seed=0):
    blocks = Cast(name)(np.random.default_rng(seed).normal(size=shape).astype(np.float32))
    return blocks, gguf_decoded(blocks, name)


def test_any_function_takes_blocks_as_their_numbers():
    blocks, numbers = blocks_and_numbers((3, 64))
    for function in (f.SoftmaxLayer(), f.Permute((1, 0)), f.ReshapeLayer((2, 96)), f.ReduceMean(axis=0)):
        np.testing.assert_array_equal(function(blocks), function(numbers), strict=True)
    np.testing.assert_array_equal(f.DequantizationLayer()(blocks), numbers, strict=True)
    np.testing.assert_array_equal(Cast("q4_1")(blocks), Cast("q4_1")(numbers), strict=True)


@pytest.mark.parametrize("optimize", [True, False])
def test_the_passes_take_constants_of_blocks_as_their_numbers(optimize):
    def run(form):
        def constant(*shape):
            return blocks_and_numbers(shape, seed=len(graph.values))[form]

        graph = acl.Graph()
        x = graph.input(acl.TensorInfo((1, 3, 3, 32)))
        x = graph.add(f.ConvolutionLayer(), x, constant(32, 1, 1, 32), constant(32))
        x = graph.add(f.PixelWiseMultiplication(), x, constant(32))
        x = graph.add(f.ArithmeticAddition(), x, constant(32))
        x = graph.add(f.BatchNormalizationLayer(), x, constant(32), np.ones(32, np.float32))
        x = graph.add(f.ReshapeLayer((9, 32)), x)
        products = [graph.add(f.MatMul(), x, constant(32, 32)) for _ in range(3)]
        sums = [graph.add(f.ArithmeticAddition(), product, np.ones(1, np.float32)) for product in products]
        graph.output(graph.add(f.ConcatenateLayer(axis=0), *sums), "y")
        return graph.finalize(optimize=optimize).run(np.linspace(-1, 1, 288, dtype=np.float32).reshape(1, 3, 3, 32))[
            "y"
        ]

    np.testing.assert_allclose(run(0), run(1), rtol=1e-3, atol=1e-3)


def test_a_network_keeps_blocks_as_its_state(context):
    graph = acl.Graph()
    cache, place = (
        graph.input(acl.TensorInfo((3, 32), "q8_0"), "cache"),
        graph.input(acl.TensorInfo((1,), "int32"), "at"),
    )
    filled = graph.add(f.SetRows(), cache, place, graph.input(acl.TensorInfo((1, 32)), "row"))
    graph.carry(cache, filled)
    graph.output(graph.add(Cast("float32"), filled), "numbers")
    network, row = graph.finalize(context=context), np.arange(96, 128, dtype=np.float32)[None]
    network.run({"at": np.array([2], np.int32), "row": row})
    network.reset(network.state)
    numbers = network.run({"at": np.array([0], np.int32), "row": -row})["numbers"]
    np.testing.assert_array_equal(numbers, np.concatenate([-row, 0 * row, row]))


def test_rows_are_quantized_like_their_table():
    table = acl.Tensor(np.zeros((2, 3), np.uint8), quantization=acl.QuantizationInfo(0.5, 10))
    result = f.SetRows()(table, np.array([1]), np.array([[1, -2, 300]], np.float32))
    assert (result.info, result.numpy().tolist()) == (table.info, [[0, 0, 0], [12, 6, 255]])


def info(*shape, dtype="float32"):
    return acl.TensorInfo(shape, dtype)


@pytest.mark.parametrize(
    ("function", "operands", "message"),
    [
        (Cast("q4_k"), [info(2, 32)], "multiple of 256"),
        (Cast("q4_0"), [info()], "whole blocks"),
        (Cast("q4_9"), [info(32)], "not a data type"),
        (f.GatedLinearUnit(), [info(2, 5)], "even length"),
        (f.GatedLinearUnit(), [info(2, 4), info(2, 2)], r"values has shape \(2, 2\), expected \(2, 4\)"),
        (f.GatedLinearUnit("gate"), [info(2, 4)], "activation is 'gate'"),
        (f.Im2Col(0), [info(1, 3, 3, 1)], "size is 0"),
        (f.Im2Col(4), [info(1, 3, 3, 1)], "more than the padded input"),
        (f.Im2Col(9999, padding=2**23), [info(1, 3, 3, 1)], "over the limit"),
        (f.SetRows(), [info(4), info(dtype="int32"), info(4)], "height, width"),
        (f.SetRows(), [info(3, 2, 4), info(2, 1, dtype="int32"), info(3, 1, 4)], r"divide \(3,\)"),
        (f.SetRows(), [info(2, 64, dtype="q4_0"), info(1, dtype="int32"), info(1, 32)], r"expected \(1, 64\)"),
        (f.SetRows(), [info(2, 4, dtype="int8"), info(1, dtype="int32"), info(1, 4)], "expected one type"),
        (f.SetRows(), [info(2, 4), info(1), info(1, 4)], "indices is float32"),
        (f.SetRows(output_dtype="float16"), [info(2, 4), info(1, dtype="int32"), info(1, 4)], "type of x"),
    ],
)
def test_bad_operands_name_the_cause(function, operands, message):
    with pytest.raises(acl.Error, match=message):
        function.validate(*operands)


def test_a_row_out_of_range_fails_the_run(context):
    blocks, numbers = blocks_and_numbers((3, 32))
    with pytest.raises(acl.Error, match="expected -3 to 2"):
        f.SetRows()(blocks, np.array([3], np.int32), numbers[:1], context=context)
    with pytest.raises(acl.Error, match="expected -3 to 2"):
        Gather()(blocks, np.array([-4], np.int32), context=context)


def test_an_input_of_another_format_is_named():
    layer = Cast("float32").configure(info(2, 32, dtype="q4_0"))
    with pytest.raises(acl.Error, match=r"is iq4_nl\(2, 32\), expected q4_0\(2, 32\)"):
        layer.run(random_blocks("iq4_nl", (2, 32)))
