"""A recurrent layer's sequence is unrolled: one product for all its inputs, and a few kernels for each step."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from arm_compute_py.core.data_types import INT32, INTEGER_TYPES
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import (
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
from arm_compute_py.runtime.program import Program

DIRECTIONS = {"forward": (False,), "reverse": (True,), "bidirectional": (False, True)}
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
        return operation(clipped(value, self.clip)) if operation else clipped(value, self.clip)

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
            inputs = times_weights(program, sequence, given["weights"], given.get("bias"))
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


def times_weights(program: Program, x: View, weights: View, bias: View | None = None) -> View:
    return multiply_matrices(program, x, weights.permute((1, 0)), bias)


def clipped(value: Operand, bound: float | None) -> Operand:
    return Operation("clamp", -bound, bound)(value) if bound else value


def computed(program: Program, value: Operand) -> View:
    return value if isinstance(value, View) else program.compute(value)


def _within_lengths(program: Program, time: int, lengths: View | None, old: State, new: State) -> tuple[State, View]:
    """The next state, and this step's output."""
    if lengths is None:
        return new, new[0]
    running = compare("less", View.filled(time, dtype=INT32), cast(lengths[:, None], INT32, saturate=True))
    state = tuple(program.compute(select(running, after, before)) for before, after in zip(old, new, strict=True))
    return state, program.compute(select(running, new[0], View.filled(0.0)))
