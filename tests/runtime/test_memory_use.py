"""Predicting memory, running out of it, and giving it back."""

import gc
import sys
import weakref

import numpy as np
import pytest
from processes import run

import arm_compute_py as acl
from arm_compute_py.core.view import Resident
from arm_compute_py.graph import network as network_module
from arm_compute_py.runtime.functions import ActivationLayer, ConvolutionLayer, PoolingLayer

WEIGHTS = np.ones((64, 1, 1, 64), np.float32)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads the process's size from /proc")

# About 35 MB of weights, and as much again of intermediates and of outputs.
LARGE_NETWORK = """
import gc, resource
import numpy as np
import arm_compute_py as acl
from arm_compute_py.runtime.functions import FullyConnectedLayer, Tile

def process_bytes(field):
    status = dict(line.split(":", 1) for line in open("/proc/self/status"))
    return int(status[field].split()[0]) * 1024

weights, x = np.full((1024, 1024), 2.0**-10, np.float32), np.ones((16, 1024), np.float32)

def build(**options):
    stream = acl.Stream(acl.TensorInfo(x.shape))
    for _ in range(8):
        stream << FullyConnectedLayer().bind(weights)
    stream << Tile((512, 1)) << FullyConnectedLayer().bind(weights[:16]) << Tile((1, 64)).bind(name="y")
    return stream.finalize(**options)
"""


def small_network(context, height=32):
    stream = acl.Stream(acl.TensorInfo((1, height, 32, 64)), name="x")
    stream << ConvolutionLayer().bind(WEIGHTS) << PoolingLayer(size=2) << ConvolutionLayer().bind(-WEIGHTS)
    return (stream << ActivationLayer("tanh").bind(name="y")).finalize(context=context)


def test_the_prediction_is_what_a_run_borrows_and_returns(context):
    network = small_network(context)
    context.backend.arenas.clear()
    memory = network.memory
    assert not context.backend.arenas.idle
    result = network.run(np.ones((1, 32, 32, 64), np.float32))["y"]
    [(borrowed, _)] = context.backend.arenas.idle
    assert (memory.workspace, memory.outputs, memory.originals) == (borrowed, result.nbytes, 2 * WEIGHTS.nbytes)
    assert 2 * WEIGHTS.nbytes <= memory.weights < 3 * WEIGHTS.nbytes
    assert memory.is_complete
    network.close()
    assert not context.backend.arenas.idle


def test_a_symbolic_input_needs_its_shape():
    network = small_network(acl.Context(), "height")
    with pytest.raises(acl.Error, match=r"input 'x' .*memory_for"):
        print(network.memory)
    assert network.memory_for({"x": (1, 32, 32, 64)}) == small_network(network.context).memory
    for shapes, cause in [
        ({"z": (1,)}, "no input named 'z'"),
        ({"x": (1, 2)}, "expected"),
        ({}, "symbolic"),
        (3, "is 3"),
    ]:
        with pytest.raises(acl.Error, match=cause):
            network.memory_for(shapes)


@linux_only
def test_the_prediction_is_the_resident_memory_and_dropping_the_network_returns_it():
    code = """
        gc.disable()
        neighbour = FullyConnectedLayer().configure(acl.TensorInfo(x.shape), weights)  # it keeps a slab alive
        neighbour.run(x)
        before = process_bytes("VmRSS")
        network = build()
        predicted = network.memory.peak
        network.run(x)
        peak = process_bytes("VmHWM") - before
        del network
        print(predicted, peak, process_bytes("VmRSS") - before)
    """
    # Otherwise glibc keeps some freed blocks for later.
    predicted, peak, left = map(int, run(code, preamble=LARGE_NETWORK, MALLOC_MMAP_THRESHOLD_=1 << 17)[0].split())
    assert peak == pytest.approx(predicted, rel=0.1)
    assert left < 0.1 * predicted


@linux_only
def test_every_allocation_that_fails_is_an_error_and_the_network_goes_on():
    code = """
        def until_it_fits(name, action):
            for spare in range(2 << 20, 1 << 30, 12 << 20):
                gc.collect()
                resource.setrlimit(resource.RLIMIT_AS, (process_bytes("VmSize") + spare, -1))
                try:
                    return action()
                except acl.Error as error:
                    print(f"{name}: {error}")
                finally:
                    resource.setrlimit(resource.RLIMIT_AS, (-1, -1))

        network = until_it_fits("load", lambda: build(threads=1))
        print(until_it_fits("run", lambda: network.run(x))["y"].mean())
        info, context = acl.TensorInfo(x.shape), acl.Context(threads=8)
        layer = until_it_fits("configure", lambda: FullyConnectedLayer().configure(info, weights, context=context))
        print(layer.run(x).mean())
    """
    lines = run(code, preamble=LARGE_NETWORK, MALLOC_MMAP_THRESHOLD_=1 << 17)
    assert lines.count("1.0") == 2
    for step, cause in [
        ("load", "out of memory"),
        ("load", "cannot allocate"),
        ("run", "out of memory"),
        ("run", "cannot allocate"),
        ("configure", "out of memory"),
        ("configure", "cannot start thread"),
    ]:
        assert any(line.startswith(step) and cause in line for line in lines), (step, cause, lines)


def test_a_tensor_larger_than_any_address_space():
    with pytest.raises(acl.Error, match="cannot allocate"):
        acl.Tensor.allocate(acl.TensorInfo((2**40, 2**40)))


def test_only_the_latest_shapes_keep_their_plans_and_all_share_the_weights(monkeypatch):
    monkeypatch.setattr(network_module, "CACHED_PLANS", 4)
    network, plans = small_network(acl.Context(), "height"), weakref.WeakSet()
    for height in range(32, 72):
        x = np.ones((1, height, 32, 64), np.float32)
        network.run(x)
        plans.add(network.plan([x.shape]))
    gc.collect()
    assert len(plans) == 4
    assert len({storage for plan in plans for storage in plan.footprint.weights if isinstance(storage, Resident)}) == 2
    assert len(network.context.backend.arenas.idle) == 1
