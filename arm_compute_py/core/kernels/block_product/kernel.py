"""What a product with narrow weights computes, and the forms that its operands take on any back end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from arm_compute_py.core.block_formats import BLOCK_FORMATS
from arm_compute_py.core.data_types import UINT8
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.convolution.rewrites import write_panels
from arm_compute_py.core.kernels.copy import with_adjacent_columns
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

# Those of `cl_kernels/block_layouts.h`. The others index codebooks.
INTEGER_FORMATS = frozenset(name for name in BLOCK_FORMATS if name.startswith(("q", "iq4")))
RUN_LENGTH = 32
RUN_BYTES = 48

Writer = Callable[[Planner[Any], View, View], None]


@dataclass(frozen=True)
class BlockProductKernel(Kernel):
    """output = input * weights + bias + residual, where the weights are blocks or 16-bit floats.

    The input is (row, depth), and the weights (column, depth) in their own elements. The output's columns are adjacent,
    and so are the residual's. For `INTEGER_FORMATS`, each run of the input is first rounded to bytes with one scale.
    """

    family = "block product"
    takes_any_pitch = True

    input: View
    weights: View
    output: View
    bias: View | None = None
    residual: View | None = None
    precision: str | None = None
    """As for a convolution."""

    @property
    def rows(self) -> int:
        return self.output.shape[0]

    @property
    def columns(self) -> int:
        return self.output.shape[1]

    @property
    def depth(self) -> int:
        return self.input.shape[1]

    @property
    def format(self) -> str:
        return blocks.name if (blocks := self.weights.block_format) else self.weights.dtype.name

    @property
    def has_strips(self) -> bool:
        """Whether the kernels can multiply its weights as they are."""
        return self.format in INTEGER_FORMATS or not self.weights.block_format

    @property
    def in_place(self) -> list[tuple[View, View]]:
        return [] if self.residual is None else [(self.residual, self.output)]

    def strips(self, width: int, interleave: Writer, planner: Planner[Any]) -> View:
        """The weights as (strip, byte), with `width` of their rows interleaved in each.

        `interleave` is for blocks, which it gets as (row, block, byte).
        """

        def write(planner: Planner[Any], weights: View, strips: View) -> None:
            if weights.block_format:
                blocks = weights.as_bytes()
                interleave(planner, blocks if weights.has_adjacent_columns else planner.contiguous(blocks), strips)
            else:
                write_panels(planner, weights[None], strips[None])

        shape = (ceil_div(self.columns, width), self.weights.shape[1], width)
        return rows_of_bytes(planner.prepare(f"strips of {width}", self.weights, shape, write))

    def input_rows(self, quantize: Writer, planner: Planner[Any]) -> View:
        """The input as (row, byte). For blocks, `quantize` makes runs of it, which all its products share."""
        floats = with_adjacent_columns(self.input, planner)
        if not self.weights.block_format:
            return rows_of_bytes(floats)
        return planner.prepare("runs", floats, (self.rows, self.depth // RUN_LENGTH * RUN_BYTES), quantize, UINT8)


def rows_of_bytes(view: View) -> View:
    """For a view whose rows are dense."""
    whole = view.as_bytes()
    return whole.restride((view.shape[0], whole[0].size), (whole.strides[0], 1))
