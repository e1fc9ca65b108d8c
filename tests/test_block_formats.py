"""ggml's block formats as tensor types."""

import mmap
import pickle

import gguf
import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.core.block_formats import BLOCK_FORMATS


def random_blocks(name, shape, seed=0):
    info = acl.TensorInfo(shape, name)
    return acl.Tensor.import_memory(np.random.default_rng(seed).integers(0, 256, info.nbytes, np.uint8), info)


def test_sizes_are_those_of_gguf():
    for name, blocks in BLOCK_FORMATS.items():
        assert (blocks.length, blocks.dtype.itemsize) == gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name.upper()]]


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
