"""Convolutions of any rank, and deformable ones."""

import math

import numpy as np

from arm_compute_py.core.errors import Error
from arm_compute_py.core.kernels.expression import ADD, MULTIPLY, MULTIPLY_ADD
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.functions.base import integers, like, positions
from arm_compute_py.graph.importers.functions.windows import Sliding, in_rank_of, with_height
from arm_compute_py.runtime import functions
from arm_compute_py.runtime.functions.checks import checked_integers, require_float, require_rank, require_shape
from arm_compute_py.runtime.program import Program


class Filter(Sliding):
    group: int = 1

    def check(self, x: View, weights: View) -> int:
        require_rank(x.rank, weights=weights)
        require_shape(weights.shape[:2] + (self.kernel_shape or weights.shape[2:]), weights=weights)
        return self.spatial_axes(x)


class Conv(Filter):
    def layer(self, axes: int) -> "functions.ConvolutionLayer | functions.Conv3D":
        if axes == 3:
            return functions.Conv3D(**self.options(axes), groups=self.group, weights_layout="OIDHW")
        return functions.ConvolutionLayer(**self.options(axes), groups=self.group, weights_layout="OIHW")

    def lower(self, program: Program, x: View, weights: View, bias: View | None = None) -> View:
        layer = self.layer(self.check(x, weights))
        return in_rank_of(x, layer.lower(program, with_height(x), with_height(weights), bias))


class Col2Im(Sliding):
    static = (1, 2)

    def lower(self, program: Program, x: View, image_shape: View, block_shape: View) -> View:
        require_float(x=x)
        require_rank(3, x=x)
        image = checked_integers("image_shape", integers("image_shape", image_shape), minimum=1)
        block = checked_integers("block_shape", integers("block_shape", block_shape), len(image), minimum=1)
        axes, taps = len(image), math.prod(block)
        strides, dilations, sides = self.per_axis("strides", axes), self.per_axis("dilations", axes), self.sides(axes)
        padded = [extent + sum(pair) for extent, pair in zip(image, sides, strict=True)]
        counts = [(padded[axis] - (block[axis] - 1) * dilations[axis] - 1) // strides[axis] + 1 for axis in range(axes)]
        if not axes or min(counts) < 1 or x.shape[1] % taps or x.shape[2] != math.prod(counts) or x.size == 0:
            raise Error(f"x has shape {x.shape}, expected blocks of {block} at {counts} places")

        canvas = View.empty((x.shape[0], x.shape[1] // taps, *padded))
        reaches = [(block, dilations), (counts, strides)]
        places = like(positions(program, 1), 0)
        for extents, steps in reaches:
            for extent, step, pitch in zip(extents, steps, canvas.strides[2:], strict=True):
                moves = positions(program, extent)
                places = program.compute(
                    ADD(places.insert_axis(-1), MULTIPLY(moves, like(moves, step * pitch if extent > 1 else 0)))
                )
        updates = program.reshape(x, (*canvas.shape[:2], places.size))
        indices = program.reshape(places, (places.size,)).broadcast_to(updates.shape)
        zeros = View.filled(0.0, (*canvas.shape[:2], math.prod(padded)))
        sums = functions.ScatterElements(axis=2, reduction="add").lower(program, zeros, indices, updates)
        inside = (slice(before, before + extent) for (before, _), extent in zip(sides, image, strict=True))
        return program.reshape(sums, canvas.shape)[:, :, *inside]


class DeformConv(Filter):
    """The samples under each tap, as the channels of a 1x1 convolution."""

    offset_group: int = 1

    def lower(
        self, program: Program, x: View, weights: View, offset: View, bias: View | None = None, mask: View | None = None
    ) -> View:
        require_float(x=x, weights=weights, offset=offset, mask=mask)
        require_rank(4, x=x)
        plain = Conv(dilations=self.dilations, pads=self.pads, strides=self.strides, group=self.group)
        batch, _, *size = plain.lower(Program(), x, weights).shape
        [groups], taps = checked_integers("offset_group", self.offset_group, 1, minimum=1), math.prod(weights.shape[2:])
        if x.shape[1] % groups:
            raise Error(f"x has {x.shape[1]} channels, expected a multiple of offset_group, {groups}")
        require_shape((batch, groups * taps * 2, *size), offset=offset)
        require_shape((batch, groups * taps, *size), mask=mask)

        # (row or column, tap, output row, output column), and then from -1 to 1 across the picture, column first.
        starts = (
            np.indices(size) * np.reshape(self.per_axis("strides", 2), (2, 1, 1)) - np.array(self.sides(2))[:, :1, None]
        )
        reaches = np.indices(weights.shape[2:]).reshape(2, taps) * np.reshape(self.per_axis("dilations", 2), (2, 1))
        factors = 2 / np.array(x.shape[:1:-1])
        centres = (np.moveaxis(starts[:, None] + reaches[:, :, None, None], 0, -1)[..., ::-1] + 0.5) * factors - 1
        shifts = program.reshape(offset, (batch * groups, taps, 2, *size))[:, :, ::-1].move_axis(2, -1)
        grid = program.compute(
            MULTIPLY_ADD(shifts, *(View.adopting(array.astype(np.float32)) for array in (factors, centres)))
        )

        planes = program.reshape(x, (batch * groups, x.shape[1] // groups, *x.shape[2:]))
        points = program.reshape(grid, (batch * groups, taps, math.prod(size), 2))
        samples = functions.GridSample(layout="NCHW").lower(program, planes, points)
        if mask:
            samples = program.compute(MULTIPLY(samples, program.reshape(mask, (batch * groups, 1, *samples.shape[2:]))))
        columns = program.reshape(samples, (batch, x.shape[1] * taps, *size))
        filters = program.reshape(weights, (weights.shape[0], weights.shape[1] * taps, 1, 1))
        return Conv(group=self.group).lower(program, columns, filters, bias)
