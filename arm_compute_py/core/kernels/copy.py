"""Copies between any strides, which carry every way of moving data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.kernel import Kernel, Planner
from arm_compute_py.core.kernels.cl_chain import bits_name, chain_launch
from arm_compute_py.core.kernels.strided import BYTES_PER_CYCLE, simplify, space_argument, split_space, strided_argument
from arm_compute_py.core.opencl import Argument, FlatVariant, Launch, OpenClDevice, OpenClVariant, source
from arm_compute_py.core.view import View
from arm_compute_py.core.window import ceil_div

SMALL_BLOCK = 32


@dataclass(frozen=True)
class CopyKernel(Kernel):
    """Views of one shape and item size. A broadcast input fills."""

    family = "copy"
    takes_any_pitch = True

    input: View
    output: View
    exclusive: bool = False
    """No other kernel writes these elements of the output, so the input's producer may write them itself."""

    def walk(self) -> tuple[View, View]:
        """Input and output with the output's fastest axis last and the input's, if it is another, before it."""
        output, source = simplify([self.output, self.input])
        if abs(source.strides[-1]) > 1 and 1 in source.strides[:-1]:
            fastest = source.strides.index(1)
            return source.move_axis(fastest, -2), output.move_axis(fastest, -2)
        return source, output


def _with_long_rows(source: View, output: View) -> tuple[View, View]:
    """The C kernel takes the last two axes at once. Where they are a handful of elements, a longer axis joins in."""
    if output.rank < 3 or math.prod(output.shape[-2:]) > SMALL_BLOCK or output.shape[-3] <= output.shape[-2]:
        return source, output
    return source.move_axis(-3, -2), output.move_axis(-3, -2)


class CpuCopy(CpuVariant[CopyKernel]):
    method = "copy"

    def emit(self, kernel: CopyKernel, planner: Planner[CpuDevice]) -> None:
        source, output = _with_long_rows(*kernel.walk())
        arguments = {
            "space": space_argument(output),
            "input": strided_argument(source),
            "output": strided_argument(output),
        }
        cycles = 2 * output.size * output.dtype.itemsize / BYTES_PER_CYCLE
        # Cutting across the source's short rows would make each piece read a little of every one.
        gathers_short_rows = source.strides[-2] == 1 and output.shape[-2] < output.shape[-1]
        pieces = split_space(output, cycles, planner.device, columns_first=gathers_short_rows)
        planner.add(CpuCommand(planner.device.kernel("copy"), "CopyArguments", arguments, pieces))


class ClCopy(FlatVariant[CopyKernel]):
    method = "copy"

    def emit(self, kernel: CopyKernel, planner: Planner[OpenClDevice]) -> None:
        planner.add(chain_launch(kernel.input, kernel.output, self.group))


class ClTranspose(OpenClVariant[CopyKernel]):
    """Through tiles in local memory, where the two sides are adjacent along different axes."""

    method = "transpose"
    tile = 32
    group = (32, 8)

    def accepts(self, kernel: CopyKernel, device: OpenClDevice) -> bool:
        view, output = kernel.walk()
        transposes = view.strides[-2] == output.strides[-1] == 1 and min(output.shape[-2:]) >= self.tile // 4
        return transposes and device.fits(self.group, self.tile * (self.tile + 1) * output.dtype.itemsize)

    def cost(self, kernel: CopyKernel, device: OpenClDevice) -> float:
        return -1 if device.has_fast_local_memory else 1

    def emit(self, kernel: CopyKernel, planner: Planner[OpenClDevice]) -> None:
        view, output = kernel.walk()
        tiles = (*output.shape[:-2], *(ceil_div(extent, self.tile) for extent in output.shape[-2:]))
        program = source(
            "transpose.cl", RANK=output.rank, TYPE=bits_name(output.dtype), TILE=self.tile, GROUP_ROWS=self.group[1]
        )
        arguments: list[Argument] = [output.shape, tiles, output, output.strides, view, view.strides]
        items = (math.prod(tiles) * self.group[0], self.group[1])
        planner.add(Launch(program, "transpose", arguments, items, self.group, group_is_fixed=True))


CopyKernel.variants += [CpuCopy(), ClCopy(), ClTranspose()]


def with_adjacent_columns(view: View, planner: Planner[Any]) -> View:
    """The view, or a copy if its last axis is strided."""
    return view if view.has_adjacent_columns else planner.contiguous(view)


def reshape_with_adjacent_columns(view: View, shape: Sequence[int], planner: Planner[Any]) -> View:
    reshaped = view.try_reshape(shape)
    if reshaped is not None and reshaped.has_adjacent_columns:
        return reshaped
    return reshape_contiguous(planner.contiguous(view), shape)


def reshape_contiguous(view: View, shape: Sequence[int]) -> View:
    return view.restride(shape, View.empty(shape, view.dtype).strides)


def pad(source: View, output: View, before: Sequence[int], value: float, run: Callable[[Kernel], None]) -> None:
    """Copy into a larger tensor, `before` elements in along each axis, and fill the rest with a value."""
    filler = View.filled(value, dtype=output.dtype)
    for axis, (begin, extent) in enumerate(zip(before, source.shape, strict=True)):
        for border in (output.slice_axis(axis, 0, begin), output.slice_axis(axis, begin + extent, None)):
            if border.size:
                run(CopyKernel(filler.broadcast_to(border.shape), border))
        output = output.slice_axis(axis, begin, begin + extent)
    run(CopyKernel(source, output, exclusive=True))


def pad_from_itself(
    source: View, output: View, before: Sequence[int], mode: str, run: Callable[[Kernel], None]
) -> None:
    """As `pad`, but the rest is filled as NumPy's mode "reflect", "symmetric", "edge" or "wrap" does."""
    filled = [slice(begin, begin + extent) for begin, extent in zip(before, source.shape, strict=True)]
    run(CopyKernel(source, output[tuple(filled)], exclusive=True))
    for axis in reversed(output.order):
        inside, filled[axis] = filled[axis], slice(None)
        lines = output[tuple(filled)].move_axis(axis, 0)
        for outward in (lines[inside.start :], lines[inside.stop - 1 :: -1]):
            _extend(outward, source.shape[axis], mode, run)


def _extend(lines: View, count: int, mode: str, run: Callable[[Kernel], None]) -> None:
    """Fills the first axis, from its first `count` entries."""

    def append(entries: View) -> int:
        target = lines[count : count + entries.shape[0]]
        if target.size:
            run(CopyKernel(entries[: target.shape[0]], target))
        return count + target.shape[0]

    if mode == "edge" or count == 1:
        append(lines[count - 1].broadcast_to(lines.shape))
        return
    if mode != "wrap":
        mirrored = lines[count - 1 :: -1]
        count = append(mirrored[1:-1] if mode == "reflect" else mirrored)
    while count < lines.shape[0]:  # what is filled is now a whole number of periods
        count = append(lines[:count])
