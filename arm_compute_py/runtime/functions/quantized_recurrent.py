"""Steps of an LSTM whose input, weights and states are quantized."""

from dataclasses import dataclass, fields, replace

import numpy as np

from arm_compute_py.core.data_types import INT32, UINT8
from arm_compute_py.core.errors import Error, require_instance
from arm_compute_py.core.narrow import NarrowType
from arm_compute_py.core.quantization import QuantizationInfo
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.checks import require_types
from arm_compute_py.runtime.functions.integer_sums import BYTE_TYPES
from arm_compute_py.runtime.functions.recurrent import LSTM, LSTMLayer
from arm_compute_py.runtime.functions.unrolling import Parameters, State
from arm_compute_py.runtime.narrow_operands import as_bias, widen_operands
from arm_compute_py.runtime.narrowing import narrow
from arm_compute_py.runtime.program import Program

__all__ = ["LSTMLayerQuantized", "QLSTMLayer"]

INT16 = np.dtype("int16")
INT16_OPERANDS = ("cell", "peephole", "norm")
BIASES = ("bias", "projection_bias")
# The steps of a standardized sum, in which the bias after a norm counts.
STANDARD_SCALE = 2.0**-10
BETWEEN_ONES = QuantizationInfo(1 / 128, 128)
FOUR_INTEGER_BITS = QuantizationInfo(16 / 32768)


@dataclass(frozen=True, kw_only=True)
class _ProjectingBytes(LSTM):
    projected: NarrowType

    def before_projection(self, program: Program, hidden: View) -> View:
        return program.widen(narrow(program, hidden, self.projected), self.projected)


@dataclass(frozen=True, kw_only=True)
class QLSTMLayer(LSTMLayer):
    """An `LSTMLayer` of quantized Tensors. The next hidden state and cell are quantized like those that it is given.

    x, `hidden` and the three matrices are 8-bit. `cell`, `peephole` and `norm` are int16. Gates may differ in scale,
    with one for each row. A plain int32 `bias` counts in the scale of x times that of the weights, or with a `norm`
    in its scale over 1024. A `projection` reads 8 bits with `hidden_quantization`, and its plain int32 bias counts in
    that scale times its own.

    The matrix products are integer and the gates float32, so ACL's scales for intermediates are not needed.
    """

    narrow_types = "own"

    hidden_quantization: QuantizationInfo | None = None

    def advance(self, program: Program, given: Parameters) -> State:
        self._check(given)
        hidden, cell = given["hidden"], given["cell"]
        norm, projection = given.get("norm"), given.get("projection")
        projected = NarrowType(hidden.dtype, self.hidden_quantization)
        biases = {
            "bias": as_bias(given.get("bias"), STANDARD_SCALE, norm.quantization if norm else None),
            "projection_bias": as_bias(
                given.get("projection_bias"), projected.scale, projection.quantization if projection else None
            ),
        }
        operands = given | {name: bias for name, bias in biases.items() if bias}
        floats = widen_operands(program, operands, list(operands.values()))
        lstm = _ProjectingBytes(projected=projected, **{one.name: getattr(self, one.name) for one in fields(LSTMLayer)})
        state = lstm.one_step(program, **{name: view for name, view in zip(operands, floats, strict=True) if view})
        return tuple(
            narrow(program, new, NarrowType(old.dtype, old.quantization))
            for new, old in zip(state, (hidden, cell), strict=True)
        )

    def _check(self, given: Parameters) -> None:
        if "hidden" not in given or "cell" not in given:
            raise Error("hidden or cell is missing, expected both, since the results are quantized like them")
        if self.chooses_output_type:
            raise Error(
                "the results are quantized like hidden and cell, expected no output_quantization or output_dtype"
            )
        for name, view in given.items():
            if name in BIASES:
                require_types([INT32], **{name: view})
                continue
            require_types([INT16] if name in INT16_OPERANDS else BYTE_TYPES, **{name: view})
            if not view.quantization:
                raise Error(f"{name} is {view.dtype} with no quantization, expected a quantized Tensor")
        if "projection" in given:
            require_instance("hidden_quantization", self.hidden_quantization, QuantizationInfo)


@dataclass(frozen=True, kw_only=True)
class LSTMLayerQuantized(Function):
    """A `QLSTMLayer` of uint8 with all four gates, and no peephole, norm or projection.

    Plain arrays have the quantization that ACL requires: x and `hidden` a scale of 1/128 and a zero point of 128, and
    the int16 `cell` a scale of 16/32768.
    """

    narrow_types = "own"

    gate_order: str = "ifgo"

    @property
    def output_count(self) -> int:
        return 2

    def lower(
        self, program: Program, x: View, weights: View, recurrent: View, bias: View, hidden: View, cell: View
    ) -> tuple[View, ...]:
        require_types([UINT8], x=x, weights=weights, recurrent=recurrent, hidden=hidden)
        x, hidden = (replace(view, quantization=view.quantization or BETWEEN_ONES) for view in (x, hidden))
        cell = replace(cell, quantization=cell.quantization or FOUR_INTEGER_BITS)
        step = QLSTMLayer(**{field.name: getattr(self, field.name) for field in fields(self)})
        return step.lower(program, x, weights, recurrent, bias, hidden, cell)
