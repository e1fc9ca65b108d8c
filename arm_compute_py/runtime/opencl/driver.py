"""One in-order command queue, and what everything that runs on it shares."""

import importlib
import threading
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error
from arm_compute_py.core.library import Library, ffi, native_module
from arm_compute_py.runtime.cache import RecentlyUsed
from arm_compute_py.runtime.opencl.devices import Owner, describe, pyopencl, reporting, require_own_process
from arm_compute_py.runtime.opencl.staging import Staging

# Kernels assume that a tensor starts at least where a float16 vector may.
MIN_ALIGNMENT = 128
CACHED_PROGRAMS = 2048
# Larger buffers go back to the driver at once, and so does everything when this many are idle.
MAX_POOLED_BYTES = 256 << 20
MAX_IDLE_BUFFERS = 64


class Driver(Owner):
    """The queue's order is the only synchronization: memory can be reused as soon as its last use is enqueued."""

    def __init__(self, queue: Any) -> None:
        cl = pyopencl()
        require_own_process()
        if not isinstance(queue, cl.CommandQueue):
            raise Error(f"queue is a {type(queue).__name__}, expected a pyopencl.CommandQueue")
        if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
            raise Error("the queue runs its commands out of order, expected an in-order queue")
        self.queue = queue
        self.lock = threading.RLock()
        """Held to enqueue anything. NVIDIA's driver crashes if threads enqueue on one queue at once."""
        self.context = queue.context
        self.device = describe(queue.device)
        self.alignment: int = max(queue.device.mem_base_addr_align // 8, MIN_ALIGNMENT)
        self.staging = Staging(queue, self.lock, has_unified_memory=self.device.has_unified_memory)
        self.programs: RecentlyUsed[Any] = RecentlyUsed(CACHED_PROGRAMS)

        # Only such buffers can be mapped without a copy on a Mali.
        host_visible = cl.mem_flags.ALLOC_HOST_PTR if self.device.has_unified_memory else 0
        tools = importlib.import_module("pyopencl.tools")
        # It touches each buffer, so that a lack of memory shows here and not in some later launch.
        self._allocator = tools.ImmediateAllocator(queue, cl.mem_flags.READ_WRITE | host_visible)
        self._pool = tools.MemoryPool(self._allocator)

    @cached_property
    def profiling_queue(self) -> Any:
        """Apart from the usual one, since profiling slows every launch and hangs some drivers."""
        cl = pyopencl()
        return cl.CommandQueue(self.context, self.queue.device, cl.command_queue_properties.PROFILING_ENABLE)

    def allocate(self, nbytes: int, *, pooled: bool = False) -> Any:
        """A pyopencl buffer. One that is `pooled` is reused after it is dropped, which is quicker than a new one."""
        require_own_process()
        if nbytes > self.device.max_allocation_bytes:
            raise Error(
                f"cannot allocate {nbytes:,} bytes: the device's largest buffer is {self.device.max_allocation_bytes:,}"
            )
        size = max(nbytes, 1)
        with self.lock, reporting(f"allocate {nbytes:,} bytes on {self.device.name}"):
            if (
                self._pool.held_blocks > MAX_IDLE_BUFFERS
                or self._pool.managed_bytes - self._pool.active_bytes > MAX_POOLED_BYTES
            ):
                self._pool.free_held()
            return self._pool.allocate(size) if pooled and size <= MAX_POOLED_BYTES else self._allocator(size)


@cache
def shared_driver(device: Any) -> Driver:
    """Contexts on one device share a queue, so that Tensors pass between them and programs are built once."""
    cl = pyopencl()
    with reporting(f"open {device.name.strip()}"):
        return Driver(cl.CommandQueue(cl.Context([device])))


@cache
def native_api() -> Any:
    """The entry points of the loader that pyopencl's extension module was linked to, which may be its private one."""
    library = Library(Path(pyopencl()._cl.__file__))
    return native_module("replay").OpenClApi(
        lambda name: int(ffi().cast("uintptr_t", library.function(name, "void *")))
    )
