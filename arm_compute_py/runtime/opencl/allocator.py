"""Device memory from a user's own allocator."""

from typing import Any

from arm_compute_py.core.errors import Error
from arm_compute_py.runtime.backend import Allocator, allocate_with
from arm_compute_py.runtime.opencl.devices import pyopencl, require_own_process
from arm_compute_py.runtime.opencl.driver import Driver


class UserAllocatedDriver(Driver):
    """Pools nothing, since that is the allocator's business."""

    def __init__(self, queue: Any, allocator: Allocator) -> None:
        if queue is None:
            raise Error("an OpenCL allocator needs queue= too, a queue of the context that its buffers belong to")
        super().__init__(queue)
        self._user_allocator = allocator

    def allocate(self, nbytes: int, *, pooled: bool = False) -> Any:
        require_own_process()
        cl, size = pyopencl(), max(nbytes, 1)
        buffer = allocate_with(self._user_allocator, size)
        if not isinstance(buffer, cl.MemoryObjectHolder):
            raise Error(f"the allocator returned a {type(buffer).__name__}, expected a pyopencl buffer")
        if buffer.size < size:
            raise Error(f"the allocator returned {buffer.size:,} bytes, expected at least {size:,}")
        if buffer.get_info(cl.mem_info.CONTEXT) != self.context:
            raise Error("the allocator returned a buffer of another OpenCL context, expected one of the queue's")
        return buffer
