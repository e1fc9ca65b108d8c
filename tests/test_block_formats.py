"""ggml's block formats as tensor types."""

import mmap
import pickle

import gguf
import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.core.block_formats import BLOCK_FORMATS
from arm_compute_py.runtime.functions import Cast, Gather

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
    with pytest.raises(acl.Error, match="whole rows"):
        tensor[:, :256]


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
