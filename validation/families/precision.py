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
def filters_in_lower_precision(draw: Draw) -> Iterator[Case]:
    """Sixteen bits hold small whole numbers exactly, so the sums must be as good as ever."""
    for _ in draw.times(30, 600):
        drawn = qdq.draw_filter(draw)
        x, weights = (operand.shape for operand in drawn.operands[:2] if operand)
        operands = Operand(x, values=integers(-2, 2)), constant(weights, values=integers(-1, 1))
        yield Case(drawn.function, *operands, precision=draw.one_of("bf16", "fp16"))
