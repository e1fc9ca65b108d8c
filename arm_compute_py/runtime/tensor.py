"""Data with its description, on the host or on a device."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from arm_compute_py.core.block_formats import counting_numbers, describe_array
from arm_compute_py.core.data_types import Array, DataType, is_bfloat16
from arm_compute_py.core.errors import Error, out_of_memory, require_instance
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.backend import Data, DeviceArray
from arm_compute_py.runtime.context import Context, given_or_default
from arm_compute_py.runtime.interchange import DL_CPU, DL_OPENCL, ExportError, host_array, to_dlpack

ON_A_DEVICE = "the tensor is on an OpenCL device, so the host can only have a copy: call its .numpy(), or .map() it"


class Tensor:
    """Wraps an array of any strides without a copy. A run that is given Tensors returns Tensors, on its device.

    It takes and gives DLPack and the array protocol, so `Tensor(x)` and `torch.from_dlpack(tensor)` share memory.
    """

    def __init__(self, array: ArrayLike | DeviceArray, *, quantization: QuantizationInfo | None = None) -> None:
        self.data: Data = array if isinstance(array, DeviceArray) else host_array(array, "the tensor's data")
        self.info = TensorInfo.of_stored(self.data.shape, self.data.dtype, quantization)

    @classmethod
    def allocate(cls, info: TensorInfo, *, context: Context | None = None) -> "Tensor":
        """Uninitialized memory on the context's device."""
        require_instance("info", info, TensorInfo)
        data = given_or_default(context).backend.empty(info.stored_shape, info.dtype)
        return cls(data, quantization=info.quantization)

    @classmethod
    def import_memory(cls, memory: Any, info: TensorInfo | None = None, *, context: Context | None = None) -> "Tensor":
        """Wrap the first bytes of a host buffer, or for an OpenCL context a pyopencl buffer or array, with no copy."""
        if info is not None:
            require_instance("info", info, TensorInfo)
        data = given_or_default(context).backend.import_memory(memory, info)
        return cls(data, quantization=info.quantization if info else None)

    @property
    def shape(self) -> Shape:
        return counting_numbers(self.data.shape, self.data.dtype)

    @property
    def dtype(self) -> DataType:
        return self.info.dtype

    def __getitem__(self, key: Any) -> "Tensor":
        """A sub-tensor that shares this one's memory, by integers and slices."""
        indices = key if isinstance(key, tuple) else (key,)
        if not all(index is Ellipsis or isinstance(index, int | np.integer | slice) for index in indices):
            raise Error(f"index {key!r} would make a copy, expected integers and slices")
        if self.info.quantization and self.info.quantization.per_channel:
            raise Error("a tensor with a scale for each channel has no sub-tensors")
        if self.dtype.names and _cuts_last_axis(indices, len(self.shape)):
            raise Error(f"index {key!r} cuts the rows of {self.info}, expected whole rows of blocks")
        try:
            # The ellipsis keeps a single element a view.
            part = self.data[indices if Ellipsis in indices else (*indices, ...)]
        except (IndexError, TypeError, ValueError) as error:
            raise Error(f"index {key!r} does not fit {self.info}: {error}") from error
        return Tensor(part, quantization=self.info.quantization)

    def __iter__(self) -> Any:
        return (self[index] for index in range(self.shape[0]))

    def numpy(self) -> Array:
        """The array itself on the host, and a copy from a device."""
        try:
            return self.data.read() if isinstance(self.data, DeviceArray) else self.data
        except MemoryError as error:
            raise out_of_memory(error) from error

    def map(self) -> AbstractContextManager[Array]:
        """`with tensor.map() as array` reads and writes the tensor in place, with no copy where memory is unified.

        The array must not be used after the block, and no plan may use the tensor during it.
        """
        return self.data.map() if isinstance(self.data, DeviceArray) else nullcontext(self.data)

    def to_pyopencl(self) -> Any:
        """A pyopencl array over the same buffer, on the context's queue."""
        if not isinstance(self.data, DeviceArray):
            raise Error("the tensor is on the host, expected one on an OpenCL device")
        return self.data.to_pyopencl()

    def to(self, context: Context) -> "Tensor":
        """A copy on that context's device."""
        copy = Tensor.allocate(self.info, context=context)
        copy.copy_from(self.numpy())
        return copy

    def copy_from(self, array: ArrayLike) -> None:
        source = host_array(array, "the array")
        if (source.shape, source.dtype) != (self.data.shape, self.dtype):
            raise Error(f"the array is {describe_array(source)}, expected {self.info}")
        if isinstance(self.data, DeviceArray):
            self.data.write(source)
        elif not self.data.flags.writeable:
            raise Error("the tensor wraps a read-only array")
        else:
            self.data[...] = source

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False and isinstance(self.data, DeviceArray):
            raise ValueError(ON_A_DEVICE)  # as the protocol asks
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DL_OPENCL if isinstance(self.data, DeviceArray) else DL_CPU, 0

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """From a device, only a consumer that asks for the CPU gets anything: a copy."""
        if isinstance(self.data, DeviceArray) and (dl_device != (DL_CPU, 0) or copy is False):
            raise ExportError(ON_A_DEVICE)
        return to_dlpack(self.numpy(), stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)

    def __repr__(self) -> str:
        return f"<Tensor {self.info}>"


def _cuts_last_axis(indices: tuple[Any, ...], rank: int) -> bool:
    given = [index for index in indices if index is not Ellipsis]
    reaches_it = len(given) >= rank or Ellipsis in indices[:-1]
    return reaches_it and given[-1:] != [slice(None)]


def as_operand(value: Any, name: str = "an operand") -> Array | Tensor | None:
    """Python's own floats become float32."""
    if value is None or isinstance(value, np.ndarray | Tensor):
        return value
    array = host_array(value, name)
    if array.dtype.kind not in "biuf" and not is_bfloat16(array.dtype):
        raise Error(f"{name} is a {type(value).__name__}, expected an array or a Tensor")
    is_pythons = array.dtype == np.float64 and array.flags.owndata and not hasattr(value, "dtype")
    return array.astype(np.float32) if is_pythons else array


def constant_view(value: Any) -> View | None:
    """A copy of an array or a Tensor, for a plan to keep."""
    operand = as_operand(value)
    if isinstance(operand, Tensor):
        return View.of_array(operand.numpy(), operand.info.quantization)
    return None if operand is None else View.of_array(operand)
