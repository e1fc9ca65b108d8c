"""Sizes below, at and above the CPU kernels' tiles, for vectors of 4, 8 and 16 lanes."""

import itertools
from collections.abc import Iterator

from arm_compute_py.runtime import functions
from arm_compute_py.validation import Case, Draw, Operand, cases, constant
from arm_compute_py.validation.families.convolution import unit_weights
from arm_compute_py.validation.values import normal, with_specials

# One to four vectors.
WHOLE_VECTORS = (4, 8, 12, 16, 24, 32, 48, 64)
VECTOR_EDGES = (1, *(lanes + step for lanes in WHOLE_VECTORS for step in (-1, 0, 1)))
MOST_TILE_ROWS = 16


@cases
def gemm_tile_edges(draw: Draw) -> Iterator[Case]:
    """Every height of register tile with every count of vectors. Samples go below, at and above by turns."""
    most_rows, widths = (2 * MOST_TILE_ROWS, range(1, 100)) if draw.nightly else (MOST_TILE_ROWS, VECTOR_EDGES)
    for rows, columns in itertools.product(range(1, most_rows + 2), widths):
        sampled = rows <= MOST_TILE_ROWS + 1 and columns + rows % 3 - 1 in WHOLE_VECTORS
        weights, bias = constant((columns, 5)), constant((columns,))
        yield Case(functions.FullyConnectedLayer(), (rows, 5), weights, bias, tile_edge=sampled)


@cases
def filter_tile_edges(draw: Draw) -> Iterator[Case]:
    """Outputs of one to nine rows and columns, which Winograd's and the depthwise kernels cut into tiles."""
    channel_counts = itertools.cycle(VECTOR_EDGES)
    for width in range(1, 10):
        channels, depth = next(channel_counts), next(channel_counts)
        weights = constant((channels, 3, 3, depth), values=unit_weights(9 * depth))
        yield Case(functions.ConvolutionLayer(padding=1), (1, 10 - width, width, depth), weights, tile_edge=True)
        for taps, stride in itertools.product((3, 5), (1, 2)):
            channels = next(channel_counts)
            layer = functions.DepthwiseConvolutionLayer(stride=stride, padding="same")
            x = (1, (width % 3 + 1) * stride, width * stride, channels)
            yield Case(layer, x, constant((channels, taps, taps, 1), values=unit_weights(taps**2)), tile_edge=True)


@cases
def vector_tails(draw: Draw) -> Iterator[Case]:
    for length in VECTOR_EDGES:
        yield Case(functions.ArithmeticAddition(), (2, length), (length,), tile_edge=True)
        yield Case(functions.SoftmaxLayer(), (2, length), tile_edge=True)
        yield Case(functions.PoolingLayer("average", size=2), (1, 2, 3, length), tile_edge=True)
        yield Case(functions.Permute(), (17, length), tile_edge=True)


@cases
def paired_product_edges(draw: Draw) -> Iterator[Case]:
    """It takes only large layers, by thirds of blocks of depth."""
    for depth, _ in itertools.product((48, 49, 50, 200, 528, 529, 1100), draw.times(2, 30)):
        rows, columns = draw.integer(16, 35), draw.one_of(96, 97, 112, 113, 127)
        x = Operand((rows, depth), values=draw.one_of(None, normal(1, 3), with_specials(0.0002)))
        weights = constant((columns, depth), values=unit_weights(depth))
        bias = draw.optional(constant((columns,)))
        yield Case(functions.FullyConnectedLayer(), x, weights, bias, tile_edge=depth in (49, 529))
