"""Moves between the axes of pictures and of weights. The references go one place of a block at a time."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime import functions
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference
from arm_compute_py.validation.families.movement import draw_any_type


def _planar(layer: Any, x: Array) -> Array:
    return np.moveaxis(x, -1, 1) if layer.layout == "NHWC" else x


def _result(layer: Any, planar: Array) -> Expected:
    return exact(np.moveaxis(planar, 1, -1) if layer.layout == "NHWC" else planar)


def _sides(padding: Any) -> list[Any]:
    both = padding if isinstance(padding, tuple) else (padding, padding)
    return [(0, 0), (0, 0), *(np.broadcast_to(sides, 2) for sides in both)]


def _places(block: Any) -> list[Any]:
    """For each place in a block, the index of the pixels there."""
    height, width = np.broadcast_to(block, 2)
    return [np.s_[:, :, row::height, column::width] for row, column in itertools.product(range(height), range(width))]


def _interleaved(parts: list[Array], block: Any) -> Array:
    picture = np.empty(np.multiply(parts[0].shape, (1, 1, *np.broadcast_to(block, 2))), parts[0].dtype)
    for place, part in zip(_places(block), parts, strict=True):
        picture[place] = part
    return picture


@reference(functions.SpaceToDepthLayer, functions.ReorgLayer)
def space_to_depth(layer: functions.SpaceToDepthLayer | functions.ReorgLayer, x: Array) -> Expected:
    block, mode = (layer.stride, "DCR") if isinstance(layer, functions.ReorgLayer) else (layer.block, layer.mode)
    stacked = np.stack([_planar(layer, x)[place] for place in _places(block)], 1 if mode == "DCR" else 2)
    return _result(layer, stacked.reshape(len(x), -1, *stacked.shape[3:]))


@reference(functions.DepthToSpaceLayer)
def depth_to_space(layer: functions.DepthToSpaceLayer, x: Array) -> Expected:
    x, count = _planar(layer, x), len(_places(layer.block))
    parts = np.split(x, count, 1) if layer.mode == "DCR" else [x[:, place::count] for place in range(count)]
    return _result(layer, _interleaved(parts, layer.block))


@reference(functions.SpaceToBatchLayer)
def space_to_batch(layer: functions.SpaceToBatchLayer, x: Array) -> Expected:
    padded = np.pad(_planar(layer, x), _sides(layer.padding))
    return _result(layer, np.concatenate([padded[place] for place in _places(layer.block)]))


@reference(functions.BatchToSpaceLayer)
def batch_to_space(layer: functions.BatchToSpaceLayer, x: Array) -> Expected:
    picture = _interleaved(np.split(_planar(layer, x), len(_places(layer.block))), layer.block)
    return _result(layer, picture[tuple(slice(before, -after or None) for before, after in _sides(layer.crops))])


@reference(functions.ChannelShuffleLayer)
def channel_shuffle(layer: functions.ChannelShuffleLayer, x: Array) -> Expected:
    x = _planar(layer, x)
    places, groups = np.divmod(np.arange(x.shape[1]), layer.groups)
    return _result(layer, x[:, groups * (x.shape[1] // layer.groups) + places])


@reference(functions.Upsample, functions.DeconvolutionLayerUpsample)
def upsample(layer: functions.Upsample, x: Array) -> Expected:
    x, (rows, columns) = _planar(layer, x), np.broadcast_to(layer.stride, 2)
    spread = _interleaved([x] + [np.zeros_like(x)] * (rows * columns - 1), layer.stride)
    return _result(layer, np.pad(spread[:, :, : 1 - rows or None, : 1 - columns or None], _sides(layer.padding)))


@reference(functions.FillBorder)
def fill_border(layer: functions.FillBorder, x: Array) -> Expected:
    options: Any = {"mode": "edge"} if layer.mode == "replicate" else {"constant_values": layer.value}
    return _result(layer, np.pad(_planar(layer, x), _sides(layer.width), **options))


@reference(functions.ConvertFullyConnectedWeights)
def convert_weights(layer: functions.ConvertFullyConnectedWeights, weights: Array) -> Expected:
    trained = np.arange(math.prod(layer.input_shape)).reshape(layer.input_shape)
    served = trained.transpose((1, 2, 0) if layer.layout == "NCHW" else (2, 0, 1))
    return exact(weights.take(served.ravel(), layer.weights_layout.index("I")))


@reference(functions.ReorderLayer)
def reorder(layer: functions.ReorderLayer, weights: Array) -> Expected:
    outputs, *middle, inputs = weights.shape
    tile = (layer.interleave, layer.block)
    blocked = np.zeros((-(-outputs // tile[0]), *middle, -(-inputs // tile[1]), *tile), weights.dtype)
    output, *between, depth = np.indices(weights.shape)
    blocked[output // tile[0], *between, depth // tile[1], output % tile[0], depth % tile[1]] = weights
    return exact(blocked)


@cases
def block_moves(draw: Draw) -> Iterator[Case]:
    def picture(batch: int, height: int, width: int, channels: int) -> Operand:
        shape = (batch, height, width, channels) if layout == "NHWC" else (batch, channels, height, width)
        return Operand(shape, draw_any_type(draw))

    for _ in draw.times(12, 400):
        layout, mode, side = draw.one_of("NHWC", "NCHW"), draw.one_of("DCR", "CRD"), draw.integer(1, 4)
        rows, columns = block = draw.one_of((2, 2), (side, side), draw.pair(1, 4))
        batch, height, width, channels = draw.integer(1, 2), draw.integer(1, 5), draw.extent(17), draw.extent(17)
        sides = (draw.pair(0, (height * rows - 1) // 2), draw.pair(0, (width * columns - 1) // 2))
        sides = draw.one_of(sides, ((0, 0), (0, 0)))
        small = picture(batch, height, width, channels)

        deep = picture(batch, height, width, channels * rows * columns)
        yield Case(functions.DepthToSpaceLayer(block, mode=mode, layout=layout), deep, serves="DepthToSpace")
        yield Case(
            functions.ChannelShuffleLayer(draw.one_of(rows, channels), layout=layout), deep, serves="ChannelShuffle"
        )
        large = picture(batch, height * rows, width * columns, channels)
        yield Case(functions.SpaceToDepthLayer(block, mode=mode, layout=layout), large, serves="SpaceToDepth")
        yield Case(functions.ReorgLayer(side, layout=layout), picture(batch, height * side, width * side, channels))
        many = picture(batch * rows * columns, height, width, channels)
        yield Case(functions.BatchToSpaceLayer(block, crops=sides, layout=layout), many, serves="BatchToSpaceNd")
        cropped = picture(batch, height * rows - sum(sides[0]), width * columns - sum(sides[1]), channels)
        yield Case(functions.SpaceToBatchLayer(block, padding=sides, layout=layout), cropped, serves="SpaceToBatchNd")

        padding: Any = draw.one_of(side, draw.pair(0, 3), sides)
        yield Case(functions.Upsample(stride=block, padding=padding, layout=layout), small)
        yield Case(functions.DeconvolutionLayerUpsample(stride=side, padding=padding, layout=layout), small)
        yield Case(
            functions.FillBorder(padding, mode=draw.one_of("constant", "replicate"), value=1, layout=layout), small
        )


@cases
def weight_moves(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(10, 300):
        shape, order = (draw.extent(17), *draw.pair(1, 9)), draw.one_of("OI", "IO")
        layer = functions.ConvertFullyConnectedWeights(
            input_shape=shape, layout=draw.one_of("NCHW", "NHWC"), weights_layout=order
        )
        extents = {"O": draw.extent(17), "I": math.prod(shape)}
        yield Case(layer, draw.operand(tuple(extents[letter] for letter in order), draw_any_type(draw)))
        blocked = functions.ReorderLayer(interleave=draw.one_of(4, 8), block=draw.one_of(1, 2, 4))
        yield Case(blocked, draw.operand(draw.shape(draw.one_of(2, 4))))
