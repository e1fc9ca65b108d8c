"""Passes change no result, and each does its job."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx_models import normal
from random_graphs import RandomGraph, windows_of

import arm_compute_py as acl
from arm_compute_py.core.kernel import views_in
from arm_compute_py.core.view import Resident
from arm_compute_py.runtime.functions import (
    ActivationLayer,
    ArithmeticAddition,
    BatchNormalizationLayer,
    ConcatenateLayer,
    ConvolutionLayer,
    DeconvolutionLayer,
    FlattenLayer,
    FullyConnectedLayer,
    PadLayer,
    Permute,
    PixelWiseMultiplication,
    PoolingLayer,
    ScaleLayer,
    SoftmaxLayer,
)

SHAPE = (1, 8, 8, 16)
BORDER = ((0, 0), (1, 1), (1, 1), (0, 0))
POINTWISE = normal(16, 1, 1, 16) / 4
VECTOR = normal(16) ** 2 + 0.5
seeds = st.integers(0, 2**32)


def recording_context():
    """A context, and each listing that it links."""
    context, listings = acl.Context(threads=1), []
    link = context.backend.link
    context.backend.link = lambda listing: listings.append(listing) or link(listing)
    return context, listings


def start(shape=SHAPE):
    graph = acl.Graph()
    return graph, graph.input(acl.TensorInfo(shape))


def optimized(graph):
    """The network, once its results are seen to be those of the graph as written."""
    network = graph.finalize()
    x = normal(*network.inputs["input"].shape)
    results = network.run(x)
    for name, expected in graph.finalize(optimize=False).run(x).items():
        np.testing.assert_allclose(results[name], expected, rtol=1e-4, atol=1e-4, strict=True)
    return network


def variants(network):
    return [choice.variant for choice in network.plan().choices]


def kinds(network):
    return [type(node.function) for node in network.model.nodes]


@settings(max_examples=20 * settings().max_examples)
@given(seeds)
def test_random_graphs_agree_with_numpy(seed):
    sample = RandomGraph(seed)
    for optimize in (True, False):
        results = sample.graph.finalize(optimize=optimize).run(sample.inputs)
        for name, expected in sample.expected.items():
            np.testing.assert_allclose(results[name].astype(np.float64), expected, rtol=1e-4, atol=2e-4, strict=True)


@settings(max_examples=4 * settings().max_examples)
@given(seeds)
def test_intermediates_that_are_alive_together_do_not_overlap(seed):
    context, listings = recording_context()
    RandomGraph(seed).graph.finalize(context=context)
    listing = listings[-1]
    offsets, uses, handed_over = listing.arena_offsets, defaultdict(list), set()
    for index, entry in enumerate(listing.entries):
        handed_over |= {(index, source.storage, output.storage) for source, output in entry.command.in_place}
        for view in views_in(entry.command):
            uses[view.storage].append(index)
    for first, second in itertools.combinations(sorted(offsets, key=uses.get), 2):
        if offsets[first] < offsets[second] + second.nbytes and offsets[second] < offsets[first] + first.nbytes:
            end, begin = uses[first][-1], uses[second][0]
            assert end < begin or (end == begin and (end, first, second) in handed_over)
    assert all(offset + storage.nbytes <= listing.arena_bytes for storage, offset in offsets.items())


def test_flattening_follows_the_models_layout():
    x, filters, dense = normal(1, 4, 8, 10), normal(64, 1, 1, 4), normal(16, 5120) / 64
    expected = np.einsum("nchw,oc->nohw", x.astype(np.float64), filters[:, 0, 0]).reshape(1, -1) @ dense.T
    for layout, order in (("NCHW", (0, 1, 2, 3)), ("NHWC", (0, 2, 3, 1))):
        stream = acl.Stream(acl.TensorInfo(x.transpose(order).shape)) << ConvolutionLayer(layout=layout).bind(filters)
        (
            stream
            << FlattenLayer()
            << FullyConnectedLayer().bind(dense.reshape(16, 64, 8, 10).transpose(order).reshape(16, -1))
        )
        [result] = stream.finalize().run(x.transpose(order)).values()
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_fusion_keeps_a_tensor_that_others_read():
    graph, x = start()
    pooled = graph.add(PoolingLayer(size=3, padding=1), x, name="pooled")
    graph.output(graph.add(ArithmeticAddition(), graph.add(ActivationLayer(), pooled), pooled, name="sum"))
    graph.output(pooled)
    results = optimized(graph).run(normal(*SHAPE))
    expected = windows_of(normal(*SHAPE), "NHWC", 3, 1, -np.inf).max(axis=(4, 5))
    np.testing.assert_array_equal(results["pooled"], expected)
    np.testing.assert_array_equal(results["sum"], np.maximum(expected, 0) + expected)


@pytest.mark.parametrize(("kind", "corner"), [("max", 0), ("average", -4 / 9)])
def test_zeros_are_not_folded_into_pooling(kind, corner):
    stream = acl.Stream(acl.TensorInfo(SHAPE)) << PadLayer(BORDER) << PoolingLayer(kind, size=3)
    [result] = stream.finalize().run(np.full(SHAPE, -1, np.float32)).values()
    assert result[0, 0, 0, 0] == pytest.approx(corner)


@pytest.mark.parametrize(
    ("pad", "padding", "folds"),
    [
        (PadLayer(BORDER), 0, True),
        (PadLayer(((0, 0), (1, 2), (0, 3), (0, 0))), ((0, 1), (2, 0)), True),
        (PadLayer(BORDER), "same", False),
        (PadLayer(BORDER, value=1.0), 0, False),
        (PadLayer(((0, 0), (-1, -1), (-1, -1), (0, 0))), 1, False),
        (PadLayer(((1, 0), (1, 1), (1, 1), (0, 0))), 0, False),
    ],
)
def test_padding_is_folded_only_where_that_is_exact(pad, padding, folds):
    graph, x = start()
    graph.add(ConvolutionLayer(padding=padding, stride=2), graph.add(pad, x), normal(4, 3, 3, 16))
    assert (PadLayer not in kinds(optimized(graph))) == folds


@pytest.mark.parametrize(
    ("function", "weights"),
    [
        (ConvolutionLayer(), (16, 3, 3, 16)),
        (ConvolutionLayer(groups=4, weights_layout="HWIO"), (3, 3, 4, 16)),
        (DeconvolutionLayer(groups=2, stride=2), (16, 3, 3, 8)),
        (DeconvolutionLayer(groups=2, weights_layout="IOHW"), (16, 8, 3, 3)),
    ],
)
def test_normalization_and_scale_are_folded(function, weights):
    graph, x = start()
    normalized = graph.add(BatchNormalizationLayer(), graph.add(function, x, normal(*weights) / 8), -VECTOR, VECTOR)
    graph.add(ScaleLayer(activation="relu"), normalized, VECTOR, normal(16))
    assert kinds(optimized(graph)) == [type(function)]


def test_an_infinite_scale_is_not_folded():
    graph, x = start()
    graph.add(ScaleLayer(), graph.add(ConvolutionLayer(), x, POINTWISE), np.full(16, np.inf, np.float32))
    assert kinds(optimized(graph)) == [ConvolutionLayer, ScaleLayer]


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (ConvolutionLayer().bind(POINTWISE), ScaleLayer().bind(VECTOR[:1], name="bad"), r"scale has shape \(1,\)"),
        (ConvolutionLayer().bind(POINTWISE), BatchNormalizationLayer().bind(VECTOR, name="bad"), "variance is missing"),
        (ConvolutionLayer().bind(POINTWISE, VECTOR[:1], name="bad"), ScaleLayer().bind(VECTOR), "bias has shape"),
        (ConvolutionLayer().bind(POINTWISE.astype(float), name="bad"), ScaleLayer().bind(VECTOR), "weights is float64"),
        (PadLayer(BORDER), ConvolutionLayer(padding=-1).bind(POINTWISE, name="bad"), "padding is -1"),
        (PadLayer(np.array(BORDER) / 2).bind(name="bad"), ConvolutionLayer().bind(POINTWISE), "padding is"),
    ],
)
def test_folding_hides_no_mistake(first, second, cause):
    with pytest.raises(acl.Error, match=f"'bad': {cause}"):
        (acl.Stream(acl.TensorInfo(SHAPE)) << first << second).finalize()


def test_constants_are_folded_and_dead_nodes_dropped():
    graph, x = start()
    graph.add(SoftmaxLayer(), x)
    weights = graph.add(Permute((3, 1, 2, 0)), graph.add(ActivationLayer("tanh"), POINTWISE))
    graph.output(graph.add(ConvolutionLayer(), x, weights))
    graph.output(weights)
    assert kinds(optimized(graph)) == [ConvolutionLayer]


@pytest.mark.parametrize(("depth", "size"), [(16, 1), (16, 3), (4096, 1)])
def test_residual_and_activation_join_the_convolution(depth, size):
    graph, x = start((1, 8, 8, depth))
    convolution, weights = ConvolutionLayer(padding=size // 2), normal(2, 64, size, size, depth) / depth**0.5
    shortcut, branch = (graph.add(convolution, x, filters) for filters in weights)
    total = graph.add(ActivationLayer("swish"), graph.add(ArithmeticAddition(), shortcut, branch))
    graph.add(PoolingLayer("average"), total)
    assert len(variants(optimized(graph))) == 3


def test_elementwise_layers_share_passes_over_memory():
    graph, x = start()
    graph.add(PixelWiseMultiplication(), x, graph.add(ActivationLayer("sigmoid"), graph.add(ScaleLayer(), x, VECTOR)))
    assert variants(optimized(graph)) == ["elementwise"]


def test_a_chain_too_long_for_one_kernel():
    graph, x = start()
    for _ in range(40):
        x = graph.add(ArithmeticAddition(activation="tanh"), x, x)
    assert 1 < len(variants(optimized(graph))) <= 20


@pytest.mark.parametrize("axis", range(4))
def test_nested_concatenations_copy_nothing(axis):
    graph, x = start()
    joined = graph.add(ConvolutionLayer(), x, POINTWISE)
    for function in (ActivationLayer(), PoolingLayer(size=3, padding=1), SoftmaxLayer()):
        joined = graph.add(ConcatenateLayer(axis=axis), joined, graph.add(function, x))
    assert len(variants(optimized(graph))) == 4


def test_a_channels_first_network_moves_its_data_only_at_the_edges():
    graph, x = start((1, 16, 8, 8))
    for _ in range(3):
        x = graph.add(PoolingLayer(size=2, layout="NCHW"), graph.add(ConvolutionLayer(layout="NCHW"), x, POINTWISE))
    assert len(variants(optimized(graph))) == 6 + 2


@pytest.mark.parametrize(("function", "buffers"), [(PoolingLayer(size=3, padding=1), 2), (SoftmaxLayer(), 1)])
def test_the_arena_is_reused(function, buffers):
    (context, listings), (graph, x) = recording_context(), start()
    for _ in range(10):
        x = graph.add(function, x)
    graph.finalize(context=context)
    nbytes = acl.TensorInfo(SHAPE).nbytes
    assert sum(storage.nbytes for storage in listings[-1].arena_offsets) == 9 * nbytes
    assert listings[-1].arena_bytes == buffers * nbytes


def test_plans_for_two_sizes_share_their_packed_weights():
    (context, listings), (graph, x) = recording_context(), start((1, "height", "width", 16))
    graph.add(ConvolutionLayer(), graph.add(ConvolutionLayer(), x, POINTWISE), -POINTWISE)
    network = graph.finalize(context=context)
    network.run(normal(1, 8, 8, 16))
    listings_with_packing = len(listings)
    network.run(normal(1, 9, 12, 16))
    assert len(listings) == listings_with_packing + 1
    small, large = (
        {view.storage for view in views_in(listing.entries) if isinstance(view.storage, Resident)}
        for listing in listings[-2:]
    )
    assert len(small) == 2
    assert small == large
