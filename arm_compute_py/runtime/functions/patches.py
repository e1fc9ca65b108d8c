"""The patches of a picture as the rows of a matrix."""

import math
from dataclasses import dataclass, field

from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.checks import checked_integers
from arm_compute_py.runtime.functions.movement import PadLayer
from arm_compute_py.runtime.functions.spatial import Pair, SlidingFunction
from arm_compute_py.runtime.program import Program

__all__ = ["Im2Col"]


@dataclass(frozen=True, kw_only=True)
class Im2Col(SlidingFunction):
    """For each place of a window of `size`, the elements under it, as (batch, height, width, patch). Padding is zeros.

    A patch is in the order of the `layout`: row, column and channel for NHWC, and channel, row and column for NCHW. So
    its product with OHWI or OIHW weights, flattened, is a convolution.
    """

    narrow_types = "move"

    size: Pair = field(default=1, kw_only=False)

    def lower(self, program: Program, x: View) -> View:
        image = self.channels_last(x)
        batch, height, width, channels = image.shape
        vertical, horizontal = self.unpadded_slides(checked_integers("size", self.size, 2, minimum=1))
        vertical, rows, above_and_below = self.slide_over(0, height, vertical)
        horizontal, columns, beside = self.slide_over(1, width, horizontal)
        if any(above_and_below + beside):
            image = PadLayer(((0, 0), above_and_below, beside, (0, 0))).lower(program, image)
        outer, down, across, inner = image.strides
        strides = (
            down * vertical.stride,
            across * horizontal.stride,
            down * vertical.dilation,
            across * horizontal.dilation,
        )
        patches = image.restride(
            (batch, rows, columns, vertical.taps, horizontal.taps, channels), (outer, *strides, inner)
        )
        if self.layout == "NCHW":
            patches = patches.move_axis(-1, 3)
        return program.reshape(patches, (batch, rows, columns, math.prod(patches.shape[3:])))
