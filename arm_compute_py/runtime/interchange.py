"""Other libraries' arrays, through NumPy's array protocols and DLPack, with no copy."""

import ctypes
from contextlib import suppress
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array, data_type, is_bfloat16
from arm_compute_py.core.errors import Error

# From dlpack.h: kinds of device, kinds of element, and where in each kind of capsule that of its elements is.
DL_CPU, DL_OPENCL = 1, 4
DL_UINT, DL_BFLOAT = 1, 4
TYPE_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}
REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class ExportError(Error, BufferError):
    """DLPack's consumers expect a BufferError."""


def host_array(value: Any, name: str) -> Array:
    """Over the value's own memory, if it has any."""
    try:
        return _converted(value)
    except REFUSALS as error:
        raise Error(f"{name} is not an array on the host: {error}") from error


def shared_array(value: Any, name: str) -> Array:
    """For writing to, so never a copy."""
    try:
        if not hasattr(value, "__dlpack__"):
            return np.asarray(value, copy=False)
        array = _from_dlpack(value)
    except REFUSALS as error:
        reason = f": {error}" if hasattr(value, "__dlpack__") else ""  # NumPy's own is advice on its version 2
        raise Error(f"{name} is a {type(value).__name__}, expected an array or a Tensor to write to{reason}") from error
    if array.flags.writeable:
        return array
    # Before version 1, DLPack could not say that memory is writable.
    own = host_array(value, name)
    return own if np.may_share_memory(own, array) else array


def to_dlpack(array: Array, **options: Any) -> Any:
    """A capsule. The options are those of `__dlpack__`, of which older NumPy lacks some."""
    given = {name: value for name, value in options.items() if value is not None}
    is_disguised = is_bfloat16(array.dtype)
    try:
        capsule = (array.view(np.uint16) if is_disguised else array).__dlpack__(**given)
    except BufferError as error:
        raise ExportError(f"the tensor cannot be exported: {error}") from error
    if is_disguised:
        _type_code(capsule).value = DL_BFLOAT
    return capsule


def _converted(value: Any) -> Array:
    if not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    if hasattr(value, "__array__"):
        # That is quicker, but PyTorch refuses it for a type that NumPy lacks.
        with suppress(TypeError):
            return np.asarray(value)
    return _from_dlpack(value)


def _from_dlpack(value: Any) -> Array:
    producer = _Producer(value)
    array = np.from_dlpack(producer)
    return array.view(data_type("bfloat16")) if producer.was_bfloat16 else array


class _Producer:
    """Passes bfloat16 off as uint16, since NumPy's DLPack does not know it."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self.was_bfloat16 = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._source.__dlpack__(**options)
        code = _type_code(capsule)
        if code.value == DL_BFLOAT:
            code.value, self.was_bfloat16 = DL_UINT, True
        return capsule


def _type_code(capsule: Any) -> ctypes.c_uint8:
    name = _capsule_name(capsule)
    if name not in TYPE_CODE_OFFSETS:
        raise BufferError(f"its capsule is named {name!r}, expected an unused DLPack tensor")
    return ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + TYPE_CODE_OFFSETS[name])
