"""Arrays in OpenCL buffers."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array, DataType, contiguous_array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.core.view import Resident, View
from arm_compute_py.runtime.backend import DeviceArray
from arm_compute_py.runtime.opencl.devices import Owner, pyopencl, reporting, require_own_process
from arm_compute_py.runtime.opencl.driver import Driver


class OpenClArray(DeviceArray, Owner):
    """A view of a buffer. `copy` enqueues a strided copy between two such views."""

    def __init__(self, driver: Driver, copy: Callable[[View, View], None], buffer: Any, layout: View) -> None:
        self.driver = driver
        self.buffer = buffer
        self.view = replace(layout, storage=Resident(buffer.size, buffer))
        self.shape, self.dtype = layout.shape, layout.dtype
        self.byte_offset = layout.offset * layout.dtype.itemsize
        self.is_runnable = layout.is_contiguous and self.byte_offset % driver.alignment == 0
        """Whether a plan's kernels can use it as it lies."""
        self._copy = copy

    @classmethod
    def empty(cls, driver: Driver, copy: Callable[[View, View], None], shape: Shape, dtype: DataType) -> "OpenClArray":
        layout = View.empty(shape, dtype)
        return cls(driver, copy, driver.allocate(layout.storage.nbytes, pooled=True), layout)

    def __getitem__(self, key: Any) -> "OpenClArray":
        indices = key if isinstance(key, tuple) else (key,)
        np.broadcast_to(False, self.shape)[indices]  # NumPy raises IndexError for what does not fit
        if Ellipsis in indices:
            place = indices.index(Ellipsis)
            indices = (*indices[:place], *[slice(None)] * (len(self.shape) - len(indices) + 1), *indices[place + 1 :])
        return OpenClArray(self.driver, self._copy, self.buffer, self.view[indices])

    def read(self) -> Array:
        array = np.empty(self.shape, self.dtype)
        if not self.view.is_contiguous:
            return self.copied().read()
        if array.size:
            require_own_process()
            with self.driver.lock, reporting("read a tensor"):
                pyopencl().enqueue_copy(self.driver.queue, array, self.buffer, src_offset=self.byte_offset)
        return array

    def write(self, array: Array) -> None:
        if not self.view.is_contiguous:
            staging = self.empty_like()
            staging.write(array)
            self.assign(staging)
        elif array.size:
            require_own_process()
            with self.driver.lock, reporting("write a tensor"):
                pyopencl().enqueue_copy(
                    self.driver.queue, self.buffer, contiguous_array(array), dst_offset=self.byte_offset
                )

    @contextmanager
    def map(self) -> Iterator[Array]:
        if not self.view.size:
            yield np.empty(self.shape, self.dtype)
            return
        require_own_process()
        cl, size = pyopencl(), self.dtype.itemsize
        first, last = self.view.extremes
        flags = cl.map_flags.READ | cl.map_flags.WRITE
        with self.driver.lock, reporting("map a tensor"):
            span, _ = cl.enqueue_map_buffer(
                self.driver.queue, self.buffer, flags, first * size, last - first + 1, self.dtype
            )
        try:
            strides = [stride * size for stride in self.view.strides]
            yield np.ndarray(self.shape, self.dtype, span, self.byte_offset - first * size, strides)
        finally:
            with self.driver.lock:
                span.base.release(self.driver.queue)

    def to_pyopencl(self) -> Any:
        require_own_process()
        strides = tuple(stride * self.dtype.itemsize for stride in self.view.strides)
        array_type = importlib.import_module("pyopencl.array").Array
        return array_type(
            self.driver.queue, self.shape, self.dtype, data=self.buffer, offset=self.byte_offset, strides=strides
        )

    def empty_like(self) -> "OpenClArray":
        return OpenClArray.empty(self.driver, self._copy, self.shape, self.dtype)

    def copied(self) -> "OpenClArray":
        """A contiguous copy."""
        copy = self.empty_like()
        copy.assign(self)
        return copy

    def assign(self, source: "OpenClArray") -> None:
        if self.view.size:
            self._copy(source.view, self.view)
