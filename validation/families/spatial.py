"""What the references and cases of Functions over pictures share."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.tensor_info import Shape
from arm_compute_py.runtime.functions.spatial import Padding, Pair, SlidingFunction
from arm_compute_py.validation import Draw


def relabelled(array: Array, have: str, want: str) -> Array:
    """With its axes, which the letters of `have` name, in the order of `want`."""
    return np.einsum(f"{have}->{want}", array)  # type: ignore[no-any-return]


def shape_in(layout: str, **extents: int) -> Shape:
    """Such as `shape_in("NCHW", N=1, H=5, W=7, C=3)`."""
    return tuple(extents[letter] for letter in layout)


def both(pair: Pair) -> tuple[int, int]:
    return pair if isinstance(pair, tuple) else (pair, pair)


def padding_sides(padding: Padding, axis: int, same_total: int) -> tuple[int, int]:
    if isinstance(padding, str):
        before = {"same": same_total // 2, "same_lower": (same_total + 1) // 2}.get(padding)
        return (0, 0) if before is None else (before, same_total - before)
    return both(padding[axis] if isinstance(padding, tuple) else padding)


class Sweep(NamedTuple):
    """How a window moves along one axis."""

    coordinates: Array
    """(tap, output): where in the input each tap lies, which may be outside it."""
    before: int
    after: int


def sweep(layer: SlidingFunction, axis: int, extent: int, taps: int, *, ceil_mode: bool = False) -> Sweep:
    stride, dilation = both(layer.stride)[axis], both(layer.dilation)[axis]
    span = (taps - 1) * dilation + 1
    before, after = padding_sides(
        layer.padding, axis, max((math.ceil(extent / stride) - 1) * stride + span - extent, 0)
    )
    outputs = (math.ceil if ceil_mode else math.floor)((before + extent + after - span) / stride) + 1
    if ceil_mode and (outputs - 1) * stride - before >= extent:
        outputs -= 1
    return Sweep(np.add.outer(np.arange(taps) * dilation, np.arange(outputs) * stride - before), before, after)


def under_each_tap(image: Array, rows: Sweep, columns: Sweep, fill: float) -> Iterator[Array]:
    """For each tap in C order, the NHWC pixels that it reads for all the outputs."""
    bordered = np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=fill)
    all_ys = np.clip(rows.coordinates, -1, image.shape[1]) + 1
    all_xs = np.clip(columns.coordinates, -1, image.shape[2]) + 1
    for ys, xs in itertools.product(all_ys, all_xs):
        yield bordered[:, ys[:, None], xs]


def draw_padding(draw: Draw, most: int = 3) -> Padding:
    uneven = draw.pair(0, most), draw.pair(0, most)
    options: list[Padding] = [0, 1, "same", "same_lower", "valid", draw.pair(0, most), uneven, uneven]
    return draw.one_of(*options)


def draw_sliding(draw: Draw) -> dict[str, Any]:
    """The attributes of a `SlidingFunction`."""
    return {
        "layout": draw.one_of("NHWC", "NCHW"),
        "stride": draw.one_of(1, 1, 2, draw.pair(1, 3)),
        "dilation": draw.one_of(1, 1, 1, draw.pair(1, 3)),
        "padding": draw_padding(draw),
    }


def draw_picture(draw: Draw, layer: SlidingFunction, taps: Sequence[int], channels: int, room: int = 12) -> Shape:
    """From the smallest that the window fits, to `room` more rows and columns."""
    extents = []
    for axis, count in enumerate(taps):
        span = (count - 1) * both(layer.dilation)[axis] + 1
        extents.append(max(span - sum(padding_sides(layer.padding, axis, span)), 1) + draw.integer(0, room))
    return shape_in(layer.layout, N=draw.one_of(1, 1, 2, 3), H=extents[0], W=extents[1], C=channels)
