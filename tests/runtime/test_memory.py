"""Memory groups, imported memory and users' allocators."""

import gc
import itertools
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import arm_compute_py as acl
from arm_compute_py.runtime import MemoryGroup, MemoryManager
from arm_compute_py.runtime.functions import ArithmeticAddition, FullyConnectedLayer

INFO = acl.TensorInfo((16, 64))
X = np.arange(1024, dtype=np.float32).reshape(16, 64)


class Recorder:
    """An allocator whose host buffers are misaligned on purpose."""

    def __init__(self, queue=None):
        self.queue, self.sizes, self.buffers = queue, [], []

    def __call__(self, nbytes):
        self.sizes.append(nbytes)
        if self.queue:
            import pyopencl as cl

            return cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, nbytes)
        buffer = np.full(nbytes + 1, 0xFF, np.uint8)
        self.buffers.append(weakref.ref(buffer))
        return memoryview(buffer)[1:]


@pytest.fixture(params=["cpu", "opencl"])
def recorded(request):
    """A context, and the sizes that it has allocated."""
    queue = request.getfixturevalue("opencl").backend.driver.queue if request.param == "opencl" else None
    recorder = Recorder(queue)
    return acl.Context(request.param, queue=queue, allocator=recorder), recorder.sizes


def chain(manager, length):
    group, tensors = MemoryGroup(manager), []
    for _ in range(length):
        tensors.append(group.manage(INFO))
        group.retire(*tensors[-2:-1])
    return group, tensors


def test_a_chain_of_layers_runs_in_two_tensors_and_allocates_no_more(recorded):
    context, sizes = recorded
    add = ArithmeticAddition().configure(INFO, INFO, context=context)
    add.run(X, X)
    sizes.clear()
    group, tensors = chain(context, 6)
    assert group.nbytes == 2 * INFO.nbytes
    for _ in range(2):
        with group:
            tensors[0].copy_from(X)
            for source, target in itertools.pairwise(tensors):
                add.run(source, source, out=target)
            assert_array_equal(tensors[-1].numpy(), 32 * X)
    assert [size // INFO.nbytes for size in sizes] == [2]


def test_groups_that_take_turns_share_a_block(recorded):
    context, sizes = recorded
    manager = MemoryManager(context)
    (first, ours), (second, theirs) = chain(manager, 2), chain(manager, 2)
    for group in (first, second, first):
        with group:
            assert len(sizes) == 1
    with first, second:
        ours[0].copy_from(X)
        theirs[0].copy_from(-X)
        assert_array_equal(ours[0].numpy(), X)
    assert len(sizes) == 2
    manager.clear()
    with first:
        assert len(sizes) == 3


@given(st.lists(st.tuples(st.integers(0, 300), st.sampled_from(["uint8", "int64"]), st.integers(0, 3)), max_size=12))
def test_tensors_that_are_alive_together_never_overlap(events):
    group, alive, pairs = MemoryGroup(), [], []
    for size, dtype, retired in events:
        tensor = group.manage(acl.TensorInfo((size,), dtype))
        pairs += [(tensor, other) for other in alive]
        alive.append(tensor)
        if retired < len(alive):
            group.retire(alive.pop(retired))
    with group:
        assert not any(np.shares_memory(first.numpy(), second.numpy()) for first, second in pairs)


def test_threads_take_turns_in_a_group():
    group, (first, second) = chain(None, 2)

    def double(seed):
        with group:
            first.copy_from(X + seed)
            return ArithmeticAddition()(first, first, out=second).numpy().copy()

    with ThreadPoolExecutor(4) as threads:
        assert_array_equal(list(threads.map(double, range(200))), [2 * (X + seed) for seed in range(200)])


def test_misuse_of_a_group_is_refused():
    group, (retired, tensor) = chain(None, 2)
    with pytest.raises(acl.Error, match="has no memory now"):
        ArithmeticAddition()(X, X, out=tensor)
    for stranger in (retired, acl.Tensor(X), MemoryGroup().manage(INFO)):
        with pytest.raises(acl.Error, match="cannot retire"):
            group.retire(stranger)
    with pytest.raises(acl.Error, match="only after an acquire"):
        group.release()
    with group, ThreadPoolExecutor(1) as other_thread:
        with pytest.raises(acl.Error, match="does not hold the group"):
            other_thread.submit(group.release).result()
        for action in (group.acquire, lambda: group.manage(INFO), lambda: group.retire(tensor)):
            with pytest.raises(acl.Error, match="until it is released"):
                action()
    with pytest.raises(acl.Error, match="memory_limit is 100"):
        chain(acl.Context(memory_limit=100), 2)[0].acquire()


def test_imported_host_memory_is_written_in_place():
    buffer = bytearray(INFO.nbytes)
    ArithmeticAddition()(X, X, out=acl.Tensor.import_memory(buffer, INFO))
    assert buffer == (2 * X).tobytes()
    with pytest.raises(acl.Error, match="has 8 bytes"):
        acl.Tensor.import_memory(bytearray(8), INFO)


def test_an_allocator_serves_weights_and_tensors(recorded):
    context, sizes = recorded
    weights = np.random.default_rng(0).standard_normal((512, 64), np.float32)
    layer = FullyConnectedLayer().configure(INFO, weights, context=context)
    assert max(sizes) >= weights.nbytes
    sizes.clear()
    result = layer.run(acl.Tensor(X / 1024).to(context))
    assert max(sizes) >= result.info.nbytes
    assert_allclose(result.numpy(), X.astype(float) / 1024 @ weights.T, atol=1e-4)


def test_an_allocators_buffer_is_aligned_and_let_go_with_its_tensor():
    recorder = Recorder()
    tensor = acl.Tensor.allocate(INFO, context=acl.Context(allocator=recorder))
    [buffer] = recorder.buffers
    assert tensor.numpy().ctypes.data % 64 == 0
    assert np.shares_memory(tensor.numpy(), buffer())
    del tensor
    gc.collect()
    assert buffer() is None


@pytest.mark.parametrize(
    ("allocator", "message"),
    [
        (lambda nbytes: bytearray(8), "returned 8 writable bytes"),
        (bytes, "read-only"),
        (lambda nbytes: None, "cannot use a NoneType"),
        (lambda nbytes: [].pop(), "the allocator raised IndexError"),
    ],
)
def test_a_bad_allocator_is_reported(allocator, message):
    with pytest.raises(acl.Error, match=message):
        acl.Tensor.allocate(INFO, context=acl.Context(allocator=allocator))


def test_a_bad_opencl_allocator_is_reported(opencl):
    import pyopencl as cl

    queue = opencl.backend.driver.queue
    with pytest.raises(acl.Error, match="needs queue="):
        acl.Context("opencl", allocator=Recorder(queue))
    for allocator, message in [
        (bytearray, "expected a pyopencl buffer"),
        (lambda nbytes: Recorder(queue)(8), "returned 8 bytes"),
        (Recorder(cl.CommandQueue(cl.Context([queue.device]))), "another OpenCL context"),
    ]:
        with pytest.raises(acl.Error, match=message):
            acl.Tensor.allocate(INFO, context=acl.Context("opencl", queue=queue, allocator=allocator))
