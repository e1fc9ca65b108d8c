"""Pooling."""

from dataclasses import dataclass, field

from arm_compute_py.core.errors import require_choice
from arm_compute_py.core.kernels.pool import POOL_KINDS, PoolKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.checks import checked_integers, require_float
from arm_compute_py.runtime.functions.spatial import Pair, SlidingFunction
from arm_compute_py.runtime.program import Program

__all__ = ["PoolingLayer"]


@dataclass(frozen=True, kw_only=True)
class PoolingLayer(SlidingFunction):
    """The "max", "average" or "l2" (root mean square) of each window of `size`, or with no size of the whole picture.

    Padding never wins a maximum, and a mean counts it only with `count_padding`. `ceil_mode` keeps a last window
    that runs past the padding, unless it would start after the input. A window with no input gives -inf or 0.
    """

    kind: str = field(default="max", kw_only=False)
    size: Pair | None = None
    ceil_mode: bool = False
    count_padding: bool = False

    def lower(self, program: Program, x: View) -> View:
        require_float(x=x)
        require_choice("kind", self.kind, POOL_KINDS)
        image = self.channels_last(x)
        batch, height, width, channels = image.shape
        size = (height, width) if self.size is None else checked_integers("size", self.size, 2, minimum=1)
        vertical, horizontal = self.unpadded_slides(size)
        vertical, rows, (top, bottom) = self.slide_over(0, height, vertical, round_up=self.ceil_mode)
        horizontal, columns, (left, right) = self.slide_over(1, width, horizontal, round_up=self.ceil_mode)
        counted = [(-top, height + bottom), (-left, width + right)] if self.count_padding else [(0, height), (0, width)]
        output = View.empty((batch, rows, columns, channels))
        program.add(PoolKernel(self.kind, image, output, vertical, horizontal, *counted))
        return self.in_layout(output)
