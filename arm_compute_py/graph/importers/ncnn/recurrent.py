"""RNN, GRU and LSTM."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn import int8
from arm_compute_py.graph.importers.ncnn.builder import Builder, Operand, Translation
from arm_compute_py.graph.importers.ncnn.param import NcnnLayer
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import GRU, LSTM, RNN
from arm_compute_py.runtime.functions.checks import require_rank
from arm_compute_py.runtime.functions.unrolling import RecurrentFunction
from arm_compute_py.runtime.program import Program

DIRECTIONS = {0: "forward", 1: "reverse", 2: "bidirectional"}
STATES = ("hidden", "cell")
# The rows of the weights and of the bias, in units.
GATE_COUNTS = {"RNN": (1, 1), "GRU": (3, 4), "LSTM": (4, 4)}


@dataclass(frozen=True)
class Recurrent(Function):
    """For a sequence of (time, inputs), and states of (direction, width). `names` says what the operands are."""

    function: RecurrentFunction
    names: tuple[str, ...]
    gives_states: bool

    @property
    def output_count(self) -> int:
        return self.function.output_count if self.gives_states else 1

    def lower(self, program: Program, x: View, *operands: View) -> tuple[View, ...]:
        x = x[None] if x.rank == 1 else x
        require_rank(2, x=x)
        named = dict(zip(self.names, operands, strict=True))
        for name in named.keys() & STATES:
            named[name] = (named[name][None] if named[name].rank == 1 else named[name])[:, None]
        results = cast(tuple[View, ...], self.function.lower(program, x[:, None], **named))
        return tuple(result[:, 0] for result in results[: self.output_count])


def _recurrent(builder: Builder, layer: NcnnLayer) -> None:
    direction, width, has_scales = layer.choice(2, "direction", DIRECTIONS), layer.count(0), bool(layer.integer(8))
    count, units = 2 if direction == "bidirectional" else 1, layer.count(3, width) if layer.kind == "LSTM" else width
    rows, bias_rows = (gates * units for gates in GATE_COUNTS[layer.kind])
    inputs, rest = divmod(layer.count(1), count * rows)
    if rest:
        raise Error(f"{layer.count(1)} weights do not divide among {count * rows} rows")
    weights = builder.weights.tagged(count, rows, inputs, int8=has_scales)
    bias = builder.weights.tagged(count, bias_rows)
    recurrent = builder.weights.tagged(count, rows, width, int8=has_scales)
    operands: dict[str, Operand] = {"bias": bias[:, :rows]}
    if units != width:
        operands["projection"] = builder.weights.tagged(count, width, units)
    if bias_rows != rows:  # the candidate's second bias, which the reset gate multiplies
        operands["recurrent_bias"] = np.pad(bias[:, rows:], ((0, 0), (rows - units, 0)))
    for name, matrix in (("weights", weights), ("recurrent", recurrent)):
        operands[name] = int8.as_floats(matrix, builder.weights.floats(count * rows)) if has_scales else matrix

    function: RecurrentFunction = {
        "RNN": RNN(direction=direction),
        "GRU": GRU(direction=direction, gate_order="rzn"),
        "LSTM": LSTM(direction=direction, gate_order="ifog"),
    }[layer.kind]
    x, *states = builder.inputs(layer, function.output_count if len(layer.inputs) > 1 else 1)
    builder.settle(x, ("time", inputs))
    for name, state, extent in zip(STATES, states, (width, units), strict=False):
        builder.settle(state, (count, extent))
        operands[name] = state
    builder.emit_unbatched(layer, Recurrent(function, tuple(operands), len(layer.outputs) > 1), x, *operands.values())


LAYERS: dict[str, Translation] = dict.fromkeys(GATE_COUNTS, _recurrent)
