"""Crops, regions of interest and grids, sampled one output at a time."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions import Crop, CropResize, GridSample, ROIAlignLayer, ROIPoolingLayer
from arm_compute_py.runtime.functions.regions import BoxFunction
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, require_clear, summed
from arm_compute_py.validation.families.resize import keys_cubic
from arm_compute_py.validation.families.spatial import both, relabelled, shape_in
from arm_compute_py.validation.values import integers, uniform, values, with_specials

# A position's own rounding error moves a sample by more than a short sum's would.
TERMS = 16
TYPES = ("float32", "float32", "uint8", "int16", "uint16", "int32", "float16")


def _pixels(picture: Array, ys: Array, xs: Array, fill: float = 0) -> Array:
    inside = (ys >= 0) & (ys < picture.shape[0]) & (xs >= 0) & (xs < picture.shape[1])
    found = picture[ys.clip(0, picture.shape[0] - 1).astype(int), xs.clip(0, picture.shape[1] - 1).astype(int)]
    return np.where(inside[..., None], found.astype(np.float64), fill)


def _corner_terms(picture: Array, ys: Array, xs: Array, fill: float = 0) -> Array:
    """The four weighted pixels whose sum is a bilinear sample."""
    corners = itertools.product((np.floor(ys), np.floor(ys) + 1), (np.floor(xs), np.floor(xs) + 1))
    return np.array(
        [((1 - abs(ys - y)) * (1 - abs(xs - x)))[..., None] * _pixels(picture, y, x, fill) for y, x in corners]
    )


def _cropped(picture: Array, start: Array, end: Array, fill: float) -> Array:
    ys, xs = (
        np.linspace(first, last, int(abs(last - first)) + 1).round() for first, last in zip(start, end, strict=True)
    )
    return _pixels(picture, ys[:, None], xs, fill)


@reference(Crop)
def crop(layer: Crop, x: Array) -> Expected:
    picture = relabelled(x, layer.layout, "NHWC")[layer.batch_index]
    result = _cropped(picture, np.array(layer.start), np.array(layer.end), layer.extrapolation_value)
    return exact(relabelled(result, "HWC", layer.layout[1:]).astype(np.float32))


def _each_box(
    layer: BoxFunction, x: Array, boxes: Array, batches: Array, one: Callable[[Array, Array], Array]
) -> Array:
    """`one` gets a picture, and a box as two (y, x) corners."""
    image = relabelled(x, layer.layout, "NHWC")
    results = [one(image[int(batch)], box.reshape(2, 2)) for box, batch in zip(boxes, batches, strict=True)]
    return relabelled(np.reshape(results, (len(boxes), *both(layer.size), image.shape[3])), "NHWC", layer.layout)


@reference(CropResize)
def crop_resize(layer: CropResize, x: Array, boxes: Array, batch_indices: Array) -> Expected:
    size, fill, nearest = both(layer.size), layer.extrapolation_value, layer.interpolation == "nearest"

    def in_whole_pixels(picture: Array, box: Array) -> Array:
        ends = box * np.subtract(picture.shape[:2], 1) + 0.5
        part = _cropped(picture, np.floor(ends[0]), np.floor(ends[1]), fill)
        ys, xs = (np.arange(size[axis]) * part.shape[axis] / size[axis] for axis in (0, 1))
        return _pixels(part, ys[:, None], xs) if nearest else _corner_terms(part, ys[:, None], xs, fill).sum(axis=0)

    def from_side_to_side(picture: Array, box: Array) -> Array:
        ends = box * np.subtract(picture.shape[:2], 1)
        ys, xs = (
            np.linspace(ends[0, axis], ends[1, axis], size[axis]) if size[axis] > 1 else ends[:, axis, None].mean(0)
            for axis in (0, 1)
        )
        for positions in (ys, xs):
            require_clear(abs(2 * positions - np.round(2 * positions))[positions != 0] + 1, 1)
        ys = ys[:, None]
        inside = (ys >= 0) & (ys <= picture.shape[0] - 1) & (xs >= 0) & (xs <= picture.shape[1] - 1)
        found = _pixels(picture, np.round(ys), np.round(xs)) if nearest else _corner_terms(picture, ys, xs).sum(axis=0)
        return np.where(inside[..., None], found, fill)

    result = _each_box(
        layer, x, boxes, batch_indices, in_whole_pixels if layer.convention == "acl" else from_side_to_side
    )
    return summed(result.astype(np.float32), TERMS, float(np.abs(x.astype(np.float64)).max()) / 2)


@reference(ROIAlignLayer)
def roi_align(layer: ROIAlignLayer, x: Array, rois: Array, batch_indices: Array | None = None) -> Expected:
    rows, columns = both(layer.size)

    def positions(first: float, last: float, bins: int, extent: int) -> Array:
        """(bin, sample)."""
        length = last - first if layer.aligned else max(last - first, 1)
        samples = layer.sampling_ratio or max(math.ceil(length / bins), 0)
        shares = (np.arange(bins * samples).reshape(bins, samples) + 0.5) / max(bins * samples, 1)
        found = first - layer.aligned / 2 + shares * length
        require_clear(found[..., None], [-1, extent], 1e-4)
        return np.asarray(found)

    def align(picture: Array, box: Array) -> Array:
        height, width, channels = picture.shape
        (left, top), (right, bottom) = box * layer.spatial_scale
        ys, xs = positions(top, bottom, rows, height)[:, :, None, None], positions(left, right, columns, width)
        if not ys.size * xs.size:
            return np.zeros((rows, columns, channels))
        inside = (ys >= -1) & (ys <= height) & (xs >= -1) & (xs <= width)
        terms = _corner_terms(picture, ys.clip(0, height - 1), xs.clip(0, width - 1)) * inside[..., None]
        return np.asarray(terms.max(axis=(0, 2, 4)) if layer.mode == "max" else terms.sum(axis=0).mean(axis=(1, 3)))

    return summed(
        _each_box(layer, x, rois[:, -4:], rois[:, 0] if batch_indices is None else batch_indices, align), TERMS
    )


@reference(ROIPoolingLayer)
def roi_pool(layer: ROIPoolingLayer, x: Array, rois: Array) -> Expected:
    def rounded(value: float) -> int:
        return int(value * layer.spatial_scale + math.copysign(0.5, value))

    def bins(first: float, last: float, count: int) -> list[slice]:
        caffe = layer.convention == "caffe"
        length = max(rounded(last) - rounded(first) + 1 if caffe else rounded(last - first), 1)
        ends = [
            (i * length // count, (math.ceil if caffe else math.floor)((i + 1) * length / count)) for i in range(count)
        ]
        return [slice(max(rounded(first) + low, 0), max(rounded(first) + high, 0)) for low, high in ends]

    def pool(picture: Array, box: Array) -> Array:
        (left, top), (right, bottom), (rows, columns) = *box, both(layer.size)
        parts = [picture[ys, xs] for ys in bins(top, bottom, rows) for xs in bins(left, right, columns)]
        return np.array([part.max(axis=(0, 1)) if part.size else np.zeros(picture.shape[2]) for part in parts])

    return exact(_each_box(layer, x, rois[:, 1:].astype(np.float64), rois[:, 0], pool))


@reference(GridSample)
def grid_sample(layer: GridSample, x: Array, grid: Array) -> Expected:
    def weights(places: Array, n: int) -> Array:
        """Of each of the n pixels, for each place."""
        at = ((places + 1) / 2 * (n - 1) if layer.align_corners else (places + 1) / 2 * n - 0.5)[..., None]
        margin = int(abs(at).max(initial=0)) + 3
        pixels = np.arange(-margin, n + margin)
        if layer.interpolation == "nearest":
            require_clear(at % 1, 0.5)
            near = (pixels == np.rint(at)).astype(np.float64)
        else:
            near = (
                (1 - abs(pixels - at)).clip(0)
                if layer.interpolation == "bilinear"
                else keys_cubic(abs(pixels - at), -0.75)
            )
        sides = [(margin, margin), (0, 0)]
        if layer.padding == "reflection":
            padded = np.pad(np.eye(n), sides, "reflect" if layer.align_corners else "symmetric")
        else:
            padded = np.pad(np.eye(n), sides, "edge" if layer.padding == "border" else "constant")
        return np.asarray(near @ padded)

    image = relabelled(x, layer.layout, "NHWC")
    rows, columns = weights(grid[..., 1], image.shape[1]), weights(grid[..., 0], image.shape[2])
    return summed(np.einsum(f"NHWy,NHWx,NyxC->{layer.layout}", rows, columns, image), TERMS)


@values
def regions(rng: Generator, shape: Shape, pictures: int, low: float, high: float) -> Array:
    """Corners in eighths, mostly in order, after a picture's index if there are five columns."""
    corners = np.round(rng.uniform(low, high, (shape[0], 2, 2)) * 8) / 8
    corners = np.where(rng.random((shape[0], 1, 1)) < 0.85, np.sort(corners, axis=1), corners)
    return np.column_stack([rng.integers(pictures, size=shape[0]), corners.reshape(-1, 4)])[:, -shape[1] :]


def _draw_pictures(draw: Draw) -> tuple[str, int, Shape]:
    layout, batch, (height, width) = draw.one_of("NHWC", "NCHW"), draw.integer(1, 3), draw.pair(1, 12)
    return layout, batch, shape_in(layout, N=batch, H=height, W=width, C=draw.one_of(1, 3, draw.extent(97)))


@cases
def crops(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(15, 500):
        layout, batch, shape = _draw_pictures(draw)
        start, end, index = draw.pair(-3, 13), draw.pair(-3, 13), draw.integer(0, batch - 1)
        layer = Crop(layout=layout, start=start, end=end, batch_index=index, extrapolation_value=draw.one_of(0.0, 1.5))
        yield Case(layer, Operand(shape, draw.one_of(*TYPES)))
    for _ in draw.times(25, 800):
        layout, batch, shape = _draw_pictures(draw)
        layer_ = CropResize(
            layout=layout,
            size=draw.pair(1, 9),
            interpolation=draw.one_of("bilinear", "nearest"),
            extrapolation_value=draw.one_of(0.0, 1.5),
            convention=draw.one_of("acl", "tensorflow"),
        )
        count = draw.integer(1, 4)
        indices = draw.operand((count,), draw.one_of("int32", "int64"), integers(0, batch - 1))
        yield Case(
            layer_, Operand(shape, draw.one_of(*TYPES)), draw.operand((count, 4), values=uniform(-0.3, 1.3)), indices
        )


@cases
def aligned_regions(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(30, 900):
        layout, batch, shape = _draw_pictures(draw)
        layer = ROIAlignLayer(
            layout=layout,
            size=draw.pair(1, 4),
            spatial_scale=draw.one_of(1.0, 0.25),
            sampling_ratio=draw.one_of(0, 0, 1, 2, 3),
            aligned=draw.chance(),
            mode=draw.one_of("average", "average", "max"),
        )
        count, reach = draw.integer(1, 3), draw.one_of(3, 3, 40)
        indices = draw.optional(Operand((count,), "int64", integers(0, batch - 1)))
        corners = regions(batch, -reach / layer.spatial_scale, (10 + reach) / layer.spatial_scale)
        yield Case(layer, shape, draw.operand((count, 4 if indices else 5), values=corners), indices)


@cases
def pooled_regions(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(20, 600):
        layout, batch, shape = _draw_pictures(draw)
        scale, dtype = draw.one_of(1.0, 0.25), draw.one_of("float32", "uint16")
        layer = ROIPoolingLayer(
            layout=layout, size=draw.pair(1, 5), spatial_scale=scale, convention=draw.one_of("acl", "caffe")
        )
        rois = Operand((draw.integer(1, 5), 5), dtype, regions(batch, -3 / scale * (dtype == "float32"), 14 / scale))
        yield Case(layer, Operand(shape, values=draw.one_of(None, with_specials(0.03))), rois)


@cases
def grids(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(35, 900):
        layout, batch, shape = _draw_pictures(draw)
        layer = GridSample(
            layout=layout,
            interpolation=draw.one_of("bilinear", "nearest", "cubic"),
            padding=draw.one_of("zeros", "border", "reflection"),
            align_corners=draw.chance(),
        )
        reach = draw.one_of(1.1, 4)
        yield Case(
            layer, shape, draw.operand((batch, draw.integer(1, 4), draw.extent(33), 2), values=uniform(-reach, reach))
        )
