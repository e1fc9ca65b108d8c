"""Functions that move elements of any type between the axes of a picture, or of weights."""

import math
from dataclasses import KW_ONLY, dataclass

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.checks import checked_integers, require_rank
from arm_compute_py.runtime.functions.movement import MovingFunction, PadLayer, empty_moved
from arm_compute_py.runtime.functions.scalars import real_zero
from arm_compute_py.runtime.functions.spatial import LAYOUTS, Padding, Pair, SpatialFunction, channel_axis, relabel
from arm_compute_py.runtime.program import Program

__all__ = [
    "BatchToSpaceLayer",
    "ChannelShuffleLayer",
    "ConvertFullyConnectedWeights",
    "DeconvolutionLayerUpsample",
    "DepthToSpaceLayer",
    "FillBorder",
    "ReorderLayer",
    "ReorgLayer",
    "SpaceToBatchLayer",
    "SpaceToDepthLayer",
    "Upsample",
]

# Below, Y and X are the row and the column within a block, and H and W count blocks.
DEPTH_ORDERS = {"DCR": "NHWYXC", "CRD": "NHWCYX"}


def _picture_sides(name: str, value: Padding) -> tuple[tuple[int, int], ...]:
    """(before, after) for each axis of a picture whose channels are last."""
    both = value if isinstance(value, tuple) else (value, value)
    if len(both) != 2:
        raise Error(f"{name} is {value!r}, expected an integer, (height, width) or ((top, bottom), (left, right))")
    (top, bottom), (left, right) = (checked_integers(name, sides, 2, minimum=0) for sides in both)
    return (0, 0), (top, bottom), (left, right), (0, 0)


def _zero_padded(program: Program, x: View, sides: tuple[tuple[int, int], ...]) -> View:
    return PadLayer(sides).lower(program, x) if any(map(any, sides)) else x


def _quotient(name: str, extent: int, divisor: int) -> int:
    if extent % divisor:
        raise Error(f"{name} is {extent}, expected a multiple of {divisor}")
    return extent // divisor


def _space_blocks(picture: View, block: tuple[int, ...]) -> View:
    """A picture's axes as NHYWXC."""
    rows, columns = (
        _quotient("the height", picture.shape[1], block[0]),
        _quotient("the width", picture.shape[2], block[1]),
    )
    return picture.split_axis(2, (columns, block[1])).split_axis(1, (rows, block[0]))


def _depth_blocks(picture: View, block: tuple[int, ...], mode: str) -> View:
    """As NHYWXC, where the channels hold the blocks."""
    require_choice("mode", mode, DEPTH_ORDERS)
    channels = _quotient("the number of channels", picture.shape[3], math.prod(block))
    split = picture.split_axis(3, (*block, channels) if mode == "DCR" else (channels, *block))
    return relabel(split, DEPTH_ORDERS[mode], "NHYWXC")


def _batch_blocks(picture: View, block: tuple[int, ...]) -> View:
    """As NHYWXC, where the batch holds the blocks."""
    batch = _quotient("the batch", picture.shape[0], math.prod(block))
    return relabel(picture.split_axis(0, (*block, batch)), "YXNHWC", "NHYWXC")


def _picture_of(program: Program, blocks: View, like: View) -> View:
    batch, rows, block_height, columns, block_width, channels = blocks.shape
    picture = empty_moved(like, (batch, rows * block_height, columns * block_width, channels))
    program.place(blocks, _space_blocks(picture, (block_height, block_width)))
    return picture


@dataclass(frozen=True)
class BlockFunction(SpatialFunction, MovingFunction):
    block: Pair

    @property
    def block_shape(self) -> tuple[int, ...]:
        return checked_integers("block", self.block, 2, minimum=1)


@dataclass(frozen=True, kw_only=True)
class DepthToSpaceLayer(BlockFunction):
    """Spreads each pixel's channels over a `block` of pixels, which is an integer or (height, width).

    With `mode="DCR"` the channels are ordered by the block's row, its column and the new channel, as in ACL and
    TensorFlow. With "CRD" the new channel comes first, as in PyTorch's pixel shuffle.
    """

    mode: str = "DCR"

    def lower(self, program: Program, x: View) -> View:
        x = self.channels_last(x)
        return self.in_layout(_picture_of(program, _depth_blocks(x, self.block_shape, self.mode), x))


@dataclass(frozen=True, kw_only=True)
class SpaceToDepthLayer(BlockFunction):
    """Gathers each `block` of pixels into the channels of one. It undoes `DepthToSpaceLayer` of the same `mode`."""

    mode: str = "DCR"

    def lower(self, program: Program, x: View) -> View:
        x, block = self.channels_last(x), self.block_shape
        blocks = _space_blocks(x, block)
        batch, rows, _, columns, _, channels = blocks.shape
        output = empty_moved(x, (batch, rows, columns, math.prod(block) * channels))
        program.place(blocks, _depth_blocks(output, block, self.mode))
        return self.in_layout(output)


@dataclass(frozen=True)
class ReorgLayer(SpatialFunction, MovingFunction):
    """YOLOv2's passthrough as ACL defines it: `SpaceToDepthLayer` with square blocks of side `stride`."""

    stride: int

    def lower(self, program: Program, x: View) -> View:
        [stride] = checked_integers("stride", self.stride, 1, minimum=1)
        return SpaceToDepthLayer(stride, layout=self.layout).lower(program, x)


@dataclass(frozen=True, kw_only=True)
class SpaceToBatchLayer(BlockFunction):
    """Pads a picture with zeros, and makes a smaller one of the pixels at each place in a `block`.

    The new batch is ordered by the block's row, its column and the old batch. `padding` is an integer,
    (height, width) or ((top, bottom), (left, right)).
    """

    padding: Padding = 0

    def lower(self, program: Program, x: View) -> View:
        x, block = self.channels_last(x), self.block_shape
        blocks = _space_blocks(_zero_padded(program, x, _picture_sides("padding", self.padding)), block)
        batch, rows, _, columns, _, channels = blocks.shape
        output = empty_moved(x, (math.prod(block) * batch, rows, columns, channels))
        program.place(blocks, _batch_blocks(output, block))
        return self.in_layout(output)


@dataclass(frozen=True, kw_only=True)
class BatchToSpaceLayer(BlockFunction):
    """Undoes `SpaceToBatchLayer` of the same `block`, whose padding is `crops` here."""

    crops: Padding = 0

    def lower(self, program: Program, x: View) -> View:
        x = self.channels_last(x)
        picture = _picture_of(program, _batch_blocks(x, self.block_shape), x)
        for axis, (before, after) in enumerate(_picture_sides("crops", self.crops)):
            if before + after > picture.shape[axis]:
                raise Error(f"crops is {self.crops}, which is more than an extent of {picture.shape[axis]}")
            picture = picture.slice_axis(axis, before, picture.shape[axis] - after)
        return self.in_layout(picture)


@dataclass(frozen=True)
class ChannelShuffleLayer(MovingFunction):
    """Deals out the channels of `groups` equal groups: the first of each group, then the second, and so on."""

    groups: int
    _: KW_ONLY
    layout: str = "NHWC"

    def lower(self, program: Program, x: View) -> View:
        [groups] = checked_integers("groups", self.groups, 1, minimum=1)
        axis = channel_axis(self.layout, x)
        return _transpose_within(program, x, axis, groups, _quotient("the number of channels", x.shape[axis], groups))


def _transpose_within(program: Program, x: View, axis: int, rows: int, columns: int) -> View:
    """Transposes the matrix that one axis holds."""
    output = empty_moved(x, x.shape)
    transposed = x.split_axis(axis, (rows, columns)).move_axis(axis, axis + 1)
    program.place(transposed, output.split_axis(axis, (columns, rows)))
    return output


@dataclass(frozen=True, kw_only=True)
class Upsample(SpatialFunction, MovingFunction):
    """Sets the pixels `stride` apart, with zeros between them, and `padding` of zeros round them.

    `stride` is an integer or (height, width), and `padding` also takes ((top, bottom), (left, right)).
    To repeat or interpolate pixels, use `Scale`.
    """

    stride: Pair = 2
    padding: Padding = 0

    def lower(self, program: Program, x: View) -> View:
        x = self.channels_last(x)
        steps = (1, *checked_integers("stride", self.stride, 2, minimum=1), 1)
        shape, places = [], []
        for extent, step, (before, after) in zip(x.shape, steps, _picture_sides("padding", self.padding), strict=True):
            end = before + (extent - 1) * step + 1
            shape.append(end + after)
            places.append(slice(before, end, step))
        output = empty_moved(x, shape)
        program.add(CopyKernel(View.filled(real_zero(x), shape, x.dtype), output))
        program.add(CopyKernel(x, output[tuple(places)]))
        return self.in_layout(output)


class DeconvolutionLayerUpsample(Upsample):
    """`Upsample`, under the name that it has as the first step of a transposed convolution."""


@dataclass(frozen=True)
class FillBorder(SpatialFunction, MovingFunction):
    """A picture inside a border, of a "constant" `value` or that "replicate"s the nearest pixel, as `mode` says.

    `width` is an integer, (height, width) or ((top, bottom), (left, right)). ACL writes the border into a
    tensor's hidden padding. Tensors here have none, so the result is larger.
    """

    width: Padding
    _: KW_ONLY
    mode: str = "constant"
    value: float = 0.0

    def lower(self, program: Program, x: View) -> View:
        require_choice("mode", self.mode, ("constant", "replicate"))
        mode = "edge" if self.mode == "replicate" else self.mode
        border = PadLayer(_picture_sides("width", self.width), mode=mode, value=self.value)
        return self.in_layout(border.lower(program, self.channels_last(x)))


@dataclass(frozen=True, kw_only=True)
class ConvertFullyConnectedWeights(MovingFunction):
    """Reorders weights that were trained on a flattened picture in one `layout`, to serve the other.

    `input_shape` is that picture's in `layout`, without the batch. The weights are "OI" (outputs, inputs) or "IO",
    as `weights_layout` says.
    """

    input_shape: tuple[int, int, int]
    layout: str = "NCHW"
    weights_layout: str = "OI"

    def lower(self, program: Program, weights: View) -> View:
        require_rank(2, weights=weights)
        require_choice("layout", self.layout, LAYOUTS)
        require_choice("weights_layout", self.weights_layout, ("OI", "IO"))
        shape, axis = checked_integers("input_shape", self.input_shape, minimum=1), self.weights_layout.index("I")
        if len(shape) != 3 or math.prod(shape) != weights.shape[axis]:
            raise Error(f"input_shape is {shape}, expected three extents whose product is {weights.shape[axis]}")
        cut = 1 if self.layout == "NCHW" else 2
        return _transpose_within(program, weights, axis, math.prod(shape[:cut]), math.prod(shape[cut:]))


@dataclass(frozen=True, kw_only=True)
class ReorderLayer(MovingFunction):
    """Weights (outputs, ..., inputs) in ACL's blocked format OHWIo<interleave>i<block>.

    The result has shape (outputs / interleave, ..., inputs / block, interleave, block), rounded up with zeros.
    """

    interleave: int = 4
    block: int = 1

    def lower(self, program: Program, weights: View) -> View:
        sizes = checked_integers("(interleave, block)", (self.interleave, self.block), minimum=1)
        if weights.rank < 2:
            raise Error(f"weights has shape {weights.shape}, expected at least 2 axes")
        sides = [(0, 0)] * weights.rank
        for axis, size in zip((0, -1), sizes, strict=True):
            sides[axis] = (0, -weights.shape[axis] % size)
        padded = _zero_padded(program, weights, tuple(sides))
        blocks = padded.split_axis(-1, (padded.shape[-1] // self.block, self.block))
        return blocks.split_axis(0, (padded.shape[0] // self.interleave, self.interleave)).move_axis(1, -2)
