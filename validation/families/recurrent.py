"""Recurrent layers."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import GRU, LSTM, RNN, LSTMLayer, RNNLayer
from arm_compute_py.runtime.functions.unrolling import RecurrentFunction
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, reference, summed
from arm_compute_py.validation.families.activation import activate
from arm_compute_py.validation.families.convolution import unit_weights
from arm_compute_py.validation.values import integers

Optional: TypeAlias = Array | None
TERMS = 100


def _bounded(value: Array, bound: float | None) -> Array:
    return np.clip(value, -bound, bound) if bound else value


def _or_zero(value: Optional) -> Array | float:
    return 0.0 if value is None else value


def _over_time(
    layer: RecurrentFunction,
    x: Array,
    lengths: Optional,
    parameters: list[Optional],
    states: list[tuple[Optional, int]],
    step: Callable[..., list[Array]],
) -> tuple[Expected, ...]:
    """Each item of the batch alone, over its own steps. `step` takes x, the states and then the parameters."""
    sequence = x.swapaxes(0, 1) if layer.batch_first else x
    reversals = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[layer.direction]
    stacked = np.ndim(parameters[0]) == 3  # type: ignore[arg-type]
    outputs = np.zeros((*sequence.shape[:2], len(reversals), states[0][1]))
    finals = [np.zeros((len(reversals), sequence.shape[1], width)) + _or_zero(given) for given, width in states]
    for direction, item in np.ndindex(len(reversals), sequence.shape[1]):
        own = [value[direction] if stacked and value is not None else value for value in parameters]
        times = range(len(sequence) if lengths is None else min(int(lengths[item]), len(sequence)))
        for time in reversed(times) if reversals[direction] else times:
            advanced = step(sequence[time, item], *(final[direction, item] for final in finals), *own)
            for final, value in zip(finals, advanced, strict=True):
                final[direction, item] = value
            outputs[time, item, direction] = advanced[0]
    joined = outputs.reshape(*sequence.shape[:2], len(reversals) * states[0][1])
    results = [
        joined.swapaxes(0, 1) if layer.batch_first else joined,
        *(final if stacked else final[0] for final in finals),
    ]
    return tuple(summed(result, TERMS) for result in results)


@reference(RNN)
def plain_recurrence(
    layer: RNN,
    x: Array,
    weights: Array,
    recurrent: Array,
    bias: Optional = None,
    hidden: Optional = None,
    lengths: Optional = None,
) -> tuple[Expected, ...]:
    def step(x: Array, h: Array, weights: Array, recurrent: Array, bias: Optional) -> list[Array]:
        return [activate(layer.activation, _bounded(weights @ x + recurrent @ h + _or_zero(bias), layer.clip))]

    return _over_time(layer, x, lengths, [weights, recurrent, bias], [(hidden, recurrent.shape[-1])], step)


@reference(GRU)
def gated_recurrence(
    layer: GRU,
    x: Array,
    weights: Array,
    recurrent: Array,
    bias: Optional = None,
    recurrent_bias: Optional = None,
    hidden: Optional = None,
    lengths: Optional = None,
) -> tuple[Expected, ...]:
    def by_gate(values: Array) -> dict[str, Array]:
        return dict(zip(layer.gate_order, np.split(values, 3), strict=True))

    def step(
        x: Array, h: Array, weights: Array, recurrent: Array, bias: Optional, recurrent_bias: Optional
    ) -> list[Array]:
        inputs, sums = by_gate(weights @ x + _or_zero(bias)), by_gate(recurrent @ h + _or_zero(recurrent_bias))
        update, reset = (
            activate(layer.gate_activation, _bounded(inputs[gate] + sums[gate], layer.clip)) for gate in "zr"
        )
        past = (
            reset * sums["n"] if layer.reset_after else by_gate(recurrent @ (reset * h) + _or_zero(recurrent_bias))["n"]
        )
        return [(1 - update) * activate(layer.activation, _bounded(inputs["n"] + past, layer.clip)) + update * h]

    return _over_time(
        layer, x, lengths, [weights, recurrent, bias, recurrent_bias], [(hidden, recurrent.shape[-1])], step
    )


@reference(LSTM)
def long_short_term_memory(layer: LSTM, x: Array, *operands: Optional) -> tuple[Expected, ...]:
    given = [*operands, *[None] * (10 - len(operands))]
    weights, recurrent, bias, hidden, cell, peephole, projection, projection_bias, norm, lengths = given
    order = layer.gate_order

    def step(x: Array, h: Array, c: Array, *parameters: Any) -> list[Array]:
        weights, recurrent, bias, peephole, projection, projection_bias, norm = parameters

        def gate(letter: str, c: Array) -> Array:
            rows = slice(order.index(letter) * len(c), (order.index(letter) + 1) * len(c))
            total = weights[rows] @ x + recurrent[rows] @ h
            if peephole is not None and letter != "g":
                total = total + peephole[order.replace("g", "").index(letter)] * c
            if norm is not None:
                total = (total - total.mean()) / np.sqrt(total.var() + 1e-8) * norm[rows]
            total = _bounded(total if bias is None else total + bias[rows], layer.clip)
            return activate(layer.activation if letter == "g" else layer.gate_activation, total)

        admit = gate("i", c) if "i" in order else 1 - gate("f", c)
        c = _bounded(gate("f", c) * c + admit * gate("g", c), layer.cell_clip)
        output = gate("o", c) * activate(layer.activation, c)
        if projection is not None:
            output = _bounded(projection @ output + _or_zero(projection_bias), layer.projection_clip)
        return [output, c]

    *_, rows, width = np.shape(recurrent)  # type: ignore[arg-type]
    parameters = [weights, recurrent, bias, peephole, projection, projection_bias, norm]
    return _over_time(layer, x, lengths, parameters, [(hidden, width), (cell, rows // len(order))], step)


@reference(RNNLayer)
def plain_step(layer: RNNLayer, x: Array, *operands: Any) -> Expected:
    return plain_recurrence(RNN(activation=layer.activation), x[None], *operands)[1]


@reference(LSTMLayer)
def memory_step(layer: LSTMLayer, x: Array, *operands: Optional) -> tuple[Expected, ...]:
    whole = LSTM(**{field.name: getattr(layer, field.name) for field in fields(layer)})
    return long_short_term_memory(whole, x[None], *operands)[1:]


class _Operands:
    """Draws the sizes of one case, and operands that fit them."""

    def __init__(self, draw: Draw, layer: RecurrentFunction | None) -> None:
        self.draw, self.batch, self.width, self.units = draw, draw.integer(1, 4), draw.extent(17), draw.extent(33)
        steps = draw.one_of(0, 1, 2, 3, 5)
        self.x: Shape = (self.batch, self.width)
        self.directions: Shape = ()
        if layer:
            self.x = (self.batch, steps, self.width) if layer.batch_first else (steps, *self.x)
            self.directions = (2,) if layer.direction == "bidirectional" else draw.one_of((), (1,))
        self.lengths = (
            Operand((self.batch,), draw.one_of("int32", "int64"), integers(0, steps + 1)) if draw.chance(0.3) else None
        )

    def matrix(self, rows: int, columns: int) -> Operand:
        return self.draw.operand((*self.directions, rows, columns), values=unit_weights(columns))

    def optional(self, *shape: int) -> Operand | None:
        return self.draw.optional(self.draw.operand((*self.directions, *shape)))

    def plain(self, gates: int, hidden_width: int | None = None) -> list[Any]:
        rows = gates * self.units
        return [
            self.x,
            self.matrix(rows, self.width),
            self.matrix(rows, hidden_width or self.units),
            self.optional(rows),
        ]

    def for_memory(self, gates: int) -> list[Any]:
        draw = self.draw
        projects, normalizes = draw.chance(0.3), draw.chance(0.3) and self.units > 3
        width = draw.extent(17) if projects else self.units
        return [
            *self.plain(gates, width),
            self.optional(self.batch, width),
            self.optional(self.batch, self.units),
            self.optional(gates - 1, self.units) if draw.chance() else None,
            self.matrix(width, self.units) if projects else None,
            self.optional(width) if projects else None,
            self.optional(gates * self.units) if normalizes else None,
        ]


def _draw_sequence(draw: Draw) -> dict[str, Any]:
    direction = draw.one_of("forward", "reverse", "bidirectional")
    return {"direction": direction, "batch_first": draw.chance(), "clip": draw.one_of(None, None, 0.8)}


def _draw_memory(draw: Draw) -> dict[str, Any]:
    return {
        "gate_order": draw.one_of("ifgo", "ifgo", "iofg", "fgo"),
        "activation": draw.one_of("tanh", "tanh", "relu6"),
        "cell_clip": draw.one_of(None, None, 0.7),
        "projection_clip": draw.one_of(None, 0.5),
    }


@cases
def sequences(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(12, 250):
        rnn = RNN(activation=draw.one_of("tanh", "relu"), **_draw_sequence(draw))
        drawn = _Operands(draw, rnn)
        yield Case(rnn, *drawn.plain(1), drawn.optional(drawn.batch, drawn.units), drawn.lengths)
    for _ in draw.times(16, 300):
        gru = GRU(gate_order=draw.one_of("rzn", "zrn"), reset_after=draw.chance(), **_draw_sequence(draw))
        drawn = _Operands(draw, gru)
        yield Case(
            gru,
            *drawn.plain(3),
            drawn.optional(3 * drawn.units),
            drawn.optional(drawn.batch, drawn.units),
            drawn.lengths,
        )
    for _ in draw.times(20, 400):
        lstm = LSTM(
            gate_activation=draw.one_of("logistic", "hard_sigmoid"), **_draw_memory(draw), **_draw_sequence(draw)
        )
        drawn = _Operands(draw, lstm)
        yield Case(
            lstm, *drawn.for_memory(len(lstm.gate_order)), drawn.lengths, serves="UnidirectionalSequenceLstmFloat"
        )


@cases
def single_steps(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(10, 200):
        drawn = _Operands(draw, None)
        yield Case(
            RNNLayer(activation=draw.one_of("tanh", "relu")), *drawn.plain(1), drawn.optional(drawn.batch, drawn.units)
        )
    for _ in draw.times(16, 400):
        layer = LSTMLayer(**_draw_memory(draw))
        yield Case(layer, *_Operands(draw, None).for_memory(len(layer.gate_order)), serves="LstmFloat")
