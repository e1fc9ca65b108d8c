"""Products whose operands a network's precision lets them round.

The operands are rounded beforehand, so that one reference serves the variants that round and those that do not.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.data_types import Array, data_type
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime import functions
from arm_compute_py.validation import Case, Draw, Operand, cases, constant
from arm_compute_py.validation.families import convolution, fusions, matrix, qdq, tile_edges
from arm_compute_py.validation.values import Values, integers, normal

TYPES = {"fp16": "float16", "bf16": "bfloat16"}


def _rounded(values: Values, dtype: str) -> Values:
    def make(rng: Generator, shape: Shape) -> Array:
        return np.asarray(values.make(rng, shape)).astype(data_type(dtype))

    return Values(f"{values.name}.{dtype}", make)


def _with_precision(case: Case, precision: str) -> Case:
    factors = [
        one and replace(one, values=_rounded(one.values or normal(), TYPES[precision])) for one in case.operands[:2]
    ]
    return Case(case.function, *factors, *case.operands[2:], tile_edge=case.tile_edge, precision=precision)


@cases
def rounded_products(draw: Draw) -> Iterator[Case]:
    families = (
        (convolution.any_filters, 12),
        (convolution.pointwise_filters, 6),
        (convolution.grouped_filters, 16),
        (convolution.transposed_filters, 16),
        (convolution.large_filters, 7),
        (convolution.filters_over_zeros, 3),
        (matrix.matrix_products, 9),
    )
    for precision in TYPES:
        for generator, every in families:
            originals = generator(Draw(f"{generator.__name__} in {precision}", nightly=draw.nightly))
            yield from (_with_precision(case, precision) for case in itertools.islice(originals, 0, None, every))
        edges = [case for case in tile_edges.gemm_tile_edges(draw) if case.tile_edge]
        yield from (_with_precision(case, precision) for case in edges[:: 1 if draw.nightly else 3])
        for _ in draw.times(4, 100):
            rows, depth, columns = draw.extent(9), draw.one_of(5, 64, 300), draw.extent(33)
            steps = ((functions.MatMul(), 0, 1), (functions.ArithmeticAddition(activation="relu"), 3, 2))
            weights = draw.operand((depth, columns), values=convolution.unit_weights(depth))
            yield _with_precision(Case(fusions.Composite(steps), (rows, depth), weights, (rows, columns)), precision)


@cases
def halves_between_layers(draw: Draw) -> Iterator[Case]:
    """On a GPU, the tensors between these are stored as float16."""
    for generator, count in ((fusions.separable_blocks, 1), (fusions.residual_blocks, 0)):
        originals = generator(Draw(f"{generator.__name__} in fp16", nightly=draw.nightly))
        yield from (
            _with_precision(case, "fp16") for case in itertools.islice(originals, 100 if draw.nightly else count)
        )


@cases
def filters_in_lower_precision(draw: Draw) -> Iterator[Case]:
    """Sixteen bits hold small whole numbers exactly, so the sums must be as good as ever."""
    for _ in draw.times(30, 600):
        drawn = qdq.draw_filter(draw)
        x, weights = (operand.shape for operand in drawn.operands[:2] if operand)
        operands = Operand(x, values=integers(-2, 2)), constant(weights, values=integers(-1, 1))
        yield Case(drawn.function, *operands, precision=draw.one_of("bf16", "fp16"))


@cases
def blocks_in_lower_precision(draw: Draw) -> Iterator[Case]:
    """The tensors between the layers are stored in 16 bits. They are whole numbers under 256, so nothing is lost."""
    for _ in draw.times(12, 300):
        channels, wide, taps = draw.extent(17), draw.extent(40), draw.one_of(1, 3)
        steps = (
            (functions.ConvolutionLayer(activation="relu6"), 0, 1),
            (functions.DepthwiseConvolutionLayer(padding="same", activation="relu6"), 5, 2),
            (functions.ConvolutionLayer(padding="same"), 6, 3),
            (functions.ArithmeticAddition(activation="relu6"), 7, 5),
            (functions.PoolingLayer("max", size=2, stride=draw.one_of(1, 2)), 8),
            (functions.ConvolutionLayer(), 9, 4),
        )
        shapes = (
            (wide, 1, 1, channels),
            (wide, *[draw.one_of(3, 5)] * 2, 1),
            (wide, taps, taps, wide),
            (channels, 1, 1, wide),
        )
        x = Operand((1, *draw.pair(2, 9), channels), values=integers(-2, 2))
        weights = (constant(shape, values=integers(-1, 1)) for shape in shapes)
        yield Case(fusions.Composite(steps), x, *weights, precision=draw.one_of("bf16", "bf16", "fp16"))
