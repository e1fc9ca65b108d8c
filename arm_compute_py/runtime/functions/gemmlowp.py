"""The two halves of a quantized matrix product, as ACL offers them."""

from dataclasses import dataclass, replace

import numpy as np

from arm_compute_py.core.data_types import FLOAT32, INT32, UINT8, Array, data_type
from arm_compute_py.core.errors import Error, naming, require_choice
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, Operand, Operation, cast
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import checked_integers, checked_numbers, require_shape, require_types
from arm_compute_py.runtime.functions.integer_sums import BYTE_TYPES, multiply_bytes
from arm_compute_py.runtime.functions.matrix import multiply_matrices
from arm_compute_py.runtime.functions.scalars import checked_element
from arm_compute_py.runtime.narrow_operands import as_bias, narrowed, result_type
from arm_compute_py.runtime.program import Program, Result

__all__ = ["GEMMLowpMatrixMultiplyCore", "GEMMLowpOutputStage"]

UNSCALED = QuantizationInfo(1.0)
MAX_SHIFT = 31
BELOW_HALF = float(np.nextafter(np.float32(0.5), np.float32(0)))


class GEMMLowpMatrixMultiplyCore(Function):
    """(a - its zero point) times (b - its zero point), plus an int32 `bias` for each column.

    a is (..., rows, depth) and b (..., depth, columns). Each is uint8 or int8, and b may have a scale for each column.
    Plain bytes have a scale of 1 and a zero point of 0. The result is the int32 sum, whose scale is the product of
    theirs. An `output_quantization`, or an `output_dtype` of float32, converts it as `MatMul` does.
    """

    narrow_types = "own"

    def lower(self, program: Program, a: View, b: View, bias: View | None = None) -> Result:
        require_types(BYTE_TYPES, a=a)
        require_types(BYTE_TYPES, b=b)
        require_types([INT32], bias=bias)
        if min(a.rank, b.rank) < 2:
            raise Error(f"a has shape {a.shape} and b {b.shape}, expected at least two axes in each")
        require_shape(b.shape[-1:], bias=bias)
        left, right = (NarrowType(view.dtype, view.quantization or UNSCALED) for view in (a, b))
        with naming("b"):
            scales, zero_points = right.parameters(b.shape)
        if left.is_per_channel or scales.ndim > 1:
            raise Error("the scales vary by row, expected one for a, and one or one for each column for b")

        if self.output_quantization or self.output_dtype not in (None, "int32"):
            bias = as_bias(bias and replace(bias, quantization=None), left.scale, right.quantization)
            bias = bias and program.widen(bias, NarrowType(INT32, bias.quantization))
            product = multiply_matrices(program, program.widen(a, left), program.widen(b, right), bias)
            return narrowed(program, product, result_type(left, self.output_dtype, self.output_quantization))
        a_zero, b_zero = View.filled(left.zero_point, (), a.dtype), View.adopting(zero_points.astype(b.dtype))
        a, b = (replace(view, quantization=None) for view in (a, b))
        sums = multiply_bytes(program, a, b, a_zero, b_zero)
        sums = program.compute(ADD(sums, bias)) if bias else sums
        return replace(sums, quantization=QuantizationInfo((np.float32(left.scale) * scales).tolist(), axis=-1))


@dataclass(frozen=True, kw_only=True)
class GEMMLowpOutputStage(Function):
    """int32 sums plus a `bias` along the last axis, as an `output_dtype` of uint8 (the default), int8 or int16.

    | `kind` | The sum x becomes |
    |---|---|
    | "fixed_point" | x * multiplier / 2^31 with ties up, then / 2^shift with ties away from zero, plus `offset` |
    | "integer" | (x + offset) * multiplier / 2^shift, rounded down |
    | "float" | x * multiplier + offset in float32, with ties away from zero |

    These are ACL's stages, bit for bit. The result is clamped to the type and to `bounds`, a pair of integers.
    `multiplier` and `shift` are one number, or one for each column. In fixed point, a negative shift first multiplies x
    by 2^-shift, and a multiplier that is a float is split into an integer and a shift as ACL splits it. With no
    multiplier, it is the scale of x over that of `output_quantization`, whose zero point is then the offset.
    """

    narrow_types = "own"

    kind: str = "fixed_point"
    multiplier: float | tuple[float, ...] | None = None
    shift: int | tuple[int, ...] = 0
    offset: int = 0
    bounds: tuple[int, int] | None = None

    def lower(self, program: Program, x: View, bias: View | None = None) -> View:
        require_choice("kind", self.kind, ("fixed_point", "integer", "float"))
        require_choice("output_dtype", self.output_dtype, (None, "uint8", "int8", "int16"))
        require_types([INT32], x=x, bias=bias)
        require_shape(x.shape[-1:], bias=bias)
        result = NarrowType(data_type(self.output_dtype or UINT8), self.output_quantization)
        stage = self if self.multiplier is not None else self._from_scales(x, result)
        steps: Operand = stage._scaled(program, ADD(x, bias) if bias else x, x.shape[-1] if x.rank else 1)
        low, high = result.limits if self.bounds is None else checked_integers("bounds", self.bounds, 2)
        if low > high:
            raise Error(f"bounds is {self.bounds}, expected the lower first")
        for name, bound in (("maximum", low), ("minimum", high)):
            steps = Operation(name)(steps, View.filled(np.clip(bound, *result.limits), (), INT32))
        return replace(program.compute(cast(steps, result.dtype)), quantization=result.quantization)

    def _from_scales(self, x: View, result: NarrowType) -> "GEMMLowpOutputStage":
        if not (x.quantization and result.quantization) or result.is_per_channel or self.kind == "integer":
            raise Error("multiplier is missing, and cannot be taken from a quantized x and an output_quantization")
        scales, zero_points = NarrowType(x.dtype, x.quantization).parameters(x.shape)
        if scales.ndim > 1 or zero_points.any():
            raise Error("x has a zero point, or scales that vary by row, expected those of a matrix product")
        return replace(self, multiplier=(scales / np.float32(result.scale)).tolist(), offset=result.zero_point)

    def _scaled(self, program: Program, sums: Operand, columns: int) -> View:
        [offset] = checked_integers("offset", self.offset, 1)
        offsets = View.adopting(checked_element("offset", offset, INT32))
        multipliers, shifts = self._factors(columns)
        if self.kind == "float":
            product = MULTIPLY(cast(sums, FLOAT32), View.adopting(multipliers))
            steps = program.compute(ADD(product, View.filled(offset)))
            return program.compute(cast(ADD(steps, Operation("linear", BELOW_HALF)(Operation("sign")(steps))), INT32))
        if self.kind == "integer":
            product = MULTIPLY(ADD(sums, offsets), View.adopting(multipliers))
            return program.compute(Operation("shift_down")(product, View.adopting(shifts)))
        if (shifts < 0).any():
            sums = MULTIPLY(sums, View.adopting(np.asarray(np.int32(1) << (-shifts).clip(0))))
        product = Operation("multiply_fraction")(sums, View.adopting(multipliers))
        rounded = Operation("shift_to_nearest_away")(product, View.adopting(np.asarray(shifts.clip(0))))
        return program.compute(Operation("add_saturate")(rounded, offsets))

    def _factors(self, columns: int) -> tuple[Array, Array]:
        """The multipliers and the shifts, each a scalar or a vector."""
        checked_numbers("multiplier", self.multiplier, columns)
        checked_integers("shift", self.shift, columns)
        multipliers, shifts = np.asarray(self.multiplier), np.asarray(self.shift)
        is_real = multipliers.dtype.kind == "f"
        if self.kind == "float" or (is_real and self.kind == "fixed_point"):
            if shifts.any():
                raise Error(f"shift is {self.shift}, expected none with a multiplier that is a real number")
            if self.kind == "float":
                return multipliers.astype(FLOAT32), shifts
            multipliers, shifts = _as_fixed_point(multipliers)
        elif is_real or (multipliers != multipliers.clip(-(2**31), 2**31 - 1)).any():
            raise Error(f"multiplier is {self.multiplier}, expected integers that int32 holds")
        lowest = 0 if self.kind == "integer" else 1 - MAX_SHIFT
        if (shifts != shifts.clip(lowest, MAX_SHIFT)).any():
            raise Error(f"the shift is {shifts.tolist()}, expected {lowest} to {MAX_SHIFT}")
        return np.asarray(multipliers, INT32), np.asarray(shifts, INT32)


def _as_fixed_point(multipliers: Array) -> tuple[Array, Array]:
    """A float32's fraction times 2^31 is a whole number, so nothing is rounded. One too small to shift becomes 0."""
    fractions, exponents = np.frexp(multipliers.astype(FLOAT32).astype(np.float64))
    vanishes = -exponents > MAX_SHIFT
    return np.where(vanishes, 0, fractions * 2**31), np.where(vanishes, 0, -exponents)
