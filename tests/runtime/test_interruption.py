"""Ctrl-C, and other signals, during a long run."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from watched import PATIENCE_SECONDS, PICTURE, watched_convolution

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ConvolutionLayer
from arm_compute_py.runtime.opencl import pacing
from arm_compute_py.runtime.opencl.devices import pyopencl

CHANNELS = 32
SMALL, LARGE = (np.ones((1, side, side, CHANNELS), np.float32) for side in (48, 448))


@contextmanager
def signalled(handler=signal.default_int_handler):
    """After a little work, counted in CPU time so that a busy machine changes nothing."""
    previous = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def long_network(context, layers, taps):
    """It gives back its input, and takes seconds over the large one."""
    weights = np.zeros((CHANNELS, taps, taps, CHANNELS), np.float32)
    weights[:, taps // 2, taps // 2] = np.eye(CHANNELS)
    stream = acl.Stream(acl.TensorInfo((1, "height", "width", CHANNELS)))
    for layer in range(1, layers + 1):
        stream << ConvolutionLayer(padding="same").bind(weights, name="y" if layer == layers else None)
    network = stream.finalize(context=context)
    network.run(SMALL)
    network.plan([LARGE.shape])
    return network


def assert_stops_early_and_goes_on(network, handler=signal.default_int_handler):
    out = np.zeros_like(LARGE)
    with pytest.raises(KeyboardInterrupt), signalled(handler):
        network.run(LARGE, out=out)
    written = np.count_nonzero(out)
    assert written < out.size
    np.testing.assert_allclose(network.run(SMALL)["y"], SMALL, rtol=1e-2)
    assert np.count_nonzero(out) == written


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("layers", "taps"), [(1, 35), (100, 3)], ids=["one long layer", "many layers"])
def test_ctrl_c_stops_a_run_on_the_cpu(threads, layers, taps):
    assert_stops_early_and_goes_on(long_network(acl.Context(threads=threads, variants=["gemm"]), layers, taps))


def test_ctrl_c_stops_a_run_on_opencl(opencl, monkeypatch):
    network, parts, enqueue_marker = long_network(opencl, 2 * pacing.PARTS, 1), [], pyopencl().enqueue_marker

    def interrupt_in_the_third(queue):
        parts.append(enqueue_marker(queue))
        if len(parts) == 3:
            assert parts[0].command_execution_status == pyopencl().command_execution_status.COMPLETE
            signal.raise_signal(signal.SIGPROF)
        return parts[-1]

    # A GPU takes no CPU time, so there the timer would never fire.
    monkeypatch.setattr(signal, "setitimer", lambda *arguments: None)
    monkeypatch.setattr(pyopencl(), "enqueue_marker", interrupt_in_the_third)
    assert_stops_early_and_goes_on(network)


def test_a_quick_plan_on_opencl_is_paced_only_once(opencl, monkeypatch):
    monkeypatch.setattr(pacing, "QUICK_SECONDS", np.inf)
    network = long_network(opencl, 2, 1)
    monkeypatch.delattr(pyopencl(), "enqueue_marker")
    assert_array_equal(network.run(SMALL)["y"], SMALL)


@pytest.mark.parametrize("by", ["itself", "another thread"])
def test_a_handler_may_wait_for_a_run_of_the_same_network(by):
    network, results = long_network(acl.Context(threads=2, variants=["gemm"]), 1, 35), []

    def finish_up(number, frame):
        if by == "itself":
            results.append(network.run(SMALL)["y"])
        else:
            results.append(other.submit(network.run, SMALL).result(timeout=PATIENCE_SECONDS)["y"])
        raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as other:
        assert_stops_early_and_goes_on(network, finish_up)
    assert_array_equal(results, [SMALL])


def test_ctrl_c_stops_the_wait_for_another_threads_run():
    is_held, may_go_on = threading.Event(), threading.Event()

    def hold_the_pool():
        is_held.set()
        may_go_on.wait(PATIENCE_SECONDS)

    layer = watched_convolution(hold_the_pool)
    with ThreadPoolExecutor(1) as other:
        running = other.submit(layer.run, PICTURE)
        is_held.wait(PATIENCE_SECONDS)
        previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):  # noqa: PT012 - a slow machine may get the signal before the run
                threading.Timer(0.2, signal.raise_signal, [signal.SIGUSR1]).start()
                layer.run(PICTURE)
            assert not running.done()
        finally:
            may_go_on.set()
            signal.signal(signal.SIGUSR1, previous)
    assert_array_equal(layer.run(PICTURE), running.result())
