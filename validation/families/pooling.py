"""Pooling over pictures."""

from collections.abc import Iterator

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.runtime.functions import PoolingLayer
from arm_compute_py.validation import Case, Draw, Expected, Operand, cases, exact, reference, summed
from arm_compute_py.validation.families.spatial import (
    Sweep,
    both,
    draw_picture,
    draw_sliding,
    relabelled,
    shape_in,
    sweep,
    under_each_tap,
)
from arm_compute_py.validation.values import normal, with_specials

KINDS = ("max", "average", "l2")


def counted_taps(layer: PoolingLayer, along: Sweep, extent: int) -> Array:
    low, high = (-along.before, extent + along.after) if layer.count_padding else (0, extent)
    return np.asarray(((low <= along.coordinates) & (along.coordinates < high)).sum(axis=0))


@reference(PoolingLayer)
def pool(layer: PoolingLayer, x: Array) -> Expected:
    image = relabelled(x, layer.layout, "NHWC")
    _, height, width, _ = image.shape
    size = (height, width) if layer.size is None else both(layer.size)
    rows, columns = (
        sweep(layer, axis, image.shape[axis + 1], size[axis], ceil_mode=layer.ceil_mode) for axis in (0, 1)
    )
    taps = np.stack(list(under_each_tap(image, rows, columns, -np.inf if layer.kind == "max" else 0)))
    if layer.kind == "max":
        return exact(relabelled(taps.max(axis=0), "NHWC", layer.layout))
    counts = np.outer(counted_taps(layer, rows, height), counted_taps(layer, columns, width)).clip(1)[..., None]
    result = taps.sum(axis=0) / counts if layer.kind == "average" else np.sqrt((taps**2).sum(axis=0) / counts)
    return summed(relabelled(result, "NHWC", layer.layout), len(taps))


@cases
def sliding_pools(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(150, 4000):
        size = draw.one_of((2, 2), (3, 3), draw.pair(1, 5))
        layer = PoolingLayer(
            draw.one_of(*KINDS), size=size, ceil_mode=draw.chance(), count_padding=draw.chance(), **draw_sliding(draw)
        )
        values = draw.one_of(None, None, normal(mean=-5), with_specials(0.05))
        yield Case(layer, Operand(draw_picture(draw, layer, size, draw.extent()), values=values), serves="Pooling2d")


@cases
def global_pools(draw: Draw) -> Iterator[Case]:
    for _ in draw.times(20, 300):
        layer = PoolingLayer(draw.one_of(*KINDS), layout=draw.one_of("NHWC", "NCHW"))
        height, width = draw.pair(1, 14)
        yield Case(layer, shape_in(layer.layout, N=draw.integer(1, 2), H=height, W=width, C=draw.extent(129)))
    yield Case(PoolingLayer("average"), Operand((1, 56, 56, 9), values=normal(mean=6)))
