"""Element types, which are NumPy's."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from arm_compute_py.core.errors import Error

Array: TypeAlias = NDArray[Any]
DataType: TypeAlias = np.dtype[Any]

BOOL: DataType = np.dtype("bool")
FLOAT16: DataType = np.dtype("float16")
FLOAT32: DataType = np.dtype("float32")
FLOAT64: DataType = np.dtype("float64")
INT8: DataType = np.dtype("int8")
INT32: DataType = np.dtype("int32")
INT64: DataType = np.dtype("int64")
UINT8: DataType = np.dtype("uint8")

INTEGER_TYPES = frozenset(np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64))
DATA_TYPES = INTEGER_TYPES | {np.dtype(name) for name in ("bool", "float16", "float32", "float64")}


def data_type(spelling: DTypeLike) -> DataType:
    """The element type that a name or a NumPy type stands for."""
    if isinstance(spelling, str) and spelling == "bfloat16":
        import ml_dtypes

        spelling = ml_dtypes.bfloat16
    try:
        dtype = np.dtype(spelling)
    except TypeError as error:
        raise Error(f"{spelling!r} is not a data type") from error
    if dtype not in DATA_TYPES and not is_bfloat16(dtype):
        raise Error(f"data type {dtype} is not supported, expected bool, an integer or a float in native byte order")
    return dtype


def is_bfloat16(dtype: DataType) -> bool:
    """That type is ml_dtypes's, and NumPy does not count it as a float."""
    return dtype.kind == "V" and dtype.name == "bfloat16"


def is_half(dtype: DataType) -> bool:
    return dtype == FLOAT16 or is_bfloat16(dtype)


def contiguous_array(array: Array) -> Array:
    """The array as kernels take it: in C order and aligned. It is copied only if it is not."""
    return np.require(np.asarray(array), requirements=["C", "A"])
