"""A layer's usual run is one native call, which must decline whatever needs Python's care."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.runtime.functions import Gather, NegLayer, SoftmaxLayer, Split

X = np.arange(24, dtype=np.float32).reshape(4, 6)


def warmed(function, *operands, threads=2):
    """The first run allocates the arena that direct calls borrow."""
    infos = [acl.TensorInfo(operand.shape, operand.dtype) for operand in operands]
    layer = function.configure(*infos, context=acl.Context(threads=threads))
    layer.run(*operands)
    assert layer.plan.direct_call(operands) is not None
    return layer


def test_results_are_fresh_and_nothing_leaks():
    layer = warmed(Split(parts=2), X)
    references = sys.getrefcount(X)
    (left, right), (again, _) = layer.run(X), layer.run(X)
    np.testing.assert_array_equal(np.hstack([left, right]), X, strict=True)
    assert not np.shares_memory(left, again)
    assert left.flags.writeable
    owned = np.empty(1)
    assert sys.getrefcount(left) == sys.getrefcount(owned)
    assert sys.getrefcount(X) == references


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(X),
        X[::-1],
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape),
        acl.Tensor(X),
    ],
    ids=["fortran", "reversed", "misaligned", "tensor"],
)
def test_unusual_operands_take_the_long_way(x):
    layer = warmed(NegLayer(), X)
    assert layer.plan.direct_call((x,)) is None
    np.testing.assert_array_equal(layer.run(x), -np.asarray(x))


@pytest.mark.parametrize(
    "operands", [(), (X, X), (X[:2],), (X.ravel(),), (X[..., None],), (X.view(np.int32),), (None,)]
)
def test_wrong_operands_are_still_errors(operands):
    with pytest.raises(acl.Error, match="expected"):
        warmed(NegLayer(), X).run(*operands)


def test_a_failing_kernel_is_an_error_and_gives_the_arena_back():
    layer = warmed(Gather(), X, np.array([1]))
    with pytest.raises(acl.Error, match="out of range"):
        layer.run(X, np.array([4]))
    np.testing.assert_array_equal(layer.plan.direct_call((X, np.array([3]))), X[3:])


def test_concurrent_callers_have_their_own_intermediates():
    inputs = np.random.default_rng(0).standard_normal((4, 256, 256), np.float32)
    layer = warmed(SoftmaxLayer(axis=0), inputs[0], threads=1)
    expected = [layer.run(x) for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(layer.run, list(inputs) * 10)), expected * 10)
