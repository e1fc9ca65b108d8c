"""Recurrent layers, over a sequence or for one step."""

from collections.abc import Callable
from dataclasses import dataclass, fields

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import (
    ADD,
    MULTIPLY,
    MULTIPLY_ADD,
    Operand,
    Operation,
)
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import Activation, activation_operation
from arm_compute_py.runtime.functions.checks import require_rank
from arm_compute_py.runtime.functions.standardization import MeanStdDevNormalizationLayer
from arm_compute_py.runtime.functions.unrolling import (
    Parameters,
    RecurrentFunction,
    State,
    clipped,
    computed,
    times_weights,
)
from arm_compute_py.runtime.program import Program

__all__ = ["GRU", "LSTM", "RNN", "LSTMLayer", "RNNLayer"]

SUBTRACT = Operation("subtract")


def _gates(view: View, order: str) -> dict[str, View]:
    """The equal parts of the last axis, by letter."""
    width = view.shape[-1] // len(order)
    return {letter: view.slice_axis(-1, index * width, (index + 1) * width) for index, letter in enumerate(order)}


def _unit_count(x: View, recurrent: View, gates: int) -> tuple[int, int]:
    """The units, and the width of x."""
    if recurrent.rank < 2 or x.rank == 0 or recurrent.shape[-2] % gates or 0 in recurrent.shape:
        raise Error(f"recurrent has shape {recurrent.shape}, expected ({gates} * units, hidden width)")
    return recurrent.shape[-2] // gates, x.shape[-1]


def _require_order(gate_order: object, *choices: str) -> None:
    if not isinstance(gate_order, str) or sorted(gate_order) not in map(sorted, choices):
        raise Error(f"gate_order is {gate_order!r}, expected an order of {' or of '.join(map(repr, choices))}")


class RNN(RecurrentFunction):
    """h = activation(x . weights + h . recurrent + bias), over a sequence. Weights are (units, inputs)."""

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        recurrent: View,
        bias: View | None = None,
        hidden: View | None = None,
        lengths: View | None = None,
    ) -> tuple[View, ...]:
        units, width = _unit_count(x, recurrent, 1)
        parameters = {
            "weights": (weights, (units, width)),
            "recurrent": (recurrent, (units, units)),
            "bias": (bias, (units,)),
        }
        return self.unroll(program, x, lengths, parameters, {"hidden": (hidden, units)})

    def step(self, program: Program, inputs: View, state: State, parameters: Parameters) -> State:
        total = ADD(times_weights(program, state[0], parameters["recurrent"]), inputs)
        return (computed(program, self.activate(self.activation, total)),)


@dataclass(frozen=True, kw_only=True)
class GRU(RecurrentFunction):
    """A gated recurrent unit over a sequence. The rows of the weights are the gates in `gate_order`.

    With i = x . weights + bias and s = h . recurrent + recurrent_bias, the update gate z and the reset gate r are
    gate_activation(i + s), and h = (1 - z) * activation(i + r * s) + z * h. Without `reset_after`, the candidate n has
    r multiply h instead, before the product.
    """

    gate_order: str = "rzn"
    gate_activation: Activation = "logistic"
    reset_after: bool = True

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        recurrent: View,
        bias: View | None = None,
        recurrent_bias: View | None = None,
        hidden: View | None = None,
        lengths: View | None = None,
    ) -> tuple[View, ...]:
        if self.gate_order not in ("rzn", "zrn"):
            raise Error(f"gate_order is {self.gate_order!r}, expected 'rzn' or 'zrn'")
        units, width = _unit_count(x, recurrent, 3)
        parameters = {
            "weights": (weights, (3 * units, width)),
            "recurrent": (recurrent, (3 * units, units)),
            "bias": (bias, (3 * units,)),
            "recurrent_bias": (recurrent_bias, (3 * units,)),
        }
        return self.unroll(program, x, lengths, parameters, {"hidden": (hidden, units)})

    def step(self, program: Program, inputs: View, state: State, parameters: Parameters) -> State:
        [hidden], bias = state, parameters.get("recurrent_bias")
        gated = 2 * hidden.shape[-1]

        def recur(value: View, rows: slice) -> View:
            return times_weights(program, value, parameters["recurrent"][rows], bias and bias[rows])

        sums = recur(hidden, slice(None if self.reset_after else gated))
        both = self.activate(self.gate_activation, ADD(sums[:, :gated], inputs[:, :gated]))
        gates = _gates(computed(program, both), self.gate_order[:2])
        if self.reset_after:
            total = MULTIPLY_ADD(gates["r"], sums[:, gated:], inputs[:, gated:])
        else:
            total = ADD(recur(program.compute(MULTIPLY(gates["r"], hidden)), slice(gated, None)), inputs[:, gated:])
        candidate = self.activate(self.activation, total)
        return (program.compute(MULTIPLY_ADD(gates["z"], SUBTRACT(hidden, candidate), candidate)),)


@dataclass(frozen=True, kw_only=True)
class LSTM(RecurrentFunction):
    """Long short-term memory over a sequence. The last states are the hidden one and the cell.

    The rows of the weights are the gates in `gate_order`: i (input), f (forget), g (candidate) and o (output). With no
    i, that gate is 1 - f. Each gate is its activation of x . weights + h . recurrent + bias. Then c = f * c + i * g,
    within `cell_clip`, and h = o * activation(c).

    `peephole` has a row for each gate but g, in their order, that multiplies the cell and adds to that gate's sum.
    `norm`, shaped like the bias, standardizes each gate's sum and scales it, before the bias is added. `projection`
    (hidden width, units) and `projection_bias` map h, within `projection_clip`.
    """

    gate_order: str = "ifgo"
    gate_activation: Activation = "logistic"
    cell_clip: float | None = None
    projection_clip: float | None = None

    @property
    def output_count(self) -> int:
        return 3

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        recurrent: View,
        bias: View | None = None,
        hidden: View | None = None,
        cell: View | None = None,
        peephole: View | None = None,
        projection: View | None = None,
        projection_bias: View | None = None,
        norm: View | None = None,
        lengths: View | None = None,
    ) -> tuple[View, ...]:
        _require_order(self.gate_order, "ifgo", "fgo")
        if projection_bias and not projection:
            raise Error("projection_bias is given without a projection")
        units, width = _unit_count(x, recurrent, len(self.gate_order))
        rows, hidden_width = recurrent.shape[-2], recurrent.shape[-1] if projection else units
        parameters = {
            "weights": (weights, (rows, width)),
            "recurrent": (recurrent, (rows, hidden_width)),
            "bias after the norm" if norm else "bias": (bias, (rows,)),
            "peephole": (peephole, (len(self.gate_order) - 1, units)),
            "projection": (projection, (hidden_width, units)),
            "projection_bias": (projection_bias, (hidden_width,)),
            "norm": (norm, (rows,)),
        }
        return self.unroll(program, x, lengths, parameters, {"hidden": (hidden, hidden_width), "cell": (cell, units)})

    def step(self, program: Program, inputs: View, state: State, parameters: Parameters) -> State:
        hidden, old_cell = state
        gate = self._gate_maker(
            program, program.compute(ADD(times_weights(program, hidden, parameters["recurrent"]), inputs)), parameters
        )
        forget = gate("f", old_cell)
        admit = gate("i", old_cell) if "i" in self.gate_order else Operation("linear", -1, 1)(forget)
        kept = program.compute(MULTIPLY(forget, old_cell))
        cell = computed(program, clipped(MULTIPLY_ADD(admit, gate("g", old_cell), kept), self.cell_clip))
        squash = activation_operation(self.activation)
        hidden = program.compute(MULTIPLY(gate("o", cell), squash(cell) if squash else cell))
        if projection := parameters.get("projection"):
            projected = times_weights(
                program, self.before_projection(program, hidden), projection, parameters.get("projection_bias")
            )
            hidden = computed(program, clipped(projected, self.projection_clip))
        return hidden, cell

    def one_step(self, program: Program, x: View, **operands: View) -> State:
        sequence, _, last_cell = self.lower(program, x[None], **operands)
        return sequence[0], last_cell

    def before_projection(self, program: Program, hidden: View) -> View:
        return hidden

    def _gate_maker(self, program: Program, sums: View, parameters: Parameters) -> Callable[[str, View], Operand]:
        def gate(letter: str, cell: View) -> Operand:
            total: Operand = _gates(sums, self.gate_order)[letter]
            if "peephole" in parameters and letter != "g":
                total = MULTIPLY_ADD(
                    parameters["peephole"][self.gate_order.replace("g", "").index(letter)], cell, total
                )
            if "norm" in parameters:
                standard = MeanStdDevNormalizationLayer().lower(program, computed(program, total))
                total = MULTIPLY(standard, _gates(parameters["norm"], self.gate_order)[letter])
            if bias := parameters.get("bias after the norm"):
                total = ADD(total, _gates(bias, self.gate_order)[letter])
            return self.activate(self.activation if letter == "g" else self.gate_activation, total)

        return gate


@dataclass(frozen=True, kw_only=True)
class RNNLayer(Function):
    """One step of an `RNN`, on x of (batch, inputs). The result is the next hidden state."""

    activation: Activation = "tanh"

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        recurrent: View,
        bias: View | None = None,
        hidden: View | None = None,
    ) -> View:
        require_rank(2, x=x, weights=weights)
        return RNN(activation=self.activation).lower(program, x[None], weights, recurrent, bias, hidden)[0][0]


@dataclass(frozen=True, kw_only=True)
class LSTMLayer(Function):
    """One step of an `LSTM`, on x of (batch, inputs). The results are the next hidden state and cell."""

    gate_order: str = "ifgo"
    activation: Activation = "tanh"
    cell_clip: float | None = None
    projection_clip: float | None = None

    @property
    def output_count(self) -> int:
        return 2

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        recurrent: View,
        bias: View | None = None,
        hidden: View | None = None,
        cell: View | None = None,
        peephole: View | None = None,
        projection: View | None = None,
        projection_bias: View | None = None,
        norm: View | None = None,
    ) -> tuple[View, ...]:
        require_rank(2, x=x, weights=weights)
        operands = {"x": x, "weights": weights, "recurrent": recurrent, "bias": bias, "hidden": hidden, "cell": cell}
        operands |= {"peephole": peephole, "projection": projection, "projection_bias": projection_bias, "norm": norm}
        return self.advance(program, {name: view for name, view in operands.items() if view})

    def advance(self, program: Program, given: Parameters) -> State:
        return LSTM(**{field.name: getattr(self, field.name) for field in fields(self)}).one_step(program, **given)
