"""Tensors on an OpenCL device, a caller's own pyopencl objects, and several threads."""

import gc
import importlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arm_compute_py as acl
from arm_compute_py.runtime.functions import ActivationLayer, ArithmeticAddition, FullyConnectedLayer
from arm_compute_py.runtime.opencl import staging
from arm_compute_py.runtime.opencl.devices import pyopencl

X = np.arange(6 * 40, dtype=np.float32).reshape(6, 40)
PARTS = [np.s_[2], np.s_[1:4], np.s_[4:], np.s_[:, 3:9], np.s_[::-2, ::3], np.s_[..., -1], np.s_[3, 5], np.s_[2:2]]
add = ArithmeticAddition()


@pytest.fixture
def queue(opencl):
    """Of a context that is the caller's own."""
    cl = pyopencl()
    return cl.CommandQueue(cl.Context([opencl.backend.driver.queue.device]))


@pytest.fixture
def cl_array(opencl):
    return importlib.import_module("pyopencl.array")


def test_tensors_stay_on_the_device_between_calls(opencl, monkeypatch):
    tensor = acl.Tensor(X).to(opencl)
    with monkeypatch.context() as patch:
        patch.delattr(pyopencl(), "enqueue_copy")
        for _ in range(10):
            tensor = add(tensor, tensor, context=opencl)
    assert_array_equal(tensor.numpy(), X * 1024)


def test_a_result_outlives_later_runs_and_its_context(opencl):
    context = acl.Context("opencl")
    results = [add(acl.Tensor(X * step), X, context=context) for step in range(5)]
    del context
    gc.collect()
    for step, result in enumerate(results):
        assert_array_equal(result, X * (step + 1))


@pytest.mark.parametrize("part", PARTS, ids=str)
def test_sub_tensors_are_inputs_and_outputs(opencl, part):
    source, target = acl.Tensor(X).to(opencl), acl.Tensor(-X).to(opencl)
    assert_array_equal(source[part].numpy(), X[part])
    add(source[part], source[part], context=opencl, out=target[part])
    expected = -X
    expected[part] = 2 * X[part]
    assert_array_equal(target.numpy(), expected)


@pytest.mark.parametrize("part", PARTS, ids=str)
def test_a_sub_tensor_is_mapped_and_written_in_place(opencl, part):
    tensor, expected = acl.Tensor(X).to(opencl), X.copy()
    tensor[part].copy_from(X[part] + 1)
    with tensor[part].map() as array:
        array *= 3
    expected[part] = (X[part] + 1) * 3
    assert_array_equal(tensor.numpy(), expected)


def test_an_output_may_overlap_an_input(opencl):
    tensor = acl.Tensor(X).to(opencl)
    add(tensor[:2], tensor[:2], context=opencl, out=tensor[1:3])
    add(tensor, tensor, context=opencl, out=tensor)
    assert_array_equal(tensor.numpy(), 2 * np.concatenate([X[:1], 2 * X[:2], X[3:]]))


def test_host_and_device_operands_mix(opencl):
    out = np.empty((40, 6), np.float32).T
    assert add(acl.Tensor(X).to(opencl), X[::-1], context=opencl, out=out) is out
    assert_array_equal(out, X + X[::-1])


def test_a_callers_arrays_are_used_where_they_lie(queue, cl_array):
    context = acl.Context("opencl", queue=queue)
    source, target = cl_array.to_device(queue, X), cl_array.to_device(queue, np.zeros_like(X.T))
    x, out = (acl.Tensor.import_memory(array, context=context) for array in (source[1:, ::2], target.T[1:, ::2]))
    add(x, x, context=context, out=out)
    assert_array_equal(target.get().T[1:, ::2], 2 * X[1:, ::2])

    result = add(x, x, context=context).to_pyopencl()
    assert result.queue == queue
    for _ in range(3):  # none of these may be given the result's memory
        add(x, np.float32(0), context=context)
    assert_array_equal(result.get(), 2 * X[1:, ::2])


def test_a_callers_buffer_is_used_where_it_lies(queue):
    cl, context = pyopencl(), acl.Context("opencl", queue=queue)
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=X)
    tensor = acl.Tensor.import_memory(buffer, acl.TensorInfo((2, 40)), context=context)
    add(tensor, tensor, context=context, out=tensor)
    contents = np.empty_like(X)
    cl.enqueue_copy(queue, contents, buffer)
    assert_array_equal(contents, np.concatenate([2 * X[:2], X[2:]]))
    with pytest.raises(acl.Error, match="has 960 bytes"):
        acl.Tensor.import_memory(buffer, acl.TensorInfo((7, 40)), context=context)


def test_memory_and_queues_that_do_not_belong_are_refused(opencl, queue, cl_array):
    cl, tensor = pyopencl(), acl.Tensor(X).to(opencl)
    unordered = cl.CommandQueue(queue.context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    for attempt, message in [
        (lambda: acl.Tensor.import_memory(cl_array.to_device(queue, X), context=opencl), "another OpenCL context"),
        (lambda: acl.Tensor.import_memory(X, context=opencl), "expected a pyopencl array"),
        (lambda: add(tensor, X, context=acl.Context("opencl", queue=queue)), "another OpenCL device or queue"),
        (lambda: add(tensor, X), "cannot be run on the CPU"),
        (lambda: acl.Context("opencl", queue=queue.context), "expected a pyopencl.CommandQueue"),
        (lambda: acl.Context("opencl", queue=unordered), "expected an in-order queue"),
        (lambda: acl.Context("cpu", queue=queue), "'opencl' with a queue"),
    ]:
        with pytest.raises(acl.Error, match=message):
            attempt()


def test_a_tensor_too_large_for_the_device_is_an_error_and_the_context_goes_on(opencl):
    info = acl.TensorInfo((opencl.backend.device.max_allocation_bytes + 1,), "uint8")
    with pytest.raises(acl.Error, match="the device's largest buffer is"):
        acl.Tensor.allocate(info, context=opencl)
    assert_array_equal(add(X, X, context=opencl), 2 * X)


def test_eight_threads_share_one_network(opencl):
    weights = np.random.default_rng(0).integers(-3, 4, (40, 40)).astype(np.float32)
    stream = acl.Stream(acl.TensorInfo(("rows", 40)))
    stream << FullyConnectedLayer().bind(weights) << ActivationLayer("relu")
    network = (stream << FullyConnectedLayer().bind(weights, name="y")).finalize(context=opencl)

    def work(thread):
        for step in range(100):
            x = X[: 5 + thread % 2] % 7 + thread * step % 11
            result = network.run(acl.Tensor(x).to(opencl) if step % 2 else x)["y"]
            assert_array_equal(result, np.maximum(x @ weights.T, 0) @ weights.T)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))


def test_large_transfers_pass_through_pinned_memory_in_pieces(opencl, monkeypatch):
    for name, value in {"MIN_BYTES": 1, "MIN_THREADS": 1, "PINNED_BYTES": 4000, "PIECE_BYTES": 999}.items():
        monkeypatch.setattr(staging, name, value)
    driver = opencl.backend.driver
    monkeypatch.setattr(driver, "staging", staging.Staging(driver.queue, driver.lock, has_unified_memory=False))
    a, b = np.random.default_rng(0).standard_normal((2, 7, 401), np.float32)
    np.testing.assert_array_equal(ArithmeticAddition()(a, b, context=opencl), a + b)
    assert "_pinned" in vars(driver.staging)
