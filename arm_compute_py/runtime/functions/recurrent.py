"""Recurrent layers. A sequence is unrolled: one product for all its inputs, and a few kernels for each step."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import TypeAlias

from arm_compute_py.core.data_types import INT32, INTEGER_TYPES
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import (
    ADD,
    MULTIPLY,
    MULTIPLY_ADD,
    Operand,
    Operation,
    cast,
    compare,
    select,
)
from arm_compute_py.core.view import View
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions.activation import Activation, activation_operation
from arm_compute_py.runtime.functions.checks import require_float, require_rank, require_shape, require_types
from arm_compute_py.runtime.functions.matrix import multiply_matrices
from arm_compute_py.runtime.functions.standardization import MeanStdDevNormalizationLayer
from arm_compute_py.runtime.program import Program

__all__ = ["GRU", "LSTM", "RNN", "LSTMLayer", "RNNLayer"]

DIRECTIONS = {"forward": (False,), "reverse": (True,), "bidirectional": (False, True)}
SUBTRACT = Operation("subtract")
# Each step has kernels of its own.
MAX_STEPS = 2**16

State: TypeAlias = tuple[View, ...]
"""The hidden state, and then any other."""
Parameters: TypeAlias = dict[str, View]
"""Those that are given, for one direction."""


def require_few_steps(steps: int) -> None:
    if steps > MAX_STEPS:
        raise Error(f"x has {steps:,} steps, over the limit of {MAX_STEPS:,} in one run")


@dataclass(frozen=True, kw_only=True)
class RecurrentFunction(Function):
    """x is (time, batch, inputs), or with `batch_first` (batch, time, inputs). The results are the hidden states,
    laid out like x with the directions side by side, and then each last state.

    `direction` is "forward", "reverse" or "bidirectional". For the last, every parameter and state has a first axis of
    two; otherwise all or none have a first axis of one. States start at zero unless they are given. `lengths` has each
    item's number of steps: after them its state stays, and its output is zero. `clip` bounds what the activations get.
    """

    direction: str = "forward"
    batch_first: bool = False
    activation: Activation = "tanh"
    clip: float | None = None

    @property
    def output_count(self) -> int:
        return 2

    @abstractmethod
    def step(self, program: Program, inputs: View, state: State, parameters: Parameters) -> State:
        """`inputs` is this step's x times the weights, plus any "bias"."""

    def activate(self, activation: Activation, value: Operand) -> Operand:
        operation = activation_operation(activation)
        return operation(_clipped(value, self.clip)) if operation else _clipped(value, self.clip)

    def unroll(
        self,
        program: Program,
        x: View,
        lengths: View | None,
        parameters: Mapping[str, tuple[View | None, tuple[int, ...]]],
        states: dict[str, tuple[View | None, int]],
    ) -> tuple[View, ...]:
        """Each parameter comes with the shape that it has in one direction, and each state with its width."""
        require_choice("direction", self.direction, DIRECTIONS)
        require_rank(3, x=x)
        sequence = x.move_axis(1, 0) if self.batch_first else x
        steps, batch, _ = sequence.shape
        require_few_steps(steps)
        require_types(INTEGER_TYPES, lengths=lengths)
        require_shape((batch,), lengths=lengths)
        backwards = DIRECTIONS[self.direction]
        weights, _ = parameters["weights"]
        stacked = len(backwards) == 2 or (weights is not None and weights.rank == 3)
        operands = dict(parameters) | {name: (view, (batch, width)) for name, (view, width) in states.items()}
        for name, (view, shape) in operands.items():
            require_float(x=x, **{name: view})
            require_shape((len(backwards), *shape) if stacked else shape, **{name: view})

        widths = [width for _, width in states.values()]
        outputs = View.empty((steps, batch, len(backwards), widths[0]))
        finals = [View.empty((len(backwards), batch, width)) for width in widths]
        for index, reverse in enumerate(backwards):
            given = {name: view[index] if stacked else view for name, (view, _) in operands.items() if view}
            inputs = _times(program, sequence, given["weights"], given.get("bias"))
            state = tuple(given.get(name) or View.filled(0.0, (batch, width)) for name, (_, width) in states.items())
            for time in reversed(range(steps)) if reverse else range(steps):
                advanced = self.step(program, inputs[time], state, given)
                state, output = _within_lengths(program, time, lengths, state, advanced)
                program.place(output, outputs[time, :, index])
            for value, final in zip(state, finals, strict=True):
                program.place(value, final[index])
        joined = program.reshape(outputs, (steps, batch, len(backwards) * widths[0]))
        return joined.move_axis(0, 1) if self.batch_first else joined, *(
            final if stacked else final[0] for final in finals
        )


def _times(program: Program, x: View, weights: View, bias: View | None = None) -> View:
    return multiply_matrices(program, x, weights.permute((1, 0)), bias)


def _clipped(value: Operand, bound: float | None) -> Operand:
    return Operation("clamp", -bound, bound)(value) if bound else value


def _computed(program: Program, value: Operand) -> View:
    return value if isinstance(value, View) else program.compute(value)


def _within_lengths(program: Program, time: int, lengths: View | None, old: State, new: State) -> tuple[State, View]:
    """The next state, and this step's output."""
    if lengths is None:
        return new, new[0]
    running = compare("less", View.filled(time, dtype=INT32), cast(lengths[:, None], INT32, saturate=True))
    state = tuple(program.compute(select(running, after, before)) for before, after in zip(old, new, strict=True))
    return state, program.compute(select(running, new[0], View.filled(0.0)))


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
        total = ADD(_times(program, state[0], parameters["recurrent"]), inputs)
        return (_computed(program, self.activate(self.activation, total)),)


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
            return _times(program, value, parameters["recurrent"][rows], bias and bias[rows])

        sums = recur(hidden, slice(None if self.reset_after else gated))
        both = self.activate(self.gate_activation, ADD(sums[:, :gated], inputs[:, :gated]))
        gates = _gates(_computed(program, both), self.gate_order[:2])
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
            program, program.compute(ADD(_times(program, hidden, parameters["recurrent"]), inputs)), parameters
        )
        forget = gate("f", old_cell)
        admit = gate("i", old_cell) if "i" in self.gate_order else Operation("linear", -1, 1)(forget)
        kept = program.compute(MULTIPLY(forget, old_cell))
        cell = _computed(program, _clipped(MULTIPLY_ADD(admit, gate("g", old_cell), kept), self.cell_clip))
        squash = activation_operation(self.activation)
        hidden = program.compute(MULTIPLY(gate("o", cell), squash(cell) if squash else cell))
        if projection := parameters.get("projection"):
            projected = _times(
                program, self.before_projection(program, hidden), projection, parameters.get("projection_bias")
            )
            hidden = _computed(program, _clipped(projected, self.projection_clip))
        return hidden, cell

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
                standard = MeanStdDevNormalizationLayer().lower(program, _computed(program, total))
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
        lstm = LSTM(**{field.name: getattr(self, field.name) for field in fields(self)})
        operands = (weights, recurrent, bias, hidden, cell, peephole, projection, projection_bias, norm)
        sequence, _, last_cell = lstm.lower(program, x[None], *operands)
        return sequence[0], last_cell
