"""Indices that are out of range, and bad operands of the gather family."""

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.runtime import Tensor, functions

TABLE = np.arange(12, dtype=np.float32).reshape(4, 3)
# Each takes an array of indices along the first axis.
CALLS = {
    "Gather": lambda indices: (TABLE, indices),
    "GatherNd": lambda indices: (TABLE, indices[:, None]),
    "GatherElements": lambda indices: (TABLE, indices[:, None]),
    "ScatterNd": lambda indices: (TABLE, indices[:, None], TABLE[: len(indices)]),
    "Scatter": lambda indices: (TABLE, TABLE[: len(indices)], indices[:, None]),
    "ScatterElements": lambda indices: (TABLE, indices[:, None], TABLE[: len(indices), :1]),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_index_out_of_range_fails_that_run_alone(context, name):
    function = getattr(functions, name)()
    good = function(*CALLS[name](np.array([-4, 3])), context=context)
    for index in (4, -5, 2**32, 2**62, -(2**63)):
        with pytest.raises(acl.Error, match=f"layer '{name}': an index is out of range, expected -4 to 3"):
            function(*CALLS[name](np.array([0, index])), context=context)
    np.testing.assert_array_equal(function(*CALLS[name](np.array([0, -1])), context=context), good)


@pytest.mark.parametrize("dtype", ["uint8", "uint32", "uint64"])
def test_a_large_unsigned_index_is_not_taken_for_a_negative_one(dtype):
    with pytest.raises(acl.Error, match="out of range"):
        functions.Gather()(TABLE, np.array([np.iinfo(dtype).max], dtype))


def test_tensors_that_stay_on_the_device_are_checked_too(context):
    layer = functions.Gather().configure(TABLE, acl.TensorInfo((2,), "int64"), context=context)
    indices = layer.run(Tensor(np.array([0, 3])))
    assert indices.numpy().tolist() == TABLE[[0, 3]].tolist()
    with pytest.raises(acl.Error, match="out of range"):
        layer.run(Tensor(np.array([0, 4])))


@pytest.mark.parametrize(("index", "layer"), [(4, "first"), (2, "second"), (-9, "first")])
def test_the_earliest_layer_that_fails_is_named(context, index, layer):
    graph = acl.Graph()
    indices = graph.input(acl.TensorInfo((2,), "int64"), "indices")
    rows = graph.add(functions.Gather(), TABLE, indices, name="first")
    graph.output(graph.add(functions.Gather(), rows, indices, name="second"))
    network = graph.finalize(context=context)
    with pytest.raises(acl.Error, match=f"layer '{layer}'"):
        network.run(np.array([1, index]))


def test_one_bad_index_among_many_is_found():
    indices = np.zeros(300_000, np.int32)
    indices[-7] = 12
    with pytest.raises(acl.Error, match="out of range"):
        functions.Gather()(TABLE.ravel(), indices, context=acl.Context(threads=3))


def test_a_scatter_leaves_its_input_to_other_readers(context):
    graph = acl.Graph()
    negated = graph.add(functions.NegLayer(), graph.input(acl.TensorInfo((4, 3)), "x"))
    scattered = graph.add(functions.ScatterNd(), negated, np.array([[1]]), np.zeros((1, 3), np.float32))
    graph.output(graph.add(functions.ArithmeticSubtraction(), scattered, negated))
    network = graph.finalize(context=context)
    [result] = network.run(TABLE).values()
    np.testing.assert_array_equal(result, TABLE * [[0], [1], [0], [0]])


@pytest.mark.parametrize(
    ("function", "operands", "message"),
    [
        (functions.Gather(), [TABLE, np.array([4])], "out of range"),
        (functions.Gather(), [TABLE, np.array(-5)], "out of range"),
        (functions.Gather(), [TABLE[:0], acl.TensorInfo((1,), "int32")], "an empty axis"),
        (functions.Gather(), [TABLE, np.array(1.0)], "indices is float64"),
        (functions.Gather(axis=2), [TABLE, np.array([0])], "axis is 2"),
        (functions.Gather(batch_dims=1), [TABLE, np.array([0])], "batch_dims is 1"),
        (functions.Gather(batch_dims=None), [TABLE, np.array([0])], "batch_dims is None"),
        (functions.Gather(axis=1, batch_dims=1), [TABLE, np.array([0])], "first 1 axes alike"),
        (functions.Gather(out_of_range="skip"), [TABLE, np.array([0])], "'error', 'zero'"),
        (functions.GatherNd(), [TABLE, np.array([0, 0, 0])], "a last axis of 1 to 2"),
        (functions.GatherNd(), [TABLE, np.array([3, 3])], "-4 to 3 and -3 to 2"),
        (functions.GatherElements(), [TABLE, np.zeros((1, 4), int)], "at most"),
        (functions.GatherElements(), [TABLE, np.array([0])], "expected 2 axes"),
        (functions.ScatterNd(), [TABLE, np.array([[0]]), TABLE], r"expected \(1, 3\)"),
        (functions.ScatterNd(), [TABLE, np.array([0]), np.zeros(3, int)], "expected one type"),
        (functions.ScatterNd(reduction="mean"), [TABLE, np.array([0]), TABLE[0]], "reduction is 'mean'"),
        (functions.ScatterNd(reduction="add"), [TABLE > 0, np.array([0]), TABLE[0] > 0], "x is bool"),
        (functions.ScatterElements(), [TABLE, np.array([[0]]), TABLE], r"expected \(1, 1\)"),
    ],
)
def test_bad_operands_and_attributes_are_named(function, operands, message):
    with pytest.raises(acl.Error, match=f"{type(function).__name__}: .*{message}"):
        function.configure(*operands)
