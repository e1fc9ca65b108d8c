"""Layers that reshape, reorder, cut, join and pad blobs."""

import itertools
from dataclasses import dataclass, replace
from functools import partial

from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import MULTIPLY_ADD
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.ncnn.adapters import AXIS_NAMES, along_channels, axis_names, by_name, extents
from arm_compute_py.graph.importers.ncnn.builder import Builder, Translation, of_one_blob, unbatched
from arm_compute_py.graph.importers.ncnn.expression import evaluate
from arm_compute_py.graph.importers.ncnn.param import UNSET, NcnnLayer
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.function import Function
from arm_compute_py.runtime.functions import ConcatenateLayer, PadLayer
from arm_compute_py.runtime.functions.checks import checked_axes, checked_axis
from arm_compute_py.runtime.program import Program

# Of channels, depth, height and width.
SHAPE_KEYS, OFFSET_KEYS, CROP_SIZE_KEYS, CROP_END_KEYS = (2, 11, 1, 0), (2, 13, 1, 0), (5, 14, 4, 3), (8, 15, 7, 6)
NO_BATCH_AXIS = 233
NOTHING = (0, 0)


@dataclass(frozen=True)
class Reshape(Function):
    """An extent of 0 is that of the input's axis of the same name. An expression lists the width first."""

    shape: tuple[int, ...] | str

    def lower(self, program: Program, x: View, *references: View) -> View:
        shape = evaluate(self.shape, (x, *references))[::-1] if isinstance(self.shape, str) else self.shape
        if len(shape) not in AXIS_NAMES:
            raise Error(f"the shape is {shape}, expected 1 to 4 axes")
        named = zip(AXIS_NAMES[len(shape)], shape, strict=True)
        return functions.ReshapeLayer(tuple(extent or extents(x)[name] for name, extent in named)).lower(program, x)


@dataclass(frozen=True)
class Squeeze(Function):
    """Drops those of `axes`, or else of `names`, whose extent is one."""

    axes: tuple[int, ...]
    names: str

    def lower(self, program: Program, x: View) -> View:
        axes = checked_axes(self.axes, x.rank) or [i for i, name in enumerate(axis_names(x)) if name in self.names]
        return x[tuple(0 if axis in axes and extent == 1 else slice(None) for axis, extent in enumerate(x.shape))]


@dataclass(frozen=True)
class ExpandDims(Function):
    axes: tuple[int, ...]

    def lower(self, program: Program, x: View) -> View:
        rank = x.rank + len(self.axes)
        axes = checked_axes(self.axes, rank)
        return x[tuple(None if axis in axes else slice(None) for axis in range(rank))]


@dataclass(frozen=True)
class Permute(Function):
    """ncnn numbers the orders of a blob's axes as a dictionary would list them."""

    order: int

    def lower(self, program: Program, x: View) -> View:
        orders = list(itertools.permutations(range(len(axis_names(x)))))
        if x.rank == 1:
            return x
        require_choice("the order (parameter 0)", self.order, range(len(orders)))
        return x.permute(orders[self.order])


@dataclass(frozen=True, kw_only=True)
class Slice(Function):
    """By the parts' `sizes`, where an unset one shares what is left with those after it, or at `cuts`."""

    axis: int
    sizes: tuple[int, ...]
    cuts: tuple[int, ...]

    @property
    def output_count(self) -> int:
        return len(self.cuts) + 1 if self.cuts else len(self.sizes)

    def lower(self, program: Program, x: View) -> tuple[View, ...]:
        extent, bounds = x.shape[checked_axis(self.axis, x.rank)], [0]
        if self.cuts:
            bounds += [*(cut + extent if cut < 0 else cut for cut in self.cuts), extent]
        else:
            for index, size in enumerate(self.sizes):
                share = (extent - bounds[-1]) // (len(self.sizes) - index)
                bounds.append(bounds[-1] + (share if size == UNSET else size))
        return tuple(_part(x, self.axis, begin, end) for begin, end in itertools.pairwise(bounds))


@dataclass(frozen=True)
class CropRanges(Function):
    """As in NumPy, but an end of 0 is all the way. Each list may be an expression."""

    starts: tuple[int, ...] | str
    ends: tuple[int, ...] | str
    axes: tuple[int, ...] | str

    def lower(self, program: Program, x: View, *references: View) -> View:
        starts, ends, axes = (
            evaluate(values, (x, *references)) if isinstance(values, str) else values
            for values in (self.starts, self.ends, self.axes)
        )
        axes = axes or tuple(range(len(starts)))
        if not len(starts) == len(ends) == len(axes):
            raise Error(f"the starts are {starts}, the ends {ends} and the axes {axes}, expected as many of each")
        for axis, start, end in zip(checked_axes(axes, x.rank), starts, ends, strict=True):
            span = slice(None if start == UNSET else start, None if end in (UNSET, 0) else end)
            x = _part(x, axis, *span.indices(x.shape[axis])[:2])
        return x


@dataclass(frozen=True)
class CropWindow(Function):
    """From `offsets`: to the shape of a reference, or to at most `sizes` that leave `margins` at the end."""

    offsets: tuple[int, ...]
    sizes: tuple[int, ...]
    margins: tuple[int, ...]

    def lower(self, program: Program, x: View, reference: View | None = None) -> View:
        for axis, name in enumerate(axis_names(x)):
            offset, size, margin = (by_name(values)[name] for values in (self.offsets, self.sizes, self.margins))
            if reference is None:
                end = x.shape[axis] - margin
                end = end if size in (UNSET, 0) else min(end, offset + size)
            else:
                keeps_all = name == "c" and reference.rank != x.rank
                end = offset + extents(x if keeps_all else reference)[name]
            x = _part(x, axis, offset, end)
        return x


@dataclass(frozen=True)
class CopyTo(Function):
    """x with a patch in it, at `starts` along `axes`, or else at `offsets`."""

    offsets: tuple[int, ...]
    starts: tuple[int, ...]
    axes: tuple[int, ...]

    def lower(self, program: Program, x: View, patch: View) -> View:
        origin = [0 if self.starts else by_name(self.offsets)[name] for name in axis_names(x)]
        axes = checked_axes(self.axes or tuple(range(len(self.starts))), x.rank)
        if patch.rank != x.rank or len(axes) != len(self.starts):
            raise Error(f"a patch of {patch.shape} at {self.starts} along {tuple(axes)} does not suit shape {x.shape}")
        for axis, start in zip(axes, self.starts, strict=True):
            origin[axis] = 0 if start == UNSET else start + x.shape[axis] * (start < 0)
        return self._patched(program, x, patch, origin, 0)

    def _patched(self, program: Program, x: View, patch: View, origin: list[int], axis: int) -> View:
        if axis == x.rank:
            return patch
        begin, end = origin[axis], origin[axis] + patch.shape[axis]
        middle = self._patched(program, _part(x, axis, begin, end), patch, origin, axis + 1)
        if middle.shape == x.shape:
            return middle
        parts = x.slice_axis(axis, 0, begin), middle, x.slice_axis(axis, end, None)
        return ConcatenateLayer(axis=axis).lower(program, *parts)


class Padding(PadLayer):
    """`padding` is a picture's, with its batch. A volume has the channels' amounts along its depth instead."""

    def lower(self, program: Program, x: View) -> View:
        sides = self.padding[-len(axis_names(x[0])) :] if x.rank < 4 else self.padding[1:]
        return PadLayer((NOTHING,) * (x.rank - len(sides)) + sides, mode=self.mode, value=self.value).lower(program, x)


@dataclass(frozen=True)
class PerChannelPadding(Function):
    padding: Padding

    def lower(self, program: Program, x: View, values: View) -> View:
        padded = replace(self.padding, value=0.0).lower(program, x)
        border = replace(self.padding, value=1.0).lower(program, View.filled(0.0, x.shape))
        return program.compute(MULTIPLY_ADD(border, along_channels(values, padded[0]), padded))


@dataclass(frozen=True)
class ShuffleChannel(Function):
    groups: int
    reverse: bool

    def lower(self, program: Program, x: View) -> View:
        if x.shape[1] % self.groups:
            raise Error(f"{x.shape[1]} channels do not divide among {self.groups} groups")
        groups = x.shape[1] // self.groups if self.reverse else self.groups
        return functions.ChannelShuffleLayer(groups, layout="NCHW").lower(program, x)


@dataclass(frozen=True)
class TileAxis(Function):
    axis: int
    count: int

    def lower(self, program: Program, x: View) -> View:
        chosen = checked_axis(self.axis, x.rank)
        return functions.Tile(tuple(self.count if axis == chosen else 1 for axis in range(x.rank))).lower(program, x)


def _part(x: View, axis: int, begin: int, end: int) -> View:
    if not 0 <= begin < end <= x.shape[axis]:
        raise Error(f"{begin} to {end} is no part of axis {axis} of shape {x.shape}")
    return x.slice_axis(axis, begin, end)


def _each(layer: NcnnLayer, keys: tuple[int, ...], default: int = 0) -> tuple[int, ...]:
    return tuple(layer.integer(key, default) for key in keys)


def _reshape(layer: NcnnLayer) -> Function:
    if _each(layer, (12, 13), NO_BATCH_AXIS) != (NO_BATCH_AXIS, NO_BATCH_AXIS):
        raise Error("a batch axis (parameters 12 and 13) is not supported")
    layer.refuse(3, "reshaping with the channels last")
    channels, depth, height, width = _each(layer, SHAPE_KEYS, UNSET)
    given = list(itertools.takewhile(lambda extent: extent != UNSET, (width, height, channels, depth)))
    shape = (channels, depth, height, width) if len(given) == 4 else tuple(reversed(given))
    return Reshape(layer.text(6) or shape)


def _squeeze(layer: NcnnLayer) -> Function:
    return Squeeze(layer.integers(3), "".join(name for name, on in by_name(_each(layer, SHAPE_KEYS)).items() if on))


def _slice(layer: NcnnLayer) -> Function:
    return Slice(axis=layer.integer(1), sizes=layer.integers(0), cuts=layer.integers(2))


def _crop(builder: Builder, layer: NcnnLayer) -> None:
    window = CropWindow(*(_each(layer, keys) for keys in (OFFSET_KEYS, CROP_SIZE_KEYS, CROP_END_KEYS)))
    ranges = CropRanges(*(layer.text(key + 10) or layer.integers(key) for key in (9, 10, 11)))
    if UNSET in window.offsets:
        raise Error("taking the window from a blob's contents (an offset of -233) is not supported")
    if ranges.starts and ranges.ends:
        builder.emit_unbatched(layer, ranges, *builder.inputs(layer))
    else:
        builder.emit_unbatched(layer, window, *builder.inputs(layer, 2 if len(layer.inputs) > 1 else 1))


def _copy_to(layer: NcnnLayer) -> Function:
    return CopyTo(_each(layer, OFFSET_KEYS), layer.integers(9), layer.integers(11))


def _padding(builder: Builder, layer: NcnnLayer) -> None:
    sides = tuple((layer.integer(key), layer.integer(key + 1)) for key in (7, 0, 2))
    if min(map(min, sides)) < 0:
        raise Error(f"the padding is {sides}, expected no negative amount")
    mode = layer.choice(4, "type", {0: "constant", 1: "edge", 2: "reflect"})
    [x], padding = builder.inputs(layer, 1), Padding((NOTHING, *sides), mode=mode, value=layer.real(5))
    values = builder.weights.floats(layer.count(6)) if layer.integer(6) else None
    if values is None or mode != "constant":
        builder.emit(layer, padding, x)
    else:
        builder.emit(layer, PerChannelPadding(padding), x, values)


def _blocks(kind: type[functions.DepthToSpaceLayer | functions.SpaceToDepthLayer], layer: NcnnLayer) -> Function:
    return kind(layout="NCHW", block=layer.count(0, 1), mode=layer.choice(1, "mode", {0: "CRD", 1: "DCR"}))


def _tile(layer: NcnnLayer) -> Function:
    along_one = TileAxis(layer.integer(0), layer.count(1, 1))
    return functions.Tile(repeats) if (repeats := layer.integers(2)) else along_one


LAYERS: dict[str, Translation] = {
    "Concat": unbatched(lambda layer: ConcatenateLayer(axis=layer.integer(0)), None),
    "CopyTo": unbatched(_copy_to, 2),
    "Crop": _crop,
    "ExpandDims": unbatched(lambda layer: ExpandDims(layer.integers(3))),
    "Flatten": of_one_blob(lambda layer: functions.FlattenLayer()),
    "Flip": unbatched(lambda layer: functions.Reverse(axes=axes) if (axes := layer.integers(0)) else functions.Copy()),
    "Padding": _padding,
    "Permute": unbatched(lambda layer: Permute(layer.integer(0))),
    "PixelShuffle": of_one_blob(partial(_blocks, functions.DepthToSpaceLayer)),
    "Reorg": of_one_blob(partial(_blocks, functions.SpaceToDepthLayer)),
    "Reshape": unbatched(_reshape, None),
    "ShuffleChannel": of_one_blob(lambda layer: ShuffleChannel(layer.count(0, 1), bool(layer.integer(1)))),
    "Slice": unbatched(_slice),
    "Squeeze": unbatched(_squeeze),
    "Tile": unbatched(_tile),
}
