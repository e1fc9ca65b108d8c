"""Views against NumPy's own strided arrays."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import arm_compute_py as acl
from arm_compute_py.core.view import View, inverse_order, merge_axes

many = settings(max_examples=4 * settings().max_examples)


@st.composite
def strided(draw):
    """A view and the same view in NumPy. Each element holds its own offset."""
    shape = draw(array_shapes(min_dims=0, max_dims=4, max_side=4))
    array = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    view, order = View.adopting(array), draw(st.permutations(range(len(shape))))
    view, array = view.permute(order), array.transpose(order)
    if draw(st.booleans()):
        key = draw(basic_indices(array.shape, allow_newaxis=True, allow_ellipsis=False))
        view, array = view[key], np.asarray(array[key])
    if draw(st.booleans()):
        wider = [draw(st.integers(1, 3)) if extent == 1 else extent for extent in (1, *array.shape)]
        view, array = view.broadcast_to(wider), np.broadcast_to(array, wider)
    return view, array


def assert_same(view, array):
    np.testing.assert_array_equal(view.value, array, strict=True)


@many
@given(strided())
def test_indexing_and_properties(pair):
    view, array = pair
    assert_same(view, array)
    assert view.is_contiguous == array.flags.c_contiguous
    if array.size:
        assert view.extremes == (array.min(), array.max())
    if view.covers_storage:
        np.testing.assert_array_equal(array.transpose(view.order).ravel(), view.storage.array.ravel())
    assert view.permute(view.order).permute(inverse_order(view.order)) == view


@many
@given(strided(), st.data())
def test_reshape_is_a_view_exactly_when_numpys_is(pair, data):
    view, array = pair
    assume(array.size)
    shape, rest = [], array.size
    for _ in range(data.draw(st.integers(0, 4))):
        shape.append(data.draw(st.sampled_from([factor for factor in range(1, rest + 1) if rest % factor == 0])))
        rest //= shape[-1]
    expected, reshaped = array.reshape(*shape, rest), view.try_reshape((*shape, rest))
    assert (reshaped is not None) == np.shares_memory(expected, array)
    if reshaped:
        assert_same(reshaped, expected)


@many
@given(strided())
def test_merged_axes_walk_the_same_elements(pair):
    view, array = pair
    assume(array.size)
    views = [view, View.of_array(array)]
    extents, strides = merge_axes(views)
    assert 1 not in extents
    assert len(extents) == len(merge_axes([view])[0])
    for original, steps in zip(views, strides, strict=True):
        np.testing.assert_array_equal(original.restride(extents, steps).value.ravel(), array.ravel())


@many
@given(strided(), st.data())
def test_operations_on_one_axis(pair, data):
    view, array = pair
    assume(array.ndim)
    axis, other = (data.draw(st.integers(-array.ndim, array.ndim - 1)) for _ in range(2))
    assert_same(view.move_axis(axis, other), np.moveaxis(array, axis, other))
    assert_same(view.insert_axis(axis), np.expand_dims(array, axis))
    assert_same(view.slice_axis(axis, None, None, -2), array.take(np.arange(array.shape[axis])[::-2], axis))
    if array.shape[axis] % 2 == 0:
        halves = np.stack(np.split(array, 2, axis), axis % array.ndim)
        assert_same(view.split_axis(axis, (2, array.shape[axis] // 2)), halves)


def test_errors():
    with pytest.raises(acl.Error, match=r"\(2, 3\) does not broadcast to \(2, 4\)"):
        View.empty((2, 3)).broadcast_to((2, 4))
    with pytest.raises(acl.Error, match="expected a constant"):
        _ = View.empty((2,)).value
    for shape in [(2**20, 2**20), (0, 2**62, 2**62)]:
        with pytest.raises(acl.Error, match="over the limit of 512 GiB"):
            View.empty(shape)
