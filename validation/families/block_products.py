"""Matrix products whose weights stay narrow: in blocks, or as 16-bit floats.

The inputs are ones that rounding to bytes leaves as they are, so the sums must be as good as those of floats.
"""

import itertools
from collections.abc import Iterator

from numpy.random import Generator

from arm_compute_py.core.block_formats import BLOCK_FORMATS
from arm_compute_py.core.data_types import Array
from arm_compute_py.core.kernels.block_product.kernel import RUN_LENGTH
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import ArithmeticAddition, FullyConnectedLayer, MatMul
from arm_compute_py.validation import Case, Draw, Operand, cases, constant
from arm_compute_py.validation.families.activation import draw_activation
from arm_compute_py.validation.families.fusions import Composite
from arm_compute_py.validation.values import integers, values

HALF_TYPES = ("float16", "bfloat16")


@values
def whole_steps(rng: Generator, shape: Shape) -> Array:
    """Each run along the last axis has a step of its own, and reaches 127 of them."""
    steps = rng.integers(-127, 128, (*shape[:-1], shape[-1] // RUN_LENGTH, RUN_LENGTH))
    steps[..., rng.integers(RUN_LENGTH)] = rng.choice((-127, 127), steps.shape[:-1])
    return (steps * 2.0 ** rng.integers(-13, -9, (*steps.shape[:-1], 1))).reshape(shape)


def _draw_input(draw: Draw, name: str, *outer: int) -> Operand:
    """Some are deeper than the CPU unpacks at a time."""
    if name in HALF_TYPES:
        return Operand((*outer, draw.one_of(draw.extent(), draw.integer(100, 1100))))
    length = BLOCK_FORMATS[name].length
    return Operand((*outer, length * draw.integer(1, 1280 // length)), values=whole_steps())


@cases
def narrow_weights(draw: Draw) -> Iterator[Case]:
    for name in (*BLOCK_FORMATS, *HALF_TYPES):
        for index in draw.times(2, 60):
            # Up to two rows take another path than more do.
            x = _draw_input(draw, name, draw.integer(3, 27) if index % 2 else draw.integer(1, 2))
            weights = constant((draw.extent(), x.shape[-1]), name)
            layer = FullyConnectedLayer(activation=draw_activation(draw) if draw.chance(0.2) else None)
            yield Case(layer, x, weights, draw.optional(draw.operand(weights.shape[:1])))


@cases
def batches_of_blocks(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(4, 200):
        name, batch = draw.one_of("q4_0", "q6_k", "iq3_s"), draw.shape(draw.integer(0, 2), size=4)
        x = _draw_input(draw, name, *draw.broadcastable(batch), draw.extent(9))
        weights = draw.operand((*draw.broadcastable(batch), draw.extent(33), x.shape[-1]), name)
        yield Case(MatMul(transpose_b=True), x, weights)
    x = Operand((64,), values=whole_steps())
    for weights in (Operand((64,), "q4_0"), constant((0, 64), "q4_0"), Operand((3, 64), "q4_0")):
        yield Case(MatMul(transpose_b=True), x, weights)
    yield Case(MatMul(transpose_b=True), (2, 0), Operand((3, 0), "q4_0"))
    yield Case(MatMul(), (2, 5), Operand((5, 64), "q4_0"))


@cases
def residuals_of_block_products(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(4, 200):
        name, rows, columns = draw.one_of("q4_0", "q6_k", "iq3_s"), draw.extent(17), draw.extent()
        x, steps = _draw_input(draw, name, rows), ((FullyConnectedLayer(), 0, 1), (ArithmeticAddition(), 2, 3))
        residual = draw.one_of((rows, columns), (rows, columns), (columns,))
        yield Case(Composite(steps), x, constant((columns, x.shape[-1]), name), residual)


@cases
def half_weights_in_lower_precision(draw: Draw) -> Iterator[Case]:
    """Sixteen bits hold small whole numbers exactly, so the sums must be as good as ever."""
    for name, precision in itertools.product(HALF_TYPES, ("bf16", "fp16")):
        for _ in draw.times(3, 100):
            rows, depth, columns = draw.integer(3, 27), 2 * draw.one_of(draw.extent(), 300), draw.extent()
            operands = Operand((rows, depth), values=integers(-4, 4)), constant((columns, depth), name, integers(-4, 4))
            yield Case(FullyConnectedLayer(), *operands, precision=precision)
