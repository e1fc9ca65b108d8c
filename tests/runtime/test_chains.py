"""Layers that run band by band give the bits that they give one after another."""

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.cpu import chains

# So small that the tests' pictures count as large.
SMALL_CACHE = 48 * 1024


def random_layers(seed):
    rng = np.random.default_rng(seed)
    shape = (rng.choice([1, 1, 3]), rng.integers(40, 90), rng.integers(9, 20), rng.choice([3, 8, 16]))
    stream = acl.Stream(acl.TensorInfo(shape))

    def weights(*extents):
        return (rng.standard_normal(extents) / np.sqrt(np.prod(extents[1:]))).astype(np.float32)

    for _ in range(rng.integers(2, 7)):
        before, channels, taps = acl.SubStream(stream), stream.info.shape[-1], int(rng.choice([1, 2, 3, 5]))
        sliding = {
            "stride": (int(rng.choice([1, 1, 1, 2, 3])), 1),
            "dilation": (int(rng.choice([1, 1, 2])), 1),
            "padding": ["same", "same", ((4, taps), (2, 2))][rng.integers(3)],
        }
        layers = [
            functions.ConvolutionLayer(activation="relu").bind(weights(rng.choice([8, 16, 24]), 1, 1, channels)),
            functions.ConvolutionLayer(**sliding).bind(weights(16, taps, 2, channels)),
            functions.DepthwiseConvolutionLayer(**sliding, activation="tanh").bind(weights(channels, taps, taps, 1)),
            functions.PoolingLayer("average", size=taps, **sliding),
            functions.ActivationLayer("swish"),
        ]
        stream << layers[rng.integers(len(layers))]
        if stream.info == before.info and rng.random() < 0.3:
            stream << functions.ArithmeticAddition().bind(stream, before)
    return stream, rng.standard_normal(shape).astype(np.float32)


def finalized(stream, **options):
    context = acl.Context(tuner_file=False, **options)
    context.backend.device.level2_bytes = SMALL_CACHE
    return stream.finalize(context=context)


@pytest.mark.parametrize("precision", [None, "bf16"])
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_chains_change_no_bit(threads, precision, monkeypatch):
    monkeypatch.setattr(chains, "RESIDENT_SHARE", 0.01)
    monkeypatch.setattr(chains, "SPILL_CYCLES", 100)
    chained = 0
    for seed in range(30):
        stream, x = random_layers(seed + 100 * threads)
        network = finalized(stream, threads=threads, precision=precision)
        chained += any(choice.variant.startswith("chain") for choice in network.plan().choices)
        with monkeypatch.context() as patch:
            patch.setattr(chains, "RESIDENT_SHARE", np.inf)
            [expected] = finalized(stream, threads=1, precision=precision).run(x).values()
        [result] = network.run(x).values()
        np.testing.assert_array_equal(result, expected, err_msg=f"seed {seed}")
    assert chained >= 15


def test_a_chain_needs_no_room_for_what_passes_through_it():
    stream = acl.Stream(acl.TensorInfo((1, 512, 64, 8)))
    stream << functions.ConvolutionLayer().bind(np.ones((64, 1, 1, 8), np.float32), name="expand")
    stream << functions.DepthwiseConvolutionLayer(padding=1).bind(np.ones((64, 3, 3, 1), np.float32), name="filter")
    stream << functions.ConvolutionLayer().bind(np.ones((8, 1, 1, 64), np.float32), name="project")
    context = acl.Context(threads=2, memory_limit=100_000, tuner_file=False)
    context.backend.device.level2_bytes = 1 << 20
    network = stream.finalize(context=context)
    assert [choice.layer for choice in network.plan().choices] == ["expand + filter + project"]
    assert network.run(np.ones((1, 512, 64, 8), np.float32))["project"][0, 255, 9, 0] == 8 * 9 * 64
