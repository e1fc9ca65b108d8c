"""The native pool under concurrent callers, and users' own schedulers."""

import operator
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ActivationLayer, ConvolutionLayer, PoolingLayer, SoftmaxLayer

RNG = np.random.default_rng(0)
PICTURES = RNG.standard_normal((4, 1, 56, 56, 16), np.float32)
WEIGHTS = RNG.standard_normal((16, 3, 3, 16), np.float32)


def network_on(**options):
    stream = acl.Stream(acl.TensorInfo(PICTURES[0].shape))
    stream << ConvolutionLayer(padding=1).bind(WEIGHTS, name="first") << PoolingLayer(size=2)
    stream << ConvolutionLayer(stride=2).bind(WEIGHTS) << ActivationLayer("tanh") << SoftmaxLayer().bind(name="y")
    return stream.finalize(context=acl.Context(**options))


@pytest.fixture(scope="module")
def expected():
    network = network_on(threads=1)
    return [network.run(picture)["y"] for picture in PICTURES]


def test_callers_share_pools_that_sleep_wake_start_and_stop(expected):
    shared = network_on(threads=4)

    def work(caller):
        for repeat in range(100):
            network = network_on(threads=3) if repeat % 25 == caller else shared
            assert_array_equal(network.run(PICTURES[caller])["y"], expected[caller])
            # Around the time at which idle workers go to sleep.
            time.sleep(repeat % 10 * 1e-4)

    with ThreadPoolExecutor(4) as callers:
        list(callers.map(work, range(4)))


def backwards(pieces):
    for piece in reversed(pieces):
        piece()


def twice(pieces):
    backwards(pieces + pieces)


def all_at_once(pieces):
    with ThreadPoolExecutor(len(pieces)) as threads:
        list(threads.map(operator.call, pieces))


@pytest.mark.parametrize("scheduler", [backwards, twice, all_at_once])
def test_any_order_of_pieces_gives_the_same_bits(expected, scheduler, monkeypatch):
    monkeypatch.setattr("arm_compute_py.core.cpu.TAKE_OVER_COST", 1)
    counts = []
    network = network_on(threads=2, scheduler=lambda pieces: (counts.append(len(pieces)), scheduler(pieces)))
    counts.clear()
    seconds = []
    assert_array_equal(*network.plan().run([PICTURES[0]], seconds=seconds), expected[0])
    assert len(counts) == len(seconds) == len(network.plan().choices)
    assert max(counts) > 2


def test_a_piece_that_is_left_over_is_reported_and_never_runs():
    left = []
    context = acl.Context(threads=2, scheduler=left.extend)
    result = np.zeros(PICTURES.shape, np.float32)
    with pytest.raises(acl.Error, match=r"'SoftmaxLayer': the scheduler returned with (\d+) of \1 pieces unfinished"):
        SoftmaxLayer()(PICTURES, context=context, out=result)
    backwards(left)
    assert left
    assert not result.any()


def test_a_schedulers_exception_names_the_layer():
    with pytest.raises(acl.Error, match="'SoftmaxLayer': the scheduler raised RuntimeError"):
        SoftmaxLayer()(PICTURES, context=acl.Context(scheduler=lambda pieces: threading.Lock().release()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheduler": "mine"}, "expected a callable"),
        ({"scheduler": backwards, "target": "opencl"}, "a scheduler runs CPU kernels"),
    ],
)
def test_a_scheduler_that_cannot_apply_is_refused(options, message):
    with pytest.raises(acl.Error, match=message):
        acl.Context(**options)
