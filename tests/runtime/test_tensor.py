"""Tensors on the host."""

import numpy as np
import pytest

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ArithmeticAddition

INFO = acl.TensorInfo((4, 6))


def ramp():
    return np.arange(24, dtype=np.float32).reshape(4, 6)


def test_wrapping_and_indexing_make_no_copy():
    array = ramp()
    tensor = acl.Tensor(array.T)
    tensor[1, 2].copy_from(np.float32(-1))
    assert array[2, 1] == -1
    assert np.shares_memory(np.asarray(tensor[::-1, 1:]), array)


def test_sub_tensors_as_inputs_and_as_out():
    source, target = acl.Tensor(ramp()), acl.Tensor.allocate(INFO)
    target.copy_from(np.zeros((4, 6), np.float32))
    part = target[1:3, ::2]
    assert ArithmeticAddition()(source[:2, :3], source[2:, :2:-1], out=part) is part
    expected = np.zeros((4, 6))
    expected[1:3, ::2] = ramp()[:2, :3] + ramp()[2:, :2:-1]
    np.testing.assert_array_equal(target.numpy(), expected)


def test_imported_memory_is_read_and_written_in_place():
    memory = bytearray(ramp().tobytes() + b"rest")
    tensor = acl.Tensor.import_memory(memory, INFO)
    ArithmeticAddition()(tensor, 1.0, out=tensor)
    assert memory == (ramp() + 1).tobytes() + b"rest"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: acl.Tensor(np.ones(2, complex)), "complex128 is not supported"),
        (lambda: acl.Tensor(ramp())[[0, 1]], "would make a copy"),
        (lambda: acl.Tensor(ramp())[4], "index 4 does not fit"),
        (lambda: acl.Tensor(ramp())[::0], "does not fit"),
        (lambda: acl.Tensor(ramp()).copy_from(ramp().T), r"expected float32\(4, 6\)"),
        (lambda: acl.Tensor.allocate((4, 6)), "expected an instance of TensorInfo"),
        (lambda: acl.Tensor.allocate(acl.TensorInfo(("n",))), "symbolic"),
        (lambda: acl.Tensor.import_memory(bytes(95), INFO), "has 95 bytes.* needs 96"),
        (lambda: acl.Tensor.import_memory(bytes(96), INFO).copy_from(ramp()), "read-only"),
        (lambda: acl.Tensor.import_memory("text", INFO), "expected a contiguous buffer"),
        (lambda: acl.TensorInfo("nchw"), "the string 'nchw'"),
        (lambda: acl.TensorInfo((-1,)), "negative"),
        (lambda: acl.TensorInfo((1,), "real"), "'real' is not a data type"),
    ],
)
def test_mistakes(mistake, cause):
    with pytest.raises(acl.Error, match=cause):
        mistake()
