"""Matrix products with block and 16-bit weights, against the gguf package's decoding and float64."""

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arm_compute_py as acl
from arm_compute_py.core.block_formats import BLOCK_FORMATS
from arm_compute_py.core.cpu_info import supported_instruction_sets
from arm_compute_py.core.kernels.block_codec.layouts import LAYOUTS
from arm_compute_py.core.kernels.block_product import decoding
from arm_compute_py.core.kernels.block_product.kernel import INTEGER_FORMATS
from arm_compute_py.runtime.functions import ArithmeticAddition, FullyConnectedLayer, MatMul
from arm_compute_py.validation import Operand
from arm_compute_py.validation.blocks import decode
from arm_compute_py.validation.families.block_products import HALF_TYPES, whole_steps

WEIGHT_TYPES = [*sorted(INTEGER_FORMATS), *HALF_TYPES]


def draw_weights(name, shape, rng):
    """A Tensor and its numbers."""
    array = Operand(shape, name).generate(rng)
    return acl.Tensor(array), (array if name in HALF_TYPES else decode(array)).astype(float)


def draw_input(shape, rng):
    return Operand(shape, values=whole_steps()).generate(rng)


def multiply(x, weights, context):
    return MatMul(transpose_b=True).configure(acl.TensorInfo(x.shape, x.dtype), weights, context=context).run(x)


def assert_product(result, x, numbers, addend=0.0):
    x = x.astype(float)
    assert (np.abs(result - (x @ numbers.mT + addend)) <= 1e-5 * (np.abs(x) @ np.abs(numbers.mT) + abs(addend))).all()


@pytest.mark.parametrize("instruction_set", supported_instruction_sets())
@pytest.mark.parametrize("name", WEIGHT_TYPES)
def test_each_type_on_each_instruction_set(name, instruction_set):
    rng, context = np.random.default_rng(0), acl.Context(instruction_set=instruction_set)
    weights, numbers = draw_weights(name, (85, 1024), rng)
    for rows in (2, 13):
        x = draw_input((rows, 1024), rng)
        assert_product(multiply(x, weights, context), x, numbers)


@pytest.mark.parametrize("instruction_set", supported_instruction_sets())
@pytest.mark.parametrize("name", sorted(INTEGER_FORMATS))
def test_the_largest_products_do_not_overflow(name, instruction_set):
    rng, context = np.random.default_rng(0), acl.Context(instruction_set=instruction_set)
    x, blocks = np.repeat(np.float32([[127], [-127], [127]]), 256, axis=1), BLOCK_FORMATS[name]
    extremes = rng.choice(np.uint8([0x00, 0x7F, 0x80, 0xFF]), (64, 1, 1))
    data = np.tile(extremes, (1, 256 // blocks.length, blocks.nbytes))
    layout = LAYOUTS[name]
    for factor in filter(None, (layout.scale, layout.offset)):
        first = factor.unit[0].positions[0] // 8
        data[..., first : first + 2] = np.float16([1]).view(np.uint8)
    array = data.view(blocks.dtype)[..., 0]
    for rows in (x[:2], x):
        assert_product(multiply(rows, acl.Tensor(array), context), rows, decode(array).astype(float))


@pytest.mark.parametrize("name", WEIGHT_TYPES)
def test_each_type_on_opencl(name, opencl):
    rng = np.random.default_rng(0)
    (weights, numbers), x = draw_weights(name, (37, 512), rng), draw_input((6, 512), rng)
    assert_product(multiply(x, weights, opencl), x, numbers)


@given(st.sampled_from(["q5_0", "q4_k", "float16"]), st.integers(1, 300), st.integers(1, 5), st.integers(1, 150))
def test_any_shape_and_thread_count(name, rows, blocks, columns):
    rng, depth = np.random.default_rng(rows), 256 * blocks
    (weights, numbers), x = draw_weights(name, (columns, depth), rng), draw_input((rows, depth), rng)
    results = [multiply(x, weights, acl.Context(threads=threads)) for threads in (1, 2, 3)]
    assert_product(results[0], x, numbers)
    assert all(np.array_equal(results[0], other) for other in results)


def test_the_input_is_rounded_to_the_nearest_of_127_steps_in_each_run(context):
    identity = gguf.quantize(np.eye(64, dtype=np.float32) * 127, gguf.GGMLQuantizationType.Q8_0)
    weights = acl.Tensor.import_memory(identity, acl.TensorInfo((64, 64), "q8_0"))
    runs = np.random.default_rng(0).normal(size=(5, 2, 32)) * [[1], [1e-4]]
    runs[1, 0], runs[2, 0] = 0, 1e-38
    rounded = multiply(runs.reshape(5, 64).astype(np.float32), weights, context).reshape(runs.shape) / 127
    step = np.abs(runs).max(axis=-1, keepdims=True) / 127
    assert (np.abs(rounded - runs) <= 0.501 * step + 2e-38).all()


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_an_input_that_is_not_finite_spoils_only_its_row(special, context):
    rng = np.random.default_rng(0)
    (weights, numbers), x = draw_weights("q8_0", (5, 64), rng), draw_input((4, 64), rng)
    x[3, 40] = special
    result = multiply(x, weights, context)
    assert np.isnan(result[3]).all()
    assert_product(result[:3], x[:3], numbers)


def test_a_row_gives_the_same_bits_alone_and_among_others():
    rng = np.random.default_rng(0)
    weights, x = draw_weights("q4_k", (40, 1024), rng)[0], rng.normal(size=(9, 1024)).astype(np.float32)
    assert np.array_equal(multiply(x, weights, acl.Context())[4], multiply(x[4], weights, acl.Context()))


def test_batches_of_weights_that_come_at_run_time(context):
    rng = np.random.default_rng(0)
    (weights, numbers), x = draw_weights("q8_0", (3, 7, 64), rng), draw_input((2, 1, 4, 64), rng)
    assert_product(MatMul(transpose_b=True)(x, weights, context=context).numpy(), x, numbers)


def test_products_share_their_rounded_input_and_take_over_an_add(context):
    rng, graph = np.random.default_rng(0), acl.Graph()
    x, bias = draw_input((5, 64), rng), rng.normal(size=64).astype(np.float32)
    source, drawn = graph.input(acl.TensorInfo(x.shape, x.dtype)), {}
    for name in ("q4_0", "q8_0", "float16"):
        weights, drawn[name] = draw_weights(name, (64, 64), rng)
        product = graph.add(FullyConnectedLayer(), source, graph.constant(weights), graph.constant(bias))
        graph.output(graph.add(ArithmeticAddition(), source, product), name)
    network = graph.finalize(context=context)
    for name, result in network.run(x).items():
        assert_product(result, x, drawn[name], x + bias)
    assert len(network.plan().choices) == 1 + len(drawn)


def test_codebook_weights_are_decoded_piece_by_piece(context, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE_FLOATS", 16 * 256)
    rng = np.random.default_rng(0)
    (weights, numbers), x = draw_weights("iq2_xs", (200, 256), rng), rng.normal(size=(3, 256)).astype(np.float32)
    bias = rng.normal(size=200).astype(np.float32)
    layer = FullyConnectedLayer().configure(acl.TensorInfo(x.shape, x.dtype), weights, bias, context=context)
    assert_product(layer.run(x), x, numbers, bias)
    assert layer.plan.arena_bytes < numbers.size * 4 / 2


def test_blocks_across_the_sum_are_decoded():
    rng = np.random.default_rng(0)
    (weights, numbers), x = draw_weights("q4_0", (5, 64), rng), rng.normal(size=(2, 5)).astype(np.float32)
    assert_product(MatMul()(x, weights).numpy(), x, numbers.T)


def test_a_wrong_depth_is_named_in_numbers():
    with pytest.raises(acl.Error, match="32 columns meet 64 rows"):
        MatMul(transpose_b=True).validate(acl.TensorInfo((2, 32), "float32"), acl.TensorInfo((32, 64), "q4_0"))


def test_products_of_one_input_with_blocks_across_the_sum():
    rng, graph = np.random.default_rng(0), acl.Graph()
    (weights, numbers), x = draw_weights("q4_0", (5, 64), rng), rng.normal(size=(2, 5)).astype(np.float32)
    source = graph.input(acl.TensorInfo(x.shape, x.dtype))
    for name in ("first", "second"):
        graph.output(graph.add(FullyConnectedLayer(weights_layout="IO"), source, graph.constant(weights)), name)
    assert_product(graph.finalize().run(x)["second"], x, numbers.T)
