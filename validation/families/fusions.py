"""Small networks, for the paths that only arise when the passes join several kernels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.program import Program, Result
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, constant, reference, summed
from arm_compute_py.validation.families.activation import draw_activation
from arm_compute_py.validation.families.convolution import unit_weights
from arm_compute_py.validation.families.spatial import shape_in
from arm_compute_py.validation.registry import expected_outputs


@dataclass(frozen=True)
class Composite(Function):
    """Each step is a Function and the numbers of its operands. The inputs are numbered first, then the steps."""

    block_operands = ("inputs",)

    steps: tuple[tuple[Any, ...], ...]
    results: tuple[int, ...] = (-1,)

    @property
    def output_count(self) -> int:
        return len(self.results)

    def lower(self, program: Program, *inputs: Result) -> tuple[Result, ...]:
        tensors = list(inputs)
        for function, *operands in self.steps:
            tensors += function.apply(program, [tensors[number] for number in operands])
        return tuple(tensors[number] for number in self.results)


@reference(Composite)
def composite(layer: Composite, *inputs: Array) -> tuple[Expected, ...]:
    tensors, terms = list(inputs), 0
    for function, *operands in layer.steps:
        [expected] = expected_outputs(function, [tensors[number] for number in operands])
        tensors.append(expected.values)
        terms += expected.terms
    scale = max(np.abs(tensor).max() for tensor in tensors)
    return tuple(summed(tensors[number], terms, scale) for number in layer.results)


def _draw_same_size_filter(draw: Draw, layout: str, channels: int) -> tuple[Function, Operand]:
    """A convolution whose output has the shape of its input, and its weights."""
    groups = draw.one_of(1, 1, channels, *[2] * (channels % 2 == 0))
    taps = draw.one_of(1, 3, 3, 5)
    shape = (channels, taps, taps, channels // groups)
    layer = functions.ConvolutionLayer(layout=layout, groups=groups, padding="same")
    return layer, constant(shape, values=unit_weights(math.prod(shape[1:])))


def _draw_picture(draw: Draw) -> tuple[str, Shape, int]:
    layout, channels = draw.one_of("NHWC", "NCHW"), draw.extent(33)
    return (
        layout,
        shape_in(layout, N=draw.integer(1, 2), H=draw.integer(1, 9), W=draw.integer(1, 9), C=channels),
        channels,
    )


@cases
def residual_blocks(draw: Draw) -> Iterator[Case]:
    """The addend is an input, a broadcast constant, or an intermediate that the sum may overwrite."""
    for _ in draw.times(80, 2000):
        layout, shape, channels = _draw_picture(draw)
        convolution, weights = _draw_same_size_filter(draw, layout, channels)
        add = functions.ArithmeticAddition(activation=draw_activation(draw))
        steps: list[tuple[Any, ...]] = [(convolution, 0, 1), (convolution, draw.one_of(0, 3), 1)]
        steps += [(add, *draw.shuffled([4, draw.one_of(0, 2, 3, 3)]))]
        steps += [(convolution, 5, 1)] * draw.chance()
        results = draw.one_of((-1,), (-1,), (-1, 3), (4, -1))
        yield Case(Composite(tuple(steps), results), shape, weights, draw.operand(draw.broadcastable(shape)))


@cases
def residual_products(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(15, 400):
        rows, depth, columns = draw.extent(17), draw.one_of(5, 64, 20011 if draw.chance(0.3) else 9), draw.extent(33)
        add = functions.ArithmeticAddition(activation=draw_activation(draw))
        steps = ((functions.MatMul(), 0, 1), (functions.MatMul(), 0, 1), (add, 2, 3), (functions.Permute(), 4))
        yield Case(Composite(steps), (rows, depth), draw.operand((depth, columns), values=unit_weights(depth)))


@cases
def separable_blocks(draw: Draw) -> Iterator[Case]:
    """A depthwise filter and a pointwise one, which a GPU may run as one kernel."""
    for _ in draw.times(3, 300):
        depth, channels, taps = 8 * draw.integer(1, 5), draw.extent(40), draw.one_of(3, 3, 5)
        stride, activation = draw.integer(1, 2), draw.one_of(None, "relu6", "swish")
        depthwise = functions.ConvolutionLayer(groups=depth, padding="same", stride=stride, activation=activation)
        weights = [(depth, taps, taps, 1), (channels, 1, 1, depth)]
        filters, mixing = (constant(shape, values=unit_weights(math.prod(shape[1:]))) for shape in weights)
        x = (draw.integer(1, 2), draw.integer(1, 9), draw.integer(1, 9), depth)
        steps = ((depthwise, 0, 1, 2), (functions.ConvolutionLayer(), 4, 3))
        yield Case(Composite(steps), x, filters, constant((depth,)), mixing)


@cases
def branches_written_in_place(draw: Draw) -> Iterator[Case]:
    """Each branch writes its part of a concatenation or of a padded tensor."""
    for _ in draw.times(60, 1500):
        layout, shape, channels = _draw_picture(draw)
        convolution, weights = _draw_same_size_filter(draw, layout, channels)
        pool = functions.PoolingLayer(draw.one_of("max", "average"), size=3, padding=1, layout=layout)
        softmax = functions.SoftmaxLayer(axis=draw.axis(4))
        branches = [(convolution, 0, 1), (pool, 0), (functions.ActivationLayer("tanh"), 0), (softmax, 0)]
        parts = [draw.one_of(0, 2, 2, 3, 4, 5) for _ in range(draw.integer(2, 4))]
        join = (functions.ConcatenateLayer(axis=draw.one_of(layout.index("C"), draw.axis(4))), *parts)
        pad = (functions.PadLayer(tuple(draw.pair(0, 1) for _ in shape)), draw.integer(2, 5))
        steps = (*branches, draw.one_of(join, join, pad), *[(pool, 6)] * draw.chance())
        yield Case(Composite(steps, draw.one_of((-1,), (-1,), (-1, 2))), shape, weights)


@cases
def elementwise_chains(draw: Draw) -> Iterator[Case]:
    """Shorter and longer than one kernel holds, with shared intermediates."""
    binary = (functions.ArithmeticAddition, functions.ArithmeticSubtraction, functions.ElementwiseMax)
    for _ in draw.times(30, 800):
        shape = draw.shape(size=1500)
        operands = [Operand(shape), *(draw.operand(draw.broadcastable(shape)) for _ in range(draw.integer(1, 9)))]
        steps = []
        for count in range(len(operands), len(operands) + draw.integer(2, 14)):
            layer = draw.one_of(*binary)(activation=draw.one_of(None, "tanh", "relu"))
            steps.append((layer, count - 1, draw.integer(0, count - 1)))
        yield Case(Composite(tuple(steps)), *operands)
