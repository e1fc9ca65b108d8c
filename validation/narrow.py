"""What a Function must give for quantized and 16-bit float operands, from its reference for floats."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32, UINT8, Array, DataType, data_type, is_half
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ActivationLayer, LogSoftmaxLayer, SoftmaxLayer
from arm_compute_py.runtime.tensor import Tensor
from arm_compute_py.validation.blocks import decode
from arm_compute_py.validation.registry import expected_outputs, references
from arm_compute_py.validation.rounding import dequantize, described, quantize
from arm_compute_py.validation.tolerances import Expected

Operands: TypeAlias = Sequence[Array | Tensor | None]
IntegerRule: TypeAlias = Callable[..., Expected | None]

# The scale and the zero point that TFLite fixes for each type.
PROBABILITIES = {"uint8": (1 / 256, 0), "int8": (1 / 256, -128), "int16": (1 / 32768, 0)}
LOGARITHMS = {"uint8": (1 / 16, 255), "int8": (1 / 16, 127)}
TANGENTS = {"uint8": (1 / 128, 128), "int8": (1 / 128, 0), "int16": (1 / 32768, 0)}

_integer_rules: dict[type, IntegerRule] = {}


class Format(NamedTuple):
    dtype: DataType
    quantization: QuantizationInfo | None = None


def integer_rule(*kinds: type[Function]) -> Callable[[IntegerRule], IntegerRule]:
    """Declares `compute(function, *operands)` as the exact result of these Functions and their subclasses.

    Quantized operands arrive as Tensors. Where it gives None, the result need only be within a step.
    """

    def register(compute: IntegerRule) -> IntegerRule:
        _integer_rules.update(dict.fromkeys(kinds, compute))
        return compute

    return register


def expected_in_any_types(function: Function, operands: Operands) -> list[Expected]:
    """The reference of a Function that sees to its own types gets quantized operands as Tensors, and blocks."""
    if function.narrow_types != "own":
        operands = [decode(one) if isinstance(one, np.ndarray) and one.dtype.names else one for one in operands]
    only_integers = all(np.asarray(one).dtype.kind in "iu" for one in operands if one is not None)
    is_narrow = (
        function.output_quantization or (function.output_dtype and not only_integers) or any(map(_is_narrow, operands))
    )
    if function.narrow_types == "own" or not is_narrow:
        return expected_outputs(function, operands)
    references()
    rule = next((_integer_rules[kind] for kind in type(function).__mro__ if kind in _integer_rules), None)
    if rule and (exact := rule(function, *operands)):
        return [exact]
    return [rounded(one, result_format(function, operands)) for one in real_outputs(function, operands)]


def real_outputs(function: Function, operands: Operands) -> list[Expected]:
    """Of the real numbers that the operands stand for."""
    reals = [dequantize(one) if isinstance(one, Tensor) else one for one in operands]
    for index, (name, bias) in enumerate(zip(operand_names(function), operands, strict=False)):
        if name == "bias" and isinstance(bias, np.ndarray) and bias.dtype == INT32:
            reals[index] = bias * np.resize(product_scales(*operands[:2]), bias.shape)
    return expected_outputs(replace(function, output_quantization=None, output_dtype=None), reals)


def operand_names(function: Function) -> list[str]:
    return list(inspect.signature(function.lower).parameters)[1:]


def product_scales(x: Any, weights: Any) -> Array:
    return np.float32(described(x).scales[0]) * np.array(described(weights).scales, np.float32)


def rounded(real: Expected, result: Format) -> Expected:
    """Within a step, unless the values are exact. Indices, counts and truth values stay as they are."""
    if real.values.dtype.kind != "f":
        return real
    if result.quantization is None:
        return replace(real, dtype=result.dtype)
    return Expected(quantize(real.values, result.dtype, result.quantization), steps=min(real.terms, 1))


def result_format(function: Function, operands: Operands) -> Format:
    """What the attributes ask for, or else that of the first operand that stands for real numbers."""
    reals = [one for one in operands if one is not None and (_is_narrow(one) or (one.dtype == FLOAT32 and one.shape))]
    first = reals[0] if reals and function.narrow_types != "widen_inputs" else np.zeros(1, FLOAT32)
    own = described(first) if isinstance(first, Tensor) else None
    asked = data_type(function.output_dtype) if function.output_dtype else None
    if function.output_quantization:
        return Format(asked or (first.dtype if own else UINT8), function.output_quantization)
    dtype = asked or (FLOAT32 if own and own.per_channel else first.dtype)
    return Format(dtype, _fixed_quantization(function, dtype) or own) if dtype.kind in "iu" else Format(dtype)


def _is_narrow(operand: Array | Tensor | None) -> bool:
    return isinstance(operand, Tensor) or (operand is not None and is_half(operand.dtype))


def _fixed_quantization(function: Function, dtype: DataType) -> QuantizationInfo | None:
    match function:
        case LogSoftmaxLayer():
            return QuantizationInfo(*LOGARITHMS[dtype.name])
        case SoftmaxLayer() | ActivationLayer("logistic" | "sigmoid"):
            return QuantizationInfo(*PROBABILITIES[dtype.name])
        case ActivationLayer("tanh"):
            scale, zero_point = TANGENTS[dtype.name]
            return QuantizationInfo(scale * abs(function.alpha or 1), zero_point)
    return None
