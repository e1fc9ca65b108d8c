"""Pooling, resizing, and moves between space, depth and the batch."""

from functools import partial

import numpy as np

from arm_compute_py.core.data_types import INT32, Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import Movement, Operator, integers
from arm_compute_py.graph.importers.tflite.node import OPERATORS, TfliteNode, moves, translates
from arm_compute_py.graph.importers.tflite.operators.products import window_options
from arm_compute_py.graph.importers.tflite.operators.shapes import pairs
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_integers, require_rank
from arm_compute_py.runtime.program import Program

MAX_SIDE = 2**20


def _pool(kind: str, node: TfliteNode) -> None:
    size = node.option("filter_height"), node.option("filter_width")
    pool, activation = functions.PoolingLayer(kind, size=size, **window_options(node)), node.activation
    if activation:
        clamp = functions.ActivationLayer(activation) if isinstance(activation, str) else activation
        node.emit(clamp, node.step(pool, *node.inputs))
    else:
        node.emit(pool)


def _size(x: View, size: View) -> tuple[int, int]:
    require_rank(4, x=x)
    sides = checked_integers("size", integers("size", size), 2, minimum=1)
    if max(sides) > MAX_SIDE or 0 in x.shape[1:3]:
        raise Error(f"cannot resize {x.shape} to {sides}, expected sides from 1 to the limit of {MAX_SIDE:,}")
    return sides[0], sides[1]


class ResizeBilinear(Operator):
    static = (1,)

    align_corners: bool
    half_pixel_centers: bool

    def lower(self, program: Program, x: View, size: View) -> View:
        if self.align_corners and self.half_pixel_centers:
            raise Error("align_corners and half_pixel_centers are both set, expected at most one")
        origin = "align_corners" if self.align_corners else "half_pixel" if self.half_pixel_centers else "asymmetric"
        return functions.Scale(size=_size(x, size), coordinates=origin).lower(program, x)


class ResizeNearest(Movement):
    """LiteRT finds each source in float32, which sometimes gives another pixel than exact arithmetic does."""

    static = (1,)

    align_corners: bool
    half_pixel_centers: bool

    def lower(self, program: Program, x: View, size: View) -> View:
        sides = _size(x, size)
        shape = (x.shape[0], *sides, x.shape[3])
        for axis, side in zip((2, 1), reversed(sides), strict=True):
            sources = self._sources(x.shape[axis], side)
            times = side // x.shape[axis]
            if not np.array_equal(sources, np.arange(x.shape[axis]).repeat(times)):
                x = functions.Gather(axis=axis).lower(program, x, View.adopting(sources))
            else:
                x = x.insert_axis(axis + 1)
                x = x.broadcast_to((*x.shape[: axis + 1], times, *x.shape[axis + 2 :]))
        return program.reshape(x, shape)

    def _sources(self, extent: int, side: int) -> Array:
        ends = int(self.align_corners and side > 1)
        step = np.float32(extent - ends) / np.float32(side - ends)
        places = (np.arange(side, dtype=np.float32) + np.float32(self.half_pixel_centers / 2)) * step
        nearest = np.floor(places.astype(np.float64) + self.align_corners / 2)
        return np.asarray(np.minimum(nearest, extent - 1), INT32)


@translates("RESIZE_BILINEAR")
def _resize_bilinear(node: TfliteNode) -> None:
    node.emit(ResizeBilinear(**node.options("align_corners", "half_pixel_centers")))


@translates("RESIZE_NEAREST_NEIGHBOR")
def _resize_nearest(node: TfliteNode) -> None:
    node.move(ResizeNearest(**node.options("align_corners", "half_pixel_centers")))


class BatchBlocks(Operator):
    """Over one spatial axis or two. `sides` is the padding, or the crops."""

    narrow_types = "move"
    static = (1, 2)

    to_batch: bool

    def lower(self, program: Program, x: View, block: View, sides: View) -> View:
        if x.rank not in (3, 4):
            raise Error(f"x has shape {x.shape}, expected 3 or 4 axes")
        added = 4 - x.rank
        height, width = (1,) * added + checked_integers("block", integers("block", block), x.rank - 2)
        rows, columns = ((0, 0),) * added + pairs("sides", sides, x.rank - 2)
        picture = x[:, None] if added else x
        if self.to_batch:
            result = functions.SpaceToBatchLayer((height, width), padding=(rows, columns)).lower(program, picture)
        else:
            result = functions.BatchToSpaceLayer((height, width), crops=(rows, columns)).lower(program, picture)
        return result[:, 0] if added else result


moves(SPACE_TO_BATCH_ND=BatchBlocks(to_batch=True), BATCH_TO_SPACE_ND=BatchBlocks(to_batch=False))
OPERATORS.update(
    AVERAGE_POOL_2D=partial(_pool, "average"),
    L2_POOL_2D=partial(_pool, "l2"),
    MAX_POOL_2D=partial(_pool, "max"),
    DEPTH_TO_SPACE=lambda node: node.move(functions.DepthToSpaceLayer(node.option("block_size"))),
    SPACE_TO_DEPTH=lambda node: node.move(functions.SpaceToDepthLayer(node.option("block_size"))),
)
