"""The one rounding rule in NumPy, apart from the library's own code for it."""

import numpy as np

from arm_compute_py.core.data_types import Array, DataType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.runtime.tensor import Tensor


def parameters(quantization: QuantizationInfo, rank: int) -> tuple[Array, Array]:
    """The float32 scales and the zero points, which broadcast to a tensor of that rank."""
    shape = [-1 if axis == quantization.axis % rank else 1 for axis in range(rank)] if quantization.per_channel else []
    return np.array(quantization.scales, np.float32).reshape(shape), np.reshape(quantization.zero_points, shape)


def described(x: Tensor) -> QuantizationInfo:
    if x.info.quantization is None:
        raise TypeError(f"{x} is not quantized")
    return x.info.quantization


def centred(x: Tensor) -> Array:
    """Less its zero points, as float64."""
    return np.asarray(x.numpy().astype(np.float64) - parameters(described(x), len(x.shape))[1])


def dequantize(x: Tensor) -> Array:
    return np.asarray(centred(x).astype(np.float32) * parameters(described(x), len(x.shape))[0])


def from_steps(steps: Array, dtype: DataType, zero_point: int | Array) -> Array:
    """Rounded to nearest even, plus the zero point, and clamped. A NaN gives the lowest."""
    limits = np.iinfo(dtype)
    whole = np.nan_to_num(np.rint(steps).astype(np.float64) + zero_point, nan=limits.min)
    return np.asarray(np.clip(whole, limits.min, limits.max), dtype)


def quantize(real: Array, dtype: DataType, quantization: QuantizationInfo) -> Array:
    scales, zero_points = parameters(quantization, real.ndim)
    with np.errstate(all="ignore"):
        return from_steps(real.astype(np.float32) * (np.float32(1) / scales), dtype, zero_points)
