"""Sizes round the OpenCL convolutions' tiles, in whole quads of channels, which take the wide loads, and not."""

import itertools
from collections.abc import Iterator

from arm_compute_py.runtime import functions
from arm_compute_py.validation import Case, Draw, cases, constant
from arm_compute_py.validation.families.convolution import unit_weights

TILE_ROWS = (8, 16, 28, 32, 48, 64, 128)
TILE_COLUMNS = (16, 32, 64, 128)
TILE_DEPTHS = (16, 32, 64, 128, 256)


@cases
def local_tile_edges(draw: Draw) -> Iterator[Case]:
    for rows, _ in itertools.product(TILE_ROWS, draw.times(4, 60)):
        step = draw.one_of(4, 4, 1)
        columns, depth = (draw.one_of(*sizes) + draw.integer(-1, 1) * step for sizes in (TILE_COLUMNS, TILE_DEPTHS))
        weights = draw.operand((depth, columns), values=unit_weights(depth))
        layer = functions.FullyConnectedLayer(weights_layout="IO")
        yield Case(layer, (rows + draw.integer(-1, 1), depth), weights, constant((columns,)))


@cases
def sums_cut_into_parts(draw: Draw) -> Iterator[Case]:
    """Too few outputs to occupy a GPU, with parts that end inside a tap."""
    for taps, depth, channels in itertools.product((1, 3), (1028, 1029), (8, 9)):
        weights = constant((channels, taps, taps, depth), values=unit_weights(taps**2 * depth))
        layer = functions.ConvolutionLayer(padding="same", activation="relu")
        yield Case(layer, (1, *draw.pair(1, 3), depth), weights, constant((channels,)))


@cases
def depthwise_patch_edges(draw: Draw) -> Iterator[Case]:
    for taps, stride, _ in itertools.product((3, 5, 7), (1, 2), draw.times(3, 40)):
        height, width = (stride * draw.one_of(7, 8, 9, 17) for _ in range(2))
        channels = draw.one_of(28, 32, 33, 36)
        weights = constant((channels, taps, taps, 1), values=unit_weights(taps**2))
        layer = functions.DepthwiseConvolutionLayer(stride=stride, padding="same")
        yield Case(layer, (2, height, width, channels), weights, constant((channels,)))
