"""What any Function does with quantized and 16-bit float operands, unless it sees to them itself."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32, UINT8, DataType, data_type, is_half
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program, Result, Truncated


def widen_operands(program: Program, names: Iterable[str], operands: Sequence[View | None]) -> list[View | None]:
    if not any(view and NarrowType.of(view) for view in operands):
        return list(operands)
    x, weights, *_ = (view.quantization if view else None for view in (*operands, None))
    widened = []
    for name, view in zip(names, operands, strict=True):
        with naming(name):
            described = as_bias(view, x.scales[0], weights) if name == "bias" and x else view
            kind = described and NarrowType.of(described)
            widened.append(program.widen(view, kind) if view and kind else view)
    return widened


def as_bias(bias: View | None, input_scale: float, weights: QuantizationInfo | None) -> View | None:
    """Plain int32 counts in steps of the input's scale times the weights', which groups may share."""
    if not (bias and weights) or bias.dtype != INT32 or bias.quantization:
        return bias
    scales = np.float32(input_scale) * np.array(weights.scales, np.float32)
    repeats = max(bias.shape[-1] // scales.size, 1) if weights.per_channel and bias.rank else 1
    return replace(bias, quantization=QuantizationInfo(scales.tolist() * repeats, axis=-1))


def leading_type(operands: Sequence[View | None]) -> NarrowType | None:
    """That of the first operand that stands for real numbers, other than a float32 scalar. None is float32."""
    for view in filter(None, operands):
        if (kind := NarrowType.of(view)) or (view.dtype == FLOAT32 and view.rank):
            return kind
    return None


def result_type(
    leading: NarrowType | None,
    dtype: str | None,
    quantization: QuantizationInfo | None,
    default_quantization: Callable[[DataType], QuantizationInfo | None] = lambda dtype: None,
) -> NarrowType | None:
    """From what a Function's attributes ask for, or else like the leading operand. None is float32."""
    leading = None if leading and leading.is_per_channel and not quantization else leading
    inherited = leading.dtype if leading and (leading.quantization or not quantization) else None
    chosen = data_type(dtype) if dtype else inherited or (UINT8 if quantization else FLOAT32)
    if quantization is None and chosen.kind in "iu":
        own = leading.quantization if leading and leading.dtype == chosen else None
        if not (quantization := default_quantization(chosen) or own):
            raise Error(f"output_dtype is {chosen}, which needs an output_quantization")
    if not (quantization or chosen == FLOAT32 or is_half(chosen)):
        raise Error(f"output_dtype is {chosen}, expected float32, float16, bfloat16 or an integer")
    return NarrowType(chosen, quantization) if quantization or chosen != FLOAT32 else None


def narrowed(program: Program, result: Result, kind: NarrowType | None) -> Result:
    """Only floats are narrowed: indices, counts and truth values stay."""
    if kind is None or not is_real(result):
        return result
    if isinstance(result, Truncated):
        return replace(result, view=narrow(program, result.view, kind))
    return narrow(program, result, kind)


def is_real(result: Result) -> bool:
    return (result.view if isinstance(result, Truncated) else result).dtype == FLOAT32


def can_move(operands: Sequence[View | None]) -> bool:
    """Whether all that stand for real numbers are of one type, whose elements can go as they are."""
    kinds = {NarrowType.of(view) for view in operands if view and (NarrowType.of(view) or view.dtype == FLOAT32)}
    return len(kinds) <= 1 and all(kind.is_moved_as_is for kind in kinds if kind)


def tagged(result: Result, kind: NarrowType | None) -> Result:
    if kind and isinstance(result, View) and result.dtype == kind.dtype:
        return replace(result, quantization=kind.quantization)
    return result
