"""Between floats and quantized integers."""

from dataclasses import dataclass, replace

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.block_operands import decoded
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import require_float
from arm_compute_py.runtime.narrow_operands import result_type
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program

__all__ = ["DequantizationLayer", "QuantizationLayer"]


class QuantizationLayer(Function):
    """Floats, or other quantized integers, as `output_dtype` (uint8 by default) with `output_quantization`.

    Each is multiplied by the float32 reciprocal of the scale and rounded to nearest even. Then the zero point is
    added, and the result clamped to the type.
    """

    def lower(self, program: Program, x: View) -> View:
        if self.output_quantization is None:
            raise Error("output_quantization is missing")
        require_float(x=x)
        return x


@dataclass(frozen=True, kw_only=True)
class DequantizationLayer(Function):
    """(x - zero point) * scale, as float32 or an `output_dtype` of float16 or bfloat16.

    `quantization` overrides that of x. A tensor of a block format needs none.
    """

    narrow_types = "own"
    block_operands = ("x",)

    quantization: QuantizationInfo | None = None

    def lower(self, program: Program, x: View) -> View:
        require_choice("output_dtype", self.output_dtype, (None, "float32", "float16", "bfloat16"))
        if quantization := self.quantization or x.quantization:
            floats = program.widen(replace(x, quantization=None), NarrowType(x.dtype, quantization))
        elif x.block_format:
            floats = decoded(program, x)
        else:
            raise Error(f"x is {x.dtype} with no quantization, expected a quantized Tensor or quantization=")
        kind = result_type(None, self.output_dtype, None)
        return narrow(program, floats, kind) if kind else floats
