"""RNN, GRU and LSTM."""

from typing import Any, ClassVar

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import ADD
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Operator
from arm_compute_py.graph.importers.onnx.operator import translates
from arm_compute_py.graph.importers.onnx.operators.elementwise import ACTIVATIONS
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import require_float, require_rank
from arm_compute_py.runtime.program import Program

GATE_ACTIVATIONS = {
    **{name.lower(): kind for name, kind in ACTIVATIONS.items()},
    "affine": ("linear", {"alpha": 1.0, "beta": 0.0}),
    "scaledtanh": ("tanh", {"alpha": 1.0, "beta": 1.0}),
}


class Recurrent(Operator):
    ignored = ("hidden_size",)  # which the weights show
    usual_activations: ClassVar[tuple[str, ...]]

    count: int
    activations: tuple[str, ...] | None = None
    activation_alpha: tuple[float, ...] = ()
    activation_beta: tuple[float, ...] = ()
    clip: float | None = None
    direction: str = "forward"
    layout: int = 0

    def gate_activations(self) -> list[functions.ActivationLayer]:
        """Those of one direction. Each takes the next of the parameters that it has."""
        parameters: dict[str, Any] = {"alpha": iter(self.activation_alpha), "beta": iter(self.activation_beta)}
        layers, count = [], len(self.usual_activations)
        for name in self.activations or self.usual_activations:
            require_choice("an activation", name.lower(), GATE_ACTIVATIONS)
            kind, defaults = GATE_ACTIVATIONS[name.lower()]
            layers.append(
                functions.ActivationLayer(
                    kind, **{key: next(parameters[key], value) for key, value in defaults.items()}
                )
            )
        if len(layers) < count or layers[count:] not in ([], layers[:count]):
            raise Error(f"activations is {self.activations}, expected {count}, the same in both directions")
        return layers[:count]

    def options(self) -> dict[str, Any]:
        return {"direction": self.direction, "batch_first": bool(self.layout), "clip": self.clip}

    def state(self, given: View | None) -> View | None:
        """With the direction first, or back again."""
        if given:
            require_rank(3, state=given)
        return given.move_axis(1, 0) if given and self.layout else given

    def results(self, weights: View, sequence: View, *states: View) -> tuple[View, ...]:
        require_rank(3, weights=weights)
        if self.count > 1 + len(states):
            raise Error(f"has {self.count} outputs, expected at most {1 + len(states)}")
        steps = sequence.split_axis(2, (states[0].shape[0], states[0].shape[2]))
        finals = [state.move_axis(0, 1) if self.layout else state for state in states]
        return (steps if self.layout else steps.move_axis(2, 1), *finals)[: self.count]


def _halves(bias: View) -> tuple[View, View]:
    """Those of the inputs and of the state."""
    require_float(bias=bias)
    if bias.rank != 2 or bias.shape[1] % 2:
        raise Error(f"bias has shape {bias.shape}, expected (directions, 2 * gates * units)")
    return bias[:, : bias.shape[1] // 2], bias[:, bias.shape[1] // 2 :]


@translates("RNN")
class RNN(Recurrent):
    usual_activations = ("Tanh",)

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        recurrent: View,
        bias: View | None = None,
        lengths: View | None = None,
        hidden: View | None = None,
    ) -> tuple[View, ...]:
        layer = functions.RNN(**self.options(), activation=self.gate_activations()[0])
        summed = bias and program.compute(ADD(*_halves(bias)))
        return self.results(weights, *layer.lower(program, x, weights, recurrent, summed, self.state(hidden), lengths))


@translates("GRU")
class GRU(Recurrent):
    usual_activations = ("Sigmoid", "Tanh")

    linear_before_reset: int = 0

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        recurrent: View,
        bias: View | None = None,
        lengths: View | None = None,
        hidden: View | None = None,
    ) -> tuple[View, ...]:
        gate, candidate = self.gate_activations()
        after = bool(self.linear_before_reset)
        layer = functions.GRU(
            **self.options(), gate_order="zrn", gate_activation=gate, activation=candidate, reset_after=after
        )
        bias, recurrent_bias = _halves(bias) if bias else (None, None)
        return self.results(
            weights, *layer.lower(program, x, weights, recurrent, bias, recurrent_bias, self.state(hidden), lengths)
        )


@translates("LSTM")
class LSTM(Recurrent):
    usual_activations = ("Sigmoid", "Tanh", "Tanh")

    input_forget: int = 0

    def lower(
        self,
        program: Program,
        x: View,
        weights: View,
        recurrent: View,
        bias: View | None = None,
        lengths: View | None = None,
        hidden: View | None = None,
        cell: View | None = None,
        peephole: View | None = None,
    ) -> tuple[View, ...]:
        gate, candidate, output = self.gate_activations()
        if self.input_forget or candidate != output:
            raise Error("input_forget, and different activations for the candidate and the output, are not supported")
        if peephole and (peephole.rank != 2 or peephole.shape[1] % 3):
            raise Error(f"peephole has shape {peephole.shape}, expected (directions, 3 * units)")
        layer = functions.LSTM(**self.options(), gate_order="iofg", gate_activation=gate, activation=candidate)
        summed = bias and program.compute(ADD(*_halves(bias)))
        rows = peephole and peephole.split_axis(1, (3, peephole.shape[1] // 3))
        states = self.state(hidden), self.state(cell)
        return self.results(
            weights, *layer.lower(program, x, weights, recurrent, summed, *states, rows, lengths=lengths)
        )
