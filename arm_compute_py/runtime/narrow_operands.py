"""What any Function does with quantized and float16 operands, unless it sees to them itself."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from arm_compute_py.core.data_types import FLOAT16, FLOAT32, INT32, UINT8, data_type
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program, Result, Truncated


def widen_operands(program: Program, names: Iterable[str], operands: Sequence[View | None]) -> list[View | None]:
    if not any(view and (view.quantization or view.dtype == FLOAT16) for view in operands):
        return list(operands)
    widened = []
    for name, view in zip(names, operands, strict=True):
        with naming(name):
            kind = NarrowType.of(_as_bias(view, operands) if name == "bias" else view) if view else None
            widened.append(program.widen(view, kind) if view and kind else view)
    return widened


def _as_bias(bias: View, operands: Sequence[View | None]) -> View:
    """Plain int32 counts in steps of the input's scale times the weights'."""
    x, weights, *_ = (view.quantization if view else None for view in (*operands, None))
    if bias.dtype != INT32 or bias.quantization or not (x and weights):
        return bias
    scales = np.float32(x.scales[0]) * np.array(weights.scales, np.float32)
    return replace(bias, quantization=QuantizationInfo(scales.tolist(), axis=-1))


def leading_type(operands: Sequence[View | None]) -> NarrowType | None:
    """That of the first operand that stands for real numbers. None is float32."""
    for view in filter(None, operands):
        if (kind := NarrowType.of(view)) or view.dtype == FLOAT32:
            return kind
    return None


def result_type(
    leading: NarrowType | None, dtype: str | None, quantization: QuantizationInfo | None
) -> NarrowType | None:
    """From what a Function's attributes ask for, or else like the leading operand."""
    if dtype is None and quantization is None:
        return None if leading and leading.is_per_channel else leading
    is_quantized = leading is not None and leading.quantization is not None
    chosen = data_type(dtype) if dtype else leading.dtype if leading and is_quantized else UINT8
    if chosen.kind != "f" and quantization is None:
        raise Error(f"output_dtype is {chosen}, which needs an output_quantization")
    if chosen.itemsize == 8 and chosen.kind == "f":
        raise Error("output_dtype is float64, expected float32, float16 or an integer")
    return None if chosen == FLOAT32 and quantization is None else NarrowType(chosen, quantization)


def narrowed(program: Program, result: Result, kind: NarrowType | None) -> Result:
    """Only floats are narrowed: indices, counts and truth values stay."""
    if isinstance(result, Truncated):
        return (
            replace(result, view=narrow(program, result.view, kind))
            if kind and result.view.dtype == FLOAT32
            else result
        )
    return narrow(program, result, kind) if kind and result.dtype == FLOAT32 else result


def can_move(operands: Sequence[View | None]) -> bool:
    """Whether the elements mean the same wherever they are moved to."""
    kinds = {kind for view in operands if view and (kind := NarrowType.of(view))}
    return len(kinds) <= 1 and not any(kind.is_per_channel for kind in kinds)


def tagged(result: Result, kind: NarrowType | None) -> Result:
    if kind and isinstance(result, View) and result.dtype == kind.dtype:
        return replace(result, quantization=kind.quantization)
    return result
