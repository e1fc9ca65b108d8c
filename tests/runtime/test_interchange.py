"""Arrays of other libraries, which pass in and out with no copy."""

import array
import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arm_compute_py as acl
from arm_compute_py.core.data_types import data_type
from arm_compute_py.runtime.functions import ArithmeticAddition, NegLayer, Reverse


class DlPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldDlPack:
    """As PyTorch was before DLPack 1, whose capsules NumPy takes to be read-only."""

    def __init__(self, array):
        self.__array__ = array.__array__
        self.__dlpack__ = lambda stream=None: array.__dlpack__()


class ArrayInterface:
    def __init__(self, array):
        self.__array_interface__, self._array = array.__array_interface__, array


class OnlyCopies:
    shape = (4, 6)

    def __array__(self, dtype=None, copy=None):
        return np.array(ramp().tolist(), np.float32, copy=copy)


class OnAGpu:
    def __dlpack__(self, **options):
        raise BufferError("it is on a GPU")


def from_torch(array):
    return pytest.importorskip("torch").from_numpy(array)


def from_opencv(array):
    return pytest.importorskip("cv2").Mat(array)


def ramp():
    return np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.fixture(params=[DlPack, OldDlPack, ArrayInterface, memoryview, from_torch, from_opencv])
def foreign(request):
    return request.param


def test_a_tensor_shares_a_foreign_arrays_memory(foreign):
    source = ramp()
    tensor = acl.Tensor(foreign(source.T))
    tensor[1, 2].copy_from(np.float32(-1))
    assert source[2, 1] == -1
    assert_array_equal(tensor.numpy(), source.T, strict=True)


@pytest.mark.parametrize("rows", [4, "rows"])
def test_kernels_read_and_write_foreign_arrays_where_they_lie(foreign, rows, monkeypatch):
    network = (acl.Stream(acl.TensorInfo((rows, 6))) << NegLayer().bind(name="y")).finalize()
    executable, addresses = network.plan([(4, 6)])._executable, []
    run = executable.run

    def watched(inputs, outputs, seconds):
        addresses.extend(operand.ctypes.data for operand in (*inputs, *outputs))
        run(inputs, outputs, seconds)

    monkeypatch.setattr(executable, "run", watched)
    x, y = ramp(), np.zeros((4, 6), np.float32)
    out = foreign(y)
    assert network.run(foreign(x), out=out)["y"] is out
    assert addresses == [x.ctypes.data, y.ctypes.data]
    assert_array_equal(y, -x)


def test_functions_take_them_as_operands_constants_and_out(foreign, context):
    x, wide = ramp(), np.zeros((4, 12), np.float32)
    ArithmeticAddition()(foreign(x), foreign(x), out=foreign(wide[:, ::2]), context=context)
    assert_array_equal(wide.reshape(4, 6, 2), np.dstack([2 * x, 0 * x]))
    layer = ArithmeticAddition().configure(acl.TensorInfo(x.shape), foreign(x), context=context)
    assert_array_equal(layer.run(foreign(x)), 2 * x, strict=True)


def test_only_pythons_own_floats_are_narrowed():
    assert NegLayer()([0.1]).dtype == np.float32
    assert Reverse(axes=0)(DlPack(np.array([0.1, 0.2]))).tolist() == [0.2, 0.1]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "bfloat16", "float32"])
def test_a_round_trip_keeps_the_type_the_strides_and_the_memory(dtype):
    source = ramp().astype(data_type(dtype))[1:, ::2]
    again = acl.Tensor(DlPack(acl.Tensor(source))).numpy()
    assert (again.dtype, again.strides, again.ctypes.data) == (source.dtype, source.strides, source.ctypes.data)


def test_an_export_keeps_the_memory_alive_and_then_lets_it_go():
    source = ramp()
    alive, exported = weakref.ref(source), np.from_dlpack(acl.Tensor(source))
    del source
    gc.collect()
    assert_array_equal(exported, alive())
    del exported
    assert alive() is None


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_pytorch_agrees_on_the_type(dtype):
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(ramp()).to(getattr(torch, dtype))
    out = torch.empty_like(x)
    NegLayer()(x, out=out)
    assert torch.equal(out, -x)
    back = torch.from_dlpack(acl.Tensor(x))
    assert (back.dtype, back.data_ptr()) == (x.dtype, x.data_ptr())


def test_a_tensor_that_needs_gradients_is_refused():
    x = from_torch(ramp()).requires_grad_()
    for use in (lambda: NegLayer()(x), lambda: NegLayer()(ramp(), out=x)):
        with pytest.raises(acl.Error, match="detach"):
            use()


def test_a_device_tensor_gives_the_host_only_a_copy(opencl):
    tensor = acl.Tensor(ramp()).to(opencl)
    assert_array_equal(np.asarray(tensor), ramp())
    assert_array_equal(np.from_dlpack(tensor, device="cpu"), ramp())
    with pytest.raises(BufferError, match="on an OpenCL device"):
        np.from_dlpack(tensor)
    with pytest.raises(ValueError, match="on an OpenCL device"):
        np.asarray(tensor, copy=False)


@pytest.mark.parametrize(
    ("x", "out", "cause"),
    [
        (OnAGpu(), None, "not an array on the host: it is on a GPU"),
        (ramp(), OnAGpu(), "it is on a GPU"),
        (ramp(), OnlyCopies(), "is a OnlyCopies, expected an array or a Tensor"),
        (ramp(), DlPack(np.broadcast_to(np.float32(0), (4, 6))), "read-only"),
        (ramp(), array.array("f", range(24)), r"float32\(24,\), expected"),
    ],
)
def test_what_cannot_be_shared_is_refused(x, out, cause):
    with pytest.raises(acl.Error, match=cause):
        NegLayer()(x, out=out)
