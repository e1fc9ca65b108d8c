"""Matrix products."""

import math
from collections.abc import Iterator

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import FullyConnectedLayer, MatMul
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, reference, summed
from arm_compute_py.validation.families.activation import activate, draw_activation
from arm_compute_py.validation.families.convolution import unit_weights
from arm_compute_py.validation.values import with_specials


@reference(MatMul)
def matrix_product(layer: MatMul, a: Array, b: Array) -> Expected:
    a = a.mT if layer.transpose_a and a.ndim > 1 else a
    b = b.mT if layer.transpose_b and b.ndim > 1 else b
    return summed(activate(layer.activation, a @ b), a.shape[-1])


@reference(FullyConnectedLayer)
def fully_connected(layer: FullyConnectedLayer, x: Array, weights: Array, bias: Array | None = None) -> Expected:
    matrix = weights.T if layer.weights_layout == "OI" else weights
    rows = x if x.shape[-1] == len(matrix) else x.reshape(len(x), -1)
    return summed(activate(layer.activation, rows @ matrix + (0 if bias is None else bias)), len(matrix))


@cases
def matrix_products(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(100, 3000):
        layer = MatMul(transpose_a=draw.chance(), transpose_b=draw.chance(), activation=draw_activation(draw))
        rows, depth, columns = draw.extent(33), draw.extent(), draw.extent()
        batch = draw.shape(draw.integer(0, 3), size=8)
        a = (*draw.broadcastable(batch), *((depth, rows) if layer.transpose_a else (rows, depth)))
        b = (*draw.broadcastable(batch), *((columns, depth) if layer.transpose_b else (depth, columns)))
        a, b = draw.one_of(*[(a, b)] * 8, ((depth,), b), (a, (depth,)))
        left = Operand(a, values=with_specials(0.01) if draw.chance(0.1) else None, constant=draw.chance(0.1))
        yield Case(layer, left, draw.operand(b, values=unit_weights(depth)), serves="BatchMatMul")
    for a, b in (((5,), (5,)), ((3, 0), (0, 4)), ((0, 3), (3, 4)), ((2, 3), (3, 0)), ((0, 2, 3), (0, 3, 4))):
        yield Case(MatMul(), a, b)
    for rows, depth, columns in ((3, 20011, 17), (301, 67, 35), (1, 1031, 257)):
        yield Case(MatMul(), (rows, depth), Operand((depth, columns), values=unit_weights(depth)))


@cases
def fully_connected_layers(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(50, 1500):
        layer = FullyConnectedLayer(weights_layout=draw.one_of("OI", "IO"), activation=draw_activation(draw))
        x, outputs = draw.shape(draw.integer(1, 4), size=600), draw.extent(129)
        inputs = math.prod(x[1:]) if len(x) > 2 and draw.chance() else x[-1]
        shape = (outputs, inputs) if layer.weights_layout == "OI" else (inputs, outputs)
        weights = draw.operand(shape, values=unit_weights(inputs))
        yield Case(layer, x, weights, draw.optional(draw.operand((outputs,))), serves="FullyConnected")
