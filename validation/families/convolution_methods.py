"""The names that force a method of convolution, and GEMM."""

from collections.abc import Iterator

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime import functions
from arm_compute_py.validation import Case, Draw, Expected, cases, reference, summed
from arm_compute_py.validation.families.activation import activate, draw_activation
from arm_compute_py.validation.families.convolution import (
    convolution,
    draw_filtering,
    filter_case,
    transposed_convolution,
    unit_weights,
)

ANY_FILTER = (
    functions.DirectConvolutionLayer,
    functions.FFTConvolutionLayer,
    functions.GEMMConv2d,
    functions.GEMMConvolutionLayer,
    functions.IndirectConvolutionLayer,
)
TRANSPOSED = (functions.DirectDeconvolutionLayer, functions.GEMMDeconvolutionLayer)

reference(*ANY_FILTER, functions.WinogradConvolutionLayer)(convolution)
reference(*TRANSPOSED)(transposed_convolution)


@reference(functions.GEMM)
def general_product(layer: functions.GEMM, a: Array, b: Array, c: Array | None = None) -> Expected:
    product = (a.mT if layer.transpose_a else a) @ (b.mT if layer.transpose_b else b)
    return summed(activate(layer.activation, layer.alpha * product + (0 if c is None else layer.beta * c)), 9)


@cases
def forced_methods(draw: Draw) -> Iterator[Case]:
    for kind in ANY_FILTER:
        for _ in draw.times(15, 300):
            groups = draw.one_of(1, 1, 3)
            layer = kind(groups=groups, **draw_filtering(draw))
            yield filter_case(draw, layer, draw.pair(3, 6), draw.extent(9), draw.extent(17), groups=groups)
    for _ in draw.times(15, 300):
        winograd = functions.WinogradConvolutionLayer(**draw_filtering(draw, stride=1, dilation=1))
        yield filter_case(draw, winograd, (3, 3), draw.extent(17), draw.extent(33))
    for transposed in TRANSPOSED:
        for _ in draw.times(8, 200):
            spreading = transposed(**draw_filtering(draw, stride=draw.pair(1, 3), padding=draw.one_of(0, 1, "same")))
            yield filter_case(draw, spreading, draw.pair(3, 4), draw.extent(9), draw.extent(17), room=4)


@cases
def general_products(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 800):
        layer = functions.GEMM(
            transpose_a=draw.chance(),
            transpose_b=draw.chance(),
            alpha=draw.one_of(1.0, 1.0, -0.5),
            beta=draw.one_of(1.0, 1.0, 0.0, 2.0),
            activation=draw_activation(draw),
        )
        rows, depth, columns = draw.extent(33), draw.extent(), draw.extent()
        a = (depth, rows) if layer.transpose_a else (rows, depth)
        b = draw.operand((columns, depth) if layer.transpose_b else (depth, columns), values=unit_weights(depth))
        yield Case(layer, a, b, draw.optional(draw.operand(draw.broadcastable((rows, columns)))))
