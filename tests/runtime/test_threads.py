"""Slow workers, idle workers, many callers, forks and the exit of the process."""

import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from processes import run
from watched import PATIENCE_SECONDS, PICTURE, WEIGHTS, watched_convolution

import arm_compute_py as acl
from arm_compute_py.runtime import PythonFunction
from arm_compute_py.runtime.functions import ArithmeticAddition, ConvolutionLayer, PoolingLayer, SoftmaxLayer

forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def succeeds_in_a_child(function):
    child = multiprocessing.get_context("fork").Process(target=function, daemon=True)
    child.start()
    child.join(PATIENCE_SECONDS)
    child.kill()
    return child.exitcode == 0


def test_a_slow_worker_leaves_its_pieces_to_the_fast_one():
    pieces = []
    expected = watched_convolution(lambda: pieces.append(None)).run(PICTURE)
    caller, takers = threading.get_ident(), []
    has_begun, all_taken = threading.Event(), threading.Event()

    def hold_the_worker_back():
        takers.append(threading.get_ident())
        if len(takers) == len(pieces):
            all_taken.set()
        if threading.get_ident() == caller:
            has_begun.wait(PATIENCE_SECONDS)
        else:
            has_begun.set()
            all_taken.wait(PATIENCE_SECONDS)

    assert_array_equal(watched_convolution(hold_the_worker_back).run(PICTURE), expected)
    assert takers.count(caller) == len(pieces) - 1 >= 3


def test_idle_workers_sleep_and_wake_again():
    code = """
        import time

        def is_busy_during_a_nap():
            before = time.process_time()
            time.sleep(0.05)
            return time.process_time() - before > 1e-3

        x, context = np.ones(1 << 20, np.float32), acl.Context(threads=4)
        for _ in range(2):
            print(ArithmeticAddition()(x, x, context=context).min(), all(is_busy_during_a_nap() for _ in range(100)))
    """
    assert run(code) == ["2.0 False"] * 2


@pytest.mark.parametrize(("threads", "height"), [(1, 24), (2, 24), (2, "height")])
def test_eight_threads_make_a_thousand_calls_each(threads, height):
    weights = WEIGHTS[:16, :, :, :16]
    stream = acl.Stream(acl.TensorInfo((1, height, 24, 16)))
    branch = acl.SubStream(stream) << ConvolutionLayer(padding=1, activation="relu").bind(weights)
    stream << ArithmeticAddition().bind(stream, branch) << PoolingLayer(size=2) << SoftmaxLayer().bind(name="y")
    network, serial = stream.finalize(threads=threads), stream.finalize(threads=1)

    def answers(network, caller):
        picture = PICTURE[:, caller : caller + 24, :24, :16]
        inputs = (picture[:, : 24 if height == 24 else 22 + call % 3] + np.float32(call / 500) for call in range(1000))
        return [hash(network.run(x)["y"].tobytes()) for x in inputs]

    expected = [answers(serial, caller) for caller in range(8)]
    assert len(np.unique(expected)) == 8000
    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(answers, [network] * 8, range(8))) == expected


def test_a_caller_that_has_waited_is_not_overtaken():
    order, is_held, may_go_on = [], threading.Event(), threading.Event()

    def note_the_caller():
        if (name := threading.current_thread().name) in ("eager", "waiting") and order[-1:] != [name]:
            order.append(name)
        is_held.set()
        may_go_on.wait(PATIENCE_SECONDS)
        time.sleep(1e-3)  # so that the worker cannot take every piece

    layer = watched_convolution(note_the_caller)
    eager = threading.Thread(name="eager", target=lambda: [layer.run(PICTURE) for _ in range(2)])
    waiting = threading.Thread(name="waiting", target=layer.run, args=[PICTURE])
    eager.start()
    is_held.wait(PATIENCE_SECONDS)
    waiting.start()
    time.sleep(0.5)
    may_go_on.set()
    eager.join()
    waiting.join()
    assert order == ["eager", "waiting", "eager"]


@forks
def test_a_child_runs_what_another_thread_was_running_at_the_fork():
    is_parent, is_held, may_go_on = [True], threading.Event(), threading.Event()

    def hold_the_pool():
        if is_parent:
            is_held.set()
            may_go_on.wait(PATIENCE_SECONDS)

    def in_child():
        is_parent.clear()
        assert_array_equal(layer.run(PICTURE), expected)

    expected, layer = watched_convolution(lambda: None).run(PICTURE), watched_convolution(hold_the_pool)
    with ThreadPoolExecutor(1) as other:
        result = other.submit(layer.run, PICTURE)
        is_held.wait(PATIENCE_SECONDS)
        succeeded = succeeds_in_a_child(in_child)
        may_go_on.set()
        assert_array_equal(result.result(), expected)
    assert succeeded


@forks
def test_a_child_streams_while_another_thread_had_the_state_at_the_fork():
    is_held, may_go_on = threading.Event(), threading.Event()

    def add(x, total):
        if x[0] < 0:
            is_held.set()
            may_go_on.wait(PATIENCE_SECONDS)
        return x + total

    graph, info, one = acl.Graph(), acl.TensorInfo((1,)), np.ones(1, np.float32)
    graph.add(PythonFunction(add), graph.input(info, "x"), graph.input(info, "total"), name="sum")
    network = graph.finalize(outputs=["sum"], state={"total": "sum"})
    network.run(one)
    with ThreadPoolExecutor(1) as other:
        other.submit(network.run, -one)
        is_held.wait(PATIENCE_SECONDS)
        succeeded = succeeds_in_a_child(lambda: assert_array_equal(network.run(one)["sum"], [2]))
        may_go_on.set()
    assert succeeded


def test_python_exits_cleanly_while_daemon_threads_are_running():
    code = """
        import threading
        x, context, running = np.ones(1 << 16, np.float32), acl.Context(threads=2), threading.Barrier(4)
        layer = ArithmeticAddition().configure(acl.TensorInfo(x.shape), x, context=context)

        def serve():
            running.wait()
            while True:
                layer.run(x)

        for _ in range(3):
            threading.Thread(target=serve, daemon=True).start()
        running.wait()
        print(sum(layer.run(x)[0] for _ in range(100)))
    """
    assert run(code) == ["200.0"]
