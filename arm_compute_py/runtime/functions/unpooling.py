"""Max pooling that remembers where each maximum lay, and its inverse."""

import math
from dataclasses import dataclass, replace

from arm_compute_py.core.data_types import INT32, data_type
from arm_compute_py.core.errors import Error, require_choice
from arm_compute_py.core.kernels.expression import cast
from arm_compute_py.core.kernels.sample import PoolIndicesKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.functions.checks import checked_integers, require_float, require_shape
from arm_compute_py.runtime.functions.indexing import ScatterElements
from arm_compute_py.runtime.functions.scalars import real_zero
from arm_compute_py.runtime.functions.spatial import Pair, SlidingFunction, relabel
from arm_compute_py.runtime.program import Program

__all__ = ["MaxPoolingWithIndices", "MaxUnpoolingLayer"]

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


@dataclass(frozen=True, kw_only=True)
class MaxUnpoolingLayer(IndexedPooling):
    """Puts each element of `x`, of any type, at its index in a tensor of zeros: the inverse of `MaxPoolingWithIndices`.

    `indices` has the shape of `x`, and is checked as `ScatterElements` does. Of repeated ones, the last wins.

    Args:
        size: With `stride`, `padding` and `dilation`, the pooling's own. The output is the least that pools to `x`.
        output_size: Its (height, width), if the pooling left some rows or columns out.
    """

    narrow_types = "move"

    output_size: Pair | None = None

    def lower(self, program: Program, x: View, indices: View) -> View:
        require_shape(x.shape, indices=indices)
        batch, height, width, channels = self.channels_last(x).shape
        size = self._size(height, width) if self.output_size is None else self.output_size
        shape = batch, *checked_integers("output_size", size, 2, minimum=1), channels
        zeros = replace(self.in_layout(View.filled(real_zero(x), shape, x.dtype)), quantization=x.quantization)
        counted = self.counted_axes
        order = "".join(letter for letter in self.layout if letter not in counted) + counted

        def as_rows(view: View) -> View:
            ordered = relabel(view, self.layout, order)
            return program.reshape(
                ordered, (*ordered.shape[: -len(counted)], math.prod(ordered.shape[-len(counted) :]))
            )

        scattered = ScatterElements(axis=-1).lower(program, as_rows(zeros), as_rows(indices), as_rows(x))
        return relabel(program.reshape(scattered, relabel(zeros, self.layout, order).shape), order, self.layout)

    def _size(self, *pooled: int) -> tuple[int, ...]:
        slides = self.unpadded_slides(checked_integers("size", self.size, 2, minimum=1))
        return tuple(
            slide.padded_extent(extent) - sum(self.sides(axis, max(slide.span - slide.stride, 0)))
            for axis, (slide, extent) in enumerate(zip(slides, pooled, strict=True))
        )
