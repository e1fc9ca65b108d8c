"""Recurrent layers. Their states are variable tensors, and their arithmetic is float32 whatever they store."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Operator
from arm_compute_py.graph.importers.functions.reductions import reduced
from arm_compute_py.graph.importers.tflite.node import CLAMPS, TfliteNode, translates
from arm_compute_py.graph.nodes import Value
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.activation import Activation, activated
from arm_compute_py.runtime.functions.checks import require_float, require_rank, require_shape
from arm_compute_py.runtime.functions.unrolling import RecurrentFunction, require_few_steps
from arm_compute_py.runtime.program import Program

Operands: TypeAlias = list[Value | None]

ACTIVATIONS = CLAMPS | {4: "tanh"}
# Where an LSTM's parameters lie among its inputs, from the first. Each has those of its gates in the order i, f, g, o.
WEIGHTS, RECURRENT, PEEPHOLE, BIAS = range(4), range(4, 8), range(8, 11), range(11, 15)
PROJECTION, PROJECTION_BIAS = 15, 16


class AsSequence(Operator):
    """x as the recurrent Functions take it. They unroll it, so its length is limited."""

    time_axis: int

    def lower(self, program: Program, x: View) -> View:
        sequence = x.insert_axis(self.time_axis) if x.rank == 2 else x
        require_rank(3, x=sequence)
        require_few_steps(sequence.shape[self.time_axis])
        return sequence


def _joined(node: TfliteNode, parts: Iterable[Value | None], axis: int = 0) -> Value | None:
    given = list(filter(None, parts))
    return node.step(functions.ConcatenateLayer(axis=axis), *given) if len(given) > 1 else next(iter(given), None)


def _gates(node: TfliteNode, first: int, places: Iterable[int]) -> Value | None:
    return _joined(node, (node.real(first + place) for place in places))


def _extent(node: TfliteNode, index: int, axis: int) -> int:
    if len(shape := node.tensor(index).shape) != 2:
        raise Error(f"input {index} has shape {shape}, expected a matrix")
    return shape[axis]


def _state(node: TfliteNode, index: int, width: int) -> Any:
    if not node.tensor(index).is_variable:
        raise Error(f"input {index} is not a variable tensor")
    return node.step(functions.ReshapeLayer((-1, width)), node.real(index))


def _store(node: TfliteNode, index: int, state: Value) -> None:
    tensor = node.tensor(index)
    reshape = node.giving(tensor, functions.ReshapeLayer((-1, *tensor.shape[1:])))
    node.scope.variables.current[tensor] = node.step(reshape, state)


def _run(node: TfliteNode, layer: RecurrentFunction, operands: Operands, states: Iterable[int]) -> Any:
    x = node.step(AsSequence(time_axis=int(layer.batch_first)), operands[0])
    outputs, *lasts = node.step(layer, x, *operands[1:])
    for index, last in zip(states, lasts, strict=True):
        _store(node, index, last)
    return outputs


def _shared_options(node: TfliteNode, direction: str) -> dict[str, Any]:
    is_time_major = node.layer.operator in ("LSTM", "RNN") or node.option("time_major")
    activation = node.choice("fused_activation_function", ACTIVATIONS)
    return {"direction": direction, "batch_first": not is_time_major, "activation": activation}


def _lstm(node: TfliteNode, x: Any, first: int, state: int, extra: Any = None, direction: str = "forward") -> Any:
    """Its parameters start at input `first`, and its two states at `state`. `extra` has more columns of weights."""
    layer = functions.LSTM(
        gate_order="ifgo" if node.has(first) else "fgo",
        cell_clip=max(node.option("cell_clip"), 0),
        projection_clip=max(node.option("proj_clip"), 0),
        **_shared_options(node, direction),
    )
    gates, recurrent = slice(not node.has(first), None), first + RECURRENT[-1]
    hidden, cell = (
        _state(node, state, _extent(node, recurrent, 1)),
        _state(node, state + 1, _extent(node, recurrent, 0)),
    )
    peephole = _gates(node, first, PEEPHOLE[gates])
    takes_norms = node.layer.operator != "BIDIRECTIONAL_SEQUENCE_LSTM"
    operands = [
        x,
        _joined(node, [_gates(node, first, WEIGHTS[gates]), extra], axis=1),
        _gates(node, first, RECURRENT[gates]),
        _gates(node, first, BIAS[gates]),
        hidden,
        cell,
        peephole and node.step(functions.ReshapeLayer((len(PEEPHOLE[gates]), -1)), peephole),
        node.real(first + PROJECTION),
        node.real(first + PROJECTION_BIAS),
        _gates(node, state + 2, WEIGHTS[gates]) if takes_norms else None,
    ]
    return _run(node, layer, operands, (state, state + 1))


def _rnn(node: TfliteNode, x: Any, first: int, extra: Any = None, direction: str = "forward") -> Any:
    weights, state = _joined(node, [node.real(first), extra], axis=1), first + 3
    operands = [x, weights, node.real(first + 1), node.real(first + 2), _state(node, state, _extent(node, first, 0))]
    return _run(node, functions.RNN(**_shared_options(node, direction)), operands, [state])


@translates("LSTM", "RNN", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN")
def _forward(node: TfliteNode) -> None:
    node.refuse("kernel_type", "diagonal_recurrent_tensors")  # first, since they change what the inputs are
    x = node.real(0)
    outputs = _lstm(node, x, 1, 18) if node.layer.operator.endswith("LSTM") else _rnn(node, x, 1)
    if node.layer.operator in ("LSTM", "RNN") and len(node.tensor(0).shape) == 2:
        outputs = node.step(functions.Unstack(count=1), outputs)
    node.finish(outputs)


@translates("BIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_RNN")
def _bidirectional(node: TfliteNode) -> None:
    """An auxiliary input with weights joins x. One without is what the backward layer reads."""
    is_lstm = node.layer.operator.endswith("LSTM")
    x, auxiliary = node.real(0), node.real(39 if is_lstm else 9)
    extras = [_gates(node, first, WEIGHTS) for first in (40, 44)] if is_lstm else [node.real(10), node.real(11)]
    forward = _joined(node, [x, auxiliary], axis=-1) if extras[0] else x
    backward = forward if extras[0] else auxiliary or x
    if is_lstm:
        outputs = [_lstm(node, forward, 1, 35, extras[0]), _lstm(node, backward, 18, 37, extras[1], "reverse")]
    else:
        outputs = [_rnn(node, forward, 1, extras[0]), _rnn(node, backward, 5, extras[1], "reverse")]
    node.finish(*([_joined(node, outputs, axis=-1)] if node.option("merge_outputs") else outputs))


class Svdf(Operator):
    """Each filter's latest projection of x joins those that it remembers, and a unit sums `rank` filters over time."""

    count: int = 2
    rank: int
    activation: Activation

    def lower(
        self, program: Program, x: View, state: View, features: View, times: View, bias: View | None = None
    ) -> tuple[View, View]:
        require_float(x=x, state=state, weights_time=times, bias=bias)
        require_rank(2, x=x, weights_feature=features, weights_time=times)
        batch, (filters, memory) = x.shape[0], times.shape
        if self.rank < 1 or filters % self.rank or features.shape[0] != filters or not memory:
            raise Error(f"the weights have shapes {features.shape} and {times.shape}, which rank {self.rank} misfits")
        require_shape((batch, filters * memory), state=state)
        require_shape((filters // self.rank,), bias=bias)
        latest = functions.FullyConnectedLayer().lower(program, x, features)
        earlier = state.split_axis(1, (filters, memory))[:, :, 1:]
        history = functions.ConcatenateLayer().lower(program, earlier, latest[:, :, None])
        terms = program.compute(MULTIPLY(history, times)).split_axis(1, (filters // self.rank, self.rank))
        sums = reduced(program, "sum", terms, [2, 3])[:, :, 0, 0]
        return program.compute(activated(ADD(sums, bias) if bias else sums, self.activation)), history


@translates("SVDF")
def _svdf(node: TfliteNode) -> None:
    activation = node.choice("fused_activation_function", ACTIVATIONS)
    if node.output().quantization and activation == "relu":
        activation = None  # LiteRT's integer kernel asks for this one, and does not apply it
    state = _state(node, 4, _extent(node, 2, 0) * _extent(node, 2, 1))
    svdf = Svdf(rank=node.option("rank"), activation=activation)
    outputs, history = node.step(svdf, node.real(0), state, node.real(1), node.real(2), node.real(3))
    _store(node, 4, history)
    node.finish(outputs)
