"""ONNX's tensors and their descriptions."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import DATA_TYPES, Array, DataType
from arm_compute_py.core.errors import Error
from arm_compute_py.core.stored import StoredConstant
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.onnx.file import RawData
from arm_compute_py.graph.importers.onnx.messages import SparseTensorProto, TensorProto

OWN_NAMES = {"float32": "FLOAT", "float64": "DOUBLE"}
TYPE_CODES = {dtype: TensorProto.DataType.Value(OWN_NAMES.get(dtype.name, dtype.name.upper())) for dtype in DATA_TYPES}
ELEMENT_TYPES = {code: dtype for dtype, code in TYPE_CODES.items()}
# Where quantizers and exporters put scales, zero points and shapes.
NUMBER_FIELDS = {"float32": "float_data", "int64": "int64_data"} | dict.fromkeys(
    ("int8", "uint8", "int32"), "int32_data"
)
MAX_SPARSE_BYTES = 2**30


def type_name(code: int) -> str:
    return next((name.lower() for name, number in TensorProto.DataType.items() if number == code), str(code))


def element_type(code: int) -> DataType:
    if code not in ELEMENT_TYPES:
        raise Error(f"the type {type_name(code)} is not supported")
    return ELEMENT_TYPES[code]


def read_constant(tensor: Any, folder: Path | None, raw_data: RawData | None = None) -> View:
    if isinstance(tensor, SparseTensorProto):
        return View.adopting(_densified(tensor, folder))
    if raw_data is None or not _is_whole_and_inside(tensor):
        return View.adopting(_read_array(tensor, folder))
    info = TensorInfo(tensor.dims, element_type(tensor.data_type))
    _require_size(info, raw_data.nbytes)
    run = range(raw_data.start, raw_data.start + info.nbytes)
    return replace(View.of_info(info), storage=StoredConstant(raw_data.file, [run], info.dtype))


def _is_whole_and_inside(tensor: Any) -> bool:
    return tensor.data_location != tensor.EXTERNAL and not tensor.HasField("segment")


def _require_size(info: TensorInfo, nbytes: int) -> None:
    if nbytes != info.nbytes:
        raise Error(f"cannot be read: it has {nbytes:,} bytes, expected {info.nbytes:,} for {info}")


def _read_array(tensor: Any, folder: Path | None) -> Array:
    info = TensorInfo(tensor.dims, element_type(tensor.data_type))
    View.of_info(info)  # checks the limits before any reading
    contents = None
    if tensor.HasField("raw_data"):
        contents = np.frombuffer(tensor.raw_data, np.uint8)
    elif field := NUMBER_FIELDS.get(info.dtype.name):
        contents = np.array(getattr(tensor, field)).astype(info.dtype).view(np.uint8)
    if contents is None or not _is_whole_and_inside(tensor):
        return _read_other_encoding(tensor, folder)
    _require_size(info, contents.nbytes)
    return contents.view(info.dtype).reshape(info.static_shape)


def _read_other_encoding(tensor: Any, folder: Path | None) -> Array:
    """The onnx package keeps external weights to the model's own folder."""
    import onnx

    if folder is None and tensor.data_location == tensor.EXTERNAL:
        raise Error("is external, which needs the model's path rather than its bytes")
    try:
        return onnx.numpy_helper.to_array(tensor, base_dir=str(folder))
    except (ValueError, TypeError, KeyError, onnx.checker.ValidationError) as error:
        raise Error(f"cannot be read: {error}") from error


def _densified(tensor: Any, folder: Path | None) -> Array:
    values, indices = _read_array(tensor.values, folder), _read_array(tensor.indices, folder)
    info = TensorInfo(tensor.dims, values.dtype)
    if info.nbytes > MAX_SPARSE_BYTES:
        raise Error(f"a sparse tensor of {info} is over the limit of {MAX_SPARSE_BYTES >> 30} GiB")
    dense = np.zeros(math.prod(info.static_shape), values.dtype)
    try:
        dense[np.ravel_multi_index(indices.T, info.static_shape) if indices.ndim == 2 else indices] = values
        return dense.reshape(info.static_shape)
    except (ValueError, TypeError, IndexError) as error:
        raise Error(f"cannot be read: {error}") from error


def read_info(described: Any) -> TensorInfo | None:
    """None where the model leaves the type or the rank open."""
    if (kind := described.type.WhichOneof("value")) not in (None, "tensor_type"):
        raise Error(f"the type {kind.removesuffix('_type')} is not supported, expected a tensor")
    tensor = described.type.tensor_type
    if not (tensor.elem_type and tensor.HasField("shape")):
        return None
    shape = [
        axis.dim_value
        if axis.HasField("dim_value") and axis.dim_value >= 0
        else str(axis.dim_param or f"{described.name}:{index}")
        for index, axis in enumerate(tensor.shape.dim)
    ]
    return TensorInfo(shape, element_type(tensor.elem_type))


def type_proto(view: View | None) -> Any:
    import onnx

    if view is None:
        return onnx.TypeProto()
    return onnx.helper.make_tensor_type_proto(onnx.helper.np_dtype_to_tensor_dtype(view.dtype), view.shape)
