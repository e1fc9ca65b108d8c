"""ONNX's tensors and their descriptions."""

from pathlib import Path
from typing import Any

import onnx

from arm_compute_py.core.errors import Error
from arm_compute_py.core.tensor_info import TensorInfo
from arm_compute_py.core.view import View


def read_constant(tensor: Any, folder: Path) -> View:
    """The onnx package keeps external weights to the model's own folder."""
    try:
        return View.adopting(onnx.numpy_helper.to_array(tensor, base_dir=str(folder)))
    except (ValueError, TypeError, KeyError, onnx.checker.ValidationError) as error:
        raise Error(f"cannot be read: {error}") from error


def read_info(described: Any) -> TensorInfo | None:
    """None where the model leaves the type or the rank open."""
    tensor = described.type.tensor_type
    if not tensor.HasField("shape") or tensor.elem_type not in onnx.helper.get_all_tensor_dtypes():
        return None
    shape = [
        axis.dim_value
        if axis.HasField("dim_value") and axis.dim_value >= 0
        else axis.dim_param or f"{described.name}:{index}"
        for index, axis in enumerate(tensor.shape.dim)
    ]
    return TensorInfo(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
