"""Resizing, as a matrix for each axis that is built one output at a time, with exact positions."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import PreprocessLayer, Scale
from arm_compute_py.runtime.functions.resize import COORDINATES
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, require_clear, summed
from arm_compute_py.validation.families.spatial import both, relabelled, shape_in
from arm_compute_py.validation.values import integers, with_specials

HALF = Fraction(1, 2)
ROUNDINGS = ("round_prefer_ceil", "round_prefer_floor", "floor", "ceil")
# Red, green and blue from luma and the two colour differences, by the standards' own figures.
YUV_TO_RGB = {
    "bt601": [[1, 0, 1.402], [1, -0.344136286, -0.714136286], [1, 1.772, 0]],
    "bt709": [[1, 0, 1.5748], [1, -0.187324273, -0.468124273], [1, 1.8556, 0]],
}


def keys_cubic(t: Array, a: float) -> Array:
    inner, outer = (a + 2) * t**3 - (a + 3) * t**2 + 1, a * t**3 - 5 * a * t**2 + 8 * a * t - 4 * a
    return np.where(t <= 1, inner, np.where(t < 2, outer, 0))


def _position(layer: Scale, axis: int, i: int, n: int, m: int, scale: Fraction) -> Fraction:
    first, last = map(Fraction, layer.region[axis::2])
    share = Fraction(i, m - 1) if m > 1 else HALF
    centre = (i + HALF) / scale - HALF
    return {
        "half_pixel": centre,
        "half_pixel_symmetric": centre + n * (1 - m / (scale * n)) / 2,
        "pytorch_half_pixel": centre * (m > 1),
        "tf_half_pixel_for_nn": centre + HALF,
        "asymmetric": i / scale,
        "align_corners": share * (n - 1) * (m > 1),
        "tf_crop_and_resize": (first + share * (last - first)) * (n - 1),
    }[layer.coordinates]


def _weights(layer: Scale, position: Fraction, n: int, scale: Fraction) -> Array:
    """Of each of the n pixels. What they lack of one is the border's."""
    if layer.interpolation == "nearest":
        below = math.floor(position)
        rest = position - below
        goes_up = dict(zip(ROUNDINGS, (rest >= HALF, rest > HALF, False, rest > 0), strict=True))[layer.rounding]
        return np.asarray(np.arange(n) == np.clip(below + goes_up, 0, n - 1), np.float64)
    margin = math.ceil(3 / scale) + 3
    pixels = np.arange(-margin, n + margin)
    offsets = pixels - float(position)
    if layer.interpolation == "area":
        weights = (np.minimum(offsets + 0.5, 0.5 / float(scale)) - np.maximum(offsets - 0.5, -0.5 / float(scale))).clip(
            0
        )
    else:
        t = np.abs(offsets) * (min(float(scale), 1) if layer.antialias else 1)
        weights = (1 - t).clip(0) if layer.interpolation == "bilinear" else keys_cubic(t, layer.cubic_coefficient)
    inside = (pixels >= 0) & (pixels < n)
    if layer.border == "exclude" and weights[inside].sum() > 0:
        weights *= inside
    weights /= weights.sum()
    return weights[inside] if layer.border == "constant" else np.bincount(pixels.clip(0, n - 1), weights)


def _matrix(layer: Scale, axis: int, n: int) -> Array:
    factor = None if layer.scale is None else Fraction(np.broadcast_to(layer.scale, 2)[axis].item())
    m = math.floor(n * (factor or 1)) if layer.size is None else both(layer.size)[axis]
    scale = factor or Fraction(m, n)
    positions = [_position(layer, axis, i, n, m, scale) for i in range(m)]
    crops = layer.coordinates == "tf_crop_and_resize"
    return np.array([_weights(layer, at, n, scale) * (not crops or 0 <= at <= n - 1) for at in positions])


def _blended(image: Array, rows: Array, columns: Array) -> Array:
    return np.asarray(np.einsum("yh,nhwc,xw->nyxc", rows, image.astype(np.float64), columns, optimize=True))


@reference(Scale)
def scale(layer: Scale, x: Array) -> Expected:
    image = relabelled(x, layer.layout, "NHWC")
    rows, columns = (_matrix(layer, axis, image.shape[axis + 1]) for axis in (0, 1))
    inside = np.outer(rows.sum(axis=1), columns.sum(axis=1))[..., None]
    if layer.interpolation == "nearest":
        picked = image[:, rows.argmax(axis=1)[:, None], columns.argmax(axis=1)]
        return exact(relabelled(np.where(inside, picked, layer.border_value).astype(x.dtype), "NHWC", layer.layout))
    result = relabelled(_blended(image, rows, columns) + (1 - inside) * layer.border_value, "NHWC", layer.layout)
    if x.dtype.kind == "f":
        return summed(result, 8)
    # With weights of few bits, float32 sums are exact, and so are their ties.
    if any((weights * 16 % 1).any() for weights in (rows, columns)):
        require_clear(result % 1, 0.5, 2e-6 * np.abs(result).max())
    return exact(np.rint(result).clip(np.iinfo(x.dtype).min, np.iinfo(x.dtype).max).astype(x.dtype))


def _draw_picture(draw: Draw, layout: str, height: int, width: int) -> tuple[int, ...]:
    channels = draw.one_of(1, 3, draw.extent(), draw.extent())
    return shape_in(layout, N=draw.one_of(1, 1, 2), H=height, W=width, C=channels)


@cases
def float_resizes(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(70, 3000):
        by_size, coordinates = draw.chance(0.7), draw.one_of(*COORDINATES)
        layer = Scale(
            layout=draw.one_of("NHWC", "NCHW"),
            size=(draw.integer(1, 12), draw.extent(49)) if by_size else None,
            scale=None if by_size else draw.one_of((2, 2.0), (0.5, 0.5), (3, 0.625), (0.75, 2.25)),
            interpolation=draw.one_of("nearest", "bilinear", "bilinear", "cubic", "area"),
            coordinates=coordinates,
            rounding=draw.one_of(*ROUNDINGS),
            border=draw.one_of("replicate", "constant", "exclude"),
            border_value=draw.one_of(0.0, -2.5),
            cubic_coefficient=draw.one_of(-0.75, -0.5),
            antialias=draw.chance(0.3),
            region=draw.one_of((0.0, 0.0, 1.0, 1.0), (0.25, 0.875, 1.25, -0.125)),
        )
        shape = _draw_picture(draw, layer.layout, draw.integer(2, 12), draw.extent(49) + 1)
        values = with_specials() if layer.interpolation == "nearest" else None
        yield Case(layer, Operand(shape, values=values), serves="Resize")


@cases
def integer_resizes(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(25, 800):
        dtype, layout = draw.one_of("uint8", "int8", "int16"), draw.one_of("NHWC", "NCHW")
        interpolation, border = draw.one_of("nearest", "bilinear", "area"), draw.one_of("replicate", "constant")
        layer = Scale(
            layout=layout, scale=draw.one_of(2, 0.5, 4), interpolation=interpolation, border=border, border_value=7
        )
        yield Case(layer, Operand(_draw_picture(draw, layout, *draw.pair(2, 17)), dtype), serves="Resize")
    for _ in draw.times(8, 200):
        # Between odd sizes no result is a tie. A cubic overshoots, and must saturate.
        layer = Scale(size=(draw.one_of(3, 5, 9), 7), interpolation=draw.one_of("bilinear", "cubic"))
        dtype = draw.one_of("uint8", "int8", "int16")
        shape = 1, draw.one_of(3, 7), draw.one_of(5, 11), draw.integer(1, 4)
        yield Case(layer, Operand(shape, dtype, integers(-300, 300) if dtype == "int16" else None))


def _components(layer: PreprocessLayer, pictures: Array) -> Array:
    """Red, green and blue, or luma and the blue and red differences, for every pixel."""
    if not layer.format.startswith("NV"):
        return pictures[..., [layer.format.index(letter) for letter in "RGB"]]
    luma, chroma = np.split(pictures, [pictures.shape[1] * 2 // 3], axis=1)
    pairs = [chroma[:, :, first::2].repeat(2, 1).repeat(2, 2) for first in (0, 1)]
    return np.stack([luma, *pairs[:: 1 if layer.format == "NV12" else -1]], axis=-1)


@reference(PreprocessLayer)
def preprocess(layer: PreprocessLayer, pictures: Array) -> Expected:
    components, size = _components(layer, pictures), both(layer.size)
    ratios = [Fraction(components.shape[axis + 1], size[axis]) for axis in (0, 1)]
    like = Scale(interpolation=layer.interpolation, antialias=layer.antialias, border="exclude", cubic_coefficient=-0.5)
    matrices = []
    for n, m in zip(components.shape[1:3], size, strict=True):
        shown = max(round(n / max(ratios)), 1) if layer.fit == "letterbox" else m
        step = min(ratios) * Fraction(layer.crop_fraction) if layer.fit == "crop" else Fraction(n, shown)
        positions = [Fraction(n - 1, 2) + (i - Fraction(shown - 1, 2)) * step for i in range(shown)]
        matrices.append(np.array([_weights(like, at, n, 1 / step) for at in positions]))
    colours = _blended(components, *matrices)
    if layer.format.startswith("NV"):
        black, spans = (0, 255) if layer.full_range else (16, (219, 224, 224))
        colours = 255 * ((colours - (black, 128, 128)) / spans) @ np.transpose(YUV_TO_RGB[layer.yuv_standard])
    spare = [m - shown for m, shown in zip(size, colours.shape[1:3], strict=True)]
    sides = [(0, 0), *((rest // 2, rest - rest // 2) for rest in spare), (0, 0)]
    colours = np.pad(colours.clip(0, 255), sides, constant_values=layer.fill)[
        ..., :: 1 if layer.channels == "RGB" else -1
    ]
    result = (colours * layer.scale - layer.mean) / layer.std
    return summed(relabelled(result, "NHWC", layer.layout), 8, 255 * layer.scale / np.min(layer.std))


@cases
def pictures_to_inputs(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(35, 800):
        fit = draw.one_of("resize", "crop", "letterbox")
        layer = PreprocessLayer(
            size=draw.pair(1, 20),
            format=draw.one_of("RGB", "BGR", "RGBA", "BGRA", "NV12", "NV12", "NV21"),
            fit=fit,
            crop_fraction=draw.one_of(1.0, 0.875),
            interpolation=draw.one_of("bilinear", "cubic", "area", "bilinear" if fit == "crop" else "nearest"),
            antialias=draw.chance(),
            channels=draw.one_of("RGB", "BGR"),
            scale=draw.one_of(1 / 255, 1.0),
            mean=(0.485, 0.456, 0.406) if draw.chance() else 0.0,
            std=(0.229, 0.224, 0.225) if draw.chance() else 1.0,
            yuv_standard=draw.one_of(*YUV_TO_RGB),
            full_range=draw.chance(),
            layout=draw.one_of("NHWC", "NCHW"),
        )
        batch, (height, width) = draw.one_of(1, 1, 2), draw.pair(1, 24)
        planar = layer.format.startswith("NV")
        shape = (batch, 3 * height, 2 * width) if planar else (batch, height, width, len(layer.format))
        yield Case(layer, Operand(shape, "uint8"))
