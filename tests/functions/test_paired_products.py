"""The product with fewer multiplies stays accurate whatever the scales, or is not chosen."""

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.runtime.functions import FullyConnectedLayer

ROWS, DEPTH, COLUMNS = 64, 700, 192


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def product(x, weights, threads=2):
    """The result, and whether it was paired."""
    context = acl.Context(threads=threads, tuner_file=False)
    layer = FullyConnectedLayer().configure(acl.TensorInfo(x.shape), weights, context=context)
    return layer.run(x), any("paired" in choice.variant for choice in layer.plan.choices)


def exact(x, weights):
    return x.astype(np.float64) @ weights.T.astype(np.float64)


@pytest.mark.parametrize("weight_size", [1e-6, 1, 1e3])
@pytest.mark.parametrize("shape_of_rows", ["normal", "positive", "two outliers"])
def test_each_row_is_accurate_at_its_own_scale(weight_size, shape_of_rows):
    x, weights = normal(ROWS, DEPTH), normal(COLUMNS, DEPTH, seed=1) * np.float32(weight_size)
    if shape_of_rows == "positive":
        x += 5
    elif shape_of_rows == "two outliers":
        x[:, [0, DEPTH // 6]] *= 1000  # which make a pair
    x *= np.logspace(-24, 28, ROWS, dtype=np.float32)[:, None]
    result, is_paired = product(x, weights)
    expected = exact(x, weights)
    assert is_paired == acl.Context().backend.device.has_spare_pipes
    assert (np.abs(result - expected).max(axis=1) < 2e-5 * np.abs(expected).max(axis=1)).all()


def test_a_row_depends_on_no_other():
    x, weights = normal(ROWS, DEPTH), normal(COLUMNS, DEPTH, seed=1)
    clean, _ = product(x, weights, threads=1)
    x[3], x[4, 9], x[5, 9] = 0, np.nan, np.inf
    result, _ = product(x, weights, threads=3)
    assert not result[3].any()
    np.testing.assert_array_equal(result[4:6], exact(x, weights)[4:6])
    np.testing.assert_array_equal(np.delete(result, [3, 4, 5], 0), np.delete(clean, [3, 4, 5], 0))


@pytest.mark.parametrize("fault", ["a small input", "a small output", "a selection"])
def test_uneven_weights_take_the_plain_product(fault):
    x, weights = normal(ROWS, DEPTH), normal(COLUMNS, DEPTH, seed=1)
    if fault == "a small input":
        x[:, 7] *= 1e6
        weights[:, 7] *= 1e-6
    elif fault == "a small output":
        weights[7] *= 1e-6
    else:
        weights *= np.arange(DEPTH) % 4 == np.arange(COLUMNS)[:, None] % 4
        x[:, ::4] *= 1e6
    result, is_paired = product(x, weights)
    expected = exact(x, weights)
    assert not is_paired
    assert (np.abs(result - expected).max(axis=0) < 1e-5 * np.abs(expected).max(axis=0)).all()
