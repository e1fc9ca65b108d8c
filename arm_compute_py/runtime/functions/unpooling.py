"""Max pooling that remembers where each maximum lay, and its inverse."""

import math
from dataclasses import dataclass

from arm_compute_py.core.data_types import INT32, data_type
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import cast
from arm_compute_py.core.kernels.sample import PoolIndicesKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.checks import checked_integers, require_float
from arm_compute_py.runtime.functions.spatial import Pair, SlidingFunction
from arm_compute_py.runtime.program import Program

__all__ = ["MaxPoolingWithIndices"]

# The axes that an index does not count through.
UNCOUNTED_AXES = {"picture": "N", "tensor": "", "plane": "NC"}
MAX_INDEX = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class IndexedPooling(SlidingFunction):
    """An index counts elements in C order, in `layout`. `index_scope` says from where: the start of its "picture", as
    in ACL, of the "tensor", as in ONNX, or of one channel's "plane", as in PyTorch."""

    size: Pair
    index_scope: str = "picture"

    @property
    def counted_axes(self) -> str:
        require_choice("index_scope", self.index_scope, UNCOUNTED_AXES)
        return "".join(letter for letter in self.layout if letter not in UNCOUNTED_AXES[self.index_scope])


@dataclass(frozen=True, kw_only=True)
class MaxPoolingWithIndices(IndexedPooling):
    """The maximum of each window of `size`, as `PoolingLayer` gives it, and its index, for `MaxUnpoolingLayer`.

    The first of equal values wins, and so does a NaN. A window with no input gives -inf and -1.

    Args:
        ceil_mode: As for `PoolingLayer`.
        index_type: "int32", "uint32" or "int64".
    """

    ceil_mode: bool = False
    index_type: str = "int32"

    @property
    def output_count(self) -> int:
        return 2

    def lower(self, program: Program, x: View) -> tuple[View, View]:
        require_float(x=x)
        require_choice("index_type", self.index_type, ("int32", "uint32", "int64"))
        image = self.channels_last(x)
        batch, height, width, channels = image.shape
        vertical, horizontal = self.unpadded_slides(checked_integers("size", self.size, 2, minimum=1))
        vertical, rows, _ = self.slide_over(0, height, vertical, round_up=self.ceil_mode)
        horizontal, columns, _ = self.slide_over(1, width, horizontal, round_up=self.ceil_mode)

        counted = [x.shape[self.layout.index(letter)] for letter in self.counted_axes]
        if math.prod(counted) > MAX_INDEX:
            raise Error(f"x has shape {x.shape}, whose indices are over the limit of {MAX_INDEX:,}")
        steps = dict(zip(self.counted_axes, View.empty(counted).strides, strict=True))
        values, indices = (View.empty((batch, rows, columns, channels), dtype) for dtype in (x.dtype, INT32))
        in_order = tuple(steps.get(letter, 0) for letter in "NHWC")
        program.add(PoolIndicesKernel(image, values, indices, vertical, horizontal, in_order))
        return self.in_layout(values), self.in_layout(program.compute(cast(indices, data_type(self.index_type))))
